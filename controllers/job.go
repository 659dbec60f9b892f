package controllers

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/coordinator"
	"github.com/millrace-dev/millrace/internal/control/lifecycle"
	"github.com/millrace-dev/millrace/pkg/planner"
)

// jobReconciler plans a Job and writes its verdict.
type jobReconciler struct {
	*shared
	// admission keeps two Jobs from taking one output path at the same moment.
	admission sync.Mutex
}

func (r *jobReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	f, err := r.load(ctx, request.NamespacedName)
	switch {
	case f.job == nil:
		return reconcile.Result{}, err
	case f.job.DeletionTimestamp != nil && f.job.Over():
		return outcome(r.finalize(ctx, f.job))
	case f.job.DeletionTimestamp == nil && !controllerutil.ContainsFinalizer(f.job, v1alpha1.CleanupFinalizer):
		return outcome(reconcile.Result{}, r.protect(ctx, f))
	}
	if lifecycle.NeedsOutputPaths(f.job) || lifecycle.NeedsTurn(f.job, f.sets) {
		r.admission.Lock()
		defer r.admission.Unlock()
	}
	facts, err := r.gather(ctx, f)
	if err != nil {
		return outcome(reconcile.Result{}, err)
	}
	decision := lifecycle.Decide(facts)
	if f.stages == nil && !f.job.Over() {
		decision.RecheckIn = lastRetry // Nothing else tells when a refused Stage would be let in.
	}
	return outcome(reconcile.Result{RequeueAfter: decision.RecheckIn}, r.apply(ctx, facts, decision))
}

// protect adds the finalizer. A new Job that the API will not let have one does not start, and says why.
func (r *jobReconciler) protect(ctx context.Context, f family) error {
	err := r.setFinalizer(ctx, f.job, controllerutil.AddFinalizer)
	if refused := refusal(err); refused != nil && f.job.Status.StartTime == nil {
		facts := lifecycle.Facts{Job: f.job, Obstacle: refused, LacksFinalizer: true, Now: time.Now()}
		if tooLarge(err) {
			facts.Fatal = &jobTooLarge
		}
		if failed := r.apply(ctx, facts, lifecycle.Decide(facts)); facts.Fatal != nil {
			return failed
		}
	}
	return err
}

var jobTooLarge = v1alpha1.Cause{
	Reason:  v1alpha1.ReasonLimitExceeded,
	Message: "the API server has no room for the Job with its status; use read for long lists of items, and write for large output",
}

func (r *jobReconciler) gather(ctx context.Context, f family) (facts lifecycle.Facts, err error) {
	job := f.job
	facts = lifecycle.Facts{Job: job, Stages: f.stages, TaskSets: f.sets, CleanupTimeout: r.CleanupTimeout, Now: time.Now()}
	if job.Over() {
		return facts, nil
	}
	r.dispatcher.Do(func(d *coordinator.Coordinator) {
		standing := d.Standing(job.UID)
		facts.Fatal, facts.Obstacle = ifSet(standing.Fatal), ifSet(standing.Obstacle)
		facts.AttemptsRunning, facts.InheritedPods = standing.Busy, standing.Inherited
	})
	var namespace corev1.Namespace
	if err := r.Get(ctx, client.ObjectKey{Name: job.Namespace}, &namespace); client.IgnoreNotFound(err) != nil {
		return facts, err
	}
	if facts.NamespaceDeleting = namespace.DeletionTimestamp != nil; facts.NamespaceDeleting {
		return facts, nil
	}
	if f.stages == nil {
		if facts.Fatal, facts.Obstacle, err = r.plan(ctx, job); err != nil {
			return facts, err
		}
	}
	if lifecycle.NeedsOutputPaths(job) {
		facts.Rival, err = r.rival(ctx, job)
	} else if lifecycle.NeedsTurn(job, f.sets) {
		facts.Rival, err = r.turnHolder(ctx, f)
	}
	return facts, err
}

// plan creates the Stages that are missing, or says why the Job has none.
func (r *jobReconciler) plan(ctx context.Context, job *v1alpha1.Job) (invalid, refused *v1alpha1.Cause, err error) {
	plan, fault := planner.Plan(job)
	if fault != nil {
		return &v1alpha1.Cause{Reason: v1alpha1.ReasonInvalidSpec, Message: fault.Error()}, nil, nil
	}
	var existing v1alpha1.StageList
	if err := r.listChildren(ctx, job, &existing); err != nil {
		return nil, nil, err
	}
	for _, spec := range plan {
		if slices.ContainsFunc(existing.Items, func(stage v1alpha1.Stage) bool { return stage.Spec.ID == spec.ID }) {
			continue
		}
		err := r.Create(ctx, &v1alpha1.Stage{ObjectMeta: childOf(job, spec.Name(), ownedBy("Job", job)), Spec: spec})
		if refused := refusal(attempting("create a Stage", err)); refused != nil {
			return nil, refused, nil
		} else if client.IgnoreAlreadyExists(err) != nil {
			return nil, nil, err
		}
	}
	return nil, nil, nil
}

