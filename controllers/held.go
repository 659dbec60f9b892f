package controllers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/coordinator"
)

// A quick batch would spend most of its time writing Stages and TaskSets. So for its first second they are held in the
// leader's memory, where the reconcilers read and write them as if they were in the API. After that, or as soon as a task
// fails, held_release.go writes them, and the Job goes on like any other.
//
// A leader that dies takes the held objects with it, and the next plans the Job again. That repeats up to a second of
// work and no more: the Job's own status is never held, and neither is the checkpoint.

// heldVersion starts the resourceVersion of an object that is not in the API.
const heldVersion = "held-"

var errReleasing = apierrors.NewConflict(v1alpha1.GroupVersion.WithResource("tasksets").GroupResource(), "",
	errors.New("the batch's objects are being written to the API server"))

// holder is the Client of all reconcilers. It passes on whatever is not about a held batch.
type holder struct {
	Client
	uncached client.Reader
	wake     func(job types.NamespacedName, reconcilers coordinator.Reconciler)

	mu       sync.Mutex
	batches  map[types.UID]*heldBatch
	versions int64
}

// heldBatch is the objects of one Job, in order of creation. Each stays until the cache shows it as it was written.
// The lists are never changed in place.
type heldBatch struct {
	name   types.NamespacedName
	since  time.Time
	stages []v1alpha1.Stage
	sets   []v1alpha1.TaskSet
	// frozen is true once the objects are to be written, and take no more changes until they have been. released follows.
	frozen, released bool
}

// hold starts to keep a Job's Stages and TaskSets in memory.
func (h *holder) hold(job *v1alpha1.Job, now time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.batches[job.UID] == nil {
		h.batches[job.UID] = &heldBatch{name: client.ObjectKeyFromObject(job), since: now}
	}
}

// holds reports whether nothing of a Job has been written, or is about to be.
func (h *holder) holds(job types.UID) bool {
	b := h.snapshot(job)
	return b != nil && !b.frozen
}

func (h *holder) snapshot(job types.UID) *heldBatch {
	h.mu.Lock()
	defer h.mu.Unlock()
	if b := h.batches[job]; b != nil {
		return new(*b)
	}
	return nil
}

// forget drops what is held of any Job of this name but the one to keep.
func (h *holder) forget(name types.NamespacedName, keep types.UID) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for uid, b := range h.batches {
		if b.name == name && uid != keep {
			delete(h.batches, uid)
		}
	}
}

// heldStages returns those of all Jobs.
func (h *holder) heldStages() (stages []v1alpha1.Stage) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, b := range h.batches {
		stages = append(stages, b.stages...)
	}
	slices.SortFunc(stages, func(a, b v1alpha1.Stage) int { return strings.Compare(a.Name, b.Name) })
	return stages
}

// Create implements Client.
func (h *holder) Create(ctx context.Context, object client.Object, options ...client.CreateOption) error {
	if held, err := h.write(object, true); held {
		return err
	}
	return h.Client.Create(ctx, object, options...)
}

// UpdateStatus implements Client.
func (h *holder) UpdateStatus(ctx context.Context, object client.Object) error {
	if held, err := h.write(object, false); held {
		return err
	}
	return h.Client.UpdateStatus(ctx, object)
}

// write makes a change in memory, unless it is for the API server, in which case held is false.
func (h *holder) write(object client.Object, create bool) (held bool, err error) {
	stage, isStage := object.(*v1alpha1.Stage)
	set, isSet := object.(*v1alpha1.TaskSet)
	if !isStage && !isSet {
		return false, nil
	}
	h.mu.Lock()
	b := h.batches[types.UID(object.GetLabels()[v1alpha1.JobUIDLabel])]
	if b == nil || b.released {
		h.mu.Unlock()
		return strings.HasPrefix(object.GetResourceVersion(), heldVersion), errReleasing
	}
	h.versions++
	wasFrozen := b.frozen
	switch b.frozen = b.frozen || (isSet && hasHadTrouble(&set.Status)); {
	case b.frozen:
		err = errReleasing
	case isStage:
		err = put(&b.stages, stage, create, h.versions)
	default:
		if create { // The time sets it apart from a TaskSet of this name that an earlier leader has held.
			metav1.SetMetaDataAnnotation(&set.ObjectMeta, v1alpha1.IDAnnotation, fmt.Sprintf("%s-%x-%d", set.Name, b.since.UnixNano(), h.versions))
		}
		err = put(&b.sets, set, create, h.versions)
	}
	h.mu.Unlock()
	if !wasFrozen { // Otherwise nothing has changed, and the writer would wake itself for as long as the API is away.
		h.wake(b.name, coordinator.JobReconciler|coordinator.StageReconciler|coordinator.TaskSetReconciler)
	}
	return true, err
}

