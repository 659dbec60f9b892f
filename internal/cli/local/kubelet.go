package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

// retryInterval is how soon the kubelet looks again at a pod that cannot start or stop yet.
const retryInterval = 500 * time.Millisecond

// kubelet stands in for the kubelets of all nodes. It runs a pod's main container once, as a host process.
type kubelet struct {
	client client.Client
	// reader is uncached, so that Secrets need no watch.
	reader client.Reader
	dir    string
	runner []string
	output io.Writer
	wake   func(client.ObjectKey)

	mu         sync.Mutex
	containers map[client.ObjectKey]*container
	endings    map[types.UID]Ending
	unpullable map[string]bool
}

func (k *kubelet) setup(manager ctrl.Manager) error {
	exits := source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[ctrl.Request]) error {
		k.wake = func(pod client.ObjectKey) { queue.Add(ctrl.Request{NamespacedName: pod}) }
		return nil
	})
	return ctrl.NewControllerManagedBy(manager).Named("local-kubelet").WithOptions(controllerOptions(8)).
		For(&corev1.Pod{}).WatchesRawSource(exits).Complete(k)
}

// Reconcile brings a pod's process and status in line with each other.
func (k *kubelet) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	pod := &corev1.Pod{}
	if err := k.client.Get(ctx, request.NamespacedName, pod); client.IgnoreNotFound(err) != nil {
		return ctrl.Result{}, err
	}
	if c := k.container(request.NamespacedName); c != nil && c.uid != pod.UID {
		if err := k.remove(request.NamespacedName); err != nil {
			return ctrl.Result{}, err
		}
	}
	if pod.Spec.NodeName == "" || isStore(pod) {
		return ctrl.Result{}, nil
	}
	var node corev1.Node
	if err := k.client.Get(ctx, client.ObjectKey{Name: pod.Spec.NodeName}, &node); err != nil || !nodeReady(&node) {
		// The kubelet of an unreachable node neither sees changes nor reports status.
		return ctrl.Result{RequeueAfter: retryInterval}, client.IgnoreNotFound(err)
	}

	before := pod.Status.DeepCopy()
	again, err := k.sync(ctx, pod)
	if err == nil && !equality.Semantic.DeepEqual(before, &pod.Status) {
		err = k.client.Status().Update(ctx, pod)
	}
	if err == nil && pod.DeletionTimestamp != nil && podEnded(pod) {
		err = k.client.Delete(ctx, pod, client.GracePeriodSeconds(0), client.Preconditions{UID: &pod.UID})
	}
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		// The cache is behind. Its next event for the pod triggers another Reconcile.
		return ctrl.Result{RequeueAfter: retryInterval}, nil
	}
	if err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: again}, nil
}

// sync starts or stops the process, sets the pod's status, and says when to look again.
func (k *kubelet) sync(ctx context.Context, pod *corev1.Pod) (time.Duration, error) {
	key := client.ObjectKeyFromObject(pod)
	c := k.container(key)
	switch {
	case podEnded(pod):
		return 0, nil
	case c == nil && pod.DeletionTimestamp != nil:
		pod.Status.Phase = corev1.PodFailed
		return 0, nil
	case c == nil:
		if image := mainContainer(pod).Image; !k.pullable(image) {
			setState(pod, waiting("ImagePullBackOff", fmt.Sprintf("Back-off pulling image %q", image)))
			return retryInterval, nil
		}
		var err error
		if c, err = k.start(ctx, pod); err != nil {
			setState(pod, waiting("CreateContainerConfigError", err.Error()))
			return retryInterval, nil
		}
		k.mu.Lock()
		k.containers[key] = c
		k.mu.Unlock()
	}

	if c.exited() {
		k.reportExit(pod, c)
		return 0, nil
	}
	setState(pod, corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: c.started}})
	if pod.DeletionTimestamp == nil && len(c.volumes) > 0 {
		return volumeRefresh, errors.Join(k.refreshVolumes(ctx, pod, c), k.renewToken(ctx, pod, c))
	} else if pod.DeletionTimestamp == nil {
		return time.Minute, k.renewToken(ctx, pod, c)
	}
	if c.killAt.IsZero() {
		c.killAt = time.Now().Add(time.Duration(*pod.DeletionGracePeriodSeconds) * time.Second)
		c.terminate()
	}
	if time.Now().After(c.killAt) {
		c.kill()
	}
	return retryInterval, nil
}

// reportExit sets the status of a pod whose process has ended.
func (k *kubelet) reportExit(pod *corev1.Pod, c *container) {
	k.mu.Lock()
	ending := k.endings[pod.UID]
	k.mu.Unlock()

	ended := &corev1.ContainerStateTerminated{ExitCode: c.exitCode, Reason: "Error", StartedAt: c.started, FinishedAt: metav1.Now()}
	switch {
	case c.exitCode == 0:
		ended.Reason = "Completed"
	case ending == OOMKilled:
		ended.Reason = "OOMKilled"
	case ending == Evicted:
		pod.Status.Reason, pod.Status.Message = "Evicted", "The node was low on resource: memory."
		setCondition(&pod.Status, corev1.PodCondition{
			Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue,
			Reason: corev1.PodReasonTerminationByKubelet, Message: pod.Status.Message,
		})
	}
	setState(pod, corev1.ContainerState{Terminated: ended})
}

func (k *kubelet) container(pod client.ObjectKey) *container {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.containers[pod]
}

func (k *kubelet) pullable(image string) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return !k.unpullable[image]
}

// remove kills a container and deletes its folder.
func (k *kubelet) remove(pod client.ObjectKey) error {
	c := k.container(pod)
	c.kill()
	k.mu.Lock()
	delete(k.containers, pod)
	delete(k.endings, c.uid)
	k.mu.Unlock()
	return removeAll(c.dir)
}

// killAll kills every container. Call it only after the manager has stopped, or Reconcile could start more.
func (k *kubelet) killAll() {
	k.mu.Lock()
	containers := slices.Collect(maps.Values(k.containers))
	k.mu.Unlock()
	for _, c := range containers {
		c.kill()
	}
}
