package cli

import (
	"bufio"

	"github.com/spf13/cobra"

	"github.com/millrace-dev/millrace/internal/operator/events"
)

func (a *app) eventsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "events JOB",
		Short: "Print what has happened to a job's tasks, as JSON Lines",
		Long: `Prints a Job's events from its start: every attempt of every task, lost output, lost pods and slow
nodes. An event of type Missed stands for any that are no longer kept.`,
		Example: `  millrace events wordcount | jq 'select(.outcome == "Failed")'
  millrace events -f wordcount`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeJob,
	}
	in := a.newInspector(cmd)
	live := cmd.Flags().BoolP("follow", "f", false, "Go on until the job has ended")
	(&outputFormat{value: formatJSON, choices: []string{formatJSON}}).addTo(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		job, err := in.openJob(ctx, args[0], operatorWait)
		if err != nil {
			return err
		}
		out := bufio.NewWriter(a.Out)
		encoder := jsonLines(out)
		write := func(event events.Event) error { return encoder.Encode(event) }
		return printJournal(ctx, in, job, *live, "events", in.operator.Events(job, in.warn), write, out)
	}
	return cmd
}
