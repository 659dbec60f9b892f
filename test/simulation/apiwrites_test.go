package simulation

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

var (
	errUnavailable = errors.New("the API server did not answer")
	errRefused     = apierrors.NewForbidden(schema.GroupResource{}, "object", errors.New("a policy refuses it"))
)

// apiClient is the controllers.Client of one operator. Every write is checked against the promises.
type apiClient struct{ cachedReader }

// call suspends the reconciler while a request travels to the API server and its answer travels back.
func (o *operator) call(serve func() error) (err error) {
	w := o.world
	o.workers.suspend(func(resume func()) {
		o.after(w.delay(2*ms, w.slowCall, time.Second), func() {
			if err = errUnavailable; !w.api.down {
				err = serve()
			}
			o.after(w.delay(2*ms, w.slowCall, time.Second), resume)
		})
	})
	return err
}

// write is a call that can be refused, can take effect although its answer is lost, or can be the operator's last.
func (c apiClient) write(object client.Object, apply func(w *world) error) error {
	w := c.world
	return c.call(func() error {
		if w.api.refuses != nil && w.api.refuses(object) {
			return errRefused
		}
		err := apply(w)
		if k := kindOf(object); err == nil && k != podKind && k != poolKind {
			w.writes++
		}
		if c.operator == w.leader && w.chance(w.crashAfterWrite) {
			w.restartOperator(w.between(100*ms, 2*time.Second))
		} else if w.chance(w.doubtfulWrite) {
			return errUnavailable
		}
		return err
	})
}

func (c apiClient) Create(_ context.Context, object client.Object, _ ...client.CreateOption) error {
	return c.write(object, func(w *world) (err error) {
		switch made := object.(type) {
		case *v1alpha1.Cache:
			w.checkCache(made)
			return insert(w, &w.api.caches, made)
		case *v1alpha1.Job:
			if err = insert(w, &w.api.jobs, made); err == nil {
				w.addBatch(made)
			}
		case *v1alpha1.Stage:
			err = insert(w, &w.api.stages[jobNumber(made.Name)], made)
		case *v1alpha1.TaskSet:
			if err = insert(w, &w.api.sets[jobNumber(made.Name)], made); err == nil {
				w.note("set %s: tasks %s of %v %s", made.Name, made.Spec.Indexes, made.Spec.Output, made.Spec.Why)
			}
		case *corev1.Pod:
			w.createPod(made)
			w.writes++
		default:
			panic(fmt.Sprintf("the model cannot create a %T", object))
		}
		w.collectGarbage(jobNumber(object.GetName()))
		return err
	})
}

func (c apiClient) Update(_ context.Context, object client.Object, _ ...client.UpdateOption) error {
	return c.write(object, func(w *world) error {
		cache := object.(*v1alpha1.Cache)
		w.checkCache(cache)
		return modify(w, &w.api.caches, cache.Name, cache.ResourceVersion, func(stored *v1alpha1.Cache) { stored.Spec = cache.Spec })
	})
}

