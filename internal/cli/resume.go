package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli/jobfile"
)

// resume is one use of `millrace resume`.
type resume struct {
	run
	keep []string
	skip bool
}

func (a *app) resumeCommand() *cobra.Command {
	r := &resume{run: run{app: a}}
	cmd := &cobra.Command{
		Use:   "resume (JOB | mstream/NAME)",
		Short: "Run what a failed job has left undone, or a stalled stream's batch",
		Long: `Creates a Job that takes over the finished tasks of the failed JOB, and follows it as run does. It is
named JOB-r1, then JOB-r2 and so on, and has JOB's spec, or that in FILE. --env and --file change that spec as
they do for run.

A step that has changed starts over, unless --keep names it.

A Stream that has stalled tries its batch again, on the input as it is now, and resume follows that batch.`,
		Example: `  millrace resume nightly
  millrace resume nightly -f nightly.yaml --keep parse
  millrace resume map-x7k2p --file up.py --keep map
  millrace resume mstream/clicks --skip`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeJob,
	}
	cmd.Flags().StringVarP(&r.path, "filename", "f", "", "Take the spec from this `FILE` (\"-\" for standard input), and apply what else it has but Jobs and Streams")
	cmd.Flags().StringSliceVar(&r.keep, "keep", nil, "Reuse the finished tasks of this `STEP` although its command, script, image or env has changed; repeatable")
	cmd.Flags().BoolVar(&r.skip, "skip", false, "Of a Stream's batch, give up the input that cannot be read, and list it in _FAILED")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("filename", completeJobFile))
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("keep", a.completeStep))
	r.addDetachFlag(cmd)
	r.additions.addTo(cmd)
	r.format, r.inspector = addOutputFlag(cmd), a.newInspector(cmd)
	cmd.RunE = withTimeoutFlag(cmd, func(ctx context.Context, args []string) error { return r.target(ctx, args[0]) })
	cmd.MarkFlagsMutuallyExclusive("detach", "timeout")
	return cmd
}

func (r *resume) target(ctx context.Context, target string) (err error) {
	var documents []jobfile.Document
	if r.path != "" {
		if documents, _, err = r.loadForNamespace(ctx); err != nil {
			return err
		}
	}
	if err := r.inspector.open(briefOperatorWait); err != nil {
		return err
	}
	c, namespace := r.inspector.client, r.inspector.namespace
	r.namespace = namespace
	kind, name, known := parseTarget(target)
	// A job may be in the namespace that the file names, so create looks for it.
	switch _, stream, err := findTarget(ctx, c, namespace, target); {
	case err != nil && (kind == kindStream || !known):
		return err
	case stream != nil:
		return r.stream(ctx, c, stream)
	}
	job, err := r.create(ctx, client.WithFieldValidation(c, metav1.FieldValidationStrict), name, documents)
	if err != nil {
		return err
	}
	r.notef("job %s resumes job %s", job.Name, name)
	return r.await(ctx, c, []*v1alpha1.Job{job}, nil)
}

// create makes the successor of the named Job, from the documents if there are any. It changes nothing until all
// has been checked.
func (r *resume) create(ctx context.Context, c client.Client, name string, documents []jobfile.Document) (*v1alpha1.Job, error) {
	r.fillInNamespace(documents)
	next, err := pickJob(documents, name)
	if err != nil {
		return nil, invalid(fmt.Errorf("%s: %w", r.path, err))
	}
	key := client.ObjectKey{Namespace: r.namespace, Name: name}
	if next.Job != nil {
		key.Namespace = next.Object.GetNamespace()
	}
	failed, err := r.findResumable(ctx, c, key)
	if err != nil {
		return nil, err
	}
	switch {
	case r.skip:
		return nil, invalid(errors.New("--skip is for a Stream; in a Job, maxFailedTasks gives up what cannot be read"))
	case next.Job == nil && len(documents) > 0:
		return nil, invalid(fmt.Errorf("%s has no Job", r.path))
	case next.Job == nil:
		additions, err := r.additions.read()
		if err != nil {
			return nil, err
		}
		if next, err = copyOf(ctx, c, failed, additions); err != nil {
			return nil, err
		}
	}
	if err := r.setResume(next, failed); err != nil {
		return nil, err
	}
	if err := r.applySupport(ctx, c, documents); err != nil {
		return nil, err
	}
	next.Object.SetGenerateName("")
	for name := range successorNames(failed, next.Job) {
		next.Object.SetName(name)
		if err = c.Create(ctx, next.Object, fieldOwner); !apierrors.IsAlreadyExists(err) {
			break
		}
	}
	if err != nil {
		return nil, explain(next.Object, err)
	}
	return asJob(next.Object)
}

