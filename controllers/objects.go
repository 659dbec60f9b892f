package controllers

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

// OwnerIndex is the field by which the cache finds a Job's Stages, TaskSets and pods, and a Stream's Jobs and pods. It has the owner's UID.
const OwnerIndex = "ownerUID"

// jobObjects are a Job and its children. They share memory with the cache, and must not be changed.
type jobObjects struct {
	job *v1alpha1.Job
	// stages are sorted by ID. They are nil until all are in the cache; stagesSoFar has those that are.
	stages, stagesSoFar []v1alpha1.Stage
	sets                []v1alpha1.TaskSet
}

// load reads a Job and its children from the cache. If there is no such Job, the result is empty.
func (e *Environment) load(ctx context.Context, name types.NamespacedName) (jobObjects, error) {
	job := &v1alpha1.Job{}
	if err := e.Get(ctx, name, job, client.UnsafeDisableDeepCopy); err != nil {
		return jobObjects{}, client.IgnoreNotFound(err)
	}
	stages, sets, err := e.held.children(ctx, job)
	if err != nil {
		return jobObjects{}, err
	}
	v1alpha1.SortTaskSets(sets)
	return jobObjects{job: job, stages: allStages(stages), stagesSoFar: stages, sets: sets}, nil
}

// allStages sorts a Job's Stages, or returns nil if some are missing.
func allStages(stages []v1alpha1.Stage) []v1alpha1.Stage {
	if len(stages) == 0 || len(stages) != int(stages[0].Spec.Stages) {
		return nil
	}
	v1alpha1.SortStages(stages)
	return stages
}

func listOwned(ctx context.Context, cache client.Reader, owner metav1.Object, list client.ObjectList) error {
	return cache.List(ctx, list, client.InNamespace(owner.GetNamespace()), client.MatchingFields{OwnerIndex: string(owner.GetUID())}, client.UnsafeDisableDeepCopy)
}

func childOf(job *v1alpha1.Job, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name: name, Namespace: job.Namespace, OwnerReferences: []metav1.OwnerReference{v1alpha1.OwnedBy("Job", job)},
		Labels: map[string]string{v1alpha1.JobLabel: job.Name, v1alpha1.JobUIDLabel: string(job.UID)},
	}
}

const createTaskSet = "create a TaskSet"

// submit creates a TaskSet, and reports whether it is new. Its name follows from its spec, so submitting
// it again from a stale cache does nothing.
func (e *Environment) submit(ctx context.Context, job *v1alpha1.Job, spec v1alpha1.TaskSetSpec) (created bool, err error) {
	err = e.Create(ctx, &v1alpha1.TaskSet{ObjectMeta: childOf(job, spec.Name()), Spec: spec})
	return err == nil, attempting(createTaskSet, client.IgnoreAlreadyExists(err))
}