func (c apiClient) UpdateStatus(_ context.Context, object client.Object) error {
	name, version := object.GetName(), object.GetResourceVersion()
	return c.write(object, func(w *world) (err error) {
		defer func() {
			if err == nil {
				object.SetResourceVersion(w.api.lastVersion)
			}
		}()
		switch updated := object.(type) {
		case *v1alpha1.Stream:
			return modify(w, &w.api.streams, name, version, func(stored *v1alpha1.Stream) {
				stored.Status = updated.Status
				w.checkStream(stored)
			})
		case *v1alpha1.Job:
			return modify(w, &w.api.jobs, name, version, func(job *v1alpha1.Job) {
				w.note("job %s: %s %s %s staging=%v by=%v", name, updated.Status.Phase, updated.Status.Reason, updated.Status.Message,
					updated.Status.Staging, updated.Status.ResumedBy)
				before := *job
				job.Status = updated.Status
				w.checkJob(w.byUID[job.UID], &before, job)
			})
		case *v1alpha1.Stage:
			return modify(w, &w.api.stages[jobNumber(name)], name, version, func(stage *v1alpha1.Stage) {
				if stage.Status = updated.Status; w.trace != nil {
					status := stage.Status
					w.note("stage %s: %s %s %q set=%s cached=%t %v %s", name, status.Phase, status.Reason, status.Message, status.TaskSet, status.Cached,
						status.Output, status.NotReused)
				}
				w.checkStage(stage)
			})
		case *v1alpha1.TaskSet:
			return modify(w, &w.api.sets[jobNumber(name)], name, version, func(set *v1alpha1.TaskSet) {
				if w.trace != nil {
					w.note("set %s: %s done=%s %v gaps=%v reuse=%v pod=%v", name, updated.Status.Phase, updated.Status.Done, updated.Status.Retries,
						tasksOfGaps(updated.Status.Gaps), updated.Status.Reuse, updated.Status.Pod)
				}
				w.checkSet(set, updated)
				set.Status = updated.Status
			})
		case *v1alpha1.Pool:
			return modify(w, &w.api.pools, name, version, func(pool *v1alpha1.Pool) { pool.Status = updated.Status })
		}
		panic(fmt.Sprintf("the model cannot write the status of a %T", object))
	})
}

// Patch changes a Job's or Stream's finalizers or a pod's annotations, with a version check only if the patch asks for one.
func (c apiClient) Patch(_ context.Context, object client.Object, patch client.Patch, _ ...client.PatchOption) error {
	var sent metav1.PartialObjectMetadata
	data, err := patch.Data(object)
	if err = errors.Join(err, json.Unmarshal(data, &sent)); err != nil {
		return err
	}
	name := object.GetName()
	return c.write(object, func(w *world) error {
		switch kindOf(object) {
		case jobKind:
			return w.editJobMeta(name, sent.ResourceVersion, func(job *v1alpha1.Job) { job.Finalizers = object.GetFinalizers() })
		case streamKind:
			return w.editStreamMeta(name, sent.ResourceVersion, func(stored *v1alpha1.Stream) { stored.Finalizers = object.GetFinalizers() })
		}
		return modify(w, &w.api.pods[jobNumber(name)], name, sent.ResourceVersion, func(pod *corev1.Pod) { pod.Annotations = object.GetAnnotations() })
	})
}

func (c apiClient) Delete(_ context.Context, object client.Object, options ...client.DeleteOption) error {
	var version string
	if preconditions := new(client.DeleteOptions).ApplyOptions(options).Preconditions; preconditions != nil {
		version = ptr.Deref(preconditions.ResourceVersion, "")
	}
	return c.write(object, func(w *world) (err error) {
		switch name := object.GetName(); kindOf(object) {
		case podKind:
			w.deletePod(object.GetUID())
		case jobKind:
			if w.api.jobOf(w.byUID[object.GetUID()]) == nil {
				return errNotFound
			}
			err = w.editJobMeta(name, version, w.markDeleted)
		default:
			if err = modify(w, &w.api.caches, name, version, func(*v1alpha1.Cache) {}); err == nil {
				remove(w, &w.api.caches, func(cache *v1alpha1.Cache) bool { return cache.Name == name })
			}
		}
		return err
	})
}

func (c apiClient) DeleteAllOf(_ context.Context, object client.Object, options ...client.DeleteAllOfOption) error {
	uid, _ := new(client.DeleteAllOfOptions).ApplyOptions(options).LabelSelector.RequiresExactMatch(v1alpha1.JobUIDLabel)
	return c.write(object, func(w *world) error {
		if n := jobNumber(uid); kindOf(object) == stageKind {
			remove(w, &w.api.stages[n], func(stage *v1alpha1.Stage) bool { return stage.Labels[v1alpha1.JobUIDLabel] == uid })
		} else {
			remove(w, &w.api.sets[n], func(set *v1alpha1.TaskSet) bool { return set.Labels[v1alpha1.JobUIDLabel] == uid })
			w.collectGarbage(n)
		}
		return nil
	})
}
