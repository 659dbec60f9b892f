package diagnosis_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli/diagnosis"
	"github.com/millrace-dev/millrace/internal/operator/events"
)

// diagnoseStep reports at second 100 on a job of one step with so many tasks.
func (r *run) diagnoseStep(parallelism, tasks int32, step v1alpha1.Step) diagnosis.Report {
	step.Name = "step"
	job := &v1alpha1.Job{Spec: v1alpha1.JobSpec{Parallelism: parallelism, Steps: []v1alpha1.Step{step}}}
	stage := v1alpha1.Stage{Spec: v1alpha1.StageSpec{Steps: []v1alpha1.StepName{"step"}}, Status: v1alpha1.StageStatus{Tasks: tasks}}
	return diagnosis.Diagnose(job, []v1alpha1.Stage{stage}, &r.History, at(100))
}

func TestTasksThatTakeTurnsNameTheLimitThatHoldsThem(t *testing.T) {
	g := NewWithT(t)
	var r run
	for i := range 6 {
		r.add(attempt{index: uint32(i), start: i / 2 * 10, end: i/2*10 + 10, outcome: ok})
	}
	g.Expect(r.diagnoseStep(2, 6, v1alpha1.Step{}).Bottlenecks).To(Equal([]diagnosis.Bottleneck{{
		Summary: "its 6 tasks took turns for 30s, 2 at a time", Remedy: "raise the Job's parallelism from 2, if there are processors to spare",
	}}))
	g.Expect(r.diagnoseStep(8, 6, v1alpha1.Step{Parallelism: 2}).Bottlenecks).To(ConsistOf(HaveField("Remedy", ContainSubstring("the step's"))))
	g.Expect(r.diagnoseStep(4, 6, v1alpha1.Step{}).Bottlenecks).To(BeEmpty(), "something else, such as a pool, kept slots empty")
}

func TestInputThatLeavesSlotsEmptyIsNamed(t *testing.T) {
	g := NewWithT(t)
	var r run
	r.add(attempt{start: 0, end: 60, outcome: ok})
	g.Expect(r.diagnoseStep(8, 1, v1alpha1.Step{Read: &v1alpha1.Read{}}).Bottlenecks).To(ConsistOf(HaveField("Summary", "its input made tasks for only 1 of its 8 slots")))
	g.Expect(r.diagnoseStep(8, 1, v1alpha1.Step{Read: &v1alpha1.Read{Format: v1alpha1.FormatBytes}}).Bottlenecks).To(BeEmpty())
	g.Expect(r.diagnoseStep(1, 1, v1alpha1.Step{Read: &v1alpha1.Read{}}).Bottlenecks).To(BeEmpty())
}

func TestAShuffleThatLeavesSlotsEmptyIsNamed(t *testing.T) {
	g := NewWithT(t)
	remedies := func(hot *events.HotKey, tasks int32, shuffle v1alpha1.Shuffle) (found []string) {
		var r run
		r.Add(events.Event{
			Type: events.TaskEnded, Time: at(60), Stage: new(int32), Kind: v1alpha1.KindRun, Outcome: ok,
			Task: &events.Task{ElapsedMillis: 60_000, HotKey: hot},
		})
		for _, bottleneck := range r.diagnoseStep(8, tasks, v1alpha1.Step{Shuffle: &shuffle}).Bottlenecks {
			found = append(found, bottleneck.Remedy)
		}
		return found
	}
	hash, hot := v1alpha1.Shuffle{By: v1alpha1.ByHash}, &events.HotKey{Key: "acme", Percent: 70}
	g.Expect(remedies(nil, 2, hash)).To(ConsistOf("set shuffle.partitions to 8 or more"))
	g.Expect(remedies(hot, 1, hash)).To(ConsistOf(ContainSubstring("add a field to shuffle.key")))
	g.Expect(remedies(nil, 5, hash)).To(BeEmpty())
	g.Expect(remedies(hot, 1, v1alpha1.Shuffle{By: v1alpha1.BySingle})).To(BeEmpty(), "it has one task on purpose")
	g.Expect(remedies(nil, 2, v1alpha1.Shuffle{By: v1alpha1.ByHash, SplitHotKeys: true})).To(BeEmpty(), "it cannot have partitions")
}

func TestTheLongestTaskMayStillBeRunning(t *testing.T) {
	var r run
	r.add(attempt{index: 0, start: 0, end: 1, outcome: ok}, attempt{index: 1, start: 40})
	NewWithT(t).Expect(r.diagnoseStep(8, 2, v1alpha1.Step{}).Stages[0].LongestMillis).To(BeEquivalentTo(60_000))
}

func TestSkewOfWholeFilesIsNotBlamedOnCompression(t *testing.T) {
	var r run
	r.add(attempt{index: 0, end: 1, mebibytes: 1, outcome: ok}, attempt{index: 1, end: 1, mebibytes: 1, outcome: ok}, attempt{index: 2, end: 50, mebibytes: 900, outcome: ok})
	skews := r.diagnoseStep(8, 3, v1alpha1.Step{Read: &v1alpha1.Read{FilesPerTask: 1}}).Skews
	NewWithT(t).Expect(skews).To(ConsistOf(HaveField("Remedy", ContainSubstring("remove read.filesPerTask"))))
}
