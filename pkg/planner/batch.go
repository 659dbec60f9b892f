package planner

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/location"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/pkg/planner/podtemplate"
)

// WriteOf returns where and how a stage that writes does so, with its path expanded.
func WriteOf(job *v1alpha1.Job, stage *v1alpha1.StageSpec) v1alpha1.Write {
	step := job.Spec.Step(stage.LastStep())
	if stage.State {
		batch := job.Spec.Batch
		return v1alpha1.Write{Path: batch.Checkpoint + "/" + wire.StateFolder(batch.Number, shortID(string(job.UID)), string(step.Name))}
	}
	write := *step.Write
	write.Path = PathsOf(job, step).Write
	return write
}

// AppendStamp returns what sets the names of the parts that a Job appends apart from all others. Stamps sort by time.
func AppendStamp(job *v1alpha1.Job) string {
	if batch := job.Spec.Batch; job.Spec.HasCheckpoint() {
		return fmt.Sprintf("%08d-%s", batch.Number, shortID(batch.CheckpointID))
	} else if batch != nil {
		return fmt.Sprintf("%08d-%s", batch.Number, shortID(string(job.UID)))
	}
	return job.CreationTimestamp.UTC().Format("20060102T150405-") + shortID(string(job.UID))
}

func shortID(id string) string { return fmt.Sprintf("%08x", uint32(xxh3.HashString(id))) }

// VariablesOf returns the batch's variables that a step's command gets. A step that is cached, or leads to one that is,
// gets only those that its spec or the Job's files name. They go into the cache's key, and the others would make every batch miss.
func VariablesOf(job *v1alpha1.JobSpec, step *v1alpha1.Step) map[string]string {
	variables := job.Batch.Variables()
	if variables == nil || !job.Caches() || !slices.ContainsFunc(job.WithDescendants(step), func(s *v1alpha1.Step) bool { return s.Cache != nil }) {
		return variables
	}
	pod, _ := podtemplate.ForStep(job, step) // Plan has accepted the template.
	text := fmt.Sprint(step.Command, step.Script)
	for _, variable := range pod.Task().Env {
		text += " " + variable.Value
	}
	texts := []string{text}
	if !step.PassesThrough() {
		texts = slices.AppendSeq(texts, maps.Values(job.Files))
	}
	maps.DeleteFunc(variables, func(name, _ string) bool {
		return !slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, name) })
	})
	return variables
}

// Keeper returns the id of the stage whose pods look for a Stream's input and commit its batches: that of the first
// step which reads what is new, or else the first stage.
func Keeper(job *v1alpha1.JobSpec, stages []v1alpha1.StageSpec) int32 {
	return int32(max(0, slices.IndexFunc(stages, func(stage v1alpha1.StageSpec) bool { return job.Step(stage.Steps[0]).ReadsNew() })))
}

// mountCheckpoint gives every stage the checkpoint's claim. The keeper also gets those of all new input, and of all
// output, since it finishes publishing a batch whose Job is gone.
func (p *plan) mountCheckpoint(steps []*step) {
	if !p.job.Spec.HasCheckpoint() {
		return
	}
	checkpoint, _ := location.Parse(p.job.Spec.Batch.Checkpoint) // checkBatch has parsed it.
	for i := range p.stages {
		p.stages[i].Claims = union(p.stages[i].Claims, claimsOf(checkpoint))
	}
	keeper := &p.stages[Keeper(&p.job.Spec, p.stages)]
	for _, s := range steps {
		if s.ReadsNew() || s.Write != nil {
			keeper.Claims = union(keeper.Claims, s.claims)
		}
	}
}
