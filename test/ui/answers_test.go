//go:build ui

package ui

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/millrace-dev/millrace/internal/cli"
	"github.com/millrace-dev/millrace/internal/operator/events"
	"github.com/millrace-dev/millrace/test/harness"
)

// openJob opens the page of a job in a new browser.
func openJob(t *testing.T, ns *harness.Namespace, job *harness.Job) *browser {
	return openBrowser(t, serve(t, ns)+"#"+ns.Name+"/"+job.Name)
}

func applyExample(ns *harness.Namespace, name string) *harness.Job {
	manifest, err := os.ReadFile("../../examples/" + name + ".yaml")
	ns.Must(err)
	return ns.Apply(string(manifest))
}

// The step that fails is the second of a fused stage, and the end of its long message is the part that matters.
const badFile = `
steps:
- name: decode
  read: {paths: ["pvc://data/in"], splitSize: 1Ki}
- name: validate
  from: [decode]
  fatalExitCodes: [3]
  script: |
    grep -q broken || exit 0
    printf 'Traceback (most recent call last):\n  File "validate.py", line 41, in parse_row_of_the_ledger\n' >&2
    printf '    raise ValueError(describe(row, expected_columns))\nValueError: row 7 has no date\n' >&2
    exit 3
`

func TestAFailedJobOpensWithItsStepInputAndCause(t *testing.T) {
	ns := harness.Alone(t)
	for _, day := range []string{"01", "02", "03"} {
		ns.Put("in/ledger-of-the-northern-region-2026-03-"+day+".csv", strings.Repeat(map[bool]string{false: "entire\n", true: "broken\n"}[day == "02"], 140))
	}
	job := ns.Start(badFile)
	job.Fails("FatalExitCode")
	b := openJob(t, ns, job)
	b.showsWhole(".answer h2", Equal("Step validate failed"))
	b.showsWhole(row(".answer", 1), ContainSubstring("ledger-of-the-northern-region-2026-03-02.csv"))
	b.showsWhole(".answer .cause", And(ContainSubstring("exit code 3"), ContainSubstring("Traceback"), ContainSubstring("row 7 has no date")))
	b.shows(".answer .advice code", ContainSubstring("millrace debug job validate 1 "))
	b.shows(".graph .blamed .name", Equal("validate"))
	b.shows("#diagnosis", ContainSubstring("row 7 has no date"))
	b.looksRight("failed")

	x, y := b.pixelOf("bad")
	b.mouse("Moved", x, y, 0)
	b.showsWhole("#tip", ContainSubstring("row 7 has no date"))
	b.click(".answer button")
	b.shows("#task-details", ContainSubstring("2026-03-02.csv"))
	b.shows(".log", ContainSubstring("row 7 has no date"))
	b.looksRight("failed-task")
}

func TestAJobThatKeptGoingOpensWithAFailureAndListsTheOthers(t *testing.T) {
	ns := harness.Alone(t)
	for shop, quantity := range []string{"10", "three", "5", "many"} {
		ns.Put(fmt.Sprintf("orders/shop%d.txt", shop), "nails "+quantity+"\n")
	}
	job := applyExample(ns, "orders")
	job.Fails("FatalExitCode")
	b := openJob(t, ns, job)
	b.showsWhole(".answer[data-phase=Failed] h2", Equal("Step sum failed"))
	b.showsWhole(row(".answer[data-phase=Failed]", 1), MatchRegexp(`^pvc://data/orders/shop[13].txt$`))
	b.showsWhole(".answer .cause", MatchRegexp(`^the command failed .* no number: nails (three|many)$`))
	b.showsWhole("#gaps dl", And(MatchRegexp(`shop1.txt.*nails three`), MatchRegexp(`shop3.txt.*nails many`)))
	b.looksRight("kept-going")
	b.click(".answer button")
	b.shows(".log", WithTransform(func(log string) int { return strings.Count(log, "no number") }, Equal(1)))
}

func TestAFinishedJobOpensWithItsResultsAndPaths(t *testing.T) {
	ns := harness.Alone(t)
	job := ns.Start(`
steps:
- {name: numbers, count: 3, script: 'echo $MILLRACE_INDEX', write: {path: "pvc://data/out"}}
- {name: doubled, from: [numbers], script: 'read n; echo $((2 * n))', keepOutput: true}
- {name: total, from: [doubled], shuffle: {by: Single}, command: [awk, '{ n += $1 } END { print "<b>total</b> " n }'], collect: true}`).Succeeds()
	b := openJob(t, ns, job)
	b.showsWhole(row("#outputs", 1), ContainSubstring("pvc://data/out"))
	b.showsWhole(row("#outputs", 2), ContainSubstring("millrace results job doubled --namespace=%s --kubeconfig=", ns.Name))
	b.showsWhole(row("#outputs", 3), Equal("<b>total</b> 6\n"))
	b.shows("#outputs dt", Equal("numbers\ndoubled\ntotal"))
	b.looksRight("finished")

	var printed strings.Builder
	command := strings.Fields(b.evaluate(`document.querySelector("#outputs .advice code").textContent`))
	b.Expect(cli.Run(t.Context(), command, genericiooptions.IOStreams{Out: &printed, ErrOut: os.Stderr})).To(BeZero())
	b.Expect(printed.String()).To(Equal("0\n2\n4\n"))
}

