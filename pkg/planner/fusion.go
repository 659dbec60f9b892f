package planner

import (
	"slices"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

// fusedParent returns the step whose output can be piped straight into this one, or nil.
func (p *plan) fusedParent(s *step) *step {
	if len(s.inputs) != 1 || s.inputs[0].role != v1alpha1.RoleFrom || s.Shuffle != nil || len(s.after) > 0 {
		return nil
	}
	parent := s.inputs[0].parent
	neededElsewhere := len(parent.readers) > 1 || parent.awaited || parent.isState || parent.Write != nil || parent.storesWhole() ||
		parent.MaxBadRecords() > 0
	fused := p.stages[p.stageOf[parent]].Steps
	isResident := func(name v1alpha1.StepName) bool { return p.job.Spec.Step(name).Resident }
	switch {
	case neededElsewhere || parent.files || !p.sharePods(parent, s):
		return nil
	case s.Resident && slices.ContainsFunc(fused, isResident):
		return nil // A slot would have to hold both commands in memory.
	case s.CachedPerInput() && !hasOwnInputs(p.job.Spec.Step(fused[0])):
		return nil // The stage's first step needs its index, and the step's key must not have one.
	}
	return parent
}

// sharePods reports whether a step may run in the pods of its parent. A stage that is resumed keeps its steps, since
// its blocks are of no use to another. Its pods then have resources enough for each.
func (p *plan) sharePods(parent, s *step) bool {
	for _, stage := range p.resumed {
		hadParent, hadStep := slices.Contains(stage.Steps, parent.Name), slices.Contains(stage.Steps, s.Name)
		if !stage.Relay && (hadParent || hadStep) {
			return hadParent && hadStep && parent.pod.HashWithoutResources() == s.pod.HashWithoutResources()
		}
	}
	return parent.pod.Hash() == s.pod.Hash() && parent.slots == s.slots
}
