package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"
)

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
		_, hasExitCode := errors.AsType[exitError](err)
		switch {
		case errors.Is(err, timedOut):
			return exitError{err, ExitTimedOut}
		case err != nil && !hasExitCode && errors.Is(context.Cause(ctx), timedOut):
			// A request that was under way says only that its context ended.
			return exitError{timedOut, ExitTimedOut}
		}
		return err
	}
}

// timeoutError is the cause with which --timeout ends a verb's context.
type timeoutError time.Duration

func (t timeoutError) Error() string { return "timed out after " + time.Duration(t).String() }
