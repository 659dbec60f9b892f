package planner

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

func parseBatch(t *testing.T, checkpoint, steps string) *v1alpha1.Job {
	t.Helper()
	job := parse(t, "image: any\nsteps:\n"+strings.ReplaceAll(steps, "NEW", `{name: new, read: {paths: ["pvc://in/a"], onlyNew: true}`))
	job.Spec.Batch = &v1alpha1.Batch{StreamUID: "uid", Number: 7, Time: "2027-03-01T00:30:00+01:00", Checkpoint: checkpoint}
	job.OwnerReferences = []metav1.OwnerReference{v1alpha1.OwnedBy("Stream", &metav1.ObjectMeta{UID: "uid"})}
	return job
}

func TestStateIsWrittenToTheCheckpointByARelay(t *testing.T) {
	g := NewWithT(t)
	job := parseBatch(t, "pvc://kept/checkpoint", `
- {name: before, previous: all}
- NEW}
- {name: all, from: [before, new], command: [cat], write: {path: "pvc://out/$(MILLRACE_YESTERDAY)", overwrite: true}}`)
	stages, err := Plan(job)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(stages).To(HaveExactElements(
		HaveField("Claims", ConsistOf("kept")),
		HaveField("Claims", ConsistOf("kept", "in", "out")),
		And(HaveField("Pipeline", "all"), HaveField("Writes", false)),
		HaveField("Pipeline", "all(state)"),
		HaveField("Pipeline", "all(write)"),
	))
	g.Expect(Keeper(&job.Spec, stages)).To(BeEquivalentTo(1))
	g.Expect(WriteOf(job, &stages[3]).Path).To(MatchRegexp(`^pvc://kept/checkpoint/state/00000007-[0-9a-f]{8}-all$`))
	g.Expect(WriteOf(job, &stages[4]).Path).To(Equal("pvc://out/2027-02-28"))
}

func TestWhatAStreamMayNotDo(t *testing.T) {
	const kept = "pvc://in/checkpoint"
	for _, c := range []struct{ checkpoint, steps, want string }{
		{"", `- NEW}`, "read.onlyNew needs the Stream to have a checkpoint"},
		{"", `- {name: a, kafka: {brokers: ["k:1"], topic: t}}`, "kafka needs the Stream to have a checkpoint"},
		{kept, `- NEW, write: {path: "pvc://out/$(MILLRACE_TIME)", overwrite: true}}`, "set write.append, or put $(MILLRACE_BATCH) in the path"},
		{"", `- {name: a, count: 1, write: {path: "pvc://out/a"}}`, "the second batch would find pvc://out/a taken"},
		{kept, `- NEW, write: {path: "pvc://out/a", overwrite: true, append: true}}`, "both append and overwrite"},
		{kept, `- NEW, write: {path: "pvc://in/checkpoint/out", append: true}}`, "overlaps the checkpoint"},
		{"pvc://in/a/checkpoint", `- NEW}`, "would take in the files of the checkpoint"},
		{"/tmp/checkpoint", `- NEW}`, "not on a volume that outlives the pod"},
		{kept, "- NEW}\n- {name: b, from: [new], shuffle: {}, cache: {}}", "step b: has cache"},
		{kept, "- {name: a, previous: b}\n- {name: b, from: [a], maxFailedTasks: 1}", "would lose the state that step a reads"},
		{kept, `- {name: a, previous: b}`, "previous names the unknown step b"},
		{kept, "- {name: a, previous: b}\n- {name: b, from: [a], command: [x], output: Files}", "needs output: Lines"},
		{kept, `- {name: a, kafka: {brokers: ["a:1,b:2"], topic: t}}`, "not one HOST:PORT"},
		{kept, `- {name: a, kafka: {brokers: ["k:1"], topic: t, startAt: earliest}}`, "not Earliest, Latest or a time"},
		{kept, `- {name: a, read: {paths: ["pvc://in/$(MILLRACE_DATE)/*"], onlyNew: true}}`, "would miss files that come late"},
		{kept, `- {name: a, read: {paths: ["pvc://in/$(MILLRACE_BATCH)/*"], onlyNew: true}}`, "would miss files that come late"},
		{"pvc://kept/$(MILLRACE_DATE)", `- NEW}`, "takes no $(VARIABLE)"},
		{kept, `- {name: a, read: {paths: [/a], maxFilesPerBatch: 1}}`, "needs read.onlyNew"},
		{kept, `- NEW, keepOutput: true}`, "keepOutput cannot be used in a Stream"},
		{kept, `- NEW, resident: true, script: "echo $MILLRACE_DATE"}`, `read "date" from each task's line`},
	} {
		NewWithT(t).Expect(Plan(parseBatch(t, c.checkpoint, c.steps))).Error().To(MatchError(ContainSubstring(c.want)), c.steps)
	}
}

func TestAPlainJobHasNoBatches(t *testing.T) {
	g := NewWithT(t)
	job := parseBatch(t, "pvc://in/checkpoint", `- NEW}`)
	job.OwnerReferences = nil
	g.Expect(Plan(job)).Error().To(MatchError(ContainSubstring("no Stream has made this Job")))
	job.Spec.Batch = nil
	g.Expect(Plan(job)).Error().To(MatchError(ContainSubstring("read.onlyNew needs a Stream")))
}

func TestTheBatchMayReachAPathThroughEnv(t *testing.T) {
	job := parseBatch(t, "pvc://in/checkpoint", `- NEW, env: [{name: AT, value: "b=$(MILLRACE_BATCH)"}], write: {path: "pvc://out/$(AT)"}}`)
	g := NewWithT(t)
	g.Expect(Plan(job)).Error().NotTo(HaveOccurred())
	g.Expect(PathsOf(job, &job.Spec.Steps[0]).Write).To(Equal("pvc://out/b=00000007"))
}
