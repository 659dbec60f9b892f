package podspec

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// Reasons that WhyEnded gives for an interruption.
const (
	// ReasonRejected is for a pod that its kubelet would not run.
	ReasonRejected = "PodRejected"
	// ReasonKilled is for a SIGKILL that nothing explains. Under cgroup v2 the kernel kills a whole container for
	// memory, and the container runtime can miss that it did.
	ReasonKilled = "PodKilled"
)

const exitCodeOfKill = 137

// outsideExitCodes are the exit codes of a runner that was stopped, killed, or lost in a reboot.
var outsideExitCodes = []int32{0, exitCodeOfKill, 143, 255}

// TaskStatus returns the task container's status, which is empty until the kubelet reports one.
func TaskStatus(pod *corev1.Pod) corev1.ContainerStatus {
	for _, status := range pod.Status.ContainerStatuses {
		if status.Name == v1alpha1.TaskContainer {
			return status
		}
	}
	return corev1.ContainerStatus{}
}

// WhyEnded says why a pod has ended and who is to blame, or returns nil if it has not ended. A disruption takes
// precedence over the exit codes that it caused. Sidecars are ignored.
func WhyEnded(pod *corev1.Pod) *wire.Failure {
	end := func(class wire.Failure_Class, reason, what string) *wire.Failure {
		return &wire.Failure{Class: class, Reason: reason, Message: fmt.Sprintf("pod %s %s", pod.Name, wire.PlainText(strings.TrimSpace(what)))}
	}
	name, exit := firstExit(pod)
	ended := exit != nil || pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded
	disruption := condition(pod, corev1.DisruptionTarget, corev1.ConditionTrue)
	switch {
	case !ended && pod.DeletionTimestamp == nil:
		return nil
	case pod.Status.Reason == "Evicted" && brokeOwnLimit(pod.Status.Message):
		return end(wire.Failure_CLASS_FAILED, v1alpha1.ReasonPodFailed, "was evicted for breaking its own limit: "+pod.Status.Message)
	case disruption != nil:
		return end(wire.Failure_CLASS_INTERRUPTED, wire.ReasonInterrupted, "was disrupted: "+cmp.Or(disruption.Message, disruption.Reason))
	case exit != nil && exit.Reason == "OOMKilled":
		return end(wire.Failure_CLASS_OUT_OF_MEMORY, wire.ReasonOutOfMemory, "ran out of memory")
	case pod.DeletionTimestamp != nil:
		return end(wire.Failure_CLASS_INTERRUPTED, wire.ReasonInterrupted, "was deleted")
	case exit != nil && !slices.Contains(outsideExitCodes, exit.ExitCode):
		return end(wire.Failure_CLASS_FAILED, v1alpha1.ReasonPodFailed,
			fmt.Sprintf("failed: container %s ended with exit code %d: %s", name, exit.ExitCode, cmp.Or(exit.Message, exit.Reason)))
	case exit == nil || (exit.StartedAt.IsZero() && pod.Status.Reason != ""):
		return end(wire.Failure_CLASS_INTERRUPTED, ReasonRejected, "was ended by its node: "+cmp.Or(pod.Status.Message, pod.Status.Reason))
	case pod.Status.Phase == corev1.PodRunning && !slices.ContainsFunc(pod.Status.ContainerStatuses, isAlive):
		return nil // Wait: the kubelet gives an eviction's reason only with the pod's final phase.
	case exit.ExitCode == exitCodeOfKill && exit.Reason == "Error" && pod.Status.Reason == "":
		return end(wire.Failure_CLASS_INTERRUPTED, ReasonKilled, fmt.Sprintf("was killed with no reason given (exit code %d)", exit.ExitCode))
	}
	return end(wire.Failure_CLASS_INTERRUPTED, wire.ReasonInterrupted, fmt.Sprintf("was stopped from outside (exit code %d)", exit.ExitCode))
}

func isAlive(status corev1.ContainerStatus) bool { return status.State.Terminated == nil }

// brokeOwnLimit reports whether an eviction was for the pod's own local storage limit, and not for node pressure.
// Only the kubelet's message tells them apart, and it has three wordings for the limit.
func brokeOwnLimit(message string) bool {
	return strings.Contains(message, "exceeds the") || strings.Contains(message, "exceeded its")
}

// firstExit finds the init container that failed the pod, or else the task container's end.
func firstExit(pod *corev1.Pod) (container string, exit *corev1.ContainerStateTerminated) {
	for _, status := range pod.Status.InitContainerStatuses {
		isSidecar := slices.ContainsFunc(pod.Spec.InitContainers, func(c corev1.Container) bool {
			return c.Name == status.Name && c.RestartPolicy != nil
		})
		if exit := status.State.Terminated; exit != nil && exit.ExitCode != 0 && !isSidecar {
			return status.Name, exit
		}
	}
	return v1alpha1.TaskContainer, TaskStatus(pod).State.Terminated
}

func condition(pod *corev1.Pod, conditionType corev1.PodConditionType, status corev1.ConditionStatus) *corev1.PodCondition {
	for i, c := range pod.Status.Conditions {
		if c.Type == conditionType && c.Status == status {
			return &pod.Status.Conditions[i]
		}
	}
	return nil
}

// Reasons for which a pod does not start.
const (
	ReasonUnschedulable   = "Unschedulable"
	ReasonSchedulingGated = "SchedulingGated"
	ReasonImagePull       = "ImagePullBackOff"
	ReasonContainerConfig = "ContainerConfigError"
)

// WhyPending says why a pod does not start, as far as its status tells.
func WhyPending(pod *corev1.Pod) *v1alpha1.Cause {
	cause := func(reason, message string) *v1alpha1.Cause {
		return &v1alpha1.Cause{Reason: reason, Message: fmt.Sprintf("pod %s %s", pod.Name, wire.PlainText(message))}
	}
	if gates := pod.Spec.SchedulingGates; len(gates) > 0 {
		return cause(ReasonSchedulingGated, "is held by the scheduling gate "+gates[0].Name)
	}
	if unscheduled := condition(pod, corev1.PodScheduled, corev1.ConditionFalse); unscheduled != nil && pod.Spec.NodeName == "" {
		return cause(ReasonUnschedulable, "cannot be scheduled: "+unscheduled.Message)
	}
	if TaskStatus(pod).State.Running != nil {
		return nil
	}
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		switch waiting := cmp.Or(status.State.Waiting, &corev1.ContainerStateWaiting{}); waiting.Reason {
		case "", "ContainerCreating", "PodInitializing":
		case "ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "RegistryUnavailable", "SignatureValidationFailed":
			return cause(ReasonImagePull, fmt.Sprintf("cannot pull the image %s: %s", status.Image, waiting.Message))
		default:
			return cause(ReasonContainerConfig, fmt.Sprintf("cannot start container %s: %s", status.Name, cmp.Or(waiting.Message, waiting.Reason)))
		}
	}
	return nil
}

// LacksRoom reports whether a cause from WhyPending would go away if other pods were deleted.
func LacksRoom(cause *v1alpha1.Cause) bool {
	return cause.Reason == ReasonUnschedulable &&
		(strings.Contains(cause.Message, "Insufficient") || strings.Contains(cause.Message, "Too many pods"))
}
