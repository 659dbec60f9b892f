package simulation

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/controllers"
	"github.com/millrace-dev/millrace/internal/control/podspec"
)

// kind is one of an operator's caches. Each sees changes in order, but lags on its own.
type kind int

const (
	jobKind kind = iota
	stageKind
	setKind
	podKind
	cacheKind
	poolKind
	nodeKind
	streamKind
	kinds
)

func kindOf(object client.Object) kind {
	switch object.(type) {
	case *v1alpha1.Job:
		return jobKind
	case *v1alpha1.Stage:
		return stageKind
	case *v1alpha1.TaskSet:
		return setKind
	case *corev1.Pod:
		return podKind
	case *v1alpha1.Cache:
		return cacheKind
	case *v1alpha1.Pool:
		return poolKind
	case *corev1.Node:
		return nodeKind
	case *v1alpha1.Stream:
		return streamKind
	}
	panic(fmt.Sprintf("the model has no kind %T", object))
}

// announce sends a change on its way to every operator's cache.
func (w *world) announce(changed client.Object) {
	k, now := kindOf(changed), w.api.objects
	for _, o := range w.operators {
		o.seenBy[k] = max(o.seenBy[k], w.clock+w.delay(4*ms, w.laggingCache, w.worstLag[k]))
		o.after(o.seenBy[k]-w.clock, func() {
			o.cache.take(k, &now)
			o.notify(changed)
		})
	}
}

// delay is at most usual, except that with this chance it is up to worst.
func (w *world) delay(usual time.Duration, chance float64, worst time.Duration) time.Duration {
	if w.chance(chance) {
		return w.between(usual, worst)
	}
	return w.between(usual/4, usual)
}

func (o *objects) take(k kind, from *objects) {
	switch k {
	case jobKind:
		o.jobs = from.jobs
	case stageKind:
		o.stages = from.stages
	case setKind:
		o.sets = from.sets
	case podKind:
		o.pods, o.storePods = from.pods, from.storePods
	case cacheKind:
		o.caches = from.caches
	case streamKind:
		o.streams = from.streams
	case poolKind:
		o.pools = from.pools
	default:
		o.nodes = from.nodes
	}
}

// cachedReader reads an operator's cache. A real goroutine can be descheduled after any read, and so can this one.
type cachedReader struct{ *operator }

func (r cachedReader) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	err := r.cache.get(key, into)
	r.maybePause()
	return err
}

func (r cachedReader) List(_ context.Context, into client.ObjectList, options ...client.ListOption) error {
	r.cache.list(into, options)
	r.maybePause()
	return nil
}

// uncachedReader reads the API server.
type uncachedReader struct{ *operator }

func (r uncachedReader) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	return r.call(func() error { return r.world.api.get(key, into) })
}

func (r uncachedReader) List(_ context.Context, into client.ObjectList, options ...client.ListOption) error {
	return r.call(func() error {
		if r.world.api.list(into, options) == "" {
			r.world.clusterLists++
		}
		return nil
	})
}

func (o *objects) get(key client.ObjectKey, into client.Object) error {
	switch into := into.(type) {
	case *v1alpha1.Job:
		return copyOut(o.jobs, key, into)
	case *v1alpha1.Stream:
		return copyOut(o.streams, key, into)
	case *v1alpha1.Stage:
		return copyOut(o.stages[jobNumber(key.Name)], key, into)
	case *v1alpha1.TaskSet:
		return copyOut(o.sets[jobNumber(key.Name)], key, into)
	case *v1alpha1.Cache:
		return copyOut(o.caches, key, into)
	case *corev1.Pod:
		return copyOut(o.pods[jobNumber(key.Name)], key, into)
	case *corev1.Namespace:
		into.Name = key.Name
	case *corev1.PersistentVolumeClaim:
		into.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany}
	default:
		panic(fmt.Sprintf("the model cannot get a %T", into))
	}
	return nil
}

func copyOut[T any, P object[T]](list []T, key client.ObjectKey, into P) error {
	found := find[T, P](list, key.Name)
	if found == nil || found.GetNamespace() != key.Namespace {
		return errNotFound
	}
	*into = *found
	return nil
}

// list understands a namespace, and the selection of one Job's or Stream's children. It returns the namespace.
func (o *objects) list(into client.ObjectList, options []client.ListOption) (namespace string) {
	var owner, label string
	for _, option := range options {
		switch option := option.(type) {
		case client.InNamespace:
			namespace = string(option)
		case client.MatchingFields:
			owner = option[controllers.OwnerIndex]
		case client.MatchingLabels:
			for name, value := range option { // It has one.
				label, owner = name, value
			}
		}
	}
	first, last := 0, ofStreams
	if owner != "" {
		first, last = jobNumber(owner), jobNumber(owner)
	}
	selected := func(object client.Object) bool {
		return (namespace == "" || object.GetNamespace() == namespace) &&
			(owner == "" || object.GetLabels()[cmp.Or(label, podspec.OwnerLabel(object))] == owner)
	}
	switch into := into.(type) {
	case *v1alpha1.JobList:
		into.Items = selectFrom(selected, o.jobs)
	case *v1alpha1.StageList:
		into.Items = selectFrom(selected, o.stages[first:last+1]...)
	case *v1alpha1.TaskSetList:
		into.Items = selectFrom(selected, o.sets[first:last+1]...)
	case *corev1.PodList:
		if into.Items = selectFrom(selected, o.pods[first:last+1]...); namespace == systemNamespace {
			into.Items = slices.Clone(o.storePods)
		}
	case *v1alpha1.CacheList:
		into.Items = selectFrom(selected, o.caches)
	case *v1alpha1.PoolList:
		into.Items = slices.Clone(o.pools)
	case *corev1.NodeList:
		into.Items = slices.Clone(o.nodes)
	case *corev1.EventList: // The model's kubelets make none.
	default:
		panic(fmt.Sprintf("the model cannot list a %T", into))
	}
	return namespace
}

// selectFrom copies the objects that are selected.
func selectFrom[T any, P object[T]](selected func(client.Object) bool, lists ...[]T) (items []T) {
	for _, list := range lists {
		for i := range list {
			if selected(P(&list[i])) {
				items = append(slices.Grow(items, min(len(list)-i, 8)), list[i])
			}
		}
	}
	return items
}
