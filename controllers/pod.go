package controllers

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/coordinator"
	"github.com/millrace-dev/millrace/internal/control/podspec"
	"github.com/millrace-dev/millrace/internal/control/scheduler"
)

const (
	reallocateInterval = time.Second
	// idleToEvict is how long a pod must have had no task before autoscalers are told so.
	idleToEvict = 5 * time.Second
)

// podReconciler gives a Job the pods that the driver asks for.
type podReconciler struct {
	*shared
	// memos holds a *podMemo by Job name.
	memos sync.Map
}

func (r *podReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	f, err := r.load(ctx, request.NamespacedName)
	if err != nil {
		return reconcile.Result{}, err
	}
	if f.job == nil || f.job.Over() {
		r.memos.Delete(request.NamespacedName)
		return outcome(reconcile.Result{}, r.dismissAll(ctx, request.NamespacedName, f.job))
	}
	pods, err := r.observe(ctx, f)
	if err != nil {
		return reconcile.Result{}, err
	}
	facts := make([]coordinator.Pod, len(pods))
	for i := range pods {
		facts[i] = podFacts(&pods[i])
	}
	var allocation coordinator.Allocation
	r.dispatcher.Do(func(d *coordinator.Coordinator) { d.SyncPods(f.job.UID, facts) })
	r.dispatcher.Do(func(d *coordinator.Coordinator) { allocation = d.Allocate(f.job.UID) })

	var staying []*corev1.Pod
	for i := range pods {
		if pod := &pods[i]; slices.Contains(allocation.Delete, pod.UID) {
			err = cmp.Or(r.dismiss(ctx, pod), err)
		} else if idle, stays := allocation.Idle[scheduler.PodID(pod.UID)]; stays {
			err = cmp.Or(r.markBusy(ctx, pod, allocation.Kinds, idle < idleToEvict), err)
			staying = append(staying, pod)
		}
	}
	memo := r.memo(f.job)
	err = cmp.Or(r.hire(ctx, f, allocation, memo), err)
	trouble := r.diagnose(ctx, staying, memo)
	r.dispatcher.Do(func(d *coordinator.Coordinator) { d.SetTrouble(f.job.UID, trouble) })
	return outcome(reconcile.Result{RequeueAfter: reallocateInterval}, err)
}

// observe lists a Job's pods. One that the driver knows and the cache does not may be new or gone,
// and only the API can say which.
func (r *podReconciler) observe(ctx context.Context, f family) ([]corev1.Pod, error) {
	var list corev1.PodList
	if err := r.listChildren(ctx, f.job, &list); err != nil {
		return nil, err
	}
	pods := slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return !ownedByTaskSet(&pod) })
	cached := map[string]bool{}
	for i := range pods {
		cached[pods[i].Name] = true
	}
	var known []string
	r.dispatcher.Do(func(d *coordinator.Coordinator) { known = d.PodNames(f.job.UID) })
	for _, name := range slices.DeleteFunc(known, func(name string) bool { return cached[name] }) {
		var pod corev1.Pod
		if err := r.uncached.Get(ctx, client.ObjectKey{Namespace: f.job.Namespace, Name: name}, &pod); err == nil {
			pods = append(pods, pod)
		} else if !apierrors.IsNotFound(err) {
			return nil, err
		}
	}
	slices.SortFunc(pods, func(a, b corev1.Pod) int { return cmp.Compare(a.Name, b.Name) })
	return pods, nil
}

// ownedByTaskSet tells task pods from copies, such as those of `kubectl debug`.
func ownedByTaskSet(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner != nil && owner.APIVersion == v1alpha1.GroupVersion.String() && owner.Kind == "TaskSet"
}

func podFacts(pod *corev1.Pod) coordinator.Pod {
	task := podspec.TaskStatus(pod)
	kinds, tier := podspec.Serves(pod)
	return coordinator.Pod{
		UID: pod.UID, Name: pod.Name, Node: pod.Spec.NodeName, Kinds: kinds, Tier: tier,
		Acknowledged: pod.Status.StartTime != nil, Started: task.State.Running != nil, ImageID: task.ImageID, End: podspec.WhyEnded(pod),
	}
}

// dismissAll deletes the pods of a Job that is over or gone.
func (r *podReconciler) dismissAll(ctx context.Context, name types.NamespacedName, job *v1alpha1.Job) (err error) {
	var pods corev1.PodList
	if job != nil {
		err = r.listChildren(ctx, job, &pods)
	} else {
		err = r.List(ctx, &pods, client.InNamespace(name.Namespace), client.MatchingLabels{v1alpha1.JobLabel: name.Name})
	}
	for i := range pods.Items {
		if pod := &pods.Items[i]; ownedByTaskSet(pod) || (job != nil && job.DeletionTimestamp != nil) {
			err = cmp.Or(r.dismiss(ctx, pod), err)
		}
	}
	return err
}

func (r *podReconciler) dismiss(ctx context.Context, pod *corev1.Pod) error {
	if pod.DeletionTimestamp != nil {
		return nil
	}
	return attempting("delete a pod", client.IgnoreNotFound(r.Delete(ctx, pod, client.Preconditions{UID: &pod.UID})))
}

func (r *podReconciler) markBusy(ctx context.Context, pod *corev1.Pod, kinds []*podspec.Kind, busy bool) error {
	served, _ := podspec.Serves(pod)
	kind := slices.IndexFunc(kinds, func(k *podspec.Kind) bool { return k.Name == served[0] })
	before, after := &corev1.Pod{ObjectMeta: pod.ObjectMeta}, &corev1.Pod{ObjectMeta: *pod.ObjectMeta.DeepCopy()}
	if kind < 0 || pod.Status.Phase != corev1.PodRunning || !podspec.MarkBusy(after, kinds[kind].Template, busy) {
		return nil
	}
	return attempting("annotate a pod", client.IgnoreNotFound(r.Patch(ctx, after, client.MergeFrom(before))))
}
