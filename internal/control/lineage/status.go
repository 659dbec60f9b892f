package lineage

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/indexes"
)

// ReasonJobFailed marks a stage that did not finish because its Job failed.
const ReasonJobFailed = "JobFailed"

// maxResubmissions bounds a Stage's status.resubmissions.
const maxResubmissions = 5

func (s *stage) setPhase(phase v1alpha1.Phase, reason, message string) {
	status := &s.status
	status.Phase, status.Reason, status.Message = phase, reason, message
	s.stuck = phase == v1alpha1.PhaseFailed
	if phase == v1alpha1.PhaseRunning && status.StartTime == nil {
		status.StartTime = new(metav1.NewTime(s.Now))
	}
	if phase != v1alpha1.PhaseSucceeded {
		status.CompletionTime = nil
	} else if status.CompletionTime == nil {
		status.CompletionTime = new(metav1.NewTime(s.Now))
	}
}

// halt sets the phase of a stage whose Job is not active.
func (s *stage) halt() {
	switch phase := s.status.Phase; {
	case phase.Finished() || phase == v1alpha1.PhaseSkipped:
	case s.Job.Failing() && s.status.StartTime != nil:
		s.setPhase(v1alpha1.PhaseFailed, ReasonJobFailed, "stopped because the job failed")
	case s.Job.Failing():
		s.setPhase(v1alpha1.PhaseSkipped, ReasonJobFailed, "not run because the job failed")
	case s.Job.Spec.Suspend:
		s.setPhase(v1alpha1.PhaseSuspended, "", "")
	default:
		s.setPhase(v1alpha1.PhasePending, "", "")
	}
}

// recordResubmission keeps the reason for a TaskSet in the stage's status, where it outlasts the Event.
// A TaskSet runs only once the status names it, so each one that runs is recorded by that same write.
func (s *stage) recordResubmission(spec *v1alpha1.TaskSetSpec) {
	if spec.Why == "" {
		return
	}
	record := v1alpha1.Resubmission{TaskSet: spec.Name(), Tasks: indexes.Count(spec.Indexes), Why: v1alpha1.Cause{Message: spec.Why}.Clipped().Message}
	records := slices.DeleteFunc(s.status.Resubmissions, func(r v1alpha1.Resubmission) bool { return r.TaskSet == record.TaskSet })
	records = append(records, record)
	s.status.Resubmissions = records[max(0, len(records)-maxResubmissions):]
}

// sumTaskSets fills the status's counts and conditions from the stage's TaskSets.
func (s *stage) sumTaskSets() {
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
	// The informers may deliver a Stage before the TaskSet that it counts, and the count must not go back.
	status.Attempts = max(status.Attempts, s.before.Attempts)

	status.Gaps, status.Failed, status.Read = s.gaps(), 0, s.amountRead()
	for _, count := range countByStep(status.Gaps) {
		status.Failed += count
	}
	s.reportReuse()
	if status.Pod == nil || status.Pod.Image == "" {
		status.Pod = cmp.Or(s.Stores.RanIn(s.Job.UID, s.spec.ID), status.Pod)
	}
	if status.Output == nil {
		status.Tasks, status.Succeeded, status.Progress = 0, 0, ""
	} else if s.Job.Active() || !s.storesOutput() {
		status.Tasks, status.Succeeded = status.Output.Tasks, min(s.succeededTasks(), status.Output.Tasks-s.unreportedTasks()-s.absentBesideActive())
		status.Progress = fmt.Sprintf("%d/%d", status.Succeeded, status.Tasks)
	}
	if i := slices.IndexFunc(s.sets, func(set v1alpha1.TaskSet) bool { return set.Status.Skew != "" }); i >= 0 {
		meta.SetStatusCondition(&status.Conditions, metav1.Condition{
			Type: v1alpha1.ConditionSkewed, Status: metav1.ConditionTrue, Reason: "UnevenInput",
			Message: s.sets[i].Status.Skew, LastTransitionTime: metav1.NewTime(s.Now),
		})
	}
}

// unreportedTasks counts the tasks that the active TaskSet's status does not yet show as done. The Stage's
// count is held back to that status, which changes about once a second. Otherwise each write of the Stage
// would bring a new decision with a higher count, and so another write, without pause.
func (s *stage) unreportedTasks() int32 {
	set := s.current(v1alpha1.KindRun, *s.status.Output)
	if set == nil || set.Spec.Name() != s.status.TaskSet {
		return 0
	}
	return max(0, indexes.Count(set.Spec.Indexes)-set.Status.Succeeded)
}

// absentBesideActive counts the absent tasks that unreportedTasks does not: all but the active TaskSet's own gaps.
func (s *stage) absentBesideActive() int32 {
	absent := s.absent()
	if set := s.current(v1alpha1.KindRun, *s.status.Output); set != nil && set.Spec.Name() == s.status.TaskSet {
		absent.AndNot(indexes.Of(set.Spec.Indexes))
	}
	return int32(absent.GetCardinality())
}

func (s *stage) succeededTasks() int32 {
	output := s.status.Output
	switch {
	case output == nil:
		return 0
	case s.ran() && !s.needsWork:
		return output.Tasks - indexes.Count(output.Absent)
	case s.storesOutput():
		held, _ := s.Stores.Blocks().Complete(s.withAbsent())
		return int32(held.Blocks)
	}
	return int32(s.finishedTasks().GetCardinality())
}
