package faults

import (
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/internal/cli/local"
)

func TestAStreamIsExactUnderFaults(t *testing.T) {
	f := exclusive(t)
	tally := f.StartTally()
	for _, fault := range []func(){
		func() {
			f.Local.KillOperator()
			f.Local.StartOperator()
		},
		func() {
			for _, pod := range tally.Pods() {
				_ = f.Local.EndPod(client.ObjectKeyFromObject(&pod), local.Killed) // It may not have started yet.
			}
		},
		func() { f.WipeStores(f.Local.Nodes()...) },
		tally.Remake,
	} {
		tally.Advances()
		fault()
	}
	tally.IsExact()
}
