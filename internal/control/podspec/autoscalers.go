package podspec

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/millrace-dev/millrace/pkg/planner/podtemplate"
)

const (
	safeToEvictAnnotation  = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	doNotDisruptAnnotation = "karpenter.sh/do-not-disrupt"
	kueueQueueLabel        = "kueue.x-k8s.io/queue-name"
)

// MarkBusy tells the cluster autoscaler and Karpenter whether removing the pod's node would lose work. An annotation
// that the template sets is left alone. MarkBusy reports whether the pod changed.
func MarkBusy(pod *corev1.Pod, template podtemplate.Template, busy bool) (changed bool) {
	for annotation, value := range map[string]bool{safeToEvictAnnotation: !busy, doNotDisruptAnnotation: busy} {
		if _, own := template.Annotations[annotation]; !own && pod.Annotations[annotation] != strconv.FormatBool(value) {
			metav1.SetMetaDataAnnotation(&pod.ObjectMeta, annotation, strconv.FormatBool(value))
			changed = true
		}
	}
	return changed
}
