package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli/diagnosis"
	"github.com/millrace-dev/millrace/internal/cli/jobfile"
	"github.com/millrace-dev/millrace/internal/control/stream"
	"github.com/millrace-dev/millrace/pkg/planner"
)

// plan is a Job and its stages. For a Stream, the Job is that of its first batch.
type plan struct {
	Name   string         `json:"job"`
	Stream *plannedStream `json:"stream,omitempty"`
	Stages []plannedStage `json:"stages"`
	job    *v1alpha1.Job
}

// plannedStream says when a Stream runs its Job.
type plannedStream struct {
	Name     string `json:"name"`
	Schedule string `json:"schedule"`
	// FirstTime is left out with `every`, which starts at once.
	FirstTime  string `json:"firstTime,omitempty"`
	Checkpoint string `json:"checkpoint,omitempty"`
}

// plannedStage is a Stage, and what its steps set for it.
type plannedStage struct {
	v1alpha1.StageSpec
	OwnParallelism int32 `json:"ownParallelism,omitempty"`
	SlotsPerPod    int32 `json:"slotsPerPod"`
}

func newPlan(job *v1alpha1.Job) (plan, error) {
	p := plan{Name: cmp.Or(job.Name, job.GenerateName), job: job}
	stages, err := planner.Plan(job)
	for _, stage := range stages {
		p.Stages = append(p.Stages, plannedStage{stage, job.Spec.OwnParallelism(&stage), job.Spec.SlotsFor(&stage)})
	}
	return p, err
}

func newStreamPlan(written *v1alpha1.Stream, now time.Time) (plan, error) {
	named := written.DeepCopy()
	named.Name = cmp.Or(named.Name, named.GenerateName+"x")
	job, _, err := stream.FirstJob(named, now)
	if err != nil {
		return plan{}, err
	}
	p, err := newPlan(job)
	p.Stream = &plannedStream{Name: named.Name, Schedule: diagnosis.SummarizeStream(named).Schedule, Checkpoint: named.Spec.Checkpoint}
	if named.Spec.Schedule != "" {
		p.Stream.FirstTime = job.Spec.Batch.Time
	}
	return p, err
}

// subject names what the user wrote.
func (p plan) subject() string {
	if p.Stream != nil {
		return "stream " + p.Stream.Name
	}
	return "job " + p.Name
}

func (s *plannedStream) String() string {
	text := fmt.Sprintf("Stream %s runs %s", s.Name, s.Schedule)
	if s.FirstTime != "" {
		text += ", first at " + s.FirstTime
	}
	if s.Checkpoint != "" {
		text += ", with the checkpoint " + s.Checkpoint
	}
	return oneLine(text)
}

func (a *app) planCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan FILE",
		Short: "Check a job file and show its stages, with no cluster",
		Long: `Checks every Job and Stream in FILE ("-" for standard input) as the cluster would, and shows the stages
that it would run as. For a Stream those are the stages of its first batch.`,
		Example: `  millrace plan wordcount.yaml
  millrace plan -o mermaid wordcount.yaml`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeJobFile,
	}
	format := addOutputFlag(cmd, formatMermaid)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		_, plans, err := a.load(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		var texts []string
		for _, p := range plans {
			switch format.value {
			case formatJSON:
				if err := writeJSON(a.Out, p); err != nil {
					return err
				}
			case formatMermaid:
				texts = append(texts, p.mermaid())
			default:
				texts = append(texts, p.table())
			}
		}
		_, err = io.WriteString(a.Out, strings.Join(texts, "\n"))
		return err
	}
	return cmd
}

var completeJobFile = cobra.FixedCompletions([]string{"yaml", "yml", "json"}, cobra.ShellCompDirectiveFilterFileExt)

// load reads a file, or standard input, and plans its Jobs and Streams.
func (a *app) load(ctx context.Context, path string, edits ...jobfile.Edit) ([]jobfile.Document, []plan, error) {
	if path == "-" {
		return loadFrom(ctx, a.stdin(ctx), path, edits...)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, invalid(err)
	}
	defer func() { _ = file.Close() }()
	return loadFrom(ctx, file, path, edits...)
}

