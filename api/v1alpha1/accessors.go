package v1alpha1

import (
	"fmt"
	"slices"
	"strings"
)

// Step returns the step of this name, or nil.
func (s *JobSpec) Step(name StepName) *Step {
	if i := slices.IndexFunc(s.Steps, func(step Step) bool { return step.Name == name }); i >= 0 {
		return &s.Steps[i]
	}
	return nil
}

// PassesThrough reports whether the step has nothing to run.
func (s *Step) PassesThrough() bool { return len(s.Command) == 0 && s.Script == "" }

// LastStep names the step whose output is the stage's.
func (s *StageSpec) LastStep() StepName { return s.Steps[len(s.Steps)-1] }

// Name is that of the Stage with this spec.
func (s *StageSpec) Name() string { return fmt.Sprintf("%s-%d", s.Job, s.ID) }

// Name is that of the TaskSet with this spec.
func (s *TaskSetSpec) Name() string {
	if s.Kind == KindRun {
		return fmt.Sprintf("%s-%d-%d", s.Job, s.Stage, s.Attempt)
	}
	return fmt.Sprintf("%s-%d-%s-%d", s.Job, s.Stage, strings.ToLower(string(s.Kind)), s.Attempt)
}
