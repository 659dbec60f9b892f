package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli/diagnosis"
	"github.com/millrace-dev/millrace/pkg/planner"
)

func (a *app) resultsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "results (JOB | mstream/NAME) [STEP]",
		Short: "Print the output of a job that has succeeded",
		Long: `Prints the output of STEP and nothing else, so that it can be piped or saved. The step must have collect or
keepOutput. With no STEP it prints all such steps, each under a heading if there are several.

Of a Stream it prints the latest batch that has succeeded.`,
		Example: `  millrace results wordcount
  millrace results wordcount top >top.tsv`,
		Args: cobra.RangeArgs(1, 2),
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) == 0 {
				return a.completeJob(cmd, args, typed)
			}
			return a.completeStep(cmd, args, typed)
		},
	}
	r := &run{app: a, inspector: a.newInspector(cmd)}
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return r.results(cmd.Context(), args[0], args[1:]) }
	return cmd
}

// results is `millrace results`. named has the step, if one was given.
func (r *run) results(ctx context.Context, target string, named []string) error {
	job, err := r.findSucceeded(ctx, target)
	if err != nil {
		return err
	}
	steps := job.Spec.Steps
	for _, name := range named {
		if err := checkStep(job, name); err != nil {
			return err
		}
		steps = []v1alpha1.Step{*job.Spec.Step(v1alpha1.StepName(name))}
	}
	results := resultsOf(job, steps)
	if len(results) == 0 {
		return invalid(noResults(job, steps))
	}
	if err := r.printResults(ctx, results); err != nil {
		return err
	}
	return r.verdict(ctx, r.inspector.client, []*v1alpha1.Job{job})
}

// findSucceeded returns the Job that an argument names, or the latest of a Stream's that has succeeded.
func (r *run) findSucceeded(ctx context.Context, target string) (*v1alpha1.Job, error) {
	job, stream, err := r.inspector.openTarget(ctx, target, operatorWait)
	r.namespace = r.inspector.namespace
	switch {
	case err != nil:
		return nil, err
	case stream != nil:
		batches, err := listBatches(ctx, r.inspector.client, stream)
		if err != nil {
			return nil, err
		}
		// A night that was run again later is not the latest.
		slices.SortStableFunc(batches.Items, func(a, b v1alpha1.Job) int { return a.Spec.Batch.When().Compare(b.Spec.Batch.When()) })
		for _, batch := range slices.Backward(batches.Items) {
			if batch.Status.Phase == v1alpha1.PhaseSucceeded {
				r.notef("This is job %s, for %s. For the others, see: %s", batch.Name, batch.Spec.Batch.Time, r.commandForStream("list", stream.Namespace, stream.Name))
				return &batch, nil
			}
		}
		return nil, fmt.Errorf("stream %s has no job that has succeeded; %s", stream.Name, historyHint)
	}
	return job, r.checkSucceeded(ctx, r.inspector.client, job)
}

// checkSucceeded says why a Job has no results, unless it has succeeded.
func (r *run) checkSucceeded(ctx context.Context, c client.Reader, job *v1alpha1.Job) error {
	switch {
	case diagnosis.HasFailed(job):
		return r.verdict(ctx, c, []*v1alpha1.Job{job})
	case job.Status.Phase != v1alpha1.PhaseSucceeded:
		return fmt.Errorf("job %s is %s, and has no results until it succeeds; to wait for that:\n  %s", job.Name, describePhase(job), r.commandFor("wait", job))
	}
	return nil
}

// result is the output of a step that can be printed.
type result struct {
	job  *v1alpha1.Job
	step v1alpha1.Step
}

func resultsOf(job *v1alpha1.Job, steps []v1alpha1.Step) (results []result) {
	for _, step := range steps {
		if step.Collect || step.KeepOutput {
			results = append(results, result{job, step})
		}
	}
	return results
}

// noResults says where the output of these steps has gone instead.
func noResults(job *v1alpha1.Job, steps []v1alpha1.Step) error {
	lines := []string{fmt.Sprintf("no step of job %s has collect or keepOutput, so there is nothing to print", job.Name)}
	if len(steps) == 1 {
		lines[0] = fmt.Sprintf("step %s has neither collect nor keepOutput, so there is nothing to print", steps[0].Name)
	}
	for _, step := range steps {
		if step.Write != nil {
			lines = append(lines, fmt.Sprintf("Step %s wrote its output to %s", step.Name, planner.PathsOf(job, &step).Write))
		}
	}
	return errors.New(strings.Join(lines, "\n"))
}

// printResults writes output unchanged, each step's under a heading if there is more than one.
func (r *run) printResults(ctx context.Context, results []result) error {
	out := r.shared(r.Out)
	for _, result := range results {
		text := result.job.Status.Results[string(result.step.Name)]
		if len(results) > 1 || r.headed {
			text = fmt.Sprintf("==> %s/%s <==\n%s", result.job.Name, result.step.Name, text)
		}
		if _, err := io.WriteString(out, text); err != nil {
			return err
		}
		if result.step.KeepOutput && result.job.Status.Phase == v1alpha1.PhaseSucceeded {
			if err := r.inspector.patientOperator().CopyOutput(ctx, out, result.job, result.step.Name); err != nil {
				return fmt.Errorf("printing step %s of job %s: %w", result.step.Name, result.job.Name, err)
			}
		}
	}
	return nil
}
