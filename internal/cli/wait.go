package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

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

// withTimeoutFlag adds --timeout to a verb that follows Jobs, and returns the verb with that limit.
func withTimeoutFlag(cmd *cobra.Command, verb func(context.Context, []string) error) func(*cobra.Command, []string) error {
	limit := cmd.Flags().Duration("timeout", 0, "Stop waiting after this long, such as 90s or 2h, and exit with 124; a cluster's jobs go on")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("timeout", cobra.NoFileCompletions))
	return func(cmd *cobra.Command, args []string) error {
		if *limit < 0 {
			return invalid(errors.New("--timeout must not be negative"))
		} else if *limit == 0 {
			return verb(cmd.Context(), args)
		}
		timedOut := timeoutError(*limit)
		ctx, cancel := context.WithTimeoutCause(cmd.Context(), *limit, timedOut)
		defer cancel()
		err := verb(ctx, args)
		switch _, hasVerdict := errors.AsType[exitError](err); {
		case err == nil || hasVerdict && !errors.Is(err, timedOut) || !errors.Is(context.Cause(ctx), timedOut):
			return err
		case !errors.Is(err, timedOut): // Whatever was under way says only that its context ended.
			err = timedOut
		}
		return exitError{err, ExitTimedOut}
	}
}

// timeoutError is the cause with which --timeout ends a verb's context.
type timeoutError time.Duration

func (t timeoutError) Error() string { return "timed out after " + time.Duration(t).String() }
