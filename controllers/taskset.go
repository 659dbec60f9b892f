package controllers

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/coordinator"
)

// poolRecheck is how soon a change to a Pool, or to a namespace's labels, reaches a job.
const poolRecheck = 2 * time.Second

// taskSetReconciler hands a Job's TaskSets to the driver, and puts their progress on record.
type taskSetReconciler struct{ *shared }

func (r *taskSetReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	f, err := r.load(ctx, request.NamespacedName)
	switch {
	case err != nil:
		return reconcile.Result{}, err
	case f.job == nil || (f.job.Over() && (f.stages == nil || !slices.ContainsFunc(f.sets, mayRun))):
		r.dispatcher.Do(func(d *coordinator.Coordinator) { d.Forget(request.NamespacedName, "") })
		return reconcile.Result{}, nil
	case f.stages == nil:
		return reconcile.Result{}, nil
	}
	barred, err := r.barredFromPool(ctx, f.job)
	if err != nil {
		return reconcile.Result{}, err
	}
	var reports []coordinator.Report
	r.dispatcher.Do(func(d *coordinator.Coordinator) {
		d.Forget(request.NamespacedName, f.job.UID)
		err = d.Sync(coordinator.View{Job: f.job, Stages: f.stages, TaskSets: f.sets, Barred: barred})
	})
	r.dispatcher.Do(func(d *coordinator.Coordinator) { reports = d.Reports(f.job.UID) })
	for _, report := range reports {
		err = cmp.Or(r.write(ctx, report), err)
	}
	return outcome(reconcile.Result{RequeueAfter: poolRecheck}, err)
}

func (r *taskSetReconciler) write(ctx context.Context, report coordinator.Report) (err error) {
	if !equality.Semantic.DeepEqual(report.TaskSet.Status, report.Status) {
		set := report.TaskSet.DeepCopy()
		set.Status = report.Status
		err = attempting("write the status of a TaskSet", r.Status().Update(ctx, set))
	}
	r.dispatcher.Do(func(d *coordinator.Coordinator) {
		if err == nil {
			d.Recorded(report)
		} else {
			d.Unrecorded(report)
		}
	})
	return err
}

func mayRun(set v1alpha1.TaskSet) bool {
	return !set.Status.Phase.Finished() && set.Status.Phase != v1alpha1.PhaseStopped
}
