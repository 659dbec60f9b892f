package controllers

import (
	"cmp"
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/lifecycle"
	"github.com/millrace-dev/millrace/internal/control/lineage"
)

// takeOver plans a Job that resumes another, and claims that Job's work. The order of the writes is explained in
// internal/control/lifecycle/resume.go.
func (r *jobReconciler) takeOver(ctx context.Context, job *v1alpha1.Job) (lifecycle.Takeover, error) {
	failed, err := r.readFailed(ctx, job)
	if err != nil {
		return lifecycle.Takeover{}, err
	}
	takeover := lifecycle.TakeOver(job, failed)
	if takeover.Plan == nil {
		return takeover, nil
	}
	return takeover, r.writeClaim(ctx, failed.Job, takeover.Claimed)
}

// readFailed reads the Job that is resumed from the API server, since the cache may lack its last results.
func (r *jobReconciler) readFailed(ctx context.Context, job *v1alpha1.Job) (failed lineage.Facts, err error) {
	failed.Now = r.Clock.Now()
	if failed.Job, err = r.readJob(ctx, job.Namespace, job.Spec.Resume.Job); failed.Job == nil {
		return failed, err
	}
	var stages v1alpha1.StageList
	var sets v1alpha1.TaskSetList
	inNamespace, ofJob := client.InNamespace(job.Namespace), client.MatchingLabels{v1alpha1.JobUIDLabel: string(failed.Job.UID)}
	err = cmp.Or(r.Uncached.List(ctx, &stages, inNamespace, ofJob), r.Uncached.List(ctx, &sets, inNamespace, ofJob))
	if failed.Stages = allStages(stages.Items); failed.Stages != nil {
		failed.TaskSets = sets.Items
	}
	return failed, err
}

// readJob reads a Job from the API server, or returns nil if there is none.
func (r *jobReconciler) readJob(ctx context.Context, namespace, name string) (*v1alpha1.Job, error) {
	job := &v1alpha1.Job{}
	if err := r.Uncached.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, job); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return job, nil
}

func (r *jobReconciler) writeClaim(ctx context.Context, failed *v1alpha1.Job, status v1alpha1.JobStatus) error {
	if equality.Semantic.DeepEqual(failed.Status, status) {
		return nil
	}
	failed.Status = status
	return attempting("write the status of the Job that it resumes", r.UpdateStatus(ctx, failed))
}

// giveClaimBack lets another Job resume the failed one, if this Job has ended before it took the work over.
func (r *jobReconciler) giveClaimBack(ctx context.Context, job *v1alpha1.Job) error {
	if !lifecycle.MayHoldClaim(job) {
		return nil
	}
	failed, err := r.readJob(ctx, job.Namespace, job.Spec.Resume.Job)
	if failed == nil {
		return err
	}
	return r.writeClaim(ctx, failed, lifecycle.WithoutClaim(failed, job))
}

// awaitsSuccessor reports whether a deleted Job must stay for a Job that is still taking over its work.
func (r *jobReconciler) awaitsSuccessor(ctx context.Context, job *v1alpha1.Job) (bool, error) {
	if job.Status.ResumedBy == nil {
		return false, nil
	}
	successor, err := r.readJob(ctx, job.Namespace, job.Status.ResumedBy.Name)
	return successor != nil && lifecycle.IsTakingOver(job, successor), err
}
