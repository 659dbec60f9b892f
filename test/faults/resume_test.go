package faults

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// The successor is held back until the failed Job is gone, and the operator that saw them both is gone too.
func TestResumeOutlastsTheFailedJobAndTheOperator(t *testing.T) {
	f := exclusive(t)
	f.RenewStores(f.Local.Nodes()...)
	spec := `
parallelism: 3
retry: {maxAttempts: 1}
podTemplate: {spec: {containers: [{name: task, env: [{name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]}]}}
steps:
- {name: numbers, count: 6, script: $GATE; echo $NODE >>DIR/gates/nodes; seq 100}
- {name: sum, from: [numbers], shuffle: {by: Single}, script: "test -e DIR/mended && awk '{ n += $1 } END { print n }'", collect: true}`
	spec = strings.ReplaceAll(spec, "DIR", f.Dir)
	failed := f.start("failed", spec, "numbers")
	f.awaitRun("numbers", 3)
	f.open("numbers")
	failed.Fails(wire.ReasonCommandFailed)
	lost := f.ranOn("node2")
	f.Expect(lost).To(BeElementOf(1, 2, 3, 4))

	f.Put("mended", "")
	next := f.start("next", "suspend: true\nresume: {job: failed}"+spec)
	f.Eventually(func() bool { return next.Get().Status.Resumed }).Should(BeTrue())
	failed.Delete()
	f.Local.KillOperator()
	f.WipeStores("node2")
	f.Local.StartOperator()
	f.Must(next.Patch(`{"spec": {"suspend": false}}`))

	f.expectSum(next)
	f.Expect(next.Stage("numbers").Reused).To(BeEquivalentTo(6 - lost))
	f.Expect(f.runs("numbers")).To(HaveLen(6 + lost))
	f.Eventually(func() []string { return f.Holders("blocks/" + string(failed.UID)) }).Should(BeEmpty())
}

func TestDamagedBlocksOfACacheByInputAreMadeAgain(t *testing.T) {
	f := shared(t)
	const spec = `
steps:
- {name: kept, items: [first-item, second-item, third-item], script: $GATE; cat, cache: {per: Input}}
- {name: all, from: [kept], shuffle: {by: Single}, collect: true}`
	scope := f.start("first", spec).Succeeds().Stage("kept").Output.Scope
	for _, node := range f.Holders(scope) {
		packs, err := filepath.Glob(filepath.Join(f.Local.StoreDir(node), "blocks", scope, "*", "pack"))
		f.Must(err)
		for _, pack := range packs {
			content, err := os.ReadFile(pack)
			f.Must(err)
			// The Reuse finds the damage to the second block's input. Only a reader finds that to the third's lines.
			damage := strings.NewReplacer("\x0bsecond-item", "\x0bsecond-ITEM", "third-item\n", "third-ITEM\n")
			f.Must(os.WriteFile(pack, []byte(damage.Replace(string(content))), 0o600))
		}
	}

	f.Same(f.start("second", spec).Succeeds().Result("all"), "first-item\nsecond-item\nthird-item\n")
	f.Expect(f.runs("kept")).To(HaveLen(3 + 2))
}
