package behaviour

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/lifecycle"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/test/harness"
)

func TestOverwriteReplacesAnEarlierOutput(t *testing.T) {
	ns := harness.New(t)
	ns.Put("out/old.txt", "old\n")
	ns.Put("out/_SUCCESS", "")
	ns.Start(`steps: [{name: new, items: [a, b], write: {path: "pvc://data/out", overwrite: true}}]`).Succeeds()
	ns.Same(ns.Output("out"), "a\nb\n")
	ns.Eventually(ns.Files).Should(Equal([]string{"out/", "out/_SUCCESS", "out/part-00000", "out/part-00001"}))
}

func TestOverwriteSparesInputThatALinkLeadsTo(t *testing.T) {
	ns := harness.New(t)
	ns.Put("out/input.txt", "kept\n")
	ns.Put("out/_SUCCESS", "")
	ns.Shell("ln -s out alias; echo linked")
	ns.Start(`steps: [{name: loop, read: {paths: ["pvc://data/alias"]}, write: {path: "pvc://data/out", overwrite: true}}]`).
		Fails(wire.ReasonBadInput, "pvc://data/alias/input.txt", "pvc://data/out")
	ns.Same(ns.Get("out/input.txt"), "kept\n")
}

func TestOverwriteSparesARootThatHoldsMoreThanOutput(t *testing.T) {
	expectRootRefused(harness.New(t), "", "pvc://data")
}

// expectRootRefused runs a job that overwrites the claim's root by this path, and expects it to fail and change no file.
func expectRootRefused(ns *harness.Namespace, podFields, path string) {
	ns.Put("_SUCCESS", "")
	ns.Put("part-00000", "old\n")
	ns.Put("books/emma.txt", "kept\n")
	before := ns.Files()
	job := ns.Start(podFields + `steps: [{name: a, count: 1, command: [date], write: {path: "` + path + `", overwrite: true}}]`)
	job.Fails(wire.ReasonOutputNotEmpty, "root", `"books/emma.txt"`)
	ns.Expect(job.Stage("a").Launched).To(BeZero())
	ns.Expect(ns.Files()).To(Equal(before))
}

func TestOutputsThatALinkJoinsAreRefused(t *testing.T) {
	ns := harness.New(t)
	ns.Shell("mkdir -m 777 real; ln -s real link; echo linked")
	job := ns.Start(`
steps:
- {name: one, items: [a], write: {path: "pvc://data/real/out", overwrite: true}}
- {name: two, items: [b], write: {path: "pvc://data/link/out", overwrite: true}}`)
	job.Fails(v1alpha1.ReasonInvalidSpec, "pvc://data/real/out", "pvc://data/link/out")
	ns.Expect(job.Stage("one").Launched + job.Stage("two").Launched).To(BeZero())
	ns.Eventually(ns.Files).Should(Equal([]string{"link", "real/"}))
}

// gated is a step that reads the claim's file "gate", and ends once there is also "gate.open".
const gated = `{name: gate, read: {paths: ["pvc://data/gate"], format: Paths}, script: 'until [ -e "$MILLRACE_ITEM.open" ]; do sleep 0.1; done'}`

func TestJobsOfTwoNamespacesTakeTurnsAtOneFolder(t *testing.T) {
	ns := harness.New(t)
	other := ns.Namespace(t)
	other.AddClaimOf("shared", ns)
	ns.Put("gate", "")
	first := ns.Start(`steps: [` + gated + `, {name: a, items: [first], write: {path: "pvc://data/out"}}]`)
	first.AwaitLaunches("gate", 1)
	second := other.Start(`steps: [{name: a, items: [second, third], write: {path: "pvc://shared/out"}}]`)
	second.AwaitMessage("a Job of another namespace")
	ns.Expect(second.Get().Status.Reason).To(Equal(lifecycle.ReasonOutputBusy))

	ns.Put("gate.open", "")
	first.Succeeds()
	second.Fails(wire.ReasonOutputNotEmpty, "part-00000")
	ns.Expect(second.Stage("a").Launched).To(BeZero())
	ns.Eventually(ns.Files).Should(Equal([]string{"gate", "gate.open", "out/", "out/_SUCCESS", "out/part-00000"}))
	ns.Same(ns.Output("out"), "first\n")
}

func TestCommitOfTwoOutputsWaitsForTheOneThatIsBlocked(t *testing.T) {
	ns := harness.New(t)
	ns.Put("gate", "")
	job := ns.Start(`
steps:
- ` + gated + `
- {name: one, items: [a], write: {path: "pvc://data/one"}}
- {name: two, items: [b], write: {path: "pvc://data/two"}}`)
	ns.Eventually(func() []v1alpha1.Phase { return []v1alpha1.Phase{job.Stage("one").Phase, job.Stage("two").Phase} }).
		Should(HaveEach(v1alpha1.PhaseSucceeded))
	ns.Put("two/stray", "kept\n")
	ns.Put("gate.open", "")
	job.AwaitMessage(`"stray"`)
	ns.Expect(job.Get().Status.Phase).To(Equal(v1alpha1.PhaseCommitting))

	ns.Must(os.Remove(filepath.Join(ns.Dir, "two", "stray")))
	job.Succeeds()
	ns.Same(ns.Output("one")+ns.Output("two"), "a\nb\n")
}
