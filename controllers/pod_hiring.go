package controllers

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/coordinator"
	"github.com/millrace-dev/millrace/internal/control/podspec"
	"github.com/millrace-dev/millrace/internal/control/scheduler"
)

const reasonMissingClaim = "MissingClaim"

// maxHires in one pass keeps a large job from holding a worker, and its own results, up.
const maxHires = 100

// hire creates pods until one is refused, and then tries again once a second.
func (r *podReconciler) hire(ctx context.Context, f family, allocation coordinator.Allocation, memo *podMemo) error {
	if len(allocation.Create) == 0 {
		memo.refused = nil
	}
	if len(allocation.Create) == 0 || len(f.sets) == 0 || (memo.refused != nil && time.Since(memo.refusedAt) < reallocateInterval) {
		return nil
	}
	claims, err := r.claims(ctx, f.job.Namespace, allocation.Kinds)
	if err != nil {
		return err
	}
	memo.refused, memo.refusedAt = nil, time.Now()
	var pods []*corev1.Pod
	for _, hire := range allocation.Create[:min(len(allocation.Create), maxHires)] {
		order, missing := podOrder(f.job, allocation, hire, claims)
		if memo.refused = missing; missing != nil {
			break
		}
		pod := r.Pods.Build(order)
		pod.OwnerReferences = []metav1.OwnerReference{ownedBy("TaskSet", ownerFor(f, allocation, hire))}
		pods = append(pods, pod)
	}
	err = r.createPods(ctx, f.job, pods)
	if refused := refusal(attempting("create a pod", err)); refused != nil {
		memo.refused, err = refused, nil
	}
	return err
}

// createPods doubles its batches, so that many pods take few round trips and a refusal costs few requests.
func (r *podReconciler) createPods(ctx context.Context, job *v1alpha1.Job, pods []*corev1.Pod) (err error) {
	for size := 1; len(pods) > 0 && err == nil; size *= 2 {
		var group errgroup.Group
		batch := pods[:min(size, len(pods))]
		for _, pod := range batch {
			group.Go(func() error {
				err := r.Create(ctx, pod)
				if err == nil {
					r.dispatcher.Do(func(d *coordinator.Coordinator) { d.PutPod(job.UID, podFacts(pod)) })
				}
				return err
			})
		}
		pods, err = pods[len(batch):], group.Wait()
	}
	return err
}

// claims returns the access modes of each of a job's claims that exists.
func (r *podReconciler) claims(ctx context.Context, namespace string, kinds []*podspec.Kind) (map[string][]corev1.PersistentVolumeAccessMode, error) {
	var names []string
	for _, kind := range kinds {
		names = append(names, kind.AllClaims()...)
	}
	slices.Sort(names)
	modes := map[string][]corev1.PersistentVolumeAccessMode{}
	for _, name := range slices.Compact(names) {
		var claim corev1.PersistentVolumeClaim
		if err := r.uncached.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &claim); err == nil {
			modes[name] = claim.Spec.AccessModes
		} else if !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	return modes, nil
}

func podOrder(job *v1alpha1.Job, allocation coordinator.Allocation, hire scheduler.PodRequest, claims map[string][]corev1.PersistentVolumeAccessMode) (podspec.Params, *v1alpha1.Cause) {
	shared := func(claim string) bool {
		return slices.Contains(claims[claim], corev1.ReadWriteMany) || slices.Contains(claims[claim], corev1.ReadOnlyMany)
	}
	kind := allocation.Kinds[slices.IndexFunc(allocation.Kinds, func(k *podspec.Kind) bool { return k.Name == hire.Kind })]
	order := podspec.Params{Job: job, Tier: hire.Tier, Placement: podspec.Placement{PreferNode: hire.PreferNode, AvoidNodes: allocation.Avoid}}
	order.Kind, order.Serves = kind.Widen(allocation.Kinds, shared)
	for _, claim := range kind.AllClaims() {
		if _, exists := claims[claim]; !exists {
			return order, &v1alpha1.Cause{Reason: reasonMissingClaim, Message: fmt.Sprintf("the PersistentVolumeClaim %q does not exist", claim)}
		}
		if !shared(claim) {
			order.Placement.SingleNodeClaims = append(order.Placement.SingleNodeClaims, claim)
		}
	}
	return order, nil
}

// ownerFor prefers a TaskSet that the pod is for. Any will do, since all last as long as their Job.
func ownerFor(f family, allocation coordinator.Allocation, hire scheduler.PodRequest) *v1alpha1.TaskSet {
	fitting := slices.IndexFunc(f.sets, func(set v1alpha1.TaskSet) bool {
		return mayRun(set) && allocation.Kinds[set.Spec.Stage].Name == hire.Kind
	})
	return &f.sets[max(fitting, 0)]
}
