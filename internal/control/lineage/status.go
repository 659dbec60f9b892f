package lineage

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/indexes"
	"github.com/millrace-dev/millrace/internal/control/tracker"
)

// ReasonJobFailed marks a stage that was cut short by another's failure.
const ReasonJobFailed = "JobFailed"

func (s *stage) enter(phase v1alpha1.Phase, reason, message string) {
	status := &s.status
	status.Phase, status.Reason, status.Message = phase, reason, message
	if phase == v1alpha1.PhaseRunning && status.StartTime == nil {
		status.StartTime = new(metav1.NewTime(s.Now))
	}
	if phase != v1alpha1.PhaseSucceeded {
		status.CompletionTime = nil
	} else if status.CompletionTime == nil {
		status.CompletionTime = new(metav1.NewTime(s.Now))
	}
}

// halt is act for a Job whose stages may not run.
func (s *stage) halt() {
	switch phase := s.status.Phase; {
	case phase.Finished() || phase == v1alpha1.PhaseSkipped:
	case s.Job.Failing() && s.status.StartTime != nil:
		s.enter(v1alpha1.PhaseFailed, ReasonJobFailed, "stopped because the job failed")
	case s.Job.Failing():
		s.enter(v1alpha1.PhaseSkipped, ReasonJobFailed, "not run because the job failed")
	case s.Job.Spec.Suspend:
		s.enter(v1alpha1.PhaseSuspended, "", "")
	default:
		s.enter(v1alpha1.PhasePending, "", "")
	}
}

// count sums up the stage's TaskSets.
func (s *stage) count() {
	status := &s.status
	status.Attempts, status.Launched, status.LocalBytes, status.RemoteBytes = 0, 0, 0, 0
	for _, set := range s.sets {
		if set.Spec.Kind == v1alpha1.KindRun {
			status.Attempts = max(status.Attempts, set.Spec.Attempt)
			status.Launched += set.Status.Launched
			status.LocalBytes += set.Status.LocalBytes
			status.RemoteBytes += set.Status.RemoteBytes
		}
	}
	// The API's caches may show this Stage's last write before the TaskSet that it names.
	status.Attempts = max(status.Attempts, s.before.Attempts)

	if status.Output == nil {
		status.Tasks, status.Succeeded, status.Progress = 0, 0, ""
	} else if s.Job.Active() || !s.stores() {
		status.Tasks, status.Succeeded = status.Output.Tasks, min(s.succeededTasks(), status.Output.Tasks-s.unreportedTasks())
		status.Progress = fmt.Sprintf("%d/%d", status.Succeeded, status.Tasks)
	}
	if i := slices.IndexFunc(s.sets, func(set v1alpha1.TaskSet) bool { return set.Status.Skew != "" }); i >= 0 {
		meta.SetStatusCondition(&status.Conditions, metav1.Condition{
			Type: v1alpha1.ConditionSkewed, Status: metav1.ConditionTrue, Reason: "UnevenInput",
			Message: s.sets[i].Status.Skew, LastTransitionTime: metav1.NewTime(s.Now),
		})
	}
}

// unreportedTasks are those that the TaskSet at work has yet to report done. Each write of a count
// brings another decision, so one that ran ahead of the reports would be written without pause.
func (s *stage) unreportedTasks() int32 {
	set := s.current(v1alpha1.KindRun, *s.status.Output)
	if set == nil || set.Spec.Name() != s.status.TaskSet {
		return 0
	}
	ordered, err := indexes.Parse(set.Spec.Indexes)
	if err != nil {
		return 0 // The driver reports it.
	}
	return max(0, int32(ordered.GetCardinality())-set.Status.Succeeded)
}

func (s *stage) succeededTasks() int32 {
	output := s.status.Output
	switch {
	case output == nil:
		return 0
	case s.ran() && !s.working:
		return output.Tasks
	case s.stores():
		return int32(s.Stores.Blocks().Summary(tracker.Of(*output)).Blocks)
	}
	if set := s.current(v1alpha1.KindRun, *output); set != nil {
		return set.Status.Succeeded
	}
	return 0
}
