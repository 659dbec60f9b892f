package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli/diagnosis"
	"github.com/millrace-dev/millrace/internal/operator/events"
)

func (a *app) tasksCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tasks (JOB | mstream/NAME)",
		Short: "List a job's tasks, with their input and outcome",
		Long: `Lists the tasks that have started, each with its input and how its last attempt went. The list is
made from the Job's events, so it is there until the Job is deleted. A Stream means its latest Job.

--input takes an item, a file's address or base name, or a glob. It finds a file also among many that
one task reads.`,
		Example: `  millrace tasks weblogs --failed
  millrace tasks weblogs --step parse --input '2026-03-*.log.gz'
  millrace tasks weblogs -o json | jq -r 'select(.millis > 60000) | .input'`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeJob,
	}
	in, format, flags := a.newInspector(cmd), addOutputFlag(cmd), cmd.Flags()
	step := flags.String("step", "", "Only this step")
	failed := flags.Bool("failed", false, "Only tasks whose last attempt failed, with the cause")
	input := addInputFlag(cmd, "Only tasks with an item or file that matches `GLOB`")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("step", a.completeStep))

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		job, err := in.openJob(ctx, args[0])
		if err != nil {
			return err
		}
		stages, err := in.stagesOf(ctx, job, *step)
		if err != nil {
			return err
		}
		tasks, err := in.readTasks(ctx, job, stages, input())
		if err != nil {
			return err
		}
		if *failed {
			tasks = slices.DeleteFunc(tasks, func(task diagnosis.Task) bool { return !task.HasFailed() })
		}
		out := bufio.NewWriter(a.Out)
		if len(tasks) == 0 {
			in.notef("The events of job %s have no such tasks.", job.Name)
		} else if format.value == formatJSON {
			err = writeTasksJSON(out, tasks)
		} else {
			_, err = out.WriteString(tasksText(tasks, stages, *failed))
		}
		if err := cmp.Or(err, out.Flush()); err != nil {
			return err
		}
		in.noteUnlisted(stages)
		return nil
	}
	return cmd
}

// noteUnlisted accounts for the tasks that have no events, since this Job did not run them.
func (in *inspector) noteUnlisted(stages []v1alpha1.Stage) {
	for i := range stages {
		steps, status := stages[i].Spec.Pipeline, &stages[i].Status
		if status.Reused > 0 {
			in.notef("Not listed: %s of %s, reused from a cache or an earlier job.", count(int(status.Reused), "task"), steps)
		}
		if n := diagnosis.NotRun(status); n > 0 {
			in.notef("Not listed: %s of %s, not run because a parent task failed or files were removed.", count(int(n), "task"), steps)
		}
	}
}

// addInputFlag adds --input. Its value is nil unless it was given, since an item can be empty.
func addInputFlag(cmd *cobra.Command, usage string) (value func() *string) {
	input := cmd.Flags().String("input", "", usage)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("input", cobra.NoFileCompletions))
	return func() *string {
		if !cmd.Flags().Changed("input") {
			return nil
		}
		return input
	}
}

// stagesOf returns the Stages that have a step, or with no step, all of the Job's.
func (in *inspector) stagesOf(ctx context.Context, job *v1alpha1.Job, step string) ([]v1alpha1.Stage, error) {
	stages, err := allStages(ctx, in.client, job)
	if err != nil || step == "" {
		return stages, err
	}
	lacksStep := func(stage v1alpha1.Stage) bool { return !slices.Contains(stage.Spec.Steps, v1alpha1.StepName(step)) }
	return slices.DeleteFunc(stages, lacksStep), checkStep(job, step)
}

// readTasks returns the tasks that these stages have started, or only those with an input. It warns of missing events.
func (in *inspector) readTasks(ctx context.Context, job *v1alpha1.Job, stages []v1alpha1.Stage, input *string) ([]diagnosis.Task, error) {
	var all diagnosis.Tasks
	err := in.operator.Events(job, in.warn)(ctx, func(event events.Event) error {
		all.Add(event)
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, missed := range all.Missed {
		in.warn(missed + ", so tasks may be left out or out of date")
	}
	tasks := all.List(job, stages, time.Now())
	if missing := diagnosis.CountWithoutEvents(tasks, stages); missing > 0 {
		in.warn(fmt.Sprintf("the stores have no events of %s that finished", count(missing, "task")))
	}
	if input == nil {
		return tasks, nil
	}
	if tasks, err = diagnosis.WithInput(tasks, *input); err != nil {
		return nil, invalid(err)
	}
	return tasks, nil
}

var errNoSuchInput = errors.New("no task that has started in this job has an input that matches")

// findTasks is readTasks for the verbs that take an input in place of an index. It finds at least one task.
func (in *inspector) findTasks(ctx context.Context, job *v1alpha1.Job, stages []v1alpha1.Stage, input string) ([]diagnosis.Task, error) {
	tasks, err := in.readTasks(ctx, job, stages, &input)
	if err == nil && len(tasks) == 0 {
		err = invalid(fmt.Errorf("%w %q; `millrace tasks %s` lists them", errNoSuchInput, input, job.Name))
	}
	return tasks, err
}

func writeTasksJSON(out io.Writer, tasks []diagnosis.Task) error {
	encoder := jsonLines(out)
	for i := range tasks {
		if err := encoder.Encode(&tasks[i]); err != nil {
			return err
		}
	}
	return nil
}

func tasksText(tasks []diagnosis.Task, stages []v1alpha1.Stage, withCause bool) string {
	pipelines := map[int32]string{}
	for i := range stages {
		pipelines[stages[i].Spec.ID] = stages[i].Spec.Pipeline
	}
	rows := []string{"STEPS\tTASK\tOUTCOME\tATTEMPTS\tNODE\tTIME\tINPUT"}
	if withCause {
		rows[0] += "\tCAUSE"
	}
	for _, t := range tasks {
		input := cmp.Or(events.DescribeInput(t.Input, t.HotKey), "-")
		row := fmt.Sprintf("%s\t%d\t%s\t%d\t%s\t%s\t%s", pipelines[t.Stage], t.Index, cell(t.Outcome), t.Attempts, cell(t.Node), diagnosis.Millis(t.Millis), cell(input))
		if withCause {
			row += "\t" + clipCause(oneLine(t.Reason+": "+t.Message))
		}
		rows = append(rows, row)
	}
	return alignColumns(rows)
}

// maxCauseRunes is the width of the column CAUSE. The whole message is in -o json.
const maxCauseRunes = 200

// clipCause keeps both ends of a long cause: it starts with what happened, and ends with the command's last words.
func clipCause(cause string) string {
	runes := []rune(cause)
	if len(runes) <= maxCauseRunes {
		return cause
	}
	return string(runes[:maxCauseRunes/2]) + "..." + string(runes[len(runes)-maxCauseRunes/2+len("..."):])
}

var cellBreaks = strings.NewReplacer("\t", " ", "\n", " ")

// cell makes text fit in one cell of a table. Unlike oneLine it keeps runs of spaces, which an item or file may have.
func cell(text string) string { return cellBreaks.Replace(printable(text)) }
