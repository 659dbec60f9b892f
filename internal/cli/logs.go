package cli

import (
	"bufio"
	"context"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli/inspect"
	"github.com/millrace-dev/millrace/internal/operator/endpoint"
)

func (a *app) logsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "logs (JOB | mstream/NAME)",
		Short: "Print what a job's tasks have printed",
		Long: `Prints the tasks' standard error, and any standard output that nothing reads, in order of time.
The stores keep the end of it until the Job is deleted, so the pods may be gone.

Each line starts with [STEP/TASK], or [STEP/TASK#ATTEMPT] after a task's first attempt. Of a Stream
it prints one batch after another, and each line starts with [JOB STEP/TASK].`,
		Example: `  millrace logs -f wordcount
  millrace logs -f mstream/clicks
  millrace logs wordcount --failed
  millrace logs wordcount --step counts --task 3
  millrace logs weblogs --input 2026-03-14.log.gz`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeJob,
	}
	in, format, flags := a.newInspector(cmd), addOutputFlag(cmd), cmd.Flags()
	var filter endpoint.LogFilter
	flags.StringVar(&filter.Step, "step", "", "Only this step")
	flags.BoolVar(&filter.Failed, "failed", false, "Only the last lines of attempts that failed")
	task := flags.Uint32("task", 0, "Only the task with this `INDEX`")
	input := addInputFlag(cmd, "Only tasks with an item or file that matches `GLOB`")
	cmd.MarkFlagsMutuallyExclusive("task", "input")
	live := flags.BoolP("follow", "f", false, "Go on until the job has ended, or the stream is deleted")
	prefix := flags.Bool("prefix", true, "Start each line with its step and task")
	cobra.CheckErr(errors.Join(
		cmd.RegisterFlagCompletionFunc("step", a.completeStep), cmd.RegisterFlagCompletionFunc("task", cobra.NoFileCompletions)))

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		job, stream, err := in.openTarget(ctx, args[0], operatorWait)
		if err != nil {
			return err
		}
		if flags.Changed("task") {
			filter.Index = task
		}
		out := bufio.NewWriterSize(a.Out, 64<<10)
		write := lineWriter(out, format.value, *prefix)
		if stream != nil {
			if filter.Step != "" {
				if err := checkStepOf("stream "+stream.Name, &stream.Spec.Job, filter.Step); err != nil {
					return err
				}
			}
			journal := batchJournal[inspect.LogLine]{
				inspector: in, feed: in.feedOf(stream, *live), what: "logs",
				open: in.batchLogs(filter, input()), onlyEnded: input() != nil, write: markBatch(write), out: out,
			}
			return journal.print(ctx)
		}
		read, err := in.logs(ctx, job, filter, input())
		if err != nil {
			return err
		}
		return printJournal(ctx, in, job, *live, "such logs", read, write, out)
	}
	return cmd
}

// batchLogs is logs for each of a Stream's Jobs. It gives no reader for one that lacks the step or the input.
func (in *inspector) batchLogs(filter endpoint.LogFilter, input *string) func(context.Context, *v1alpha1.Job) (inspect.Reader[inspect.LogLine], error) {
	return func(ctx context.Context, job *v1alpha1.Job) (inspect.Reader[inspect.LogLine], error) {
		if filter.Step != "" && checkStep(job, filter.Step) != nil {
			return nil, nil
		}
		read, err := in.logs(ctx, job, filter, input)
		if errors.Is(err, errNoSuchInput) {
			return nil, nil
		}
		return read, err
	}
}

func markBatch(write func(inspect.LogLine) error) func(*v1alpha1.Job, inspect.LogLine) error {
	return func(job *v1alpha1.Job, line inspect.LogLine) error {
		line.Job, line.Batch = job.Name, &job.Spec.Batch.Number
		return write(line)
	}
}

// logs returns a reader of the lines that match a filter and, unless that is nil, an input.
func (in *inspector) logs(ctx context.Context, job *v1alpha1.Job, filter endpoint.LogFilter, input *string) (inspect.Reader[inspect.LogLine], error) {
	if filter == (endpoint.LogFilter{}) && input == nil { // This spares a quick Stream a request for each batch.
		return in.operator.Logs(job, filter, in.warn), nil
	}
	stages, err := in.stagesOf(ctx, job, filter.Step)
	if err != nil {
		return nil, err
	}
	type stepTask struct {
		step  string
		index uint32
	}
	chosen := map[stepTask]bool{}
	if input != nil {
		tasks, err := in.findTasks(ctx, job, stages, *input)
		if err != nil {
			return nil, err
		}
		for _, task := range tasks {
			for _, step := range task.Steps {
				chosen[stepTask{string(step), task.Index}] = true
			}
		}
		if len(tasks) == 1 {
			filter.Index = &tasks[0].Index
		}
	}
	readers := []inspect.Reader[inspect.LogLine]{in.operator.Logs(job, filter, in.warn)}
	// Reading all of a Job's events takes time, which is well spent only when the user looks for something.
	if filter.Failed || filter.Index != nil || input != nil {
		readers = append(readers, in.operator.Unreported(job, stages, filter))
	}
	return func(ctx context.Context, emit func(inspect.LogLine) error) error {
		for _, read := range readers {
			err := read(ctx, func(line inspect.LogLine) error {
				if input != nil && !chosen[stepTask{line.Step, line.Index}] {
					return nil
				}
				return emit(line)
			})
			if err != nil {
				return err
			}
		}
		return nil
	}, nil
}

func lineWriter(out io.Writer, format string, prefix bool) func(inspect.LogLine) error {
	if format == formatJSON {
		encoder := jsonLines(out)
		return func(line inspect.LogLine) error { return encoder.Encode(line) }
	}
	var text []byte
	return func(line inspect.LogLine) error {
		if text = text[:0]; prefix {
			text = line.AppendPrefix(text)
		}
		text = line.AppendReadable(text)
		_, err := out.Write(text)
		return err
	}
}