// rival returns the Job that holds one of this one's output paths. The cache shows every Job that
// might, but may not yet show which of them does.
func (r *jobReconciler) rival(ctx context.Context, job *v1alpha1.Job) (*v1alpha1.Job, error) {
	for _, reader := range []client.Reader{r.Client, r.uncached} {
		var jobs v1alpha1.JobList
		if err := reader.List(ctx, &jobs, client.InNamespace(job.Namespace), client.UnsafeDisableDeepCopy); err != nil {
			return nil, err
		}
		rivals := lifecycle.Rivals(job, jobs.Items)
		if holder := slices.IndexFunc(rivals, func(other *v1alpha1.Job) bool { return other.Status.HoldsOutput }); holder >= 0 {
			return rivals[holder], nil
		} else if len(rivals) == 0 {
			break
		}
	}
	return nil, nil
}

// turnHolder returns the Job that goes before this one. The cache is enough to wait, but not to go ahead.
func (r *jobReconciler) turnHolder(ctx context.Context, f family) (*v1alpha1.Job, error) {
	for _, reader := range []client.Reader{r.Client, r.uncached} {
		var jobs v1alpha1.JobList
		if err := reader.List(ctx, &jobs, client.UnsafeDisableDeepCopy); err != nil {
			return nil, err
		}
		if holder := lifecycle.TurnHolder(f.job, f.sets, jobs.Items); holder != nil {
			return holder, nil
		}
	}
	return nil, nil
}

// apply writes the status even if an order is refused, since the status is what tells of the refusal.
func (r *jobReconciler) apply(ctx context.Context, facts lifecycle.Facts, decision lifecycle.Decision) (err error) {
	job := facts.Job
	for _, order := range decision.Submit {
		_, failed := r.order(ctx, job, order)
		err = cmp.Or(err, failed)
	}
	unwritten := r.writeStatus(ctx, job, decision)
	// The API server may have less room than the limits assume.
	if tooLarge(unwritten) && !job.Ending() {
		facts.Fatal = &jobTooLarge
		unwritten = r.writeStatus(ctx, job, lifecycle.Decide(facts))
	}
	if tooLarge(unwritten) && !job.Committing() && !job.Status.Phase.Finished() {
		unwritten = r.writeStatus(ctx, job, lifecycle.Decision{Status: lifecycle.MinimalFailedStatus(job)})
	}
	if err = cmp.Or(err, unwritten); err == nil && decision.Expired && job.DeletionTimestamp == nil {
		return attempting("delete the Job", r.Delete(ctx, job, client.Preconditions{UID: &job.UID, ResourceVersion: &job.ResourceVersion}))
	}
	return err
}

func (r *jobReconciler) writeStatus(ctx context.Context, job *v1alpha1.Job, decision lifecycle.Decision) error {
	if equality.Semantic.DeepEqual(job.Status, decision.Status) {
		return nil
	}
	updated := job.DeepCopy()
	updated.Status = decision.Status
	if err := r.Status().Update(ctx, updated); err != nil {
		return attempting("write the Job's status", err)
	}
	r.recordTransition(job, updated, decision.Abandoned)
	return nil
}

func (r *jobReconciler) setFinalizer(ctx context.Context, job *v1alpha1.Job, change func(client.Object, string) bool) error {
	changed := job.DeepCopy()
	change(changed, v1alpha1.CleanupFinalizer)
	// A patch, since an update would respell the spec's durations and quantities, which may not change.
	return attempting("change the Job's finalizer", r.Patch(ctx, changed, client.MergeFromWithOptions(job, client.MergeFromWithOptimisticLock{})))
}

// finalize lets a deleted Job go once nothing of it is left.
func (r *jobReconciler) finalize(ctx context.Context, job *v1alpha1.Job) (reconcile.Result, error) {
	if !controllerutil.ContainsFinalizer(job, v1alpha1.CleanupFinalizer) {
		return reconcile.Result{}, nil
	}
	inNamespace, ofJob := client.InNamespace(job.Namespace), client.MatchingLabels{v1alpha1.JobUIDLabel: string(job.UID)}
	var pods corev1.PodList
	if err := r.listChildren(ctx, job, &pods); err != nil {
		return reconcile.Result{}, err
	}
	if slices.ContainsFunc(pods.Items, stillGoing) {
		return reconcile.Result{RequeueAfter: time.Second}, nil
	}
	if err := cmp.Or(r.DeleteAllOf(ctx, &v1alpha1.Stage{}, inNamespace, ofJob), r.DeleteAllOf(ctx, &v1alpha1.TaskSet{}, inNamespace, ofJob)); err != nil {
		return reconcile.Result{}, attempting("delete the Job's Stages and TaskSets", err)
	}
	r.dispatcher.Do(func(d *coordinator.Coordinator) { d.Release(string(job.UID), true) })
	return reconcile.Result{}, r.setFinalizer(ctx, job, controllerutil.RemoveFinalizer)
}

// stillGoing is false of a pod whose grace has run out, as on a dead node, which would hold its Job for ever.
func stillGoing(pod corev1.Pod) bool {
	const kubeletPatience = 5 * time.Second
	return pod.DeletionTimestamp == nil || time.Since(pod.DeletionTimestamp.Time) < kubeletPatience
}

func ifSet(cause v1alpha1.Cause) *v1alpha1.Cause {
	if cause.Reason == "" {
		return nil
	}
	return &cause
}
