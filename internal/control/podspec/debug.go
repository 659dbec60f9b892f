package podspec

import (
	"path"

	corev1 "k8s.io/api/core/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const (
	// ReplayKey is the key of a Secret that holds a wire.Replay.
	ReplayKey = "replay"
	// ReplayPath is its place in a debug pod.
	ReplayPath = "/var/run/millrace/debug/" + ReplayKey

	replayVolume = "millrace-replay"
	// debugSeconds ends a pod whose user was cut off before removing it.
	debugSeconds = 12 * 60 * 60
)

// BuildDebug returns a pod like a task's that takes no work, and waits for `runner debug` to be run
// in it. It is named after its Secret, and has none of a task pod's labels, so the operator
// leaves it alone.
func (s Settings) BuildDebug(order Params, secret string) *corev1.Pod {
	pod := s.Build(order)
	pod.Name, pod.GenerateName = secret, ""
	delete(pod.Labels, v1alpha1.JobLabel)
	delete(pod.Labels, v1alpha1.JobUIDLabel)
	delete(pod.Annotations, servesAnnotation)
	pod.Labels[v1alpha1.ComponentLabel] = v1alpha1.ComponentDebug
	pod.Spec.ActiveDeadlineSeconds = new(int64(debugSeconds))

	task := &pod.Spec.Containers[0]
	task.Command, task.Args = []string{wire.RunnerPath, "wait"}, nil
	task.VolumeMounts = append(task.VolumeMounts, corev1.VolumeMount{Name: replayVolume, MountPath: path.Dir(ReplayPath), ReadOnly: true})
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: replayVolume, VolumeSource: corev1.VolumeSource{
		Secret: &corev1.SecretVolumeSource{SecretName: secret},
	}})
	return pod
}
