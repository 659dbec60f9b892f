package controllers

import (
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/coordinator"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// Reasons for which the API server refuses a write.
const (
	reasonQuota          = "QuotaExceeded"
	reasonPodSecurity    = "PodSecurity"
	reasonRefused        = "Refused"
	reasonTaskSetRefused = "TaskSetRefused"
)

// writeError says which write an error of the API is about.
type writeError struct {
	// action completes "cannot ...".
	action string
	error
}

func (e writeError) Unwrap() error { return e.error }

// attempting marks an error with the write that it came from.
func attempting(action string, err error) error {
	if err == nil {
		return nil
	}
	return writeError{action, err}
}

// refusal returns why the API server refused a write, as for a quota, a policy or a webhook that is down.
// It returns nil for an error that will pass by itself, such as a conflict or throttling.
func refusal(err error) *v1alpha1.Cause {
	answer, answered := errors.AsType[*apierrors.StatusError](err)
	if !answered || superseded(err) || apierrors.IsTooManyRequests(err) {
		return nil
	}
	reason, action, message := reasonRefused, "update the job's objects", wire.PlainText(answer.Error())
	if write, ok := errors.AsType[writeError](err); ok {
		action = write.action
	}
	switch {
	case action == createTaskSet:
		reason = reasonTaskSetRefused
	case apierrors.IsInvalid(err) && strings.Contains(message, " is invalid: "):
		reason = v1alpha1.ReasonInvalidSpec
	case strings.Contains(message, "exceeded quota"):
		reason = reasonQuota
	case strings.Contains(message, "violates PodSecurity"):
		reason = reasonPodSecurity
	}
	// The object's name is cut out. A generated name differs with every try, so the Job's status would change every time.
	if _, cause, found := strings.Cut(message, `" is `); found && !byWebhook(err) {
		message = "it is " + cause
	}
	return &v1alpha1.Cause{Reason: reason, Message: fmt.Sprintf("cannot %s: %s", action, message)}
}

// superseded reports whether a write lost to a newer version, or went into a namespace that is being deleted.
func superseded(err error) bool {
	return !byWebhook(err) && (apierrors.IsConflict(err) || apierrors.IsNotFound(err) || apierrors.IsAlreadyExists(err) ||
		apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause))
}

// byWebhook looks at the message, since a webhook may deny a request with any code.
func byWebhook(err error) bool {
	return err != nil && strings.Contains(err.Error(), `admission webhook "`)
}

// tooLarge looks at the message too, since the API server passes on the errors of etcd and gRPC without a status reason.
func tooLarge(err error) bool {
	return apierrors.IsRequestEntityTooLargeError(err) ||
		(err != nil && (strings.Contains(err.Error(), "request is too large") || strings.Contains(err.Error(), "message larger than max")))
}

type refusalCoordinator interface {
	SetRefusal(job types.UID, by coordinator.Reconciler, refusal *v1alpha1.Cause)
}

// refusalReporter wraps a reconciler. When the API server refuses one of its writes, that becomes the reason
// for which the Job waits. It records an Event too, since the refused write may be that of the Job's status.
type refusalReporter struct {
	*Environment
	coordinator refusalCoordinator
	name        coordinator.Reconciler
	reconciler  reconcile.Reconciler
}

func (r *refusalReporter) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	result, err := r.reconciler.Reconcile(ctx, request)
	var job v1alpha1.Job
	if r.Get(ctx, request.NamespacedName, &job, client.UnsafeDisableDeepCopy) != nil {
		return result, err
	}
	refused := refusal(err)
	r.coordinator.SetRefusal(job.UID, r.name, refused)
	if refused != nil {
		r.record(&job, nil, corev1.EventTypeWarning, refused.Reason, refused.Message)
	}
	return result, err
}
