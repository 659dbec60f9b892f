package planner

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

// checkGaps refuses gaps where they would make rows wrong, and not just absent.
func checkGaps(s *step) error {
	if s.MaxFailedTasks != nil && s.MaxFailedTasks.IntVal < 0 {
		return errors.New("maxFailedTasks cannot be negative")
	}
	for _, e := range s.inputs {
		if source := e.parent.gapSource; source != nil && e.role != v1alpha1.RoleFrom {
			lacking, setting := "the rows of failed tasks", "maxFailedTasks"
			if !source.AllowsGaps() {
				lacking, setting = "the bad records", "maxBadRecords"
			}
			return fmt.Errorf("has %s in %s, which would lack %s of step %s and so give wrong results; remove that step's %s",
				e.parent.Name, strings.ToLower(string(e.role)), lacking, source.Name, setting)
		}
	}
	return nil
}

// hasOwnInputs reports whether each of a step's tasks has an input that stays the same when others come and go.
func hasOwnInputs(s *v1alpha1.Step) bool { return s.Count == nil && s.Shuffle == nil }

func checkCache(s *step) error {
	if s.CachedPerInput() && !hasOwnInputs(s.Step) {
		return errors.New("cache.per: Input needs tasks with inputs of their own, from items, read or a from with no shuffle; use per: Step")
	}
	return nil
}

// placeReference matches a use of a task's index, or of the number of tasks, that has no default to fall back on.
var placeReference = regexp.MustCompile(`\$(\(MILLRACE_(INDEX|TASKS)\)|\{MILLRACE_(INDEX|TASKS)\}|MILLRACE_(INDEX|TASKS)\b)`)

// checkPlaceless refuses a step that uses its index where it has none. A shell would take that for empty text, and
// the wrong output would be cached.
func checkPlaceless(job *v1alpha1.JobSpec, stage *v1alpha1.StageSpec) error {
	cached := job.Step(stage.LastStep())
	if stage.Relay || !cached.CachedPerInput() {
		return nil
	}
	for _, name := range stage.Steps {
		step := job.Step(name)
		if found := placeReference.FindString(strings.ReplaceAll(strings.Join(step.Command, " "), "$$", "") + " " + scriptsOf(job, step)); found != "" {
			return fmt.Errorf("step %s: %s is not set, because step %s has cache.per: Input; use MILLRACE_KEY", name, found, cached.Name)
		}
	}
	return nil
}

func checkResume(job *v1alpha1.Job) error {
	resume := job.Spec.Resume
	if resume == nil {
		return nil
	}
	if resume.Job == job.Name {
		return errors.New("resume.job names this Job; give the new Job a name of its own")
	}
	if i := slices.IndexFunc(resume.Keep, func(name v1alpha1.StepName) bool { return job.Spec.Step(name) == nil }); i >= 0 {
		return unknownStep(&job.Spec, "resume.keep", resume.Keep[i], "")
	}
	return nil
}
