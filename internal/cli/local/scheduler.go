package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
)

// scheduler stands in for kube-scheduler. Any change makes the scheduler look at all pending pods, oldest first.
type scheduler struct {
	client client.Client
	// capacity is the most pods on one node, or 0 for no limit.
	capacity atomic.Int64
	// assumed are the bindings that the cache may not show yet.
	assumed map[types.UID]string
}

func (s *scheduler) setup(manager ctrl.Manager) error {
	everything := handler.EnqueueRequestsFromMapFunc(func(context.Context, client.Object) []ctrl.Request {
		return []ctrl.Request{{}}
	})
	return ctrl.NewControllerManagedBy(manager).Named("local-scheduler").WithOptions(controllerOptions(1)).
		Watches(&corev1.Pod{}, everything).
		Watches(&corev1.Node{}, everything).
		Watches(&corev1.PersistentVolumeClaim{}, everything).
		Complete(s)
}

// Reconcile binds every pod that fits somewhere.
func (s *scheduler) Reconcile(ctx context.Context, _ ctrl.Request) (ctrl.Result, error) {
	var nodes corev1.NodeList
	var pods corev1.PodList
	if err := errors.Join(s.client.List(ctx, &nodes), s.client.List(ctx, &pods)); err != nil {
		return ctrl.Result{}, err
	}
	slices.SortFunc(pods.Items, func(a, b corev1.Pod) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})

	placed := placement{nodes: nodes.Items, pods: map[string][]*corev1.Pod{}, capacity: int(s.capacity.Load())}
	assumed := map[types.UID]string{}
	var pending []*corev1.Pod
	for i := range pods.Items {
		pod := &pods.Items[i]
		node := pod.Spec.NodeName
		if bound, ok := s.assumed[pod.UID]; ok && node == "" {
			node, assumed[pod.UID] = bound, bound
		}
		switch {
		case isStore(pod) || podEnded(pod):
		case node != "":
			placed.pods[node] = append(placed.pods[node], pod)
		case len(pod.Spec.SchedulingGates) == 0 && pod.DeletionTimestamp == nil:
			pending = append(pending, pod)
		}
	}
	s.assumed = assumed

	var errs []error
	for _, pod := range pending {
		errs = append(errs, client.IgnoreNotFound(s.schedule(ctx, pod, &placed)))
	}
	return ctrl.Result{}, errors.Join(errs...)
}

func (s *scheduler) schedule(ctx context.Context, pod *corev1.Pod, placed *placement) error {
	for _, name := range claimNames(pod) {
		var claim corev1.PersistentVolumeClaim
		switch err := s.client.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: name}, &claim); {
		case apierrors.IsNotFound(err):
			return s.refuse(ctx, pod, placed.unavailable(fmt.Sprintf("persistentvolumeclaim %q not found", name)))
		case err != nil:
			return err
		case claim.Status.Phase != corev1.ClaimBound:
			return s.refuse(ctx, pod, placed.unavailable("pod has unbound immediate PersistentVolumeClaims"))
		}
	}
	node, refusal := placed.choose(pod)
	if node == "" {
		return s.refuse(ctx, pod, refusal)
	}
	binding := &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		Target:     corev1.ObjectReference{Kind: "Node", Name: node},
	}
	if err := s.client.SubResource("binding").Create(ctx, pod, binding); err != nil {
		return err
	}
	s.assumed[pod.UID] = node
	placed.pods[node] = append(placed.pods[node], pod)
	return nil
}

func (s *scheduler) refuse(ctx context.Context, pod *corev1.Pod, message string) error {
	before := pod.Status.DeepCopy()
	setCondition(&pod.Status, corev1.PodCondition{
		Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: message,
	})
	if equality.Semantic.DeepEqual(before, &pod.Status) {
		return nil
	}
	return s.client.Status().Update(ctx, pod)
}

func claimNames(pod *corev1.Pod) (names []string) {
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil {
			names = append(names, volume.PersistentVolumeClaim.ClaimName)
		}
	}
	return names
}
