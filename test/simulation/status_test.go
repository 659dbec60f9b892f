package simulation

import (
	"testing"

	"github.com/millrace-dev/millrace/internal/control/coordinator"
)

func TestStatus(t *testing.T) {
	play(t, "a stage's count moves only with its TaskSet's reports, or each write would bring the next", func(s *scenario) {
		j := s.start(jobOf(count("map", 300), shuffled("reduce", 1, "map")))
		ahead, midway := false, false
		s.await("the maps are done", func() bool {
			if len(s.api.sets[j.number]) == 0 {
				return false
			}
			counted := s.stage(j, 0).Succeeded
			ahead = ahead || counted > s.api.sets[j.number][0].Status.Succeeded && counted < 300
			midway = midway || counted > 0 && counted < 300
			s.leader.wake(coordinator.StageReconciler, j)
			return counted == 300
		})
		s.equal("counted midway", midway, true)
		s.equal("counted ahead", ahead, false)
	})
}
