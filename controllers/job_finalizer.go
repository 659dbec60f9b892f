package controllers

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/lifecycle"
	"github.com/millrace-dev/millrace/internal/control/stream"
)

// addFinalizer must succeed before a Job starts. If the API server refuses it, the Job's status says why.
func (r *jobReconciler) addFinalizer(ctx context.Context, objects jobObjects) error {
	err := r.setFinalizer(ctx, objects.job, controllerutil.AddFinalizer)
	if refused := refusal(err); refused != nil && objects.job.Status.StartTime == nil {
		facts := lifecycle.Facts{Job: objects.job, Obstacle: refused, LacksFinalizer: true, Now: r.Clock.Now()}
		if tooLarge(err) {
			facts.Fatal = &jobTooLarge
		}
		if failed := r.apply(ctx, facts, lifecycle.Decide(facts)); facts.Fatal != nil {
			return failed
		}
	}
	return err
}

func (e *Environment) setFinalizer(ctx context.Context, object client.Object, change func(client.Object, string) bool) error {
	changed := object.DeepCopyObject().(client.Object)
	change(changed, v1alpha1.CleanupFinalizer)
	// An update would rewrite the spec's durations and quantities in their canonical form, and the API
	// server would refuse that as a change to immutable fields.
	return attempting("change the Job's finalizer", e.Patch(ctx, changed, client.MergeFromWithOptions(object, client.MergeFromWithOptimisticLock{})))
}

// finalize removes a deleted Job's children and blocks once its pods are gone, and then its finalizer.
func (r *jobReconciler) finalize(ctx context.Context, job *v1alpha1.Job) (reconcile.Result, error) {
	if !controllerutil.ContainsFinalizer(job, v1alpha1.CleanupFinalizer) {
		return reconcile.Result{}, nil
	}
	inNamespace, ofJob := client.InNamespace(job.Namespace), client.MatchingLabels{v1alpha1.JobUIDLabel: string(job.UID)}
	var pods corev1.PodList
	if err := listOwned(ctx, r, job, &pods); err != nil {
		return reconcile.Result{}, err
	}
	if awaits, err := r.awaitsSuccessor(ctx, job); awaits || err != nil || r.anyMayStillRun(pods.Items) {
		return reconcile.Result{RequeueAfter: time.Second}, err
	}
	// A Stream that has yet to write down how its Job ended would run that time again.
	if owner, err := streamOf(ctx, r.Client, job); err != nil || (owner != nil && owner.DeletionTimestamp == nil && !stream.Counts(&owner.Status, job)) {
		return reconcile.Result{RequeueAfter: streamStatusInterval}, err
	}
	if !r.held.holds(job.UID) {
		if err := cmp.Or(r.DeleteAllOf(ctx, &v1alpha1.Stage{}, inNamespace, ofJob), r.DeleteAllOf(ctx, &v1alpha1.TaskSet{}, inNamespace, ofJob)); err != nil {
			return reconcile.Result{}, attempting("delete the Job's Stages and TaskSets", err)
		}
	}
	if job.Status.ResumedBy == nil { // Otherwise the retention reconciler frees the blocks, when no successor needs them.
		r.coordinator.ReleaseScope(string(job.UID), true)
	}
	return reconcile.Result{}, r.setFinalizer(ctx, job, controllerutil.RemoveFinalizer)
}

// anyMayStillRun leaves out deleted pods whose grace period is over. A pod on a dead node is never removed,
// and would otherwise block its owner's deletion for ever.
func (e *Environment) anyMayStillRun(pods []corev1.Pod) bool {
	const kubeletPatience = 5 * time.Second
	return slices.ContainsFunc(pods, func(pod corev1.Pod) bool {
		return pod.DeletionTimestamp == nil || e.Clock.Since(pod.DeletionTimestamp.Time) < kubeletPatience
	})
}
