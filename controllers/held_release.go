package controllers

import (
	"context"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/coordinator"
	"github.com/millrace-dev/millrace/internal/control/stream"
)

const (
	holdFor = time.Second
	// holdSucceededFor lets a Job that is soon pushed out of its Stream's history go without ever being written.
	holdSucceededFor = stream.KeepJobsFor + time.Second
)

// release writes a Job's held objects if it is time to, and otherwise says how long it is until then. Only the job
// reconciler calls it, so that no two calls for one Job overlap.
func (h *holder) release(ctx context.Context, job *v1alpha1.Job, now time.Time) (wait time.Duration, err error) {
	b := h.snapshot(job.UID)
	if b == nil || b.released {
		return 0, nil
	}
	succeeded := job.Status.Phase == v1alpha1.PhaseSucceeded
	if succeeded && !b.frozen && slices.ContainsFunc(b.stages, func(stage v1alpha1.Stage) bool { return !stage.Finished() }) {
		h.forget(b.name, "") // Another leader has run the Job, and these Stages would say for ever that it has yet to.
		return 0, nil
	}
	if wait = b.since.Add(holdFor).Sub(now); succeeded {
		wait = job.EndTime().Add(holdSucceededFor).Sub(now)
	}
	if wait > 0 && !b.frozen && !job.Failing() {
		return wait, nil
	}
	h.change(job, func(held *heldBatch) {
		if succeeded && !held.frozen {
			held.sets = nil // Nothing reads those of a Job that has succeeded with no trouble.
		}
		held.frozen = true
		*b = *held
	})

	// A leader may die after any of these writes. In this order, what is in the API by then is a state that a Job can be in.
	err = writeAll(ctx, h, job, b.stages, func(b *heldBatch) *[]v1alpha1.Stage { return &b.stages }, false)
	if err == nil {
		err = writeAll(ctx, h, job, b.sets, func(b *heldBatch) *[]v1alpha1.TaskSet { return &b.sets }, true)
	}
	if b = h.snapshot(job.UID); err == nil && b != nil {
		err = writeAll(ctx, h, job, b.stages, func(b *heldBatch) *[]v1alpha1.Stage { return &b.stages }, true)
	}
	switch {
	case superseded(err): // Another leader has been there. What is in the API counts.
		h.forget(client.ObjectKeyFromObject(job), "")
	case err != nil:
		return 0, attempting("write the job's Stages and TaskSets", err)
	}
	h.change(job, func(held *heldBatch) { held.released = true })
	h.wake(client.ObjectKeyFromObject(job), coordinator.JobReconciler|coordinator.StageReconciler|coordinator.TaskSetReconciler)
	return 0, nil
}

func (h *holder) change(job *v1alpha1.Job, change func(*heldBatch)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if b := h.batches[job.UID]; b != nil {
		change(b)
	}
}

// writeAll creates the objects that are not in the API yet, and writes their statuses if asked. It notes each write, so that
// after a failure the next call goes on from there.
func writeAll[T v1alpha1.Stage | v1alpha1.TaskSet, P object[T]](
	ctx context.Context, h *holder, job *v1alpha1.Job, objects []T, listIn func(*heldBatch) *[]T, withStatus bool,
) error {
	for i := range objects {
		held := objects[i]
		noteWrite := func(written client.Object, err error) error {
			if superseded(err) {
				written, err = ownWrite(ctx, h.uncached, written.(P), err)
			}
			if err != nil {
				return err
			}
			P(&held).SetUID(written.GetUID())
			P(&held).SetResourceVersion(written.GetResourceVersion())
			P(&held).SetCreationTimestamp(written.GetCreationTimestamp())
			h.change(job, func(b *heldBatch) {
				*listIn(b) = slices.Clone(*listIn(b))
				(*listIn(b))[i] = held
			})
			return nil
		}
		if strings.HasPrefix(P(&held).GetResourceVersion(), heldVersion) {
			created, _ := withoutStatus(P(&held))
			created.SetResourceVersion("")
			if err := noteWrite(created, h.Client.Create(ctx, created)); err != nil {
				return err
			}
		}
		if _, hasStatus := withoutStatus(P(&held)); withStatus && hasStatus {
			updated := P(&held).DeepCopyObject().(client.Object)
			if err := noteWrite(updated, h.Client.UpdateStatus(ctx, updated)); err != nil {
				return err
			}
		}
	}
	return nil
}

// ownWrite returns the stored object if it is as a write that has lost would have left it. An earlier try has then gone
// through unanswered, which is no reason to give up the batch's work.
func ownWrite[T v1alpha1.Stage | v1alpha1.TaskSet, P object[T]](ctx context.Context, reader client.Reader, sent P, lost error) (P, error) {
	stored := P(new(T))
	if err := reader.Get(ctx, client.ObjectKeyFromObject(sent), stored); err != nil {
		return nil, err
	}
	if stored.GetLabels()[v1alpha1.JobUIDLabel] != sent.GetLabels()[v1alpha1.JobUIDLabel] || !equality.Semantic.DeepEqual(contentOf(stored), contentOf(sent)) {
		return nil, lost
	}
	return stored, nil
}

// contentOf keeps of an object's metadata only what tells one leader's from another's.
func contentOf(held client.Object) client.Object {
	switch held := held.(type) {
	case *v1alpha1.Stage:
		content := &v1alpha1.Stage{Spec: held.Spec, Status: held.Status}
		content.Status.StartTime, content.Status.CompletionTime = nil, nil // The API server rounds them.
		return content
	case *v1alpha1.TaskSet:
		return &v1alpha1.TaskSet{ObjectMeta: metav1.ObjectMeta{Name: held.ID()}, Spec: held.Spec, Status: held.Status}
	}
	return nil
}

func withoutStatus(held client.Object) (bare client.Object, hadStatus bool) {
	switch held := held.(type) {
	case *v1alpha1.Stage:
		bare = (&v1alpha1.Stage{ObjectMeta: held.ObjectMeta, Spec: held.Spec}).DeepCopy()
	case *v1alpha1.TaskSet:
		bare = (&v1alpha1.TaskSet{ObjectMeta: held.ObjectMeta, Spec: held.Spec}).DeepCopy()
	}
	return bare, !equality.Semantic.DeepEqual(bare, held)
}
