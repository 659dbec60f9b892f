package cli

import (
	"bufio"
	"cmp"
	"encoding/json"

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
		job, err := in.openJob(ctx, args[0], operatorPatience)
		if err != nil {
			return err
		}
		out := bufio.NewWriter(a.Out)
		encoder, read, seen := json.NewEncoder(out), in.operator.Events(job, in.warn), false
		encoder.SetEscapeHTML(false)
		emit := func(event events.Event) error {
			seen = true
			return encoder.Encode(event)
		}
		if err := in.readJob(ctx, job, *live, func() error { return cmp.Or(read(ctx, emit), out.Flush()) }); err != nil {
			return err
		}
		if !seen {
			a.notef("The stores have no events of job %s.", job.Name)
		}
		return nil
	}
	return cmd
}
