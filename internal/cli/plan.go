package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli/jobfile"
	"github.com/millrace-dev/millrace/pkg/planner"
)

// plan is a Job and its stages.
type plan struct {
	Name   string         `json:"job"`
	Stages []plannedStage `json:"stages"`
	job    *v1alpha1.Job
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

func (a *app) planCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan FILE",
		Short: "Check a job file and show its stages, with no cluster",
		Long:  `Checks every Job in FILE ("-" for standard input) as the cluster would, and shows the stages that it would run as.`,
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

// load reads a file, or standard input, and plans its Jobs.
func (a *app) load(ctx context.Context, path string) ([]jobfile.Document, []plan, error) {
	in := a.In
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, nil, invalid(err)
		}
		defer func() { _ = file.Close() }()
		in = file
	}
	documents, err := jobfile.Read(ctx, in)
	if err != nil {
		return nil, nil, invalid(fmt.Errorf("%s: %w", path, err))
	}
	var plans []plan
	for _, document := range documents {
		if job := document.Job; job != nil {
			p, err := newPlan(job)
			if err != nil {
				return nil, nil, invalid(fmt.Errorf("%s: Job %q: %w", path, p.Name, err))
			}
			plans = append(plans, p)
		}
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
		paths := planner.PathsOf(p.job, first).Read
		if len(paths) > 1 {
			return []string{fmt.Sprintf("read %s and %d more", paths[0], len(paths)-1)}
		}
		return []string{"read " + paths[0]}
	}
	return nil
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
	if stage.Writes {
		sinks = append(sinks, "write "+planner.PathsOf(p.job, last).Write)
	}
	if stage.Type == v1alpha1.StageShuffleMap {
		sinks = append(sinks, sinkBlocks)
	}
	if last.Collect && !stage.Relay {
		sinks = append(sinks, "collect")
	}
	if last.Cache != nil && !stage.Relay {
		sinks = append(sinks, "cache")
	}
	if len(sinks) == 0 {
		return []string{"log"}
	}
	return sinks
}
