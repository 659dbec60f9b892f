package planner

import (
	"slices"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

// A task keeps the records that it leaves out in a layout of its block, so they are cached, resumed and rebuilt with
// the rest of its output. A relay gathers them from all the blocks.

func (p *plan) listBadRecords(s *step) {
	id := p.add(v1alpha1.StageSpec{
		Steps: []v1alpha1.StepName{s.Name}, Relay: true, Packs: true, ListsBadRecords: true, Claims: s.claims,
		Inputs: []v1alpha1.StageInput{p.read(p.stageOf[s], v1alpha1.RoleFrom, v1alpha1.Layout{BadRecords: true})},
	})
	p.layout(id, v1alpha1.Layout{})
	p.badRecordsIn[s] = id
}

func (s *step) findBadSources() {
	needed := slices.Clone(s.after)
	for _, e := range s.inputs {
		needed = append(needed, e.parent)
	}
	for _, earlier := range needed {
		for _, source := range earlier.badSources {
			if !slices.Contains(s.badSources, source) {
				s.badSources = append(s.badSources, source)
			}
		}
	}
	if s.MaxBadRecords() > 0 {
		s.badSources = append(s.badSources, s)
	}
}

// Needs is what later steps require of the rows of a step that has maxBadRecords.
type Needs struct {
	// Writes have only their format and columns.
	Writes []v1alpha1.Write
	// Numbers are the fields that are added up or compared by an aggregate.
	Numbers []int32
}

// NeedsOf finds the typed writes and the aggregates that a step's records reach with no command in between. The
// step checks its records against them, because only there is a record's place known. The result is empty for a step
// that may leave out no record.
func NeedsOf(job *v1alpha1.JobSpec, source *v1alpha1.Step) (needs Needs) {
	if source.MaxBadRecords() == 0 {
		return needs
	}
	for unchanged := []*v1alpha1.Step{source}; len(unchanged) > 0; unchanged = unchanged[1:] {
		step := unchanged[0]
		if !step.PassesThrough() {
			continue
		}
		if step.Write != nil && step.Write.Columns != nil {
			needs.Writes = append(needs.Writes, v1alpha1.Write{Format: step.Write.Format, Columns: step.Write.Columns})
		}
		for i := range job.Steps {
			switch child := &job.Steps[i]; {
			case !slices.Contains(child.From, step.Name):
			case child.Shuffle != nil && child.Shuffle.Aggregate != nil:
				needs.Numbers = union(needs.Numbers, numbersOf(child.Shuffle))
			case !slices.Contains(unchanged, child):
				unchanged = append(unchanged, child)
			}
		}
	}
	return needs
}

// numbersOf returns the fields of a row that an aggregate takes for numbers.
func numbersOf(shuffle *v1alpha1.Shuffle) (fields []int32) {
	for _, result := range shuffle.Aggregate {
		if result.Op != v1alpha1.OpCount && splitsAtTabs(shuffle) {
			fields = append(fields, result.Field)
		}
	}
	return fields
}
