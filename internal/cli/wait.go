package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

func (a *app) waitCommand() *cobra.Command {
	r := &run{app: a, withoutResults: true}
	cmd := &cobra.Command{
		Use:   "wait JOB...",
		Short: "Follow jobs to their end, and exit as run would",
		Long: `Shows the progress of Jobs on standard error until all have ended. It exits with 0 if all have succeeded,
and with 1 if one has failed or was deleted. To print a Job's output, use results.`,
		Example: `  millrace wait wordcount
  millrace wait --timeout 1h "$(millrace run --detach wordcount.yaml)"`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: a.completeJob,
	}
	r.format = addOutputFlag(cmd)
	cmd.RunE = withTimeoutFlag(cmd, r.wait)
	return cmd
}

func (r *run) wait(ctx context.Context, targets []string) error {
	c, namespace, err := r.connect()
	if err != nil {
		return err
	}
	r.namespace = namespace
	var jobs []*v1alpha1.Job
	for _, target := range targets {
		job, stream, err := findTarget(ctx, c, namespace, target)
		if err != nil {
			return err
		} else if stream != nil {
			return invalid(fmt.Errorf("%s is a Stream, which has no end to wait for; this lists its Jobs:\n  %s",
				stream.Name, r.commandForStream("list", namespace, stream.Name)))
		}
		jobs = append(jobs, job)
	}
	return r.await(ctx, c, jobs, nil)
}
