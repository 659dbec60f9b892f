package controllers

import (
	"context"
	"errors"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/internal/control/coordinator"
)

// quota is a Client that creates only so many pods, and a coordinator that counts those it is told of.
type quota struct {
	Client
	podCoordinator
	room, known int
}

func (q *quota) Create(context.Context, client.Object, ...client.CreateOption) error {
	if q.room == 0 {
		return forbidden("exceeded quota")
	}
	q.room--
	return nil
}

func (q *quota) PutPod(types.UID, coordinator.Pod) { q.known++ }

func TestPodsAreCreatedInDoublingBatchesUntilOneIsRefused(t *testing.T) {
	g, q := NewWithT(t), &quota{room: 5}
	var batches []int
	r := newPodReconciler(&Environment{Client: q, Concurrently: func(calls []func() error) (err error) {
		batches = append(batches, len(calls))
		for _, call := range calls {
			err = errors.Join(err, call())
		}
		return err
	}}, q)
	pods := make([]*corev1.Pod, 100)
	for i := range pods {
		pods[i] = &corev1.Pod{}
	}
	g.Expect(r.createPods(t.Context(), "job", pods)).To(MatchError(ContainSubstring("exceeded quota")))
	g.Expect(batches).To(Equal([]int{1, 2, 4}))
	g.Expect(q.known).To(Equal(5))
}
