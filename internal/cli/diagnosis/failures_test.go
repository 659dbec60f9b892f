package diagnosis_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli/diagnosis"
	"github.com/millrace-dev/millrace/internal/control/lineage"
	"github.com/millrace-dev/millrace/internal/operator/events"
)

// diagnoseStatus reports on a job with this status, whose stages have theirs.
func (r *run) diagnoseStatus(status v1alpha1.JobStatus, statuses ...v1alpha1.StageStatus) diagnosis.Report {
	var stages []v1alpha1.Stage
	for id, status := range statuses {
		stages = append(stages, v1alpha1.Stage{Spec: v1alpha1.StageSpec{ID: int32(id)}, Status: status})
	}
	return diagnosis.Diagnose(&v1alpha1.Job{Status: status}, stages, &r.History, at(100))
}

func TestAFailureIsThatOfTheAttemptWhichTheStatusNames(t *testing.T) {
	const message = "step parse, task 1, on node a, after 4 attempts: exit code 3"
	var r run
	r.add(attempt{stage: 1, index: 1, node: "a", end: 1, outcome: events.Failed},
		attempt{stage: 1, index: 1, node: "ab", end: 2, outcome: events.Failed}, attempt{stage: 1, index: 12, node: "a", end: 3, outcome: events.Failed})
	report := r.diagnoseStatus(v1alpha1.JobStatus{Phase: v1alpha1.PhaseFailed, Message: message},
		v1alpha1.StageStatus{Phase: v1alpha1.PhaseFailed, Reason: lineage.ReasonJobFailed}, v1alpha1.StageStatus{Phase: v1alpha1.PhaseFailed, Message: message})
	g := NewWithT(t)
	g.Expect(report.Failures).To(HaveExactElements(And(HaveField("Stage", HaveValue(BeEquivalentTo(1))), HaveField("Step", "parse"),
		HaveField("Attempt.Millis", int64(1000)), HaveField("Cause", "after 4 attempts: exit code 3"))))
	g.Expect(report.Stages[0].Phase).To(Equal(v1alpha1.PhaseStopped))
}

func TestAFailureWithNoEventsKeepsItsWholeMessage(t *testing.T) {
	report := new(run).diagnoseStatus(v1alpha1.JobStatus{Phase: v1alpha1.PhaseFailed, Message: "step parse, task 1, input a.csv, on node a: exit code 3"})
	NewWithT(t).Expect(report.Failures).To(HaveExactElements(diagnosis.Failure{Step: "parse", Cause: "task 1, input a.csv, on node a: exit code 3"}))
}

func TestAFailingJobHasItsFailureAndDoesNotWait(t *testing.T) {
	report := new(run).diagnoseStatus(v1alpha1.JobStatus{Phase: v1alpha1.PhaseFailing, Reason: "CommandFailed", Message: "step parse, task 1"})
	NewWithT(t).Expect(report).To(And(HaveField("Waiting", false), HaveField("Failures", HaveLen(1))))
}

func TestOnlyAStageWithNoRunningTaskWaits(t *testing.T) {
	var r run
	r.add(attempt{stage: 0, node: "a"}, attempt{stage: 1, node: "a", end: 1, outcome: ok})
	running := v1alpha1.StageStatus{Phase: v1alpha1.PhaseRunning, Launched: 1}
	queued := v1alpha1.JobStatus{Phase: v1alpha1.PhaseRunning, Reason: "Queued", Message: "waiting for a slot"}
	g := NewWithT(t)
	g.Expect(r.diagnoseStatus(queued, running, running, running).Stages).To(HaveExactElements(
		HaveField("Phase", v1alpha1.PhaseRunning), And(HaveField("Phase", v1alpha1.PhaseWaiting), HaveField("Message", queued.Message)),
		HaveField("Phase", v1alpha1.PhaseRunning)), "the last stage's events are missing")
	g.Expect(r.diagnoseStatus(v1alpha1.JobStatus{Phase: v1alpha1.PhaseRunning}, running, running, v1alpha1.StageStatus{Phase: v1alpha1.PhaseRunning}).Stages).To(HaveExactElements(
		HaveField("Phase", v1alpha1.PhaseRunning), HaveField("Phase", v1alpha1.PhaseRunning), HaveField("Phase", v1alpha1.PhaseWaiting)))
}
