package lineage

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

// RivalsFound names the staging areas of other writers that a Job's Checks have found at its output paths.
func RivalsFound(job *v1alpha1.Job, sets []v1alpha1.TaskSet) (areas []string) {
	if turn := job.Status.OutputTurn; turn != nil {
		areas = slices.Clone(turn.Rivals)
	}
	for i := range sets {
		if sets[i].Spec.Kind == v1alpha1.KindCheck {
			areas = append(areas, strings.Fields(sets[i].Status.Result)...)
		}
	}
	slices.Sort(areas)
	return slices.Compact(areas)
}

// AwaitsTurn reports whether a Job has found a rival and has not been given its turn since.
func AwaitsTurn(job *v1alpha1.Job, sets []v1alpha1.TaskSet) bool {
	found, turn := RivalsFound(job, sets), job.Status.OutputTurn
	if turn == nil {
		return len(found) > 0
	}
	return turn.Waiting || len(found) > len(turn.Rivals)
}

// outputOfCheck names the result of the stage's Check. The name changes each time that the Job is given
// its turn, so that the Check runs again: a rival may have published in the meantime.
func (s *stage) outputOfCheck() v1alpha1.Output {
	if turn := s.Job.Status.OutputTurn; turn != nil && turn.Round > 0 {
		return s.outputOfBuiltin(fmt.Sprintf("check %d", turn.Round))
	}
	return s.outputOfBuiltin("check")
}

func (s *stage) unchecked() bool {
	return s.spec.Writes && !s.succeeded(v1alpha1.KindCheck, s.outputOfCheck())
}

// isRunning reports whether the stage's active TaskSet is of this kind. A new Check would stop that TaskSet.
func (s *stage) isRunning(kind v1alpha1.TaskKind) bool {
	set := v1alpha1.LatestTaskSet(s.sets, s.spec.ID, kind)
	return set != nil && set.Spec.Name() == s.before.TaskSet && !set.Status.Phase.Finished()
}

// mayWrite reports whether every output path is checked, and no rival goes first.
func (g *graph) mayWrite() bool {
	return !slices.ContainsFunc(g.stages, (*stage).unchecked) && !AwaitsTurn(g.Job, g.TaskSets)
}

func (s *stage) waitForOutputCheck() {
	s.setPhase(v1alpha1.PhaseWaiting, ReasonOutputCheck, "no command runs until the output paths are checked")
}