// pickJob returns a file's only Job, or else the one that the named Job came from.
func pickJob(documents []jobfile.Document, name string) (jobfile.Document, error) {
	jobs := slices.DeleteFunc(slices.Clone(documents), func(d jobfile.Document) bool { return d.Job == nil })
	switch len(jobs) {
	case 0:
		return jobfile.Document{}, nil
	case 1:
		return jobs[0], nil
	}
	for _, fits := range []func(*v1alpha1.Job) bool{
		func(job *v1alpha1.Job) bool { return job.Name == name },
		func(job *v1alpha1.Job) bool { return linkOf(job).leadsTo(parseLink(name)) },
		func(job *v1alpha1.Job) bool { return job.Name == "" && strings.HasPrefix(name, job.GenerateName) },
	} {
		if fitting := slices.DeleteFunc(slices.Clone(jobs), func(d jobfile.Document) bool { return !fits(d.Job) }); len(fitting) == 1 {
			return fitting[0], nil
		}
	}
	return jobfile.Document{}, fmt.Errorf("has %d Jobs, and their names do not tell which is job %s; give a file with only that one", len(jobs), name)
}

// ownersMarks start the labels and annotations by which a tool knows the objects that it has applied. On a successor
// they would describe another object, and have the tool prune this one.
var ownersMarks = []string{"kubectl.kubernetes.io/", "applyset.kubernetes.io/", "argocd.argoproj.io/", "meta.helm.sh/", "kustomize.toolkit.fluxcd.io/"}

// copyOf returns a Job with the spec, labels and annotations of a failed one. It copies the spec as the server has
// it, so that fields which this program does not know are kept.
func copyOf(ctx context.Context, c client.Reader, failed *v1alpha1.Job, additions jobfile.Additions) (jobfile.Document, error) {
	stored := &unstructured.Unstructured{}
	stored.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("Job"))
	if err := c.Get(ctx, client.ObjectKeyFromObject(failed), stored); err != nil {
		return jobfile.Document{}, err
	}
	additions.Edit(stored)
	edited, err := asJob(stored)
	if err != nil {
		return jobfile.Document{}, err
	} else if _, err := newPlan(edited); err != nil {
		return jobfile.Document{}, invalid(fmt.Errorf("job %s would fail again: %w; give a mended spec with -f FILE", failed.Name, err))
	}
	withoutMarks := func(entries map[string]string) map[string]string {
		maps.DeleteFunc(entries, func(key, _ string) bool {
			return slices.ContainsFunc(ownersMarks, func(mark string) bool { return strings.HasPrefix(key, mark) })
		})
		return entries
	}
	object := &unstructured.Unstructured{Object: map[string]any{"spec": stored.Object["spec"]}}
	object.SetGroupVersionKind(stored.GroupVersionKind())
	object.SetNamespace(failed.Namespace)
	object.SetLabels(withoutMarks(stored.GetLabels()))
	object.SetAnnotations(withoutMarks(stored.GetAnnotations()))
	unstructured.RemoveNestedField(object.Object, "spec", "suspend")
	return jobfile.Document{Object: object, Job: edited}, nil
}

// setResume replaces spec.resume. Its keep stays only if it was written for this very Job, because it vouches for one
// change and not for later ones.
func (r *resume) setResume(next jobfile.Document, failed *v1alpha1.Job) error {
	keep := slices.Clone(r.keep)
	if own := cmp.Or(next.Job.Spec.Resume, &v1alpha1.Resume{}); own.Job == failed.Name {
		for _, step := range own.Keep {
			keep = append(keep, string(step))
		}
	}
	for _, step := range keep {
		if err := checkStep(failed, step); err != nil {
			return fmt.Errorf("--keep: %w", err)
		}
		if next.Job.Spec.Step(v1alpha1.StepName(step)) == nil {
			return invalid(fmt.Errorf("--keep: the Job in %s has no step %s", r.path, step))
		}
	}
	err := unstructured.SetNestedStringMap(next.Object.Object, map[string]string{"job": failed.Name}, "spec", "resume")
	if err != nil || len(keep) == 0 {
		return err
	}
	return unstructured.SetNestedStringSlice(next.Object.Object, slices.Compact(slices.Sorted(slices.Values(keep))), "spec", "resume", "keep")
}
