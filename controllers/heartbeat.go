package controllers

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

type heartbeatCoordinator interface {
	// ExpireHeartbeats gives up the pods and stores that have been silent for too long.
	// The rules are in internal/control/coordinator/heartbeat.go.
	ExpireHeartbeats()
}

// heartbeatReconciler detects heartbeat timeouts. The other reconcilers are woken for what follows. A
// lost pod is deleted and replaced in pod.go, and named in its TaskSets' status in taskset.go. The
// Stages whose output was in a lost store are resubmitted in stage.go.
//
// It makes no API call, so timeouts are noticed on time even when the API server is slow.
type heartbeatReconciler struct {
	*Environment
	coordinator heartbeatCoordinator
}

func (r *heartbeatReconciler) Reconcile(context.Context, reconcile.Request) (reconcile.Result, error) {
	r.coordinator.ExpireHeartbeats()
	return reconcile.Result{RequeueAfter: r.HeartbeatCheck}, nil
}
