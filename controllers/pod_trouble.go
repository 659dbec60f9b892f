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
)

const (
	// slowStart is how long a pod may take to start before its Events are read, and how often they are.
	slowStart = 4 * time.Second
	// reasonNotScheduled is that of a pod that no scheduler has even looked at.
	reasonNotScheduled = "NotScheduled"
)

// podMemo is what one pass leaves for the next. Losing it only restarts some clocks.
type podMemo struct {
	job types.UID

	refused   *v1alpha1.Cause
	refusedAt time.Time
	// warning is what the kubelet last said of a pod that is slow to start.
	warning  *v1alpha1.Cause
	warnedAt time.Time
	// pullSince is when no image was last failing to pull.
	pullSince time.Time
}

func (r *podReconciler) memo(job *v1alpha1.Job) *podMemo {
	key := client.ObjectKeyFromObject(job)
	if memo, ok := r.memos.Load(key); ok && memo.(*podMemo).job == job.UID {
		return memo.(*podMemo)
	}
	memo := &podMemo{job: job.UID, pullSince: time.Now()}
	r.memos.Store(key, memo)
	return memo
}

// diagnose says why a job does not get the pods that it needs.
func (r *podReconciler) diagnose(ctx context.Context, pods []*corev1.Pod, memo *podMemo) coordinator.Trouble {
	holdup := r.holdup(ctx, pods, memo)
	switch {
	case holdup != nil && holdup.Reason == podspec.ReasonImagePull && time.Since(memo.pullSince) >= r.ImagePullGrace:
		return coordinator.Trouble{Cause: v1alpha1.Cause{Reason: v1alpha1.ReasonImagePullFailed, Message: holdup.Message}, Blockage: scheduler.Stuck, Fatal: true}
	case holdup != nil && podspec.LacksRoom(holdup):
		return coordinator.Trouble{Cause: *holdup, Blockage: scheduler.ClusterFull}
	case memo.refused != nil && memo.refused.Reason == reasonQuota:
		return coordinator.Trouble{Cause: *memo.refused, Blockage: scheduler.QuotaFull}
	case memo.refused != nil:
		return coordinator.Trouble{Cause: *memo.refused, Blockage: scheduler.Stuck, Fatal: memo.refused.Reason == v1alpha1.ReasonInvalidSpec}
	case holdup != nil:
		return coordinator.Trouble{Cause: *holdup, Blockage: scheduler.Stuck}
	}
	return coordinator.Trouble{}
}

func (r *podReconciler) holdup(ctx context.Context, pods []*corev1.Pod, memo *podMemo) (first *v1alpha1.Cause) {
	var slow *corev1.Pod
	for _, pod := range pods {
		holdup := podspec.WhyPending(pod)
		// An image that some other node has pulled is this node's problem, not the job's.
		if holdup != nil && holdup.Reason == podspec.ReasonImagePull && !slices.ContainsFunc(pods, runsLike(pod)) {
			return holdup
		}
		if first == nil {
			first = holdup
		}
		if slow == nil && pod.Status.Phase == corev1.PodPending && time.Since(pod.CreationTimestamp.Time) > slowStart {
			slow = pod
		}
	}
	memo.pullSince = time.Now()
	switch {
	case first != nil || slow == nil:
		memo.warning = nil
		return first
	case slow.Spec.NodeName == "":
		return &v1alpha1.Cause{Reason: reasonNotScheduled, Message: fmt.Sprintf("pod %s waits for the scheduler %s", slow.Name, slow.Spec.SchedulerName)}
	case time.Since(memo.warnedAt) > slowStart:
		memo.warning, memo.warnedAt = r.lastWarning(ctx, slow), time.Now()
	}
	return memo.warning
}

func runsLike(pod *corev1.Pod) func(*corev1.Pod) bool {
	return func(other *corev1.Pod) bool {
		return podspec.TaskStatus(other).State.Running != nil && other.Spec.Containers[0].Image == pod.Spec.Containers[0].Image
	}
}

// lastWarning finds what a pod's status leaves out, such as a volume that cannot be mounted.
func (r *podReconciler) lastWarning(ctx context.Context, pod *corev1.Pod) *v1alpha1.Cause {
	var events corev1.EventList
	about := client.MatchingFields{"involvedObject.uid": string(pod.UID), "type": corev1.EventTypeWarning}
	if err := r.uncached.List(ctx, &events, client.InNamespace(pod.Namespace), about); err != nil {
		log.FromContext(ctx).Error(err, "Could not read why a pod is slow to start", "pod", pod.Name)
	}
	warnings := slices.DeleteFunc(events.Items, func(event corev1.Event) bool { return event.Reason == "FailedScheduling" })
	if len(warnings) == 0 {
		return nil
	}
	last := slices.MaxFunc(warnings, func(a, b corev1.Event) int { return a.LastTimestamp.Compare(b.LastTimestamp.Time) })
	return &v1alpha1.Cause{Reason: "PodNotStarting", Message: fmt.Sprintf("pod %s does not start: %s: %s", pod.Name, last.Reason, last.Message)}
}
