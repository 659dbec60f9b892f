package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli/jobfile"
	"github.com/millrace-dev/millrace/internal/cli/local"
)

// run is one use of `millrace run`.
type run struct {
	*app
	// path is the job file's, and namespace is for the objects in it that name none.
	path, namespace string
	local, replace  bool
	localFlags      *localFlags
	format          *outputFormat
}

func (a *app) runCommand() *cobra.Command {
	r := &run{app: a}
	cmd := &cobra.Command{
		Use:   "run FILE",
		Short: "Apply a job file, follow it and print its results",
		Long: `Applies everything in FILE ("-" for standard input) and follows its Jobs to their end. Progress goes
to standard error and collected results to standard output.

A Job that is still running is followed, not run again. One that has already succeeded or failed is an
error, unless --replace is given; to keep what a failed one has finished, use resume.
Ctrl-C leaves a cluster's Jobs running.`,
		Example: `  millrace run wordcount.yaml
  millrace run --local --claim data=./data wordcount.yaml`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeJobFile,
		RunE:              func(cmd *cobra.Command, args []string) error { return r.file(cmd.Context(), args[0]) },
	}
	cmd.Flags().BoolVar(&r.local, "local", false, "Run on a cluster that lasts for this command; see 'millrace local --help'")
	cmd.Flags().BoolVar(&r.replace, "replace", false, "First delete any Job of the same name, with its finished work; see also resume")
	r.localFlags = addLocalFlags(cmd)
	r.format = addOutputFlag(cmd)
	return cmd
}

func (r *run) file(ctx context.Context, path string) error {
	if name := r.localFlags.given(); name != "" && !r.local {
		return invalid(fmt.Errorf("--%s needs --local", name))
	}
	r.path = path
	documents, plans, err := r.loadForNamespace(ctx)
	if err != nil {
		return err
	}
	if !r.local {
		c, namespace, err := r.connect()
		if err != nil {
			return err
		}
		return r.on(ctx, c, namespace, documents)
	}

	options, err := r.localOptions(r.localFlags)
	if err != nil {
		return err
	}
	if err := checkClaims(plans, options.Claims); err != nil {
		return err
	}
	return withLocalCluster(ctx, options, func(ctx context.Context, cluster *local.Cluster) error {
		namespace := cmp.Or(*r.kube.Namespace, metav1.NamespaceDefault)
		for _, document := range documents {
			if err := cluster.CreateNamespace(ctx, cmp.Or(document.Object.GetNamespace(), namespace)); err != nil {
				return err
			}
		}
		return r.on(ctx, cluster.Client, namespace, documents)
	})
}

// loadForNamespace loads the file, which must not contradict --namespace.
func (r *run) loadForNamespace(ctx context.Context) ([]jobfile.Document, []plan, error) {
	documents, plans, err := r.load(ctx, r.path)
	for _, document := range documents {
		if own, flag := document.Object.GetNamespace(), *r.kube.Namespace; own != "" && flag != "" && own != flag {
			return nil, nil, invalid(fmt.Errorf("%s: %s is in namespace %s, but --namespace says %s", r.path, document.Object.GetName(), own, flag))
		}
	}
	return documents, plans, err
}

// checkClaims refuses a job that needs a claim that no --claim gives. On a temporary cluster it would wait for ever.
func checkClaims(plans []plan, mapped map[string]string) error {
	for _, p := range plans {
		for _, stage := range p.Stages {
			for _, claim := range stage.Claims {
				if _, ok := mapped[claim]; !ok {
					return invalid(fmt.Errorf("job %s uses the claim %q, which is missing: add --claim %[2]s=DIR", p.Name, claim))
				}
			}
		}
	}
	return nil
}

// on applies the documents to a cluster and follows the Jobs among them.
func (r *run) on(ctx context.Context, c client.WithWatch, namespace string, documents []jobfile.Document) error {
	r.namespace = namespace
	jobs, err := r.apply(ctx, c, documents)
	if err != nil {
		return err
	}
	return r.await(ctx, c, jobs)
}

// await follows Jobs to their end, and reports how they ended.
func (r *run) await(ctx context.Context, c client.WithWatch, jobs []*v1alpha1.Job) error {
	// Log lines would corrupt a display that redraws itself.
	display := newProgress(r.ErrOut, !r.local || (!r.localFlags.logs && !r.localFlags.verbose))
	group, following := errgroup.WithContext(ctx)
	for _, job := range jobs {
		group.Go(func() error { return follow(following, c, job, display) })
	}
	switch err := group.Wait(); {
	case ctx.Err() != nil && r.local:
		return errors.New("interrupted")
	case ctx.Err() != nil:
		return fmt.Errorf("interrupted; the job goes on until: kubectl delete mjob -n %s %s", jobs[0].Namespace, jobNames(jobs))
	case err != nil:
		return err
	}

	if err := r.print(jobs); err != nil {
		return err
	}
	return r.verdict(ctx, c, jobs)
}

// verdict warns of gaps, and returns an error if any of the Jobs has not succeeded.
func (r *run) verdict(ctx context.Context, c client.Reader, jobs []*v1alpha1.Job) error {
	var failures []error
	for _, job := range jobs {
		switch status := job.Status; {
		case status.Phase == v1alpha1.PhaseFailed:
			failures = append(failures, fmt.Errorf("job %s failed: %s: %s%s", job.Name, status.Reason, strings.TrimRight(status.Message, "\n"), r.afterFailure(ctx, c, job)))
		case status.Phase != v1alpha1.PhaseSucceeded:
			failures = append(failures, fmt.Errorf("job %s was deleted before it finished", job.Name))
		case status.FailedTasks > 0:
			r.notef("warning: %s", r.describeGaps(job))
		}
	}
	if len(failures) > 0 {
		return exitError{errors.Join(failures...), ExitJobFailed}
	}
	return nil
}

func jobNames(jobs []*v1alpha1.Job) string {
	var names []string
	for _, job := range jobs {
		names = append(names, job.Name)
	}
	return strings.Join(names, " ")
}

// print writes the collected results unchanged, each under a heading if there is more than one.
func (r *run) print(jobs []*v1alpha1.Job) error {
	var headings, results []string
	for _, job := range jobs {
		if r.format.value == formatJSON {
			job.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("Job"))
			job.ManagedFields = nil
			if err := writeJSON(r.Out, job); err != nil {
				return err
			}
			continue
		}
		for _, step := range job.Spec.Steps {
			if step.Collect {
				headings = append(headings, fmt.Sprintf("==> %s/%s <==\n", job.Name, step.Name))
				results = append(results, job.Status.Results[string(step.Name)])
			}
		}
	}
	if !slices.ContainsFunc(jobs, func(job *v1alpha1.Job) bool { return job.Status.Phase == v1alpha1.PhaseSucceeded }) {
		return nil
	}
	for i, result := range results {
		if len(results) > 1 {
			result = headings[i] + result
		}
		if _, err := io.WriteString(r.Out, result); err != nil {
			return err
		}
	}
	return nil
}
