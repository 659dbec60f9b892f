package simulation

import (
	"slices"
	"testing"
	"time"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/podspec"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

func TestKillsWithNoReason(t *testing.T) {
	noReason := &wire.Failure{Reason: podspec.ReasonKilled}
	// lastTask leaves one task running, with one attempt, beside three pods that are free to take it over.
	lastTask := func(s *scenario) (*job, *attempt) {
		spec := jobOf(count("map", 4), shuffled("reduce", 4, "map"))
		spec.Parallelism, spec.SlotsPerPod, spec.Retry.MaxAttempts = 4, 1, 1
		s.hold("map")
		j := s.start(spec)
		last := s.running("map", 0)
		s.hold("map", 0)
		s.runFor(2 * time.Second)
		return j, last
	}
	// kill kills an attempt's pod, and returns the task's next attempt as soon as it begins.
	kill := func(s *scenario, a *attempt) *attempt {
		before := len(s.launches)
		a.die(noReason)
		s.await("the task begins again", func() bool { return len(s.launches) > before })
		return s.launches[before]
	}

	play(t, "one sweep that catches a task in pod after pod is not taken for a lack of memory", func(s *scenario) {
		j, a := lastTask(s)
		swept := slices.Clone(s.pods)
		for range 3 {
			s.equal("the task is in a pod that was there at the start", slices.Contains(swept, a.pod), true)
			a = kill(s, a)
		}
		s.release("map")
		s.succeeds(j)
	})
	play(t, "a second kill is taken for a lack of memory if its pod outlived the first", func(s *scenario) {
		j, a := lastTask(s)
		earlier := slices.Clone(s.pods)
		a = kill(s, a)
		s.equal("the task is in a pod that was there at the start", slices.Contains(earlier, a.pod), true)
		s.runFor(10 * time.Second)
		a.die(noReason)
		s.ends(j, v1alpha1.PhaseFailed, wire.ReasonOutOfMemory)
	})
}