func TestASkewedJobOpensWithThePartitionAndTheWholeRemedy(t *testing.T) {
	ns := harness.Alone(t)
	b := openJob(t, ns, applyExample(ns, "skewed").Succeeds())
	b.resize(900, 1030)
	b.showsWhole(row(".skew", 1), MatchRegexp(`^partition \d \(key "/home"`))
	b.showsWhole(row(".skew", 2), HaveSuffix("add a field to shuffle.key, or to count or add up, set shuffle.aggregate. For a join, set shuffle.splitHotKeys and no partitions"))
	b.looksRight("skewed")
	b.click(".skew button")
	b.shows("#task-details", ContainSubstring(`key "/home"`))
}

func TestAJobThatWaitsSaysSo(t *testing.T) {
	ns := harness.Alone(t)
	applyExample(ns, "busy").AwaitLaunches("work", 1)
	b := openJob(t, ns, applyExample(ns, "queued"))
	b.showsWhole("#waiting", And(ContainSubstring("This job is waiting"), ContainSubstring("waiting for a slot in pool small")))
	b.shows(".graph .state", Equal("Waiting"))
	b.looksRight("waiting")
}

func TestAJobThatRunsTooLittleAtOnceSaysSo(t *testing.T) {
	ns := harness.Alone(t)
	b := openJob(t, ns, ns.Start("parallelism: 1\nsteps: [{name: nap, count: 8, script: sleep 0.5}]").Succeeds())
	b.shows("#diagnosis dt", ContainSubstring("Too little at once"))
	b.shows("#diagnosis dd", ContainSubstring("raise the Job's parallelism from 1"))
}

func TestAnAvoidedNodeIsNotCalledSlow(t *testing.T) {
	source := &madeUpJob{}
	source.add(events.Event{Type: events.NodeAvoided, Time: time.Now(), Node: "node2", Message: "tasks that failed on node2 have succeeded elsewhere"})
	b := openBrowser(t, serveSource(t, source)+"#default/job")
	b.shows("#diagnosis dt", Equal("Avoided node"))
	b.shows("#diagnosis dd", ContainSubstring("node2"))
}

func TestGapsAreShown(t *testing.T) {
	ns := harness.Alone(t)
	b := openJob(t, ns, ns.Start(`steps: [{name: check, items: [good, "<b>bad</b>"], command: [grep, good], fatalExitCodes: [1], maxFailedTasks: 1}]`).Succeeds())
	b.shows(".title", ContainSubstring("1 failed"))
	b.showsWhole("#gaps dl", And(ContainSubstring("check, task 1"), ContainSubstring("<b>bad</b>"), ContainSubstring("exit code 1")))
	b.shows("#outputs", ContainSubstring("No step has write, collect or keepOutput"))
	b.looksRight("gaps")
}

func TestAJobOfFortySteps(t *testing.T) {
	const failing = 33
	name := func(i int) string { return fmt.Sprintf("normalise-regional-ledgers-%02d", i) }
	spec, names := "steps:\n- {name: "+name(0)+", count: 1, script: echo}\n", []string{name(0)}
	for i := 1; i < 40; i++ {
		extra := "script: cat"
		switch {
		case i == failing:
			extra = "script: exit 4, fatalExitCodes: [4]"
		case i%2 == 0: // The others fuse with the step before them.
			extra += ", shuffle: {by: Single}"
		}
		spec, names = spec+fmt.Sprintf("- {name: %s, from: [%s], %s}\n", name(i), name(i-1), extra), append(names, name(i))
	}
	ns := harness.Alone(t)
	job := ns.Start(spec)
	job.Fails("FatalExitCode")
	b := openJob(t, ns, job)
	b.shows(".graph .name", Equal(strings.Join(names, "\n")))
	b.showsWhole(".graph .blamed .name", Equal(name(failing)))
	b.showsWhole(".stage[data-phase=Failed]", ContainSubstring(name(failing-1)))
	b.looksRight("forty")

	b.click("#graph-fit")
	b.showsWhole(".graph .name", ContainSubstring(name(39)))
	b.screenshot("forty-fitted")
	b.click("#graph-zoom")
	b.click(`[aria-label="Zoom in"]`)
	b.shows("#graph-zoom", Equal("125%"))
}
