package behaviour

import (
	"encoding/json"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli"
	"github.com/millrace-dev/millrace/test/harness"
)

func TestRunShowsProgressAndPrintsResults(t *testing.T) {
	ns := harness.New(t)
	greeting := func(word string) string {
		return harness.Manifest("greet", `steps: [{name: say, items: [`+word+`], collect: true}]`)
	}
	first := millraceRun(t, ns, greeting("hello"))
	ns.Expect(first.code).To(BeZero())
	ns.Same(first.stdout, "hello\n")
	ns.Expect(first.stderr).To(ContainSubstring("stage greet-0 (say): Succeeded 1/1\n"))

	again := millraceRun(t, ns, greeting("hello"))
	ns.Expect(again.code).To(Equal(cli.ExitInvalid))
	ns.Expect(again.stdout).To(BeEmpty())
	ns.Expect(again.stderr).To(And(ContainSubstring("job greet has already run"), ContainSubstring("--replace")))

	replaced := millraceRun(t, ns, greeting("goodbye"), "--replace", "-o", "json")
	var job v1alpha1.Job
	ns.Must(json.Unmarshal([]byte(replaced.stdout), &job))
	ns.Expect(job.Status.Results).To(Equal(map[string]string{"say": "goodbye\n"}))
}

func TestRunJoinsAJobThatHasNotEnded(t *testing.T) {
	ns := harness.New(t)
	greeting := func(word, suspend string) string {
		return harness.Manifest("greet", "suspend: "+suspend+"\nsteps: [{name: say, items: ["+word+"], collect: true}]")
	}
	job := ns.Apply(greeting("hello", "true"))
	changed := millraceRun(t, ns, greeting("goodbye", "false"))
	ns.Expect(changed.code).To(Equal(cli.ExitInvalid))
	ns.Expect(changed.stderr).To(And(ContainSubstring("step say is immutable"), ContainSubstring("--replace")))

	ns.Same(millraceRun(t, ns, greeting("hello", "false")).stdout, "hello\n")
	ns.Expect(job.Get().UID).To(Equal(job.UID))
}

func TestRunFollowsEveryJobOfAFile(t *testing.T) {
	ns := harness.New(t)
	got := millraceRun(t, ns, strings.Join([]string{
		harness.Manifest("fleeting", "ttlSecondsAfterFinished: 0\n"+
			`steps: [{name: a, count: 1, command: [printenv, WORD], collect: true, env: [{name: WORD, valueFrom: {configMapKeyRef: {name: words, key: w}}}]}, {name: b, items: [two], collect: true}]`),
		harness.Manifest("doomed", `steps: [{name: c, count: 1, script: "echo no luck >&2; exit 9", fatalExitCodes: [9]}]`),
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: words}, data: {w: one}}\n",
	}, "---\n"))
	ns.Expect(got.code).To(Equal(cli.ExitJobFailed))
	ns.Same(got.stdout, "==> fleeting/a <==\none\n==> fleeting/b <==\ntwo\n")
	ns.Expect(got.stderr).To(And(ContainSubstring("error: job doomed failed: FatalExitCode"), ContainSubstring("no luck")))
}

func TestAFailedRunPrintsTheCommandThatResumesIt(t *testing.T) {
	ns := harness.New(t)
	manifest := func(bad string) string {
		return harness.Manifest("greet", `parallelism: 1
steps: [{name: say, items: [one, two, three], script: 'test $MILLRACE_ITEM != `+bad+` || exit 9; cat', fatalExitCodes: [9], collect: true}]`)
	}
	// The printed command has the flags that lead to the cluster, so none is added to it.
	runLastLine := func(failed outcome, input string, further ...string) outcome {
		ns.Expect(failed.code).NotTo(BeZero())
		lines := strings.Split(strings.TrimSpace(failed.stderr), "\n")
		return commandLine(t, input, append(strings.Fields(lines[len(lines)-1]), further...))
	}
	first := millraceRun(t, ns, manifest("three"))
	ns.Expect(millraceRun(t, ns, manifest("none")).stderr).To(ContainSubstring("That would discard"))

	second := runLastLine(first, "")
	ns.Expect(second.code).To(Equal(cli.ExitJobFailed))
	ns.Expect(second.stderr).To(ContainSubstring("error: job greet-r1 failed: FatalExitCode"))

	third := runLastLine(second, ns.WithImages(manifest("none")), "-f", "-", "--keep", "say")
	ns.Expect(third.code).To(BeZero())
	ns.Same(third.stdout, "one\ntwo\nthree\n")
	ns.Expect(third.stderr).To(ContainSubstring("Succeeded 3/3 2 reused"))
}
