package controllers

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// maxNoteBytes is the API's limit on an Event's message.
const maxNoteBytes = 1024

// record makes an Event. The recorder merges Events with the same reason and the same related object
// into one series that keeps only the first message, so related must tell different news apart.
func (e *Environment) record(regarding, related runtime.Object, eventType, reason, message string) {
	e.Recorder.Eventf(regarding, related, eventType, reason, "Reconcile", "%s", v1alpha1.ClipText(message, maxNoteBytes))
}

// recordTransition is called after a Job's status is written, so that no Event reports a change that failed to be saved.
func (e *Environment) recordTransition(before, after *v1alpha1.Job, abandoned string) {
	if abandoned != "" {
		e.record(after, nil, corev1.EventTypeWarning, "CleanupAbandoned", abandoned)
	}
	switch status := &after.Status; {
	case after.Committing() && status.Reason != "" && status.Reason != before.Status.Reason:
		e.record(after, nil, corev1.EventTypeWarning, status.Reason, status.Message)
	case status.Phase == before.Status.Phase || status.Phase == v1alpha1.PhaseFailing:
	case status.Phase == v1alpha1.PhaseFailed:
		e.record(after, nil, corev1.EventTypeWarning, status.Reason, status.Message)
	case status.Reason == v1alpha1.ReasonSucceededWithGaps:
		e.record(after, nil, corev1.EventTypeWarning, status.Reason, status.Message)
	case status.Phase == v1alpha1.PhaseSucceeded && after.Spec.Batch == nil: // A Stream may have many batches a second.
		e.record(after, nil, corev1.EventTypeNormal, "Completed", "the job has succeeded")
	case status.Phase == v1alpha1.PhaseSuspended:
		e.record(after, nil, corev1.EventTypeNormal, "Suspended", "the job is suspended; finished work is kept")
	case before.Status.Phase == v1alpha1.PhaseSuspended:
		e.record(after, nil, corev1.EventTypeNormal, "Resumed", "the job is resumed")
	}
}

// recordStreamTransition is recordTransition for a Stream. It tells of trouble and of its end, and not of each batch.
func (e *Environment) recordStreamTransition(before, after *v1alpha1.Stream) {
	was, is := &before.Status, &after.Status
	var job runtime.Object
	if is.Latest != nil {
		job = &v1alpha1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: after.Namespace, Name: is.Latest.Name, UID: is.Latest.UID}}
	}
	switch {
	case is.Reason != "" && (is.Reason != was.Reason || is.Phase != was.Phase):
		e.record(after, job, corev1.EventTypeWarning, is.Reason, is.Message)
	case is.Phase == was.Phase:
	case is.Phase == v1alpha1.PhaseSuspended:
		e.record(after, job, corev1.EventTypeNormal, "Suspended", "the stream is suspended")
	case was.Phase == v1alpha1.PhaseSuspended || was.Phase == v1alpha1.PhaseStalled:
		e.record(after, job, corev1.EventTypeNormal, "Resumed", "the stream goes on")
	}
	earlier := meta.FindStatusCondition(was.Conditions, v1alpha1.ConditionInputIgnored)
	if ignored := meta.FindStatusCondition(is.Conditions, v1alpha1.ConditionInputIgnored); ignored != nil && (earlier == nil || earlier.Message != ignored.Message) {
		e.record(after, job, corev1.EventTypeWarning, ignored.Reason, ignored.Message)
	}
}

// recordFindings makes Events of what the coordinator finds out about pods and nodes.
func (e *Environment) recordFindings(events []*wire.Event) {
	for _, event := range events {
		reason := event.GetReason()
		switch event.GetType() {
		case wire.Event_TYPE_POD_LOST:
			reason = "PodLost"
		case wire.Event_TYPE_NODE_AVOIDED, wire.Event_TYPE_NODE_SLOW:
		default:
			continue
		}
		job := &v1alpha1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: event.GetNamespace(), Name: event.GetJob(), UID: types.UID(event.GetJobUid())}}
		e.record(job, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: event.GetNode()}}, corev1.EventTypeWarning, reason, event.GetMessage())
	}
}