// invalidFile reports the faults of a file of manifests. One with no path was generated, so its lines mean nothing to the user.
func invalidFile(path string, err error) error {
	switch path {
	case "":
		return invalid(jobfile.InFile("", err).Unplaced())
	case "-":
		path = "stdin"
	}
	return invalid(jobfile.InFile(path, err))
}

// loadFrom is load for a file that is open. path is what errors call it. They wrap [jobfile.Faults].
func loadFrom(ctx context.Context, in io.Reader, path string, edits ...jobfile.Edit) ([]jobfile.Document, []plan, error) {
	documents, err := jobfile.Read(ctx, in, edits...)
	if ctx.Err() != nil { // That is no fault of the file.
		return nil, nil, context.Cause(ctx)
	} else if err != nil {
		return nil, nil, invalidFile(path, err)
	}
	var plans []plan
	var faults jobfile.Faults
	for _, document := range documents {
		var p plan
		switch {
		case document.Job != nil:
			p, err = newPlan(document.Job)
		case document.Stream != nil:
			p, err = newStreamPlan(document.Stream, time.Now())
		default:
			continue
		}
		if err != nil {
			faults = append(faults, document.Locate(err)...)
		}
		plans = append(plans, p)
	}
	if len(faults) > 0 {
		return nil, nil, invalidFile(path, faults)
	}
	return documents, plans, nil
}

func (p plan) table() string {
	rows := []string{"STAGE\tTYPE\tSTEPS\tINPUT\tOUTPUT"}
	withSlots := slices.ContainsFunc(p.job.Spec.Steps, func(step v1alpha1.Step) bool { return step.Parallelism+step.SlotsPerPod > 0 })
	if withSlots {
		rows[0] += "\tSLOTS"
	}
	for _, stage := range p.Stages {
		inputs := p.sources(stage)
		for _, edge := range p.edges(stage) {
			inputs = append(inputs, fmt.Sprintf("%s %s-%d", edge.label, p.Name, edge.parent))
		}
		rows = append(rows, fmt.Sprintf("%s-%d\t%s\t%s\t%s\t%s", p.Name, stage.ID, stage.Type, stage.Pipeline,
			oneLine(strings.Join(inputs, ", ")), oneLine(strings.Join(p.sinks(stage), ", "))))
		if withSlots {
			rows[len(rows)-1] += "\t" + stage.slots()
		}
	}
	if p.Stream != nil {
		return p.Stream.String() + ". Its first batch:\n" + alignColumns(rows)
	}
	return alignColumns(rows)
}

// slots says how many tasks run at once, in all and in one pod.
func (s plannedStage) slots() string {
	most := fmt.Sprint(cmp.Or(s.OwnParallelism, s.Parallelism))
	if s.OwnParallelism > s.Parallelism {
		most = fmt.Sprintf("%d (the Job's, not %d)", s.Parallelism, s.OwnParallelism)
	}
	return fmt.Sprintf("%s, %d per pod", most, s.SlotsPerPod)
}

func (p plan) mermaid() string {
	// Mermaid treats these characters as markup even inside quotes.
	quote := strings.NewReplacer(`#`, "#35;", `"`, "#34;", `<`, "#60;", `>`, "#62;", `&`, "#38;", "`", "#96;", `%`, "#37;", `*`, "#42;")
	lines := []string{"flowchart LR"}
	addf := func(format string, args ...any) { lines = append(lines, "  "+fmt.Sprintf(format, args...)) }
	if p.Stream != nil {
		addf(`stream(["%s"])`, quote.Replace(p.Stream.String()))
	}
	for _, stage := range p.Stages {
		label := quote.Replace(stage.Pipeline)
		if stage.OwnParallelism > 0 || stage.SlotsPerPod != p.job.Spec.SlotsPerPod {
			label += "<br>slots: " + stage.slots()
		}
		addf(`s%d["%d: %s"]`, stage.ID, stage.ID, label)
		for _, source := range p.sources(stage) {
			addf(`in%d[/"%s"/] --> s%[1]d`, stage.ID, quote.Replace(oneLine(source)))
		}
		for _, edge := range p.edges(stage) {
			addf(`s%d -->|"%s"| s%d`, edge.parent, edge.label, stage.ID)
		}
		for i, sink := range p.sinks(stage) {
			if sink != sinkBlocks {
				addf(`s%d --> out%[1]d_%d[/"%s"/]`, stage.ID, i, quote.Replace(oneLine(sink)))
			}
		}
	}
	return strings.Join(lines, "\n") + "\n"
}