// hasHadTrouble reports whether a status has anything that a later leader must not forget, or a user may want to look into.
func hasHadTrouble(status *v1alpha1.TaskSetStatus) bool {
	return status.Failure != nil || len(status.Retries)+len(status.Gaps)+len(status.LostPods)+len(status.LostOutputs) > 0
}

// object is a pointer to the API type T.
type object[T v1alpha1.Stage | v1alpha1.TaskSet] interface {
	*T
	client.Object
}

func indexOf[T v1alpha1.Stage | v1alpha1.TaskSet, P object[T]](list []T, name string) int {
	for i := range list {
		if P(&list[i]).GetName() == name {
			return i
		}
	}
	return -1
}

// put checks a write as the API server would.
func put[T v1alpha1.Stage | v1alpha1.TaskSet, P object[T]](list *[]T, changed P, create bool, version int64) error {
	at := indexOf[T, P](*list, changed.GetName())
	switch {
	case create && at >= 0:
		return apierrors.NewAlreadyExists(v1alpha1.GroupVersion.WithResource("").GroupResource(), changed.GetName())
	case !create && (at < 0 || P(&(*list)[at]).GetResourceVersion() != changed.GetResourceVersion()):
		return errReleasing
	}
	changed.SetResourceVersion(fmt.Sprint(heldVersion, version))
	if *list = slices.Clone(*list); create {
		*list = append(*list, *changed)
	} else {
		(*list)[at] = *changed
	}
	return nil
}

// overlay lays the held objects over those of the cache. caughtUp is true if the cache has them all.
func overlay[T v1alpha1.Stage | v1alpha1.TaskSet, P object[T]](cached, held []T) (all []T, caughtUp bool) {
	caughtUp = true
	for i := range held {
		at := indexOf[T, P](cached, P(&held[i]).GetName())
		if at < 0 {
			cached, caughtUp = append(cached, held[i]), false
		} else if order, err := resourceversion.CompareResourceVersion(P(&cached[at]).GetResourceVersion(), P(&held[i]).GetResourceVersion()); err != nil || order < 0 {
			cached[at], caughtUp = held[i], false
		}
	}
	return cached, caughtUp
}

// stillHeld copies objects, and hides the versions of those that have been written. If the rest never are, what was
// decided from them must not reach the API.
func stillHeld[T v1alpha1.Stage | v1alpha1.TaskSet, P object[T]](objects []T) []T {
	objects = slices.Clone(objects)
	for i := range objects {
		if held := P(&objects[i]); !strings.HasPrefix(held.GetResourceVersion(), heldVersion) {
			held.SetResourceVersion(heldVersion)
		}
	}
	return objects
}

// children lists a Job's Stages and TaskSets.
func (h *holder) children(ctx context.Context, job *v1alpha1.Job) ([]v1alpha1.Stage, []v1alpha1.TaskSet, error) {
	b := h.snapshot(job.UID) // Taken after the cache is read, it might have been dropped for a newer cache than that.
	var stages v1alpha1.StageList
	var sets v1alpha1.TaskSetList
	if err := errors.Join(listOwned(ctx, h, job, &stages), listOwned(ctx, h, job, &sets)); err != nil || b == nil {
		return stages.Items, sets.Items, err
	}
	if !b.frozen && len(stages.Items)+len(sets.Items) > 0 && h.holds(job.UID) { // Another leader has written its own.
		h.forget(b.name, "")
		return stages.Items, sets.Items, nil
	}
	if !b.released {
		return stillHeld(b.stages), stillHeld(b.sets), nil
	}
	allStages, hasStages := overlay(stages.Items, b.stages)
	allSets, hasSets := overlay(sets.Items, b.sets)
	if hasStages && hasSets {
		h.forget(b.name, "")
	}
	return allStages, allSets, nil
}
