package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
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
	// inspector reads the logs of Streams. headed is true if results come from several Jobs or Streams.
	inspector *inspector
	headed    bool
}

func (a *app) runCommand() *cobra.Command {
	r := &run{app: a}
	cmd := &cobra.Command{
		Use:   "run (FILE | mstream/NAME --time TIME)",
		Short: "Apply a job file, follow it and print its results",
		Long: `Applies everything in FILE ("-" for standard input) and follows its Jobs to their end. Progress goes
to standard error and collected results to standard output.

A Job that is still running is followed, not run again. One that has already succeeded or failed is an
error, unless --replace is given; to keep what a failed one has finished, use resume.

A Stream is followed until it stalls, with a line for each batch and its tasks' logs on standard error.
--time runs one time of a Stream that has no checkpoint, and follows that Job.

Ctrl-C leaves a cluster's Jobs and Streams running.`,
		Example: `  millrace run wordcount.yaml
  millrace run --local --claim data=./data wordcount.yaml
  millrace run mstream/nightly --time 2026-03-14`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeJobFile,
	}
	cmd.Flags().BoolVar(&r.local, "local", false, "Run on a cluster that lasts for this command; see 'millrace local --help'")
	cmd.Flags().BoolVar(&r.replace, "replace", false, "First delete any Job of the same name, with its finished work, or any Stream; see also resume")
	r.localFlags = addLocalFlags(cmd)
	r.format, r.inspector = addOutputFlag(cmd), a.newInspector(cmd)
	when := cmd.Flags().String("time", "", "Run this `TIME` of a Stream: RFC 3339, or a date or a time in the Stream's timeZone")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("time", cobra.NoFileCompletions))
	cmd.MarkFlagsMutuallyExclusive("time", "local")
	cmd.MarkFlagsMutuallyExclusive("time", "replace")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if cmd.Flags().Changed("time") {
			return r.oneTime(cmd.Context(), args[0], *when)
		}
		return r.file(cmd.Context(), args[0])
	}
	return cmd
}

func (r *run) file(ctx context.Context, path string) error {
	if name := r.localFlags.given(); name != "" && !r.local {
		return invalid(fmt.Errorf("--%s needs --local", name))
	}
	r.path = path
	documents, plans, err := r.loadForNamespace(ctx)
	if kind, _, _ := parseTarget(path); kind == kindStream && errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w\nTo run one time of a Stream, add --time; to follow it, use logs -f", err)
	} else if err != nil {
		return err
	}
	if !r.local {
		if err := r.inspector.open(briefOperatorWait); err != nil {
			return err
		}
		return r.on(ctx, r.inspector.client, r.inspector.namespace, documents)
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
		if err := r.inspector.openLocal(cluster, briefOperatorWait); err != nil {
			return err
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
					return invalid(fmt.Errorf("%s uses the claim %q, which is missing: add --claim %[2]s=DIR", p.subject(), claim))
				}
			}
		}
	}
	return nil
}

// on applies the documents to a cluster and follows the Jobs and Streams among them.
func (r *run) on(ctx context.Context, c client.WithWatch, namespace string, documents []jobfile.Document) error {
	r.namespace = namespace
	jobs, streams, err := r.apply(ctx, c, documents)
	if err != nil {
		return err
	}
	return r.await(ctx, c, jobs, streams)
}

// await follows Jobs to their end and Streams for as long as they go on. It stops once the Jobs have ended with a failure,
// or a Stream has stalled.
func (r *run) await(ctx context.Context, c client.WithWatch, jobs []*v1alpha1.Job, streams []*v1alpha1.Stream) error {
	// Log lines would corrupt a display that redraws itself.
	display := newProgress(r.ErrOut, !r.local || (!r.localFlags.logs && !r.localFlags.verbose))
	if len(streams) > 0 {
		display, r.headed = newProgress(r.shared(r.ErrOut), false), len(jobs)+len(streams) > 1
	}
	group, following := errgroup.WithContext(ctx)
	group.Go(func() error { return r.awaitJobs(following, c, jobs, display) })
	for _, stream := range streams {
		group.Go(func() error { return r.followStream(following, stream) })
	}
	if err := group.Wait(); err == nil || ctx.Err() == nil {
		return err
	}
	return r.interrupted(jobs, streams)
}

// awaitJobs follows Jobs to their end, and reports how they ended.
func (r *run) awaitJobs(ctx context.Context, c client.WithWatch, jobs []*v1alpha1.Job, display *progress) error {
	group, following := errgroup.WithContext(ctx)
	for _, job := range jobs {
		group.Go(func() error { return follow(following, c, job, display) })
	}
	if err := group.Wait(); err != nil {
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
		case status.Reason == v1alpha1.ReasonSucceededWithGaps:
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
	out := r.shared(r.Out)
	for _, job := range jobs {
		if r.format.value == formatJSON {
			job.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("Job"))
			job.ManagedFields = nil
			if err := writeJSON(out, job); err != nil {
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
		if len(results) > 1 || r.headed {
			result = headings[i] + result
		}
		if _, err := io.WriteString(out, result); err != nil {
			return err
		}
	}
	return nil
}
