package cli

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli/diagnosis"
	"github.com/millrace-dev/millrace/internal/control/bytesize"
	"github.com/millrace-dev/millrace/internal/control/indexes"
	"github.com/millrace-dev/millrace/internal/operator/events"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

func (a *app) statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status (JOB | mstream/NAME)",
		Short: "Show a job's stages or a stream's batches, and why it is slow or has failed",
		Long: `Shows a Job's stages and what it waits for, and then where its time has gone: the critical path,
skewed partitions, slow nodes, and retries with their cost. It exits with 0 whatever the Job's state.

Of a Stream it shows the lag and the last batches, each with its time divided, and why any was slow.`,
		Example:           "  millrace status wordcount\n  millrace status mstream/clicks",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeJob,
	}
	in, format := a.newInspector(cmd), addOutputFlag(cmd, formatYAML)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		job, stream, err := in.openTarget(ctx, args[0], briefOperatorWait)
		if err != nil {
			return err
		} else if stream != nil {
			report := diagnosis.DiagnoseStream(stream, nil)
			return writeResult(a.Out, format, report, printable(streamText(report, diagnosis.ZoneOf(&stream.Spec))))
		}
		stages, err := allStages(ctx, in.client, job)
		if err != nil {
			return err
		}
		var history diagnosis.History
		var unread []string
		err = in.operator.Events(job, func(warning string) { unread = append(unread, warning) })(ctx, func(event events.Event) error {
			history.Add(event)
			return nil
		})
		if ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			unread = append(unread, "the tasks' events cannot be read: "+err.Error())
		}
		report := diagnosis.Diagnose(job, stages, &history, time.Now())
		report.NotCounted = append(report.NotCounted, unread...)
		return writeResult(a.Out, format, report, printable(statusText(report)))
	}
	return cmd
}

// page is text in sections, whose columns line up.
type page struct{ bytes.Buffer }

// section adds a heading and its rows, or nothing if there are no rows.
func (p *page) section(heading string, rows []string) {
	if len(rows) > 0 {
		p.WriteString("\n" + alignColumns(append([]string{heading}, rows...)))
	}
}

func (p *page) cause(reason, message string) {
	if message != "" {
		p.WriteString(strings.TrimPrefix(reason+": "+message, ": ") + "\n")
	}
}

func rowsOf[T any](items []T, row func(T) string) (rows []string) {
	for _, item := range items {
		if text := row(item); text != "" {
			rows = append(rows, strings.TrimRight(text, "\t"))
		}
	}
	return rows
}

func statusText(r diagnosis.Report) string {
	var p page
	fmt.Fprintf(&p.Buffer, "Job %s: %s, %s\n", r.Name, r.Phase, diagnosis.Millis(r.Millis))
	p.cause(r.Reason, r.Message)
	name := func(stage int32) string {
		return fmt.Sprintf("  %s (%s)", r.Stages[stage].Name, r.Stages[stage].Pipeline)
	}
	p.section("STAGE\tSTEPS\tPHASE\tTASKS\tATTEMPTS\tMEDIAN\tLONGEST\tINPUT\tOUTPUT", rowsOf(r.Stages, stageRow))
	p.section("Waiting", rowsOf(r.Stages, func(s diagnosis.Stage) string {
		if s.Message == "" || r.Phase.Finished() || s.Phase.Finished() || s.Phase == v1alpha1.PhaseSkipped || s.Phase == v1alpha1.PhaseRunning {
			return ""
		}
		return name(s.ID) + "\t" + oneLine(s.Message)
	}))
	var gaps []string
	for _, s := range r.Stages {
		gaps = append(gaps, gapRows(s, name(s.ID))...)
	}
	if r.FailedTasks > 0 {
		p.section("Gaps: "+count(int(r.FailedTasks), "task")+" failed for good", gaps)
	} else {
		p.section("Not run: their files were removed before the job was resumed", gaps)
	}
	p.section("Reused", rowsOf(r.Stages, func(s diagnosis.Stage) string {
		if s.Reused > 0 {
			return fmt.Sprintf("%s\t%d of %s", name(s.ID), s.Reused, count(int(s.Tasks), "task"))
		} else if s.NotReused != "" {
			return name(s.ID) + "\tnothing: " + oneLine(s.NotReused)
		}
		return ""
	}))
	p.section("Critical path", rowsOf(r.CriticalPath, func(leg diagnosis.Leg) string {
		row := fmt.Sprintf("%s\twaited %s\tran %s", name(leg.Stage), diagnosis.Millis(leg.WaitedMillis), diagnosis.Millis(leg.RanMillis))
		if a := leg.Longest; a != nil {
			row += fmt.Sprintf("\tlongest: %s, %s", nameAttempt(a), diagnosis.Millis(a.Millis))
		}
		return row
	}))
	var skews []string
	for _, skew := range r.Skews {
		skews = append(skews, name(skew.Stage)+"\t"+oneLine(skew.Summary), "\t"+skew.Remedy)
	}
	p.section("Skewed partitions", skews)
	var bottlenecks []string
	for _, bottleneck := range r.Bottlenecks {
		bottlenecks = append(bottlenecks, name(bottleneck.Stage)+"\t"+bottleneck.Summary, "\t"+bottleneck.Remedy)
	}
	p.section("Too little at once", bottlenecks)
	p.section("Slow nodes", nodeRows(r.SlowNodes, false))
	p.section("Avoided nodes", nodeRows(r.SlowNodes, true))
	var wasted int64
	for _, retry := range r.Retries {
		wasted += retry.Millis
	}
	p.section(fmt.Sprintf("Retries: %s of %s in tasks", diagnosis.Millis(wasted), diagnosis.Millis(r.TaskMillis)), rowsOf(r.Retries, func(retry diagnosis.Retry) string {
		last := strings.TrimSuffix(fmt.Sprintf("%s: %s", nameAttempt(&retry.Last), clipCause(oneLine(retry.Last.Message))), ": ")
		return fmt.Sprintf("%s\t%d %s\t%s\t%s\tlast: %s", name(retry.Stage), retry.Attempts, retry.Outcome, retry.Reason, diagnosis.Millis(retry.Millis), last)
	}))
	p.section("Not counted", rowsOf(r.NotCounted, func(why string) string { return "  " + oneLine(why) }))
	if (r.Phase == v1alpha1.PhaseFailing || r.Phase == v1alpha1.PhaseFailed || r.FailedTasks > 0) && len(r.Retries) > 0 {
		fmt.Fprintf(&p.Buffer, "\nSee also: millrace tasks -n %[1]s %[2]s --failed, and millrace logs -n %[1]s %[2]s --failed\n", r.Namespace, r.Name)
	}
	return p.String()
}

