package behaviour

import (
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli/inspect"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/test/harness"
)

func TestKeptOutputIsEveryByteInTaskOrder(t *testing.T) {
	ns := harness.New(t)
	noise := make([]byte, 6<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	outputs := []string{"", "no newline", "\x00\xff\r\n", "", string(noise), "\n\n", strings.Repeat("x", 9<<20), "the end", ""}
	for i, output := range outputs {
		ns.Put(fmt.Sprint("in/", i), output)
	}
	job := ns.Start(`
parallelism: 3
steps:
- {name: bytes, read: {paths: ["pvc://data/in"], format: Paths}, script: xargs cat, keepOutput: true}
- {name: nothing, count: 3, command: ["true"], keepOutput: true}
- {name: many, count: 300, command: [echo, $(MILLRACE_INDEX)], keepOutput: true}`).Succeeds()
	ns.Expect(job.KeptOutput("bytes") == strings.Join(outputs, "")).To(BeTrue())
	ns.Same(job.KeptOutput("nothing"), "")
	ns.Same(job.KeptOutput("many"), ns.Shell("seq 0 299"))
}

func TestOutputIsKeptWhateverElseReadsIt(t *testing.T) {
	ns := harness.New(t)
	job := ns.Start(`
steps:
- {name: down, count: 3, script: seq $((3000 - MILLRACE_INDEX * 1000)) -1 $((2001 - MILLRACE_INDEX * 1000)), keepOutput: true}
- {name: up, from: [down], shuffle: {by: Range, sortBy: [{field: 1, numeric: true}], partitions: 4}, keepOutput: true, write: {path: "pvc://data/up"}}
- {name: first, from: [up], command: [head, "-1"], keepOutput: true}
- {name: count, from: [first], command: [wc, -l], collect: true}
- {name: hashed, from: [down], shuffle: {partitions: 5}, keepOutput: true}`).Succeeds()
	ns.Same(job.KeptOutput("down"), ns.Shell("seq 3000 -1 1"))
	ns.Same(job.KeptOutput("up"), ns.Shell("seq 3000"))
	ns.Same(ns.Output("up"), ns.Shell("seq 3000"))
	ns.Expect(job.KeptOutput("first")).To(MatchRegexp(`^1\n(\d+\n){3}$`))
	ns.SameLines(job.KeptOutput("hashed"), ns.Shell("seq 3000"))
	for _, step := range []v1alpha1.StepName{"count", "unknown"} {
		ns.Expect(ns.Operator().CopyOutput(t.Context(), io.Discard, job.Get(), step)).To(MatchError(inspect.ErrBadRequest))
	}
	deleted := job.Get()
	job.Delete()
	ns.Eventually(func() error { return ns.Operator().CopyOutput(t.Context(), io.Discard, deleted, "up") }).Should(MatchError(inspect.ErrGone))
}

func TestKeptOutputOfJobsWhoseTasksFail(t *testing.T) {
	ns := harness.New(t)
	const spec = "parallelism: 1\nretry: {maxAttempts: 1}\nsteps: [{name: a, items: [p, q, bad, r], keepOutput: true, %s}]"
	const picky = `script: 'cat; test $MILLRACE_ITEM != bad'`
	ns.Same(ns.Apply(harness.Manifest("gaps", fmt.Sprintf(spec, picky+", maxFailedTasks: 1"))).Succeeds().KeptOutput("a"), "p\nq\nr\n")

	failed := ns.Start(fmt.Sprintf(spec, picky))
	failed.Fails(wire.ReasonCommandFailed)
	ns.Expect(ns.Operator().CopyOutput(t.Context(), io.Discard, failed.Get(), "a")).To(MatchError(HavePrefix("job job has failed")))

	resumed := resume(ns, failed, "a", fmt.Sprintf(spec, "script: echo new")).Succeeds()
	failed.Delete()
	ns.Same(resumed.KeptOutput("a"), "p\nq\nnew\nnew\n")
}
