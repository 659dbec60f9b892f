package term

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

const (
	setLeaderLabel    = `{"metadata":{"labels":{"` + v1alpha1.LeaderLabel + `":"true"}}}`
	removeLeaderLabel = `{"metadata":{"labels":{"` + v1alpha1.LeaderLabel + `":null}}}`
)

// +kubebuilder:rbac:groups="",namespace=millrace-system,resources=pods,verbs=list;patch

// Route makes the named pod the only one with v1alpha1.LeaderLabel, which the Service selects.
// Readiness could steer the Service too, but a standby that is never Ready stalls every roll-out.
func (t *Term) Route(ctx context.Context, podName string) error {
	pods := t.client.CoreV1().Pods(t.namespace)
	leaders, err := pods.List(ctx, metav1.ListOptions{LabelSelector: v1alpha1.LeaderLabel + "=true"})
	if err != nil {
		return fmt.Errorf("listing the pods labelled as leader: %w", err)
	}
	labelled := false
	for _, pod := range leaders.Items {
		if pod.Name == podName {
			labelled = true
			continue
		}
		_, err := pods.Patch(ctx, pod.Name, types.MergePatchType, []byte(removeLeaderLabel), metav1.PatchOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("removing the leader label from pod %s: %w", pod.Name, err)
		}
	}
	if labelled {
		return nil
	}
	if _, err := pods.Patch(ctx, podName, types.MergePatchType, []byte(setLeaderLabel), metav1.PatchOptions{}); err != nil {
		return fmt.Errorf("labelling pod %s as leader: %w", podName, err)
	}
	return nil
}
