package behaviour

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/test/harness"
)

type failedLine struct {
	Step, Input, Message string
	Place, Record        string
	Index                int
	ExitCode             *int
}

func readFailed(ns *harness.Namespace, folder string) (lines []failedLine) {
	for text := range strings.Lines(ns.Get(folder + "/_FAILED")) {
		var line failedLine
		ns.Must(json.Unmarshal([]byte(text), &line))
		lines = append(lines, line)
	}
	return lines
}

func TestGapsAreListedInEveryOutputBelowThem(t *testing.T) {
	ns := harness.New(t)
	for name, content := range map[string]string{"a": "a\n", "b": "half\nbad\n", "c.gz": "not gzip", "d": "late\n", "e": "e\n"} {
		ns.Put("in/"+name, content)
	}
	job := ns.Start(`
retry: {maxAttempts: 1}
steps:
- name: parse
  read: {paths: ["pvc://data/in"]}
  script: while read -r line; do echo $line; [ $line != bad ] || { echo "no $line" >&2; exit 3; }; done
  maxFailedTasks: 40%
  write: {path: "pvc://data/parsed"}
- {name: picky, from: [parse], script: 'read -r line; [ $line != late ]; echo $line', maxFailedTasks: 1}
- {name: count, from: [picky], command: [wc, -l], collect: true}
- {name: all, from: [picky], shuffle: {by: Range}, write: {path: "pvc://data/all"}}
- {name: apart, count: 1, command: [echo], write: {path: "pvc://data/apart"}}`).Succeeds()

	status := job.Get().Status
	ns.Expect(status.Reason).To(Equal(v1alpha1.ReasonSucceededWithGaps))
	ns.Expect(status.FailedTasks).To(BeEquivalentTo(3))
	ns.Same(job.Result("count"), "1\n1\n")
	ns.Same(ns.Shell("ls parsed apart; cat parsed/part-* all/part-*"),
		"apart:\n_SUCCESS\npart-00000\n\nparsed:\n_FAILED\n_SUCCESS\npart-00000\npart-00003\npart-00004\na\nlate\ne\na\ne\n")
	failed := readFailed(ns, "all")
	ns.Expect(failed).To(HaveLen(3))
	ns.Expect(failed[0]).To(Equal(failedLine{Step: "parse", Index: 1, Input: "pvc://data/in/b", ExitCode: new(3), Message: "the command failed (exit code 3); standard error ends: no bad"}))
	ns.Expect(failed[1]).To(And(HaveField("Input", "pvc://data/in/c.gz"), HaveField("ExitCode", BeNil()), HaveField("Message", ContainSubstring("gzip"))))
	ns.Expect(failed[2]).To(And(HaveField("Step", "picky"), HaveField("Index", 3), HaveField("Input", "pvc://data/in/d")))
	ns.Expect(readFailed(ns, "parsed")).To(Equal(failed[:2]))
}

func TestManyGapsKeepTheirMessagesAndOneMoreFailsTheJob(t *testing.T) {
	ns := harness.New(t)
	spec := `
slotsPerPod: 4
parallelism: 4
steps:
- {name: numbers, count: 1, command: [seq, "80"]}
- name: try
  from: [numbers]
  shuffle: {by: Each}
  script: '[ $MILLRACE_ITEM -gt 70 ] || { echo "no $MILLRACE_ITEM" >&2; exit 2; }'
  fatalExitCodes: [2]
  maxFailedTasks: %d
  write: {path: "pvc://data/out%[1]d"}`
	enough, short := ns.Apply(harness.Manifest("enough", fmt.Sprintf(spec, 70))), ns.Apply(harness.Manifest("short", fmt.Sprintf(spec, 69)))
	ns.Expect(len(enough.Succeeds().Stage("try").Gaps)).To(BeNumerically("<", 60))
	failed := readFailed(ns, "out70")
	ns.Expect(failed).To(HaveLen(70))
	for i, line := range failed {
		ns.Expect(line).To(And(HaveField("Input", fmt.Sprint(i+1)), HaveField("Message", HaveSuffix("no %d", i+1))))
	}
	short.Fails(wire.ReasonFatalExitCode, "with 69 failed before it, which is all that maxFailedTasks allows")
}

func TestKeepGoingRunsAllThatItCanAndResumeTheRest(t *testing.T) {
	ns := harness.New(t)
	spec := `
keepGoing: true
parallelism: 1
retry: {maxAttempts: 1}
steps:
- {name: first, items: [bad, b, c], script: '[ $MILLRACE_ITEM != bad ]; cat'}
- {name: each, from: [first], script: 'cat', write: {path: "pvc://data/each"}}
- {name: logged, from: [first], script: echo}
- {name: all, from: [first], shuffle: {by: Single}, script: 'cat', collect: true}
- {name: apart, count: 2, script: echo}`
	steps := []v1alpha1.StepName{"first", "each", "logged", "all", "apart"}
	failed := ns.Start(spec)
	failed.Fails(wire.ReasonCommandFailed, "step first: 1 of 3 tasks failed", "input bad")
	ns.Expect(launched(failed, steps...)).To(Equal([]int{3, 2, 2, 0, 2}))
	ns.Expect(ns.Files()).NotTo(ContainElement(HavePrefix("each/")))

	next := resume(ns, failed, "first", strings.Replace(spec, "!= bad", "!= worse", 1)).Succeeds()
	ns.Expect(launched(next, steps...)).To(Equal([]int{1, 1, 1, 1, 0}))
	ns.Same(ns.Output("each")+next.Result("all"), "bad\nb\nc\nbad\nb\nc\n")
	ns.Expect(next.Stage("each").Reused).To(BeEquivalentTo(2))
}
