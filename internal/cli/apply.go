package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli/jobfile"
)

const fieldOwner = client.FieldOwner("millrace")

// apply applies the other objects first, since the Jobs may need them, and then the Jobs. It returns the Jobs as the
// server has them.
func (r *run) apply(ctx context.Context, c client.Client, namespace string, documents []jobfile.Document) ([]*v1alpha1.Job, error) {
	c = client.WithFieldValidation(c, metav1.FieldValidationStrict)
	for _, document := range documents {
		document.Object.SetNamespace(cmp.Or(document.Object.GetNamespace(), namespace))
	}
	if err := r.checkNames(ctx, c, documents); err != nil {
		return nil, err
	}
	for _, document := range documents {
		if document.Job == nil {
			if err := applyObject(ctx, c, document.Object); err != nil {
				return nil, err
			}
		}
	}
	var jobs []*v1alpha1.Job
	for _, document := range documents {
		if document.Job == nil {
			continue
		}
		object := document.Object
		if err := r.removeOldJob(ctx, c, client.ObjectKeyFromObject(object)); err != nil {
			return nil, explain(object, err)
		}
		if err := applyObject(ctx, c, object); err != nil {
			return nil, err
		}
		job := &v1alpha1.Job{}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, job); err != nil {
			return nil, err
		}
		jobs = append(jobs, job)
	}
	return jobs, nil
}

// checkNames refuses the whole file, before anything is changed, if one of its Jobs has the name of another in the
// file or of a Job that has ended. Otherwise an earlier run's results would be printed as if they were new.
func (r *run) checkNames(ctx context.Context, c client.Reader, documents []jobfile.Document) error {
	var faults []error
	named := map[client.ObjectKey]bool{}
	for _, document := range documents {
		key := client.ObjectKeyFromObject(document.Object)
		if document.Job == nil || key.Name == "" {
			continue
		}
		if named[key] {
			return invalid(fmt.Errorf("two Jobs are named %q in namespace %s", key.Name, key.Namespace))
		}
		named[key] = true
		var old v1alpha1.Job
		if err := c.Get(ctx, key, &old); client.IgnoreNotFound(err) != nil {
			return explain(document.Object, err)
		}
		if !r.replace && old.DeletionTimestamp == nil && old.Ending() {
			faults = append(faults, fmt.Errorf("job %s has already run, and is %s; --replace deletes it and runs it again", key.Name, describeEnd(&old)))
		}
	}
	if len(faults) > 0 {
		return invalid(errors.Join(faults...))
	}
	return nil
}

// describeEnd names the outcome of a Job that has ended or is ending.
func describeEnd(job *v1alpha1.Job) string {
	if job.Failing() && !job.Status.Phase.Finished() {
		return "failing"
	}
	return string(job.Status.Phase)
}

// removeOldJob deletes the Job of this name if --replace was given, and waits for any deletion of it to finish.
func (r *run) removeOldJob(ctx context.Context, c client.Client, key client.ObjectKey) error {
	if key.Name == "" {
		return nil
	}
	announced := false
	return wait.PollUntilContextCancel(ctx, 200*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		var old v1alpha1.Job
		switch err := c.Get(ctx, key, &old); {
		case err != nil:
			return true, client.IgnoreNotFound(err)
		case old.DeletionTimestamp == nil && r.replace:
			return false, client.IgnoreNotFound(c.Delete(ctx, &old))
		case old.DeletionTimestamp != nil && !announced:
			announced = true
			r.notef("waiting for the earlier job %s to be deleted", key.Name)
		}
		return old.DeletionTimestamp == nil, nil
	})
}

func applyObject(ctx context.Context, c client.Client, object *unstructured.Unstructured) error {
	if object.GetName() == "" {
		return explain(object, c.Create(ctx, object, fieldOwner))
	}
	return explain(object, c.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), fieldOwner, client.ForceOwnership))
}

// explain adds the remedy to the errors that newcomers meet.
func explain(object *unstructured.Unstructured, err error) error {
	ours := object.GroupVersionKind().Group == v1alpha1.GroupVersion.Group
	switch {
	case err == nil:
		return nil
	case ours && meta.IsNoMatchError(err):
		return fmt.Errorf("the cluster does not have Millrace installed (--local needs no cluster): %w", err)
	case ours && apierrors.IsInvalid(err):
		// The file passed the same rules offline, so it must change an immutable field of an existing object.
		return invalid(fmt.Errorf("%w\n--replace deletes the existing Job first", err))
	case apierrors.IsInvalid(err) || apierrors.IsBadRequest(err):
		return invalid(err)
	}
	return fmt.Errorf("applying %s %s: %w", object.GetKind(), object.GetName(), err)
}
