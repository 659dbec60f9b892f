package lineage

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

// RivalsFound names the staging areas of others that a Job's checks have found at its output paths.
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

// AwaitsTurn reports whether a Job has found a rival that it has not been let past.
func AwaitsTurn(job *v1alpha1.Job, sets []v1alpha1.TaskSet) bool {
	found, turn := RivalsFound(job, sets), job.Status.OutputTurn
	if turn == nil {
		return len(found) > 0
	}
	return turn.Waiting || len(found) > len(turn.Rivals)
}

// check names the stage's Check. It is void once the Job is given its turn, since a rival may have published.
func (s *stage) check() v1alpha1.Output {
	if turn := s.Job.Status.OutputTurn; turn != nil && turn.Round > 0 {
		return s.builtin(fmt.Sprintf("check %d", turn.Round))
	}
	return s.builtin("check")
}

func (s *stage) unchecked() bool { return s.spec.Writes && !s.succeeded(v1alpha1.KindCheck, s.check()) }

// busyWith reports whether the stage is running a TaskSet of this kind, which a new Check would stop.
func (s *stage) busyWith(kind v1alpha1.TaskKind) bool {
	set := v1alpha1.LatestTaskSet(s.sets, s.spec.ID, kind)
	return set != nil && set.Spec.Name() == s.before.TaskSet && !set.Status.Phase.Finished()
}

// mayWrite reports whether every output path is checked, and is this Job's to write.
func (g *graph) mayWrite() bool {
	return !slices.ContainsFunc(g.stages, (*stage).unchecked) && !AwaitsTurn(g.Job, g.TaskSets)
}

func (s *stage) waitForOutput() {
	s.enter(v1alpha1.PhaseWaiting, ReasonOutputCheck, "no command runs until the output paths are checked")
}
