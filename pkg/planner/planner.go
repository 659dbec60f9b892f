// Package planner turns a Job's steps into stages. Its entry point is [Plan], which is pure: the same Job
// always gives the same plan.
//
// Steps joined one to one by lines, in the same kind of pod and at the same parallelism, fuse into one stage.
// Anything else ends a stage, and so does a second reader, so that every step runs once.
//
// A stage either stores its output or stages it for a write. A step that needs both gets a relay:
// a further stage that runs no command and writes what the first stored. What is published is then
// exactly what the other readers saw, even if the command is not repeatable. A step that a
// `previous` names gets a relay too, which writes to the Stream's checkpoint, and so does one with
// maxBadRecords, to list the records that it has left out.
package planner

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/pkg/planner/nulls"
)

// Plan returns a Job's stages, parents first. The Job must already have the API's defaults, and have passed its
// validation. An error is a mistake in the spec. It starts with "step NAME" if it is about one, names the field at fault
// before any other, and puts its remedy after a semicolon. The CLI finds the line of the manifest from that.
//
// resumed are the stages of a failed Job whose work is to be taken over. Their steps stay fused as they were, if they can.
func Plan(job *v1alpha1.Job, resumed ...v1alpha1.StageSpec) ([]v1alpha1.StageSpec, error) {
	if err := cmp.Or(checkFiles(job.Spec.Files), checkSize(job), nulls.CheckApplied(job), checkBatch(job), checkResume(job)); err != nil {
		return nil, err
	}
	steps, err := buildGraph(job)
	if err != nil {
		return nil, err
	}
	if err := validate(job, steps); err != nil {
		return nil, err
	}
	p := plan{job: job, resumed: resumed, stageOf: map[*step]int32{}, shuffledFrom: map[*step]int32{}, badRecordsIn: map[*step]int32{}}
	for _, s := range steps {
		p.place(s)
	}
	p.mountCheckpoint(steps)
	p.markReadOnlyClaims(steps)
	for i := range p.stages {
		p.stages[i].Pipeline, p.stages[i].Stages = pipeline(&p.stages[i]), int32(len(p.stages))
		if err := checkPlaceless(&job.Spec, &p.stages[i]); err != nil {
			return nil, err
		}
	}
	return p.stages, nil
}

type plan struct {
	job             *v1alpha1.Job
	stages, resumed []v1alpha1.StageSpec
	// stageOf is the stage that runs a step's command. shuffledFrom is the stage from which shuffles read the step's
	// output: the same stage, or its relay.
	stageOf, shuffledFrom map[*step]int32
	// badRecordsIn is the relay that lists the records that a step has left out.
	badRecordsIn map[*step]int32
}

func (p *plan) place(s *step) {
	var id int32
	if parent := p.fusedParent(s); parent != nil {
		id = p.stageOf[parent]
	} else {
		id = p.openStage(s)
	}
	p.stageOf[s], p.shuffledFrom[s] = id, id

	stage := &p.stages[id]
	stage.Steps = append(stage.Steps, s.Name)
	stage.Files = s.files
	stage.Claims = union(stage.Claims, s.claims)
	if s.storesWhole() {
		p.layout(id, v1alpha1.Layout{})
	}
	if s.MaxBadRecords() > 0 {
		p.listBadRecords(s)
	}
	// A cache holds the output unshuffled, since later jobs may want other shuffles. A relay does the shuffling.
	if s.Cache != nil && slices.ContainsFunc(s.readers, func(e edge) bool { return e.shuffle != nil }) {
		p.shuffledFrom[s] = p.relay(s)
		// A task for each cached block would cost as much as the commands that a cache by input saves. Files of
		// different tasks can have one name, and so cannot share a block.
		p.stages[p.shuffledFrom[s]].Packs = s.CachedPerInput() && !s.files
	}
	if s.isState {
		relay := p.relay(s)
		p.stages[relay].State = true
		p.write(relay, s)
	}
	if s.Write != nil {
		if s.storesWhole() || s.isState || len(s.readers) > 0 || s.MaxBadRecords() > 0 {
			id = p.relay(s)
		}
		p.write(id, s)
	}
}

// storesWhole reports whether the step's output is wanted in the stores as it is, whatever other steps read of it.
func (s *step) storesWhole() bool { return s.Collect || s.KeepOutput || s.Cache != nil }

// write makes a stage stage a step's output.
func (p *plan) write(id int32, s *step) {
	p.stages[id].Writes = true
	for _, source := range s.badSources {
		p.stages[id].After = union(p.stages[id].After, []int32{p.badRecordsIn[source]})
	}
}

func (p *plan) openStage(first *step) int32 {
	var stage v1alpha1.StageSpec
	for _, e := range first.inputs {
		parent := p.stageOf[e.parent]
		if e.shuffle != nil {
			parent = p.shuffledFrom[e.parent]
		}
		stage.Inputs = append(stage.Inputs, p.read(parent, e.role, v1alpha1.Layout{Shuffle: e.shuffle}))
	}
	for _, earlier := range first.after {
		stage.After = union(stage.After, []int32{p.stageOf[earlier]})
	}
	return p.add(stage)
}

func (p *plan) relay(s *step) int32 {
	return p.add(v1alpha1.StageSpec{
		Steps: []v1alpha1.StepName{s.Name}, Relay: true, Files: s.files, Claims: s.claims,
		Inputs: []v1alpha1.StageInput{p.read(p.stageOf[s], v1alpha1.RoleFrom, v1alpha1.Layout{})},
	})
}

func (p *plan) add(stage v1alpha1.StageSpec) int32 {
	stage.Job, stage.ID, stage.Type = p.job.Name, int32(len(p.stages)), v1alpha1.StageResult
	stage.Parallelism = p.job.Spec.Parallelism
	p.stages = append(p.stages, stage)
	return stage.ID
}

func (p *plan) read(parent int32, role v1alpha1.InputRole, layout v1alpha1.Layout) v1alpha1.StageInput {
	p.stages[parent].Type = v1alpha1.StageShuffleMap
	return v1alpha1.StageInput{Stage: parent, Role: role, Layout: p.layout(parent, layout)}
}

// layout makes a stage store its output in some form, and returns that layout's index. Readers that want the same
// shuffle share a layout.
func (p *plan) layout(id int32, layout v1alpha1.Layout) int32 {
	stage := &p.stages[id]
	i := slices.IndexFunc(stage.Layouts, func(l v1alpha1.Layout) bool { return reflect.DeepEqual(l, layout) })
	if i < 0 {
		i = len(stage.Layouts)
		stage.Layouts = append(stage.Layouts, *layout.DeepCopy())
	}
	return int32(i)
}

func pipeline(stage *v1alpha1.StageSpec) string {
	names := make([]string, len(stage.Steps))
	for i, name := range stage.Steps {
		names[i] = string(name)
	}
	switch {
	case stage.State:
		return names[0] + "(state)"
	case stage.ListsBadRecords:
		return names[0] + "(bad)"
	case stage.Relay && stage.Writes:
		return names[0] + "(write)"
	case stage.Relay:
		return names[0] + "(shuffle)"
	}
	return strings.Join(names, ",")
}

func union[T int32 | string](a, b []T) []T {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