// sources describes the input that comes from no other stage.
func (p plan) sources(stage plannedStage) []string {
	switch first := p.job.Spec.Step(stage.Steps[0]); {
	case stage.Relay:
	case first.Count != nil:
		return []string{fmt.Sprintf("count %d", *first.Count)}
	case first.Items != nil:
		return []string{fmt.Sprintf("items %d", len(first.Items))}
	case first.Read != nil:
		return []string{describeRead(first.Read, planner.PathsOf(p.job, first).Read)}
	case first.Kafka != nil:
		return []string{describeKafka(first.Kafka)}
	case first.Previous != "":
		return []string{"previous " + string(first.Previous)}
	}
	return nil
}

func describeRead(read *v1alpha1.Read, paths []string) string {
	text := "read " + firstOf(paths)
	switch {
	case read.OnlyNew && read.MaxFilesPerBatch > 0:
		return fmt.Sprintf("%s (onlyNew, at most %d)", text, read.MaxFilesPerBatch)
	case read.OnlyNew:
		return text + " (onlyNew)"
	}
	return text
}

func describeKafka(kafka *v1alpha1.Kafka) string {
	text := fmt.Sprintf("kafka %s at %s", kafka.Topic, firstOf(kafka.Brokers))
	if kafka.StartAt != "" && kafka.StartAt != v1alpha1.StartEarliest {
		text += " from " + kafka.StartAt
	}
	if kafka.MaxRecordsPerBatch > 0 {
		text += fmt.Sprintf(" (at most %d)", kafka.MaxRecordsPerBatch)
	}
	return text
}

func firstOf(list []string) string {
	if len(list) > 1 {
		return fmt.Sprintf("%s and %d more", list[0], len(list)-1)
	}
	return list[0]
}

type edge struct {
	parent int32
	label  string
}

func (p plan) edges(stage plannedStage) (edges []edge) {
	for _, input := range stage.Inputs {
		label := strings.ToLower(string(input.Role))
		if shuffle := p.Stages[input.Stage].Layouts[input.Layout].Shuffle; shuffle != nil {
			label = string(shuffle.By) + " " + label
		}
		if stage.ListsBadRecords {
			label = "bad records"
		}
		edges = append(edges, edge{input.Stage, label})
	}
	for _, parent := range stage.After {
		edges = append(edges, edge{parent, "after"})
	}
	return edges
}

const sinkBlocks = "blocks"

// sinks describes where the output goes.
func (p plan) sinks(stage plannedStage) (sinks []string) {
	last := p.job.Spec.Step(stage.LastStep())
	switch {
	case stage.State:
		sinks = append(sinks, "checkpoint")
	case stage.ListsBadRecords:
		sinks = append(sinks, "_FAILED")
	case stage.Writes && last.Write.Append:
		sinks = append(sinks, "append "+planner.PathsOf(p.job, last).Write)
	case stage.Writes:
		sinks = append(sinks, "write "+planner.PathsOf(p.job, last).Write)
	}
	if stage.Type == v1alpha1.StageShuffleMap {
		sinks = append(sinks, sinkBlocks)
	}
	if last.Collect && !stage.Relay {
		sinks = append(sinks, "collect")
	}
	if last.KeepOutput && !stage.Relay {
		sinks = append(sinks, "keepOutput")
	}
	if last.Cache != nil && !stage.Relay {
		sinks = append(sinks, "cache")
	}
	if len(sinks) == 0 {
		return []string{"log"}
	}
	return sinks
}
