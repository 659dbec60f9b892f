package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/millrace-dev/millrace/internal/cli/inspect"
	"github.com/millrace-dev/millrace/internal/operator/endpoint"
)

func (a *app) logsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "logs JOB",
		Short: "Print what a job's tasks have printed",
		Long: `Prints the tasks' standard error, and any standard output that nothing reads, in order of time.
The stores keep the end of it until the Job is deleted, so the pods may be gone.

Each line starts with [STEP/TASK], or [STEP/TASK#ATTEMPT] after a task's first attempt.`,
		Example: `  millrace logs -f wordcount
  millrace logs wordcount --failed
  millrace logs wordcount --step counts --task 3`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeJob,
	}
	in, format, flags := a.newInspector(cmd), addOutputFlag(cmd), cmd.Flags()
	var filter endpoint.LogFilter
	flags.StringVar(&filter.Step, "step", "", "Only this step")
	flags.BoolVar(&filter.Failed, "failed", false, "Only the last lines of attempts that failed")
	task := flags.Uint32("task", 0, "Only the task with this `INDEX`")
	live := flags.BoolP("follow", "f", false, "Go on until the job has ended")
	prefix := flags.Bool("prefix", true, "Start each line with its step and task")
	cobra.CheckErr(errors.Join(
		cmd.RegisterFlagCompletionFunc("step", a.completeStep), cmd.RegisterFlagCompletionFunc("task", cobra.NoFileCompletions)))

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		job, err := in.openJob(ctx, args[0], operatorWait)
		if err == nil && filter.Step != "" {
			err = checkStep(job, filter.Step)
		}
		if err != nil {
			return err
		}
		if flags.Changed("task") {
			filter.Index = task
		}
		out := bufio.NewWriter(a.Out)
		return printJournal(ctx, in, job, *live, "such logs", in.operator.Logs(job, filter, in.warn), lineWriter(out, format.value, *prefix), out)
	}
	return cmd
}

func lineWriter(out io.Writer, format string, prefix bool) func(inspect.LogLine) error {
	if format == formatJSON {
		encoder := jsonLines(out)
		return func(line inspect.LogLine) error { return encoder.Encode(line) }
	}
	return func(line inspect.LogLine) error {
		text := line.Text
		if prefix && line.Attempt > 1 {
			text = fmt.Sprintf("[%s/%d#%d] %s", line.Step, line.Index, line.Attempt, text)
		} else if prefix {
			text = fmt.Sprintf("[%s/%d] %s", line.Step, line.Index, text)
		}
		_, err := io.WriteString(out, printable(text)+"\n")
		return err
	}
}
