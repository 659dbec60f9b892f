package controllers

import (
	"cmp"
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/podspec"
	"github.com/millrace-dev/millrace/internal/control/stream"
)

// streamStatusInterval limits how often a Stream's status is written, however quick its batches are.
const streamStatusInterval = 500 * time.Millisecond

type streamCoordinator interface {
	// SyncStream keeps a Stream's pods between its batches, and has one of them look for input. ForgetStream ends that.
	SyncStream(*v1alpha1.Stream, stream.Plan) error
	ForgetStream(name types.NamespacedName, keep types.UID)
	// StreamState says what the last Look has found.
	StreamState(name types.NamespacedName, uid types.UID) stream.State
}

// streamReconciler makes a Job for each of a Stream's batches, and writes the status that package stream decides on.
type streamReconciler struct {
	*Environment
	coordinator streamCoordinator
	pace        pacer
}

func (r *streamReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	object := &v1alpha1.Stream{}
	if err := r.Get(ctx, request.NamespacedName, object, client.UnsafeDisableDeepCopy); err != nil {
		if apierrors.IsNotFound(err) {
			r.forget(request.NamespacedName)
		}
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	if object.DeletionTimestamp == nil && !controllerutil.ContainsFinalizer(object, v1alpha1.CleanupFinalizer) {
		return outcome(reconcile.Result{}, r.setFinalizer(ctx, object, controllerutil.AddFinalizer))
	}
	facts, err := r.gather(ctx, object)
	if err != nil {
		return reconcile.Result{}, err
	}
	decision := stream.Decide(facts)
	if err := r.coordinator.SyncStream(object, decision.Plan); err != nil {
		return reconcile.Result{}, err
	}
	if decision.Create != nil {
		if facts.Refusal, err = r.createJob(ctx, object, decision.Create); facts.Refusal != nil {
			decision = stream.Decide(facts)
		}
	}
	wait, unwritten := r.writeStatus(ctx, object, decision)
	for _, job := range decision.Delete {
		err = cmp.Or(err, client.IgnoreNotFound(r.Delete(ctx, job, client.Preconditions{UID: &job.UID})))
	}
	if object.DeletionTimestamp != nil && len(facts.Jobs) == 0 {
		return outcome(r.finalize(ctx, object))
	}
	return outcome(reconcile.Result{RequeueAfter: sooner(wait, decision.RecheckIn)}, cmp.Or(err, unwritten))
}

func (r *streamReconciler) gather(ctx context.Context, object *v1alpha1.Stream) (facts stream.Facts, err error) {
	facts = stream.Facts{Stream: object, State: r.coordinator.StreamState(client.ObjectKeyFromObject(object), object.UID)}
	var jobs v1alpha1.JobList
	err = listOwned(ctx, r, object, &jobs)
	if err == nil && stream.NeedsFreshJobs(object, jobs.Items) {
		jobs = v1alpha1.JobList{}
		err = r.Uncached.List(ctx, &jobs, client.InNamespace(object.Namespace), client.MatchingLabels{v1alpha1.StreamUIDLabel: string(object.UID)})
	}
	if looked := facts.Looked; err == nil && looked != nil && looked.Found.GetOwner() != nil {
		var other v1alpha1.Stream
		owner := looked.Found.GetOwner()
		err = client.IgnoreNotFound(r.Uncached.Get(ctx, client.ObjectKey{Namespace: owner.GetNamespace(), Name: owner.GetName()}, &other))
		facts.OwnerExists = string(other.UID) == owner.GetUid()
	}
	facts.Jobs, facts.Now = jobs.Items, r.Clock.Now()
	return facts, err
}

// streamOf returns the Stream that has made a Job, or nil if none has or it is gone.
func streamOf(ctx context.Context, reader client.Reader, job *v1alpha1.Job) (*v1alpha1.Stream, error) {
	if job.Spec.Batch == nil || job.Labels[v1alpha1.StreamUIDLabel] != string(job.Spec.Batch.StreamUID) {
		return nil, nil
	}
	owner := &v1alpha1.Stream{}
	err := reader.Get(ctx, client.ObjectKey{Namespace: job.Namespace, Name: job.Spec.Batch.Stream}, owner, client.UnsafeDisableDeepCopy)
	if err != nil || owner.UID != job.Spec.Batch.StreamUID {
		return nil, client.IgnoreNotFound(err)
	}
	return owner, nil
}

// createJob returns why the API server has refused a Job, if it has.
func (r *streamReconciler) createJob(ctx context.Context, object *v1alpha1.Stream, job *v1alpha1.Job) (*v1alpha1.Cause, error) {
	takenIn := func(reader client.Reader) bool {
		var existing v1alpha1.Job
		return reader.Get(ctx, client.ObjectKeyFromObject(job), &existing, client.UnsafeDisableDeepCopy) == nil && existing.PodOwner() != object.PodOwner()
	}
	if takenIn(r.Client) && takenIn(r.Uncached) { // The cache may still have a Job of an earlier Stream of this name.
		return &v1alpha1.Cause{Reason: "NameTaken", Message: fmt.Sprintf("the next batch is to be Job %s, which exists and is not this Stream's; delete it", job.Name)}, nil
	}
	if object.Spec.Checkpoint == "" { // Only the status says which times have run, and the cache may have an old one.
		var stored v1alpha1.Stream
		if err := r.Uncached.Get(ctx, client.ObjectKeyFromObject(object), &stored); err != nil || stored.ResourceVersion != object.ResourceVersion {
			return nil, err
		}
	}
	err := attempting("create a Job", client.IgnoreAlreadyExists(r.Create(ctx, job.DeepCopy())))
	if refused := refusal(err); refused != nil {
		return refused, nil
	}
	return nil, err
}

// writeStatus returns how long a status that is not written yet has to wait.
func (r *streamReconciler) writeStatus(ctx context.Context, object *v1alpha1.Stream, decision stream.Decision) (wait time.Duration, err error) {
	if equality.Semantic.DeepEqual(object.Status, decision.Status) {
		return 0, nil
	}
	name, now := client.ObjectKeyFromObject(object), r.Clock.Now()
	wait = r.pace.wait(name, streamStatusInterval, now)
	// A batch that follows a pause may be over before it is worth a write, which would only slow it.
	if object.Status.Phase == v1alpha1.PhaseIdle && object.Status.Batches == decision.Status.Batches && decision.HasJob {
		wait = decision.Started.Add(streamStatusInterval).Sub(now)
	}
	if wait > 0 {
		return wait, nil
	}
	r.pace.written(name, now)
	updated := object.DeepCopy()
	updated.Status = decision.Status
	if err := r.UpdateStatus(ctx, updated); err != nil {
		return 0, err
	}
	r.recordStreamTransition(object, updated)
	return 0, nil
}

// finalize lets a deleted Stream go once its Jobs, and then its pods, are gone.
func (r *streamReconciler) finalize(ctx context.Context, object *v1alpha1.Stream) (reconcile.Result, error) {
	r.forget(client.ObjectKeyFromObject(object))
	var pods corev1.PodList
	if err := listOwned(ctx, r, object, &pods); err != nil {
		return reconcile.Result{}, err
	}
	var undeleted error
	for i := range pods.Items {
		undeleted = cmp.Or(undeleted, r.deletePod(ctx, &pods.Items[i]))
	}
	if r.anyMayStillRun(pods.Items) || !controllerutil.ContainsFinalizer(object, v1alpha1.CleanupFinalizer) {
		return reconcile.Result{RequeueAfter: time.Second}, undeleted
	}
	return reconcile.Result{}, r.setFinalizer(ctx, object, controllerutil.RemoveFinalizer)
}

func (r *streamReconciler) forget(name types.NamespacedName) {
	r.coordinator.ForgetStream(name, "")
	r.pace.forget(name)
}

// streamPodReconciler is the podReconciler of Streams, whose pods outlast their batches.
type streamPodReconciler struct{ *podReconciler }

func (r streamPodReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var object v1alpha1.Stream
	if err := r.Get(ctx, request.NamespacedName, &object, client.UnsafeDisableDeepCopy); err != nil {
		r.dropMemo(request.NamespacedName) // Kubernetes deletes any pods that are left, since the Stream owns them.
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	return r.keepPods(ctx, podOwner{
		Object: &object, id: object.PodOwner(),
		reference: func(string, []*podspec.Kind) *metav1.OwnerReference { return new(v1alpha1.OwnedBy("Stream", &object)) },
	})
}
