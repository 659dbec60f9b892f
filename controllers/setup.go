// Package controllers holds Millrace's reconcilers. They read objects, ask pure code what should be
// true, and write it. Decisions flow down through specs, facts flow up through status, and each
// field has one writer:
//
//   - job: creates Stages, writes a Job's status, orders its commit and clean-up, and deletes it.
//   - stage: writes Stages' status, and creates their TaskSets and Caches.
//   - taskset: hands TaskSets to the driver, and writes their status.
//   - pod: creates and deletes task pods.
//   - cluster: tells the driver of nodes and store pods.
//   - pool: tells the driver of Pools, and writes their status.
//   - retention: frees the blocks that nothing needs, and deletes expired Caches.
//
// The first four are keyed by Job, since what one stage should do depends on all the others.
package controllers

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/coordinator"
	"github.com/millrace-dev/millrace/internal/control/podspec"
	"github.com/millrace-dev/millrace/internal/operator/dispatch"
)

// +kubebuilder:rbac:groups=millrace.dev,resources=jobs,verbs=get;list;watch;patch;delete
// +kubebuilder:rbac:groups=millrace.dev,resources=stages;tasksets,verbs=get;list;watch;create;deletecollection
// +kubebuilder:rbac:groups=millrace.dev,resources=caches,verbs=get;list;watch;create;update;delete
// +kubebuilder:rbac:groups=millrace.dev,resources=pools,verbs=get;list;watch
// +kubebuilder:rbac:groups=millrace.dev,resources=jobs/status;stages/status;tasksets/status;pools/status,verbs=update
// +kubebuilder:rbac:groups="",resources=pods,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",resources=nodes;namespaces,verbs=list;watch
// +kubebuilder:rbac:groups="",resources=persistentvolumeclaims,verbs=get
// +kubebuilder:rbac:groups="",resources=events,verbs=list
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch

const (
	workers = 8
	// Retries stay quick however long the API has been away.
	firstRetry, lastRetry = 10 * time.Millisecond, 2 * time.Second
)

// Options are the operator's settings that reconcilers need.
type Options struct {
	// SystemNamespace is where the store pods are.
	SystemNamespace string
	Pods            podspec.Settings
	// ImagePullGrace is how long an image may fail to pull before its job fails.
	ImagePullGrace time.Duration
	// CleanupTimeout is how long staged files are waited for before they are left behind.
	CleanupTimeout time.Duration
}

// shared is what every reconciler works with.
type shared struct {
	Options
	client.Client
	// uncached is for when acting on an old view would destroy something.
	uncached   client.Reader
	dispatcher *dispatch.Dispatcher
	recorder   events.EventRecorder
}

// CacheOptions keeps the cache to Millrace's own pods, and to the little that it needs of nodes.
func CacheOptions() cache.Options {
	ours, _ := labels.NewRequirement(v1alpha1.ComponentLabel, selection.Exists, nil) // The key is a valid constant.
	return cache.Options{
		DefaultTransform: cache.TransformStripManagedFields(),
		ByObject: map[client.Object]cache.ByObject{
			&corev1.Pod{}:  {Label: labels.NewSelector().Add(*ours)},
			&corev1.Node{}: {Transform: trimNode},
		},
	}
}

// Setup adds every reconciler to a manager.
func Setup(mgr manager.Manager, dispatcher *dispatch.Dispatcher, options Options) error {
	s := &shared{
		Options: options, Client: mgr.GetClient(), uncached: mgr.GetAPIReader(),
		dispatcher: dispatcher, recorder: mgr.GetEventRecorder("millrace"),
	}
	for _, child := range []client.Object{&v1alpha1.Stage{}, &v1alpha1.TaskSet{}, &corev1.Pod{}} {
		if err := mgr.GetFieldIndexer().IndexField(context.Background(), child, byJobUID, func(o client.Object) []string {
			return []string{o.GetLabels()[v1alpha1.JobUIDLabel]}
		}); err != nil {
			return err
		}
	}
	dispatcher.OnEvents(s.recordFindings)
	stages, sets, pods := &v1alpha1.Stage{}, &v1alpha1.TaskSet{}, &corev1.Pod{}
	return errors.Join(
		s.byJob(mgr, "job", coordinator.JobLoop, &jobReconciler{shared: s}, stages, sets, pods),
		s.byJob(mgr, "stage", coordinator.StageLoop, &stageReconciler{s}, stages, sets),
		s.byJob(mgr, "taskset", coordinator.TaskSetLoop, &taskSetReconciler{s}, stages, sets),
		s.byJob(mgr, "pod", coordinator.PodLoop, &podReconciler{shared: s}, pods),
		singleton(mgr, "cluster").Watches(&corev1.Node{}, toSingleton(nil)).Watches(pods, toSingleton(s.isStore)).Complete(&clusterReconciler{s}),
		singleton(mgr, "pool").Watches(&v1alpha1.Pool{}, toSingleton(nil)).Complete(&poolReconciler{shared: s}),
		singleton(mgr, "retention").Watches(&v1alpha1.Cache{}, toSingleton(nil)).Complete(&retentionReconciler{s}),
	)
}

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// byJob starts a controller that hears of a Job, of these kinds of its children, and from the driver.
func (s *shared) byJob(mgr manager.Manager, name string, loop coordinator.Loop, r reconcile.Reconciler, children ...client.Object) error {
	b := newController(mgr, name, workers).For(&v1alpha1.Job{}).WatchesRawSource(source.Func(func(_ context.Context, q queue) error {
		s.dispatcher.OnWake(loop, func(job types.NamespacedName) { q.Add(reconcile.Request{NamespacedName: job}) })
		return nil
	}))
	for _, child := range children {
		b = b.Watches(child, handler.EnqueueRequestsFromMapFunc(func(_ context.Context, o client.Object) []reconcile.Request {
			if job := o.GetLabels()[v1alpha1.JobLabel]; job != "" {
				return []reconcile.Request{{NamespacedName: types.NamespacedName{Namespace: o.GetNamespace(), Name: job}}}
			}
			return nil
		}))
	}
	return b.Complete(s.reportingRefusals(loop, r))
}

// singleton starts a controller with one key, which runs at least once.
func singleton(mgr manager.Manager, name string) *builder.Builder {
	return newController(mgr, name, 1).WatchesRawSource(source.Func(func(_ context.Context, q queue) error {
		q.Add(reconcile.Request{})
		return nil
	}))
}

func toSingleton(concerns func(client.Object) bool) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(_ context.Context, o client.Object) []reconcile.Request {
		if concerns == nil || concerns(o) {
			return []reconcile.Request{{}}
		}
		return nil
	})
}

func newController(mgr manager.Manager, name string, workers int) *builder.Builder {
	return builder.ControllerManagedBy(mgr).Named(name).WithOptions(controller.Options{
		MaxConcurrentReconciles: workers,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](firstRetry, lastRetry),
	})
}