func nodeRows(nodes []diagnosis.SlowNode, avoided bool) []string {
	return rowsOf(nodes, func(node diagnosis.SlowNode) string {
		if node.Avoided != avoided {
			return ""
		}
		return "  " + node.Node + "\t" + cmp.Or(oneLine(node.Message), fmt.Sprintf("its %s took %.1f times as long as expected", count(node.Tasks, "task"), node.Factor))
	})
}

// maxGapRows is how many gaps of one stage are shown. `millrace tasks --failed` has them all.
const maxGapRows = 10

func gapRows(s diagnosis.Stage, name string) (rows []string) {
	more := s.Failed
	for _, gap := range s.Gaps[:min(len(s.Gaps), maxGapRows)] {
		if indexes.Count(gap.Indexes) == 1 {
			more--
			rows = append(rows, fmt.Sprintf("%s\ttask %s\t%s\t%s", name, gap.Indexes, cell(cmp.Or(gap.Input, "-")), clipCause(oneLine(cmp.Or(gap.Message, gap.Reason)))))
		}
	}
	if more > 0 {
		rows = append(rows, fmt.Sprintf("%s\tand %d more", name, more))
	}
	if s.NotRun > 0 {
		rows = append(rows, name+"\t"+count(int(s.NotRun), "task")+" not run")
	}
	return rows
}

func nameAttempt(a *diagnosis.Attempt) string {
	if a.Input == "" {
		return fmt.Sprintf("task %d on %s", a.Index, a.Node)
	}
	return fmt.Sprintf("%s, on %s", wire.NameTask(a.Index, cell(a.Input)), a.Node)
}

func stageRow(s diagnosis.Stage) string {
	figures := "-\t-\t-\t-"
	if s.LongestMillis > 0 && s.MedianMillis == 0 && s.Succeeded == s.Reused {
		figures = "-\t" + diagnosis.Millis(s.LongestMillis) + "\t-\t-"
	} else if s.LongestMillis > 0 {
		figures = strings.Join([]string{diagnosis.Millis(s.MedianMillis), diagnosis.Millis(s.LongestMillis), bytesize.Format(s.InputBytes), bytesize.Format(s.OutputBytes)}, "\t")
	}
	return fmt.Sprintf("%s\t%s\t%s\t%d/%d\t%d\t%s", s.Name, s.Pipeline, s.Phase, s.Succeeded, s.Tasks, s.Attempts, figures)
}

func count(n int, noun string) string {
	if n != 1 && strings.HasSuffix(noun, "ch") {
		noun += "es"
	} else if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
