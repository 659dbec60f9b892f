package behaviour

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/internal/cli"
	"github.com/millrace-dev/millrace/internal/cli/diagnosis"
	"github.com/millrace-dev/millrace/test/harness"
)

func TestAFailureNamesItsFiles(t *testing.T) {
	ns := harness.New(t)
	for i := range 6 {
		ns.Put(fmt.Sprintf("in/day%d.log", i), fmt.Sprintln("line", i))
	}
	const input = "pvc://data/in/day3.log and 2 more files"
	ns.Start(`
parallelism: 1
retry: {maxAttempts: 1}
steps:
- name: parse
  read: {paths: ["pvc://data/in/*.log"], filesPerTask: 3}
  script: if grep "line 4"; then printf 'cannot \033[2Jparse\n'; exit 3; fi
- {name: count, from: [parse], command: [wc, -l], write: {path: "pvc://data/out"}}
`).Fails("CommandFailed", "step parse, task 1, input "+input, "standard output ends: line 4\ncannot parse")
	ns.Eventually(ns.Events).Should(ContainElement(ContainSubstring(input)))

	output := func(args ...string) string { return millrace(t, ns, args...).stdout }
	ns.Expect(output("tasks", "job")).To(MatchRegexp(
		`^STEPS .*\n.* 0 +Succeeded +1 .* pvc://data/in/day0.log and 2 more files\n.* 1 +Failed +1 .* ` + input + `\n$`))
	ns.Expect(output("tasks", "job", "--failed")).To(And(MatchRegexp(input+" +CommandFailed: .*cannot parse"), Not(ContainSubstring("day0"))))
	ns.Expect(decodeLines[diagnosis.Task](ns, output("tasks", "job", "--step", "count", "--input", "day5.log", "-o", "json"))).To(ConsistOf(
		And(HaveField("Step", "parse"), HaveField("Parts", HaveLen(3)))))
	ns.Expect(output("logs", "job", "--failed", "--input", "pvc://data/in/day4.log")).To(Equal(
		"[parse/1] millrace: standard output ends:\n[parse/1] line 4\n[parse/1] cannot parse\n" +
			"[parse/1] millrace: attempt 1: the command failed (exit code 3); its input is " + input + "\n"))
	ns.Expect(output("logs", "job", "--input", "day[0-2].log")).To(BeEmpty())
	ns.Expect(output("status", "job")).To(ContainSubstring("last: task 1, input " + input))
	ns.Expect(output("events", "job")).To(MatchRegexp(`"input":"` + input + `".*"outcome":"Failed"`))

	ns.Same(millraceProgram(t, ns, "debug", "job", "parse", "--input", "day4.log", "--", "sh", "-c", "cat $MILLRACE_STDIN").stdout, "line 3\nline 4\nline 5\n")
	for said, args := range map[string][]string{
		"2 tasks of step parse":     {"debug", "job", "parse", "--input", "*.log"},
		"has an input that matches": {"logs", "job", "--input", "day9.log"},
		"either INDEX or --input":   {"debug", "job", "parse", "1", "--input", "day4.log"},
	} {
		got := millrace(t, ns, args...)
		ns.Expect(got.stderr).To(ContainSubstring(said))
		ns.Expect(got.code).To(Equal(cli.ExitInvalid))
	}
}

func TestGapsAndReusedTasksAreAccountedFor(t *testing.T) {
	ns := harness.New(t)
	const spec = `
parallelism: 1
steps:
- {name: check, items: [a, b, c], script: 'grep -v b || { echo no b here; exit 9; }', fatalExitCodes: [9], maxFailedTasks: 1, cache: {per: Input}}
- {name: copy, from: [check], command: [cat], slotsPerPod: 2}`
	ns.Apply(harness.Manifest("first", spec)).Succeeds()
	ns.Expect(millrace(t, ns, "status", "first").stdout).To(MatchRegexp(
		`Gaps: 1 task failed for good\n.*\(check\) +task 1 +b +.*no b here\n.*\(copy\) +1 task not run\n`))
	ns.Expect(millrace(t, ns, "tasks", "first").stderr).To(MatchRegexp(`^Not listed: 1 task of copy, not run because.*\n$`))

	ns.Apply(harness.Manifest("second", spec)).Succeeds()
	ns.Expect(millrace(t, ns, "status", "second").stdout).To(MatchRegexp(`Reused\n.*\(check\) +2 of 3 tasks\n`))
	ns.Expect(millrace(t, ns, "tasks", "second", "--step", "check").stderr).To(MatchRegexp(`^Not listed: 2 tasks of check, reused.*\n$`))
}

func TestAPartitionThatHangsNamesItsHotKey(t *testing.T) {
	ns := harness.New(t)
	job := ns.Start(`
parallelism: 2
steps:
- {name: emit, count: 1, script: "seq 1000; seq 50000 | sed 's/^/<\"hot\">\\t/'"}
- {name: tally, from: [emit], shuffle: {by: Hash, partitions: 4}, script: "[ $(wc -l) -lt 1000 ] || sleep 1000"}
`)
	const partition = `partition \d \(key "<\\"hot\\">" is about (9\d|100)% of it\)`
	ns.Eventually(func() string { return millrace(t, ns, "tasks", "job", "--step", "tally").stdout }).Should(MatchRegexp("Running .* " + partition))
	ns.Eventually(func() any { return job.Stage("tally").Conditions }).Should(ContainElement(HaveField("Message", MatchRegexp("^"+partition+" has"))))
	ns.Expect(millrace(t, ns, "status", "job").stdout).To(MatchRegexp("Skewed partitions\n.*" + partition))
}
