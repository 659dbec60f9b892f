package behaviour

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli"
	"github.com/millrace-dev/millrace/test/harness"
)

func TestADetachedJobIsListedAwaitedAndRead(t *testing.T) {
	ns := harness.New(t)
	manifest := harness.Manifest("job", `
suspend: true
env: [{name: OUT, value: unused}]
steps:
- {name: a, count: 1, command: [sh, $(MILLRACE_FILES)/a.sh], collect: true}
- {name: b, items: [x], keepOutput: true}
- {name: c, items: [y1], write: {path: "pvc://data/$(OUT)"}}`)
	started := millraceRun(t, ns, manifest, "--detach", "--env", "OUT=out", "--file", saveScript(t, ns, "a.sh", `echo "to $OUT"`))
	ns.Expect(started).To(Equal(outcome{stdout: "job\n"}))

	early := millrace(t, ns, "results", "job")
	ns.Expect(early.code).To(Equal(cli.ExitError))
	ns.Expect(early.stderr).To(ContainSubstring("millrace wait job"))
	timedOut := millrace(t, ns, "wait", "job", "--timeout", "1s")
	ns.Expect(timedOut.code).To(Equal(cli.ExitTimedOut))
	ns.Expect(timedOut.stderr).To(ContainSubstring("timed out after 1s"))

	ns.Patch(&v1alpha1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: "job"}}, `{"spec": {"suspend": false}}`)
	ended := millrace(t, ns, "wait", "job")
	ns.Expect(ended.code).To(BeZero())
	ns.Expect(ended.stdout).To(BeEmpty())
	ns.Expect(millrace(t, ns, "list").stdout).To(MatchRegexp(`^NAME +PHASE .*\njob +Succeeded +3/3 tasks .*\n$`))
	ns.Expect(millrace(t, ns, "results", "job", "a")).To(Equal(outcome{stdout: "to out\n"}))
	ns.Expect(millrace(t, ns, "results", "job")).To(Equal(outcome{stdout: "==> job/a <==\nto out\n==> job/b <==\nx\n"}))
	written := millrace(t, ns, "results", "job", "c")
	ns.Expect(written.code).To(Equal(cli.ExitInvalid))
	ns.Expect(written.stderr).To(ContainSubstring("wrote its output to pvc://data/out"))
}

func TestWaitAndResultsExitAsRunDoes(t *testing.T) {
	ns := harness.New(t)
	ns.Start(`steps: [{name: a, count: 1, script: exit 7, fatalExitCodes: [7], collect: true}]`)
	for _, verb := range []string{"wait", "results"} {
		failed := millrace(t, ns, verb, "job")
		ns.Expect(failed.code).To(Equal(cli.ExitJobFailed))
		ns.Expect(failed.stdout).To(BeEmpty())
		ns.Expect(failed.stderr).To(ContainSubstring("exit code 7"))
		ns.Expect(millrace(t, ns, verb, "absent").code).To(Equal(cli.ExitInvalid))
	}
}

func TestAStreamIsListedOnceAndGivesItsLatestResults(t *testing.T) {
	ns := harness.New(t)
	manifest := harness.StreamManifest("stream", "every: 1h", `steps: [{name: a, count: 1, script: "echo $WORD $MILLRACE_JOB", collect: true}]`)
	ns.Expect(millraceRun(t, ns, manifest, "--detach", "--env", "WORD=batch").stdout).To(Equal("mstream/stream\n"))
	ns.Stream("stream").Publishes(1)

	ns.Eventually(func() string { return millrace(t, ns, "results", "mstream/stream", "a").stdout }).Should(Equal("batch stream-0\n"))
	var listed []struct{ Kind, Name string }
	ns.Must(json.Unmarshal([]byte(millrace(t, ns, "list", "-o", "json").stdout), &listed))
	ns.Expect(millrace(t, ns, "list").stdout).To(MatchRegexp(`mstream/stream +\w+ +1 batch `))
	ns.Expect(listed).To(ConsistOf(HaveField("Kind", "Stream")))
	ns.Expect(millrace(t, ns, "list", "mstream/stream").stdout).To(ContainSubstring(ns.Stream("stream").Jobs()[0].Spec.Batch.Time))

	earlier := millrace(t, ns, "run", "mstream/stream", "--time", "2020-01-01")
	ns.Expect(earlier.stdout).To(And(HavePrefix("batch "), Not(Equal("batch stream-0\n"))))
	ns.Expect(millrace(t, ns, "results", "mstream/stream").stdout).To(Equal("batch stream-0\n"))
	ns.Expect(millrace(t, ns, "wait", "mstream/stream").stderr).To(ContainSubstring("no end to wait for"))
}
