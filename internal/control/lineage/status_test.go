package lineage

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"k8s.io/apimachinery/pkg/types"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/tracker"
)

// oneStage is a Job whose only stage stores and collects three blocks, with the API and the stores around it.
type oneStage struct {
	facts  Facts
	blocks *tracker.Tracker
	loss   string
}

func newOneStage() *oneStage {
	o := &oneStage{blocks: tracker.New()}
	o.facts = Facts{
		Job: &v1alpha1.Job{
			Spec: v1alpha1.JobSpec{
				Steps: []v1alpha1.Step{{Name: "a", Count: new(int32(3)), Collect: true}}, Retry: v1alpha1.Retry{MaxStageAttempts: 100},
			},
			Status: v1alpha1.JobStatus{StartTime: &metav1.Time{}},
		},
		Stages: []v1alpha1.Stage{{Spec: v1alpha1.StageSpec{Job: "job", Steps: []v1alpha1.StepName{"a"}, Layouts: []v1alpha1.Layout{{}}}}},
		Stores: o,
	}
	return o
}

func (o *oneStage) Blocks() *tracker.Tracker           { return o.blocks }
func (*oneStage) Settled() bool                        { return true }
func (o *oneStage) LastLoss(tracker.Dataset) string    { return o.loss }
func (*oneStage) Leads([]v1alpha1.Stage) (int64, bool) { return 1, true }

// decide carries out one decision, and returns the Stage's status.
func (o *oneStage) decide() v1alpha1.StageStatus {
	decision := Decide(o.facts)
	for _, spec := range decision.Submit {
		o.facts.TaskSets = append(o.facts.TaskSets, v1alpha1.TaskSet{Spec: spec})
	}
	o.facts.Stages[0].Status = decision.Statuses[0]
	return decision.Statuses[0]
}

// succeed ends the latest Run, and leaves only the first few of the blocks in the stores.
func (o *oneStage) succeed(kept uint32, loss string) {
	set := v1alpha1.LatestTaskSet(o.facts.TaskSets, 0, v1alpha1.KindRun)
	set.Status.Phase, o.loss = v1alpha1.PhaseSucceeded, loss
	for index := range kept {
		o.blocks.Add(tracker.Of(set.Spec.Output), "store", tracker.Block{Index: index})
	}
}

func TestAStageKeepsWhyItWasResubmitted(t *testing.T) {
	g, o := NewWithT(t), newOneStage()
	g.Expect(o.decide().Resubmissions).To(BeEmpty())

	o.succeed(1, "its node is gone")
	resubmitted := o.decide()
	want := []v1alpha1.Resubmission{{TaskSet: "job-0-2", Tasks: 2, Why: "the output of 2 of 3 tasks was lost: its node is gone"}}
	g.Expect(resubmitted.Resubmissions).To(Equal(want))
	g.Expect(o.decide()).To(Equal(resubmitted), "nothing has changed, so nothing is written")

	o.facts.Stages[0].Status.Resubmissions = nil
	g.Expect(o.decide().Resubmissions).To(Equal(want), "the record comes from the TaskSet, if the first write of it failed")

	o.succeed(3, "")
	g.Expect(o.decide()).To(And(HaveField("TaskSet", "job-0-collect-1"), HaveField("Resubmissions", want)))
}

func TestResubmissionsAreBounded(t *testing.T) {
	g, o := NewWithT(t), newOneStage()
	for range 2 * maxResubmissions {
		o.decide()
		o.succeed(0, strings.Repeat("x", 1<<20))
	}
	records := o.decide().Resubmissions
	g.Expect(records).To(HaveLen(maxResubmissions))
	for i, record := range records {
		g.Expect(record.TaskSet).To(Equal(fmt.Sprintf("job-0-%d", maxResubmissions+2+i)))
		g.Expect(len(record.Why)).To(BeNumerically("<", 9<<10))
	}
}

func TestAFinishedStageWithNoRecordOfItsResubmissionIsNotRewritten(t *testing.T) {
	g, o := NewWithT(t), newOneStage()
	o.decide()
	o.succeed(0, "")
	o.decide()
	o.succeed(3, "")
	o.decide()
	v1alpha1.LatestTaskSet(o.facts.TaskSets, 0, v1alpha1.KindCollect).Status.Phase = v1alpha1.PhaseSucceeded
	stored := o.decide()
	g.Expect(stored.Phase).To(Equal(v1alpha1.PhaseSucceeded))

	stored.Resubmissions = nil
	o.facts.Stages[0].Status, o.facts.Job.Status.Phase = stored, v1alpha1.PhaseSucceeded
	g.Expect(o.decide()).To(Equal(stored))
}

func (*oneStage) InUse(string) bool { return false }

func (*oneStage) RanIn(types.UID, int32) *v1alpha1.PodContents { return nil }
