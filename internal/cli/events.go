package cli

import (
	"bufio"
	"context"

	"github.com/spf13/cobra"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli/inspect"
	"github.com/millrace-dev/millrace/internal/operator/events"
)

// batchEvent is an event of one of a Stream's Jobs.
type batchEvent struct {
	Batch int64 `json:"batch"`
	events.Event
}

func (a *app) eventsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "events (JOB | mstream/NAME)",
		Short: "Print what has happened to a job's tasks, as JSON Lines",
		Long: `Prints a Job's events from its start: every attempt of every task, lost output, lost pods and slow
nodes. An event of type Missed stands for any that are no longer kept.

Of a Stream it prints the events of one batch after another, each with its batch.`,
		Example: `  millrace events wordcount | jq 'select(.outcome == "Failed")'
  millrace events -f wordcount
  millrace events -f mstream/clicks`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeJob,
	}
	in := a.newInspector(cmd)
	live := cmd.Flags().BoolP("follow", "f", false, "Go on until the job has ended, or the stream is deleted")
	(&outputFormat{value: formatJSON, choices: []string{formatJSON}}).addTo(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		job, stream, err := in.openTarget(ctx, args[0], operatorWait)
		if err != nil {
			return err
		}
		out := bufio.NewWriter(a.Out)
		encoder := jsonLines(out)
		if stream != nil {
			journal := batchJournal[events.Event]{
				inspector: in, feed: in.feedOf(stream, *live), what: "events", out: out,
				open: func(_ context.Context, job *v1alpha1.Job) (inspect.Reader[events.Event], error) {
					return in.operator.Events(job, in.warn), nil
				},
				write: func(job *v1alpha1.Job, event events.Event) error {
					return encoder.Encode(batchEvent{job.Spec.Batch.Number, event})
				},
			}
			return journal.print(ctx)
		}
		write := func(event events.Event) error { return encoder.Encode(event) }
		return printJournal(ctx, in, job, *live, "events", in.operator.Events(job, in.warn), write, out)
	}
	return cmd
}
