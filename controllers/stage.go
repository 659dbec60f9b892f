package controllers

import (
	"context"
	"fmt"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/lineage"
)

type stageCoordinator interface {
	// DecideStages compares each Stage's output with the blocks that the stores hold, and says what
	// follows. When to resubmit a Stage is decided in internal/control/lineage/resubmit.go.
	DecideStages(lineage.Facts) lineage.Decision
}

// stageReconciler submits a TaskSet for each Stage that can run. When output that is still needed has
// been lost, it resubmits the Stage that made it, with a TaskSet of just the missing tasks.
type stageReconciler struct {
	*Environment
	coordinator stageCoordinator
}

func (r *stageReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	objects, err := r.load(ctx, request.NamespacedName)
	// A quick batch that has succeeded has no TaskSets left, from which its Stages' statuses could be worked out again.
	if objects.stages == nil || objects.job.DeletionTimestamp != nil || (objects.job.Status.Phase == v1alpha1.PhaseSucceeded && len(objects.sets) == 0) {
		return reconcile.Result{}, err
	}
	var caches v1alpha1.CacheList
	if err := r.List(ctx, &caches, client.InNamespace(objects.job.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return reconcile.Result{}, err
	}
	decision := r.coordinator.DecideStages(lineage.Facts{
		Job: objects.job, Stages: objects.stages, TaskSets: objects.sets, Caches: caches.Items, Now: r.Clock.Now(),
	})
	return outcome(reconcile.Result{}, r.apply(ctx, objects, decision))
}

// apply stops at the first write that fails, and writes the statuses last. A status thus never names a
// TaskSet or relies on a Cache that does not exist.
func (r *stageReconciler) apply(ctx context.Context, objects jobObjects, decision lineage.Decision) error {
	for _, spec := range decision.Submit {
		created, err := r.submit(ctx, objects.job, spec)
		if err != nil {
			return err
		}
		if created && spec.Why != "" {
			r.recordResubmission(objects, spec)
		}
	}
	for _, cache := range decision.Caches {
		if err := r.putCache(ctx, &cache); err != nil {
			return attempting("save the Cache of step "+string(cache.Spec.Step), err)
		}
	}
	return r.writeStatuses(ctx, objects, decision.Statuses)
}

// writeStatuses goes from parents to children, so that a parent's digest is on record before any reader starts.
func (r *stageReconciler) writeStatuses(ctx context.Context, objects jobObjects, statuses []v1alpha1.StageStatus) error {
	for id, status := range statuses {
		// Most statuses are plain copies, which the first comparison sees in a quarter of the time.
		if before := &objects.stages[id].Status; reflect.DeepEqual(before, &statuses[id]) || equality.Semantic.DeepEqual(before, &statuses[id]) {
			continue
		}
		stage := objects.stages[id].DeepCopy()
		stage.Status = status
		if err := r.UpdateStatus(ctx, stage); err != nil {
			return attempting("write the status of a Stage", err)
		}
	}
	return nil
}

func (r *stageReconciler) recordResubmission(objects jobObjects, spec v1alpha1.TaskSetSpec) {
	stage := &objects.stages[spec.Stage]
	set := &v1alpha1.TaskSet{ObjectMeta: metav1.ObjectMeta{Namespace: stage.Namespace, Name: spec.Name()}}
	message := fmt.Sprintf("stage %s is resubmitted as %s, because %s", stage.Name, set.Name, spec.Why)
	r.record(stage, set, corev1.EventTypeWarning, "Resubmitted", message)
	r.record(objects.job, set, corev1.EventTypeWarning, "Resubmitted", message)
}

// putCache leaves a Cache alone if it has the same output, so that rebuilding a lost block does not extend its life.
// A Cache by input is meant to live longer when it is used.
func (r *stageReconciler) putCache(ctx context.Context, cache *v1alpha1.Cache) error {
	var existing v1alpha1.Cache
	switch err := r.Uncached.Get(ctx, client.ObjectKeyFromObject(cache), &existing); {
	case apierrors.IsNotFound(err):
		return r.Create(ctx, cache)
	case err != nil || (existing.Spec.Output == cache.Spec.Output && cache.Spec.Per != v1alpha1.PerInput && r.Clock.Now().Before(existing.Spec.Expires.Time)):
		return err
	}
	existing.Spec = cache.Spec
	return r.Update(ctx, &existing)
}
