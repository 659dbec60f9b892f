package controllers

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/coordinator"
	"github.com/millrace-dev/millrace/internal/control/lineage"
)

// stageReconciler carries out lineage's decisions.
type stageReconciler struct{ *shared }

func (r *stageReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	f, err := r.load(ctx, request.NamespacedName)
	if f.stages == nil || f.job.DeletionTimestamp != nil {
		return reconcile.Result{}, err
	}
	var caches v1alpha1.CacheList
	if err := r.List(ctx, &caches, client.InNamespace(f.job.Namespace), client.UnsafeDisableDeepCopy); err != nil {
		return reconcile.Result{}, err
	}
	var decision lineage.Decision
	r.dispatcher.Do(func(d *coordinator.Coordinator) {
		decision = lineage.Decide(lineage.Facts{Job: f.job, Stages: f.stages, TaskSets: f.sets, Caches: caches.Items, Stores: d, Now: time.Now()})
	})
	return outcome(reconcile.Result{}, r.apply(ctx, f, decision))
}

func (r *stageReconciler) apply(ctx context.Context, f family, decision lineage.Decision) error {
	for _, order := range decision.Submit {
		created, err := r.order(ctx, f.job, order)
		if err != nil {
			return err
		}
		if created && order.Why != "" {
			r.recordResubmission(f, order)
		}
	}
	for _, cache := range decision.Caches {
		if err := r.putCache(ctx, &cache); err != nil {
			return attempting("save the Cache of step "+string(cache.Spec.Step), err)
		}
	}
	return r.writeStatuses(ctx, f, decision.Statuses)
}

func (r *stageReconciler) writeStatuses(ctx context.Context, f family, statuses []v1alpha1.StageStatus) error {
	for id, status := range statuses {
		if equality.Semantic.DeepEqual(f.stages[id].Status, status) {
			continue
		}
		stage := f.stages[id].DeepCopy()
		stage.Status = status
		if err := r.Status().Update(ctx, stage); err != nil {
			return attempting("write the status of a Stage", err)
		}
	}
	return nil
}

func (r *stageReconciler) recordResubmission(f family, order v1alpha1.TaskSetSpec) {
	stage := &f.stages[order.Stage]
	set := &v1alpha1.TaskSet{ObjectMeta: metav1.ObjectMeta{Namespace: stage.Namespace, Name: order.Name()}}
	message := fmt.Sprintf("stage %s is resubmitted as %s, because %s", stage.Name, set.Name, order.Why)
	r.record(stage, set, corev1.EventTypeWarning, "Resubmitted", message)
	r.record(f.job, set, corev1.EventTypeWarning, "Resubmitted", message)
}

// putCache leaves a Cache of the same output alone, so that mending part of one does not prolong it.
func (r *stageReconciler) putCache(ctx context.Context, cache *v1alpha1.Cache) error {
	var existing v1alpha1.Cache
	switch err := r.uncached.Get(ctx, client.ObjectKeyFromObject(cache), &existing); {
	case apierrors.IsNotFound(err):
		return r.Create(ctx, cache)
	case err != nil || (existing.Spec.Output == cache.Spec.Output && time.Now().Before(existing.Spec.Expires.Time)):
		return err
	}
	existing.Spec = cache.Spec
	return r.Update(ctx, &existing)
}
