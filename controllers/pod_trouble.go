package controllers

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/coordinator"
	"github.com/millrace-dev/millrace/internal/control/podspec"
	"github.com/millrace-dev/millrace/internal/control/scheduler"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const (
	// slowStart is how long a pod may take to start before its Events are read, and how often they are read again.
	slowStart = 4 * time.Second
	// reasonNotScheduled is for a pod that no scheduler has looked at yet.
	reasonNotScheduled = "NotScheduled"
)

// podMemo is what one reconcile of a Job's pods leaves for the next. Losing it only restarts some timers.
type podMemo struct {
	owner types.UID

	// refused is why the last pod could not be created.
	refused   *v1alpha1.Cause
	refusedAt time.Time
	// warning is what the kubelet last said of a pod that is slow to start.
	warning  *v1alpha1.Cause
	warnedAt time.Time
	// pullSince is the last time at which no image was failing to pull.
	pullSince time.Time
	// nameNoNodesUntil is how long new pods prefer and avoid no node, because they replace some that fitted on none.
	nameNoNodesUntil time.Time
}

func (r *podReconciler) memo(owner podOwner) *podMemo {
	r.mu.Lock()
	defer r.mu.Unlock()
	name := client.ObjectKeyFromObject(owner)
	if memo := r.memos[name]; memo == nil || memo.owner != owner.id {
		r.memos[name] = &podMemo{owner: owner.id, pullSince: r.Clock.Now()}
	}
	return r.memos[name]
}

func (r *podReconciler) dropMemo(job types.NamespacedName) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.memos, job)
}

// diagnose says why a Job does not get the pods that it needs.
func (r *podReconciler) diagnose(ctx context.Context, pods []*corev1.Pod, memo *podMemo) coordinator.PodTrouble {
	pending := r.whyPending(ctx, pods, memo)
	switch {
	case pending != nil && pending.Reason == podspec.ReasonImagePull && r.Clock.Since(memo.pullSince) >= r.ImagePullGrace:
		return coordinator.PodTrouble{Cause: v1alpha1.Cause{Reason: v1alpha1.ReasonImagePullFailed, Message: pending.Message}, Blockage: scheduler.Stuck, Fatal: true}
	case pending != nil && podspec.LacksRoom(pending):
		return coordinator.PodTrouble{Cause: *pending, Blockage: scheduler.ClusterFull}
	case memo.refused != nil && memo.refused.Reason == reasonQuota:
		return coordinator.PodTrouble{Cause: *memo.refused, Blockage: scheduler.QuotaFull}
	case memo.refused != nil:
		return coordinator.PodTrouble{Cause: *memo.refused, Blockage: scheduler.Stuck, Fatal: memo.refused.Reason == v1alpha1.ReasonInvalidSpec}
	case pending != nil:
		return coordinator.PodTrouble{Cause: *pending, Blockage: scheduler.Stuck}
	}
	return coordinator.PodTrouble{}
}

// whyPending says why some pod does not start. An image that no node can pull outranks other causes.
func (r *podReconciler) whyPending(ctx context.Context, pods []*corev1.Pod, memo *podMemo) (first *v1alpha1.Cause) {
	var slow *corev1.Pod
	for _, pod := range pods {
		pending := podspec.WhyPending(pod)
		// An image that some other node has pulled is this node's problem, and must not fail the Job.
		if pending != nil && pending.Reason == podspec.ReasonImagePull && !slices.ContainsFunc(pods, runsSameImage(pod)) {
			return pending
		}
		if first == nil {
			first = pending
		}
		if slow == nil && pod.Status.Phase == corev1.PodPending && r.Clock.Since(pod.CreationTimestamp.Time) > slowStart {
			slow = pod
		}
	}
	memo.pullSince = r.Clock.Now()
	switch {
	case first != nil || slow == nil:
		memo.warning = nil
		return first
	case slow.Spec.NodeName == "":
		return &v1alpha1.Cause{Reason: reasonNotScheduled, Message: fmt.Sprintf("pod %s waits for the scheduler %s", slow.Name, slow.Spec.SchedulerName)}
	case r.Clock.Since(memo.warnedAt) > slowStart:
		memo.warning, memo.warnedAt = r.lastWarning(ctx, slow), r.Clock.Now()
	}
	return memo.warning
}

func runsSameImage(pod *corev1.Pod) func(*corev1.Pod) bool {
	return func(other *corev1.Pod) bool {
		return podspec.TaskStatus(other).State.Running != nil && other.Spec.Containers[0].Image == pod.Spec.Containers[0].Image
	}
}

// lastWarning finds what a pod's status leaves out, such as a volume that cannot be mounted.
func (r *podReconciler) lastWarning(ctx context.Context, pod *corev1.Pod) *v1alpha1.Cause {
	var events corev1.EventList
	about := client.MatchingFields{"involvedObject.uid": string(pod.UID), "type": corev1.EventTypeWarning}
	if err := r.Uncached.List(ctx, &events, client.InNamespace(pod.Namespace), about); err != nil {
		log.FromContext(ctx).Error(err, "Could not read why a pod is slow to start", "pod", pod.Name)
	}
	warnings := slices.DeleteFunc(events.Items, func(event corev1.Event) bool { return event.Reason == "FailedScheduling" })
	if len(warnings) == 0 {
		return nil
	}
	last := slices.MaxFunc(warnings, func(a, b corev1.Event) int { return a.LastTimestamp.Compare(b.LastTimestamp.Time) })
	return &v1alpha1.Cause{Reason: "PodNotStarting", Message: fmt.Sprintf("pod %s does not start: %s: %s", pod.Name, last.Reason, wire.PlainText(last.Message))}
}
