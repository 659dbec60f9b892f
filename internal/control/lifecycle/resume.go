package lifecycle

import (
	"fmt"
	"slices"
	"time"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/lineage"
	"github.com/millrace-dev/millrace/pkg/planner"
)

// A successor takes over a failed Job's work in three writes, so that the work always has exactly one owner:
//
//  1. It claims the work in the failed Job's status.resumedBy. The version check lets only one Job do that.
//  2. It creates its Stages, whose specs say what each takes over.
//  3. It sets its own status.resumed, and from then on cleans up the staging areas that it took.
//
// Between the first and the last, the failed Job is not let go if it is deleted, and a successor that ends gives
// its claim back.

// ReasonAwaitingFailedJob marks a Job that waits for the Job that it resumes to come to rest.
const ReasonAwaitingFailedJob = "WaitingForFailedJob"

// restPatience is how long after its failure a Job's TaskSets may take to record their last results.
const restPatience = 10 * time.Second

// Takeover is what a Job may do about the Job that it resumes. Exactly one of Refusal, Obstacle and Plan is set.
type Takeover struct {
	Refusal, Obstacle *v1alpha1.Cause
	Plan              []v1alpha1.StageSpec
	// Claimed is the status that the failed Job must have before the Plan's Stages are created.
	Claimed v1alpha1.JobStatus
}

// TakeOver plans a Job that resumes another. failed must be read from the API server, and has no Job if there is none.
func TakeOver(job *v1alpha1.Job, failed lineage.Facts) Takeover {
	plan, err := planner.Plan(job, lineage.StagesWithWork(failed)...)
	if err != nil {
		return Takeover{Refusal: &v1alpha1.Cause{Reason: v1alpha1.ReasonInvalidSpec, Message: err.Error()}}
	}
	if why := whyNotResumable(job, failed.Job); why != "" {
		return Takeover{Refusal: &v1alpha1.Cause{Reason: v1alpha1.ReasonCannotResume, Message: fmt.Sprintf("cannot resume Job %s: %s", job.Spec.Resume.Job, why)}}
	}
	status := failed.Job.Status.DeepCopy()
	recording := slices.ContainsFunc(failed.TaskSets, func(set v1alpha1.TaskSet) bool { return !set.AtRest() })
	if status.Phase != v1alpha1.PhaseFailed || status.HoldsOutput ||
		(recording && status.CompletionTime != nil && failed.Now.Sub(status.CompletionTime.Time) < restPatience) {
		return Takeover{Obstacle: &v1alpha1.Cause{Reason: ReasonAwaitingFailedJob, Message: fmt.Sprintf("waiting for Job %s to stop its tasks", failed.Job.Name)}}
	}
	if status.ResumedBy != nil { // This Job has claimed the work already.
		lineage.TakeOver(job, plan, failed, status.ResumedBy.Staging)
		return Takeover{Plan: plan, Claimed: *status}
	}
	lineage.TakeOver(job, plan, failed, status.Staging)
	taken := takenStaging(plan)
	status.ResumedBy = &v1alpha1.Successor{Name: job.Name, UID: job.UID, Staging: taken}
	status.Staging = slices.DeleteFunc(status.Staging, func(area string) bool { return slices.Contains(taken, area) })
	return Takeover{Plan: plan, Claimed: *status}
}

func whyNotResumable(job, failed *v1alpha1.Job) string {
	switch {
	case failed == nil:
		return "there is no such Job in the namespace"
	case failed.Spec.Batch != nil:
		return fmt.Sprintf("it is a batch of Stream %s; `millrace resume mstream/%[1]s` tries it again", failed.Spec.Batch.Stream)
	case claimedBy(failed, job):
	case failed.Status.ResumedBy != nil:
		return fmt.Sprintf("Job %s has already resumed it", failed.Status.ResumedBy.Name)
	case failed.DeletionTimestamp != nil:
		return "it is being deleted"
	case !failed.Failing() && failed.Status.Phase != v1alpha1.PhaseFailed:
		return "it has not failed"
	}
	return ""
}

func claimedBy(failed, job *v1alpha1.Job) bool {
	return failed.Status.ResumedBy != nil && failed.Status.ResumedBy.UID == job.UID
}

func takenStaging(plan []v1alpha1.StageSpec) (areas []string) {
	for _, stage := range plan {
		if stage.Earlier != nil && stage.Earlier.Staging != "" {
			areas = append(areas, stage.Earlier.Staging)
		}
	}
	return areas
}

// recordTakeover makes the Job the owner of the work that it has claimed, once all of its Stages exist.
func (d *decider) recordTakeover() {
	plan := v1alpha1.Specs(d.Stages)
	d.Status.Resumed, d.Status.Staging = len(plan) > 0, takenStaging(plan)
	d.setPhase(v1alpha1.PhasePending, d.Obstacle)
}

// MayHoldClaim reports whether a Job has ended without taking over the work that it may have claimed.
func MayHoldClaim(job *v1alpha1.Job) bool {
	return job.Spec.Resume != nil && !job.Status.Resumed && job.Ending()
}

// WithoutClaim returns the status of a failed Job after a Job for which MayHoldClaim holds has given its claim back.
func WithoutClaim(failed, job *v1alpha1.Job) v1alpha1.JobStatus {
	status := failed.Status.DeepCopy()
	if claimedBy(failed, job) {
		status.Staging, status.ResumedBy = append(status.Staging, status.ResumedBy.Staging...), nil
	}
	return *status
}

// IsTakingOver reports whether a Job has claimed a failed Job's work, and has yet to record that or give it back.
func IsTakingOver(failed, job *v1alpha1.Job) bool {
	return claimedBy(failed, job) && !job.Status.Resumed
}
