package lifecycle

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/lineage"
)

// MinimalFailedStatus is the smallest status that says Failed, for a Job too large to store with a full one.
func MinimalFailedStatus(job *v1alpha1.Job) v1alpha1.JobStatus {
	return v1alpha1.JobStatus{
		Phase: v1alpha1.PhaseFailed, Reason: v1alpha1.ReasonLimitExceeded, ObservedGeneration: job.Generation,
		HoldsOutput: job.Status.HoldsOutput, Staging: job.Status.Staging, Resumed: job.Status.Resumed,
	}
}

// setPhase sets the phase of an unfinished Job, and what it waits for or fails of, if anything.
func (d *decider) setPhase(phase v1alpha1.Phase, waiting *v1alpha1.Cause) {
	cause := cmp.Or(waiting, &v1alpha1.Cause{}).Clipped()
	d.Status.Phase, d.Status.Reason, d.Status.Message = phase, cause.Reason, cause.Message
	cause.Reason = cmp.Or(cause.Reason, string(phase))
	d.setCondition(v1alpha1.ConditionReconciling, phase != v1alpha1.PhaseSuspended, cause)
}

func (d *decider) succeed() {
	cause := v1alpha1.Cause{Reason: string(v1alpha1.PhaseSucceeded)}
	d.Status.HoldsOutput, d.Status.Staging, d.Status.Reason, d.Status.Message = false, nil, "", ""
	if d.Status.FailedTasks > 0 || d.Status.BadRecords > 0 {
		cause = d.describeGaps().Clipped()
		d.Status.Reason, d.Status.Message = cause.Reason, cause.Message
	}
	d.reportPublishing()
	d.finish(v1alpha1.PhaseSucceeded, cause)
	d.setCondition(v1alpha1.ConditionComplete, true, cause)
}

func (d *decider) describeGaps() v1alpha1.Cause {
	var lacking []string
	add := func(count int64, thing string) {
		if count == 1 {
			lacking = append(lacking, "1 "+thing)
		} else if count > 1 {
			lacking = append(lacking, fmt.Sprintf("%d %ss", count, thing))
		}
	}
	add(d.Status.BadRecords, "bad record")
	add(int64(d.Status.FailedTasks), "failed task")
	cause := v1alpha1.Cause{Reason: v1alpha1.ReasonSucceededWithGaps, Message: "the output lacks " + strings.Join(lacking, " and ")}
	for _, stage := range d.Stages {
		if gaps := stage.Status.Gaps; len(gaps) > 0 {
			cause.Message += fmt.Sprintf("; the first is step %s, %s", gaps[0].Step, lineage.DescribeFirstTask(gaps[0]))
			break
		}
	}
	return cause
}

// fail fixes the verdict. The Job is Failing until it has cleaned up, or Failed at once if there is nothing to clean.
func (d *decider) fail(cause v1alpha1.Cause) {
	d.setPhase(v1alpha1.PhaseFailing, &cause)
	d.Status.Results = nil
	d.setCondition(v1alpha1.ConditionFailureTarget, true, cause.Clipped())
	if !d.Status.HoldsOutput {
		d.declareFailed()
	}
}

func (d *decider) declareFailed() {
	cause := v1alpha1.Cause{Reason: d.Status.Reason, Message: d.Status.Message}
	d.finish(v1alpha1.PhaseFailed, cause)
	d.setCondition(v1alpha1.ConditionFailed, true, cause)
	d.setCondition(v1alpha1.ConditionStalled, true, cause)
}

func (d *decider) finish(phase v1alpha1.Phase, cause v1alpha1.Cause) {
	d.Status.Phase, d.Status.CompletionTime = phase, new(metav1.NewTime(d.Now))
	d.setCondition(v1alpha1.ConditionReconciling, false, v1alpha1.Cause{Reason: cause.Reason})
}

func (d *decider) setCondition(conditionType string, holds bool, cause v1alpha1.Cause) {
	status := metav1.ConditionFalse
	if holds {
		status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(&d.Status.Conditions, metav1.Condition{
		Type: conditionType, Status: status, Reason: cause.Reason, Message: cause.Message,
		ObservedGeneration: d.Job.Generation, LastTransitionTime: metav1.NewTime(d.Now),
	})
}

func (d *decider) countProgress() {
	if len(d.Stages) == 0 || d.Job.Ending() {
		return
	}
	var finished, succeeded, tasks int32
	d.Status.FailedTasks, d.Status.BadRecords = 0, 0
	for i := range d.Stages {
		stage := &d.Stages[i]
		if stage.Finished() {
			finished++
		}
		d.Status.FailedTasks += stage.Status.Failed
		d.Status.BadRecords += stage.Status.BadRecords
		succeeded, tasks = succeeded+stage.Status.Succeeded, tasks+stage.Status.Tasks
	}
	d.Status.Stages, d.Status.Tasks = fmt.Sprintf("%d/%d", finished, len(d.Stages)), fmt.Sprintf("%d/%d", succeeded, tasks)
}
