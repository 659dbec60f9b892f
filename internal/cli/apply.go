package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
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
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const fieldOwner = client.FieldOwner("millrace")

// apply applies the other objects first, since the Jobs and Streams may need them. It returns those as the server has them.
func (r *run) apply(ctx context.Context, c client.Client, documents []jobfile.Document) (jobs []*v1alpha1.Job, streams []*v1alpha1.Stream, err error) {
	c = client.WithFieldValidation(c, metav1.FieldValidationStrict)
	r.fillInNamespace(documents)
	if err := r.checkNames(ctx, c, documents); err != nil {
		return nil, nil, err
	}
	if err := r.applySupport(ctx, c, documents); err != nil {
		return nil, nil, err
	}
	for _, document := range documents {
		switch {
		case document.Job != nil:
			jobs = append(jobs, &v1alpha1.Job{})
			err = r.applyAnew(ctx, c, document.Object, jobs[len(jobs)-1])
		case document.Stream != nil:
			streams = append(streams, &v1alpha1.Stream{})
			err = r.applyAnew(ctx, c, document.Object, streams[len(streams)-1])
		}
		if err != nil {
			return nil, nil, err
		}
	}
	return jobs, streams, nil
}

func (r *run) fillInNamespace(documents []jobfile.Document) {
	for _, document := range documents {
		document.Object.SetNamespace(cmp.Or(document.Object.GetNamespace(), r.namespace))
	}
}

// applySupport applies all but the Jobs and Streams.
func (r *run) applySupport(ctx context.Context, c client.Client, documents []jobfile.Document) error {
	for _, document := range documents {
		if !document.Runs() {
			if err := applyObject(ctx, c, document.Object); err != nil {
				if faults := document.Refusal(err); len(faults) > 0 {
					return invalidFile(r.path, faults)
				}
				return explain(document.Object, err)
			}
		}
	}
	return nil
}

// applyAnew applies a Job or a Stream once any that has to make way is gone. applied is an empty object of its kind, and
// gets the outcome.
func (r *run) applyAnew(ctx context.Context, c client.Client, object *unstructured.Unstructured, applied client.Object) error {
	key, old := client.ObjectKeyFromObject(object), applied.DeepCopyObject().(client.Object)
	if err := r.removeOld(ctx, c, key, strings.ToLower(object.GetKind()), old); err != nil {
		return explain(object, err)
	}
	err := applyObject(ctx, c, object)
	if apierrors.IsInvalid(err) && c.Get(ctx, key, old) == nil {
		// The file passed the same rules offline, so it must change an immutable field.
		advice := ""
		if job, ok := old.(*v1alpha1.Job); ok {
			advice = r.insteadOfReplacing(job)
		}
		return invalid(fmt.Errorf("%w\n--replace deletes the existing %s first%s", err, object.GetKind(), advice))
	} else if err != nil {
		return explain(object, err)
	}
	return runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, applied)
}

func asJob(object *unstructured.Unstructured) (*v1alpha1.Job, error) {
	job := &v1alpha1.Job{}
	return job, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, job)
}

// checkNames refuses the whole file, before anything is changed, if one of its Jobs has the name of another in the
// file or of a Job that has ended. Otherwise an earlier run's results would be printed as if they were new.
// It also refuses to replace a Job with one that would need the work which goes with it.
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
			faults = append(faults, fmt.Errorf("job %s has already run, and is %s; --replace deletes it and runs it again%s",
				key.Name, describePhase(&old), r.insteadOfReplacing(&old)))
		}
		if resume := document.Job.Spec.Resume; r.replace && old.DeletionTimestamp == nil && old.Status.Resumed && resume != nil &&
			old.Spec.Resume != nil && old.Spec.Resume.Job == resume.Job {
			faults = append(faults, fmt.Errorf("job %s has taken over the work of job %s, which cannot be resumed twice, so --replace would lose that work and then fail\n"+
				"To start afresh, leave `resume` out of the file. If the job has failed, this keeps its work:\n  %s",
				key.Name, resume.Job, r.resumeWithFile(&old)))
		}
	}
	if len(faults) > 0 {
		return invalid(errors.Join(faults...))
	}
	return nil
}

// describePhase names a Job's phase. A Job that the operator has yet to see is Pending.
func describePhase(job *v1alpha1.Job) string {
	return string(cmp.Or(job.Status.Phase, v1alpha1.PhasePending))
}

// removeOld deletes the Job or Stream of this name if --replace was given, and waits for any deletion of it to finish.
func (r *run) removeOld(ctx context.Context, c client.Client, key client.ObjectKey, kind string, old client.Object) error {
	if key.Name == "" {
		return nil
	}
	announced := false
	return wait.PollUntilContextCancel(ctx, 200*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		switch err := c.Get(ctx, key, old); {
		case err != nil:
			return true, client.IgnoreNotFound(err)
		case old.GetDeletionTimestamp() == nil && r.replace:
			if job, ok := old.(*v1alpha1.Job); ok && discardable(job) != "" {
				r.notef("--replace discards %s of job %s; after a failure, '%s resume JOB -f FILE' keeps such work", discardable(job), key.Name, r.program)
			}
			return false, client.IgnoreNotFound(c.Delete(ctx, old))
		case old.GetDeletionTimestamp() != nil && !announced:
			announced = true
			r.notef("waiting for the earlier %s %s to be deleted", kind, key.Name)
		}
		return old.GetDeletionTimestamp() == nil, nil
	})
}

func applyObject(ctx context.Context, c client.Client, object *unstructured.Unstructured) error {
	if object.GetName() == "" {
		return c.Create(ctx, object, fieldOwner)
	}
	return c.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), fieldOwner, client.ForceOwnership)
}

// explain adds the remedy to the errors that newcomers meet.
func explain(object *unstructured.Unstructured, err error) error {
	ours := object.GroupVersionKind().Group == v1alpha1.GroupVersion.Group
	switch {
	case err == nil:
		return nil
	case ours && meta.IsNoMatchError(err):
		return fmt.Errorf("the cluster does not have Millrace installed (--local needs no cluster): %w", err)
	case apierrors.IsInvalid(err) || apierrors.IsBadRequest(err):
		return invalid(err)
	}
	return fmt.Errorf("applying %s %s: %w", object.GetKind(), object.GetName(), wire.PlainError(err))
}
