package behaviour

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli/jobfile"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/test/harness"
)

// `millrace plan` must refuse every spec that the API server refuses, and name the same field or rule.
func TestBadSpecsAreRefusedAtApply(t *testing.T) {
	ns := harness.New(t)
	for _, c := range []struct{ name, spec, want string }{
		{"twice", `steps: [{name: a, count: 1}, {name: a, count: 2}]`, "spec.steps[1]: "},
		{"two-sources", `steps: [{name: a, count: 1, items: [x]}]`, "step a needs exactly one source"},
		{"no-source", `steps: [{name: a, command: [date]}]`, "step a needs exactly one source"},
		{"own-parent", `steps: [{name: a, from: [a]}]`, "step a depends on itself"},
		{"two-programs", `steps: [{name: a, count: 1, command: [date], script: date}]`, "step a has both command and script"},
		{"no-steps", `steps: []`, "spec.steps: "},
		{"misspelt", `steps: [{name: a, count: 1, comand: [date]}]`, "spec.steps[0].comand"},
		{"relative", `steps: [{name: a, read: {paths: [books]}}]`, "spec.steps[0].read.paths[0]"},
		{strings.Repeat("n", v1alpha1.MaxJobNameLength+1), `steps: [{name: a, count: 1}]`, "metadata.name is too long"},
	} {
		manifest := harness.Manifest(c.name, c.spec)
		_, err := ns.TryApply(manifest)
		ns.Expect(err).To(MatchError(ContainSubstring(c.want)), "%s, at the API server", c.name)
		_, err = jobfile.Read(t.Context(), strings.NewReader(manifest))
		ns.Expect(err).To(MatchError(ContainSubstring(c.want)), "%s, offline", c.name)
	}
}

func TestLongestNameRuns(t *testing.T) {
	ns := harness.New(t)
	name := strings.Repeat("n", v1alpha1.MaxJobNameLength)
	ns.Apply(harness.Manifest(name, `steps: [{name: a, items: [x], collect: true, write: {path: "pvc://data/out"}}]`)).Succeeds()
	ns.Same(ns.Output("out"), "x\n")
}

func TestOnlySomeFieldsMayChange(t *testing.T) {
	ns := harness.New(t)
	job := ns.Start("suspend: true\nsteps: [{name: a, items: [x], collect: true}]")
	for patch, want := range map[string]string{
		`{"image": "other"}`: "image is immutable",
		`{"slotsPerPod": 2}`: "slotsPerPod is immutable",
		`{"steps": [{"name": "a", "items": ["y"], "collect": true}]}`: "step a is immutable",
		`{"steps": [{"name": "b", "items": ["x"], "collect": true}]}`: "steps is immutable",
	} {
		ns.Expect(job.Patch(`{"spec": ` + patch + `}`)).To(And(MatchError(apierrors.IsInvalid, "IsInvalid"), MatchError(ContainSubstring(want))))
	}
	ns.Must(job.Patch(`{"spec": {"suspend": false, "parallelism": 1, "activeDeadlineSeconds": 600, "ttlSecondsAfterFinished": 600}}`))
	ns.Same(job.Succeeds().Result("a"), "x\n")
}

func TestFailedJobsNameTheCauseAndChangeNothing(t *testing.T) {
	t.Parallel()
	const out = `write: {path: "pvc://data/out"}`
	type failure struct {
		name, spec, reason string
		phrases            []string
		// launched is how many attempts start before the Job fails.
		launched int64
	}
	for _, c := range shortened(3, []failure{
		{"cycle", `steps: [{name: egg, from: [hen]}, {name: hen, from: [egg]}]`,
			v1alpha1.ReasonInvalidSpec, []string{"cycle", "egg", "hen"}, 0},
		{"missing program", `steps: [{name: typo, count: 1, command: [no-such-program], ` + out + `}]`,
			wire.ReasonProgramNotFound, []string{"typo", "no-such-program"}, 1},
		{"missing program in a script that allows gaps", `retry: {maxAttempts: 1}
steps: [{name: typo, count: 1, maxFailedTasks: 1, script: no-such-program, ` + out + `}]`,
			wire.ReasonCommandFailed, []string{"typo", "no-such-program", "127"}, 1},
		{"output not empty", `steps: [{name: a, count: 1, command: [date]}, {name: b, from: [a], shuffle: {by: Single}, write: {path: "pvc://data/in"}}]`,
			wire.ReasonOutputNotEmpty, []string{"pvc://data/in"}, 0},
		{"unknown step", `steps: [{name: child, from: [nobody]}]`,
			v1alpha1.ReasonInvalidSpec, []string{"child", "nobody"}, 0},
		{"reads what it writes", `steps: [{name: loop, read: {paths: ["pvc://data/out/*"]}, ` + out + `}]`,
			v1alpha1.ReasonInvalidSpec, []string{"loop", "pvc://data/out"}, 0},
		{"no input", `steps: [{name: scan, read: {paths: ["pvc://data/in/*.csv"]}, ` + out + `}]`,
			wire.ReasonNoInput, []string{"scan", "pvc://data/in/*.csv"}, 0},
		{"output not writable", `steps: [{name: a, count: 1, command: [date], write: {path: "pvc://data/in/file.txt/out"}}]`,
			wire.ReasonOutputNotWritable, []string{"pvc://data/in/file.txt/out"}, 0},
		{"overwrite of other files", `steps: [{name: a, count: 1, command: [date], write: {path: "pvc://data/in", overwrite: true}}]`,
			wire.ReasonOutputNotEmpty, []string{"pvc://data/in", `"file.txt"`}, 0},
		{"command fails", "retry: {maxAttempts: 2}\n" +
			`steps: [{name: broken, items: [x], script: "echo partial; echo out of paper >&2; exit 7", ` + out + `}]`,
			wire.ReasonCommandFailed, []string{"broken", "task 0", "node", "exit code 7", "out of paper"}, 2},
	}) {
		t.Run(c.name, func(t *testing.T) {
			ns := harness.New(t)
			ns.Put("in/file.txt", "kept\n")
			job := ns.Start(c.spec)
			job.Fails(c.reason, c.phrases...)

			ns.Eventually(ns.Files).Should(Equal([]string{"in/", "in/file.txt"}))
			ns.Eventually(job.Pods).Should(BeEmpty())
			ns.Same(ns.Get("in/file.txt"), "kept\n")
			var launched int64
			for _, stage := range job.Stages() {
				launched += stage.Status.Launched
			}
			ns.Expect(launched).To(Equal(c.launched))
		})
	}
}

func TestJobReportsThatItWaitsForItsClaim(t *testing.T) {
	ns := harness.New(t)
	ns.Put("in.txt", "at last\n")
	job := ns.Start(`steps: [{name: a, read: {paths: ["pvc://late/in.txt"]}, collect: true}]`)
	job.AwaitMessage(`"late"`)
	ns.AddClaim("late")
	ns.Same(job.Succeeds().Result("a"), "at last\n")
}
