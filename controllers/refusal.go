package controllers

import (
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/coordinator"
)

// Reasons for which the API does not take a write.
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

// refusal returns the API's reason for not taking a write, or nil if it gave none that could last.
// A quota, a policy and a webhook that is down all count.
func refusal(err error) *v1alpha1.Cause {
	answer, answered := errors.AsType[*apierrors.StatusError](err)
	if !answered || superseded(err) || apierrors.IsTooManyRequests(err) {
		return nil
	}
	reason, action, message := reasonRefused, "update the job's objects", answer.Error()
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
	// A generated name differs with every try, and would make every try news.
	if _, cause, found := strings.Cut(message, `" is `); found && !byWebhook(err) {
		message = "it is " + cause
	}
	return &v1alpha1.Cause{Reason: reason, Message: fmt.Sprintf("cannot %s: %s", action, message)}
}

// superseded reports whether a write lost to a newer version, or went into a namespace that is going.
func superseded(err error) bool {
	return !byWebhook(err) && (apierrors.IsConflict(err) || apierrors.IsNotFound(err) || apierrors.IsAlreadyExists(err) ||
		apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause))
}

// byWebhook goes by the text, since a webhook may deny a request with any code.
func byWebhook(err error) bool {
	return err != nil && strings.Contains(err.Error(), `admission webhook "`)
}

// tooLarge goes by the text, since the API server passes on the words of etcd or gRPC with no reason.
func tooLarge(err error) bool {
	return apierrors.IsRequestEntityTooLargeError(err) ||
		(err != nil && (strings.Contains(err.Error(), "request is too large") || strings.Contains(err.Error(), "message larger than max")))
}

// reportingRefusals makes whatever the API refuses a reconciler the reason for which its Job waits.
// It is an Event too, since the Job's status may be the very thing that cannot be written.
func (s *shared) reportingRefusals(loop coordinator.Loop, r reconcile.Reconciler) reconcile.Reconciler {
	return reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		result, err := r.Reconcile(ctx, request)
		var job v1alpha1.Job
		if s.Get(ctx, request.NamespacedName, &job, client.UnsafeDisableDeepCopy) != nil {
			return result, err
		}
		refused := refusal(err)
		s.dispatcher.Do(func(d *coordinator.Coordinator) { d.SetRefusal(job.UID, loop, refused) })
		if refused != nil {
			s.record(&job, nil, corev1.EventTypeWarning, refused.Reason, refused.Message)
		}
		return result, err
	})
}
