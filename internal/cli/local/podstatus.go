package local

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

const loopback = "127.0.0.1"

func isStore(pod *corev1.Pod) bool {
	return pod.Labels[v1alpha1.ComponentLabel] == v1alpha1.ComponentStore
}

func podEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// mainContainer is the only one that runs: "task", or else the first.
func mainContainer(pod *corev1.Pod) *corev1.Container {
	i := slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == v1alpha1.TaskContainer })
	return &pod.Spec.Containers[max(i, 0)]
}

// setState writes the status that a kubelet would for a pod whose main container is in this state.
// Sidecars share the state, and init containers have completed.
func setState(pod *corev1.Pod, state corev1.ContainerState) {
	status := &pod.Status
	if status.StartTime == nil {
		status.StartTime = new(metav1.Now().Rfc3339Copy())
	}
	status.HostIP, status.PodIP = loopback, loopback

	ready := corev1.ConditionFalse
	switch {
	case state.Waiting != nil:
		status.Phase = corev1.PodPending
	case state.Running != nil:
		status.Phase, ready = corev1.PodRunning, corev1.ConditionTrue
	case state.Terminated.ExitCode == 0:
		status.Phase = corev1.PodSucceeded
	default:
		status.Phase = corev1.PodFailed
	}
	setCondition(status, corev1.PodCondition{Type: corev1.PodInitialized, Status: corev1.ConditionTrue})
	setCondition(status, corev1.PodCondition{Type: corev1.ContainersReady, Status: ready})
	setCondition(status, corev1.PodCondition{Type: corev1.PodReady, Status: ready})

	completed := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
		Reason: "Completed", StartedAt: *status.StartTime, FinishedAt: *status.StartTime,
	}}
	status.InitContainerStatuses = containerStatuses(pod.Spec.InitContainers, completed)
	status.ContainerStatuses = containerStatuses(pod.Spec.Containers, state)
}

func containerStatuses(containers []corev1.Container, state corev1.ContainerState) (statuses []corev1.ContainerStatus) {
	for _, container := range containers {
		running := state.Running != nil
		status := corev1.ContainerStatus{Name: container.Name, Image: container.Image, State: state, Ready: running, Started: &running}
		if state.Waiting == nil {
			status.ImageID = imageID(container.Image)
		}
		statuses = append(statuses, status)
	}
	return statuses
}

// imageID derives a digest from the name, which is all that is known of an image here.
func imageID(image string) string {
	if strings.Contains(image, "@") {
		return image
	}
	repository := image
	if colon := strings.LastIndex(image, ":"); colon > strings.LastIndex(image, "/") {
		repository = image[:colon]
	}
	return fmt.Sprintf("%s@sha256:%x", repository, sha256.Sum256([]byte(image)))
}

func setCondition(status *corev1.PodStatus, condition corev1.PodCondition) {
	condition.LastTransitionTime = metav1.Now().Rfc3339Copy()
	i := slices.IndexFunc(status.Conditions, func(c corev1.PodCondition) bool { return c.Type == condition.Type })
	if i < 0 {
		status.Conditions = append(status.Conditions, condition)
		return
	}
	if status.Conditions[i].Status == condition.Status {
		condition.LastTransitionTime = status.Conditions[i].LastTransitionTime
	}
	status.Conditions[i] = condition
}

func waiting(reason, message string) corev1.ContainerState {
	return corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}
}
