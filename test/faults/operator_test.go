package faults

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/test/harness"
)

func TestRestartsRerunNothing(t *testing.T) {
	f := exclusive(t)
	job, _ := f.startSum()
	f.Local.KillOperator()
	for _, node := range f.Local.Nodes() {
		f.Local.KillStore(node)
		f.Local.StartStore(node)
	}
	f.open("pause") // The task ends while no operator can take its report.
	f.Local.StartOperator()

	f.expectSum(job)
	f.Expect(f.runs("numbers")).To(HaveLen(6))
	f.Expect(f.runs("pause")).To(HaveLen(1))
}

func TestAPIOutageIsNoLoss(t *testing.T) {
	t.Parallel()
	// Informers back off for up to half a minute after the outage, which would delay other tests of the same cluster.
	f := fixture{harness.StartLocal(t, clusterOptions).Namespace(t), t}
	job, _ := f.startSum()
	f.Must(f.Local.StopAPIServer())
	f.open("pause")
	time.Sleep(heartbeatTimeout + time.Second) // The outage must be longer than the heartbeat timeout.
	f.Must(f.Local.StartAPIServer())

	f.expectSum(job)
	f.Expect(f.runs("numbers")).To(HaveLen(6))
	f.Expect(f.runs("pause")).To(HaveLen(1))
}

// Each case refuses one write of the commit, which holds the Job in Committing until the operator is dead.
func TestCommitRollsForwardAfterTheOperatorIsKilled(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ refused, file string }{
		"before publishing": {creates + "'tasksets' && object.spec.kind == 'Publish'", "out/old"},
		"before recording it": {
			updates + "'tasksets' && object.spec.kind == 'Publish' && object.?status.?phase == optional.of('Succeeded')", "out/part-00039",
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := exclusive(t)
			f.Put("out/old", "old\n")
			f.Put("out/_SUCCESS", "")
			repair := f.breakWebhook(c.refused)
			job := f.start("job", `
parallelism: 2
steps: [{name: work, count: 40, script: $GATE; echo "$MILLRACE_INDEX", write: {path: "pvc://data/out", overwrite: true}}]`)
			job.AwaitMessage("broken.example.com")
			f.Local.KillOperator()
			defer f.Local.StartOperator() // Later tests need the operator even if this one fails.
			f.Expect(job.Get().Status.Phase).To(Equal(v1alpha1.PhaseCommitting))
			f.Expect(f.Files()).To(ContainElement(c.file))
			repair()
			f.Local.StartOperator()

			job.Succeeds()
			var want strings.Builder
			for index := range 40 {
				fmt.Fprintln(&want, index)
			}
			f.Same(f.Output("out"), want.String())
			f.Expect(f.runs("work")).To(HaveLen(40))
		})
	}
}
