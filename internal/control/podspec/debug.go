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
	// ReplayPath is where a debug pod mounts that key.
	ReplayPath = "/var/run/millrace/debug/" + ReplayKey

	replayVolume = "millrace-replay"
	// debugSeconds is a debug pod's deadline, in case the CLI is cut off before it deletes the pod.
	debugSeconds = 12 * 60 * 60
)

// BuildDebug returns a pod like a task pod that takes no tasks, and waits for `runner debug` to be run in it. The
// pod is named after its Secret. It lacks the Job's labels, so the operator leaves it alone.
func (s Settings) BuildDebug(params Params, secret string) *corev1.Pod {
	pod := s.build(params)
	s.installRunner(pod) // The CLI looks for the runner in one place.
	pod.Name, pod.GenerateName = secret, ""
	dropOwnerLabels(pod)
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
