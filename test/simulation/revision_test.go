package simulation

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/coordinator"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// watchPods notes every pod that exists while it waits for a condition.
func (s *scenario) watchPods(what string, holds func() bool) (seen map[*pod]bool) {
	s.t.Helper()
	seen = map[*pod]bool{}
	s.await(what, func() bool {
		for _, p := range s.pods {
			seen[p] = true
		}
		return holds()
	})
	return seen
}

// says waits for a job to give a reason, with a message that has a phrase.
func (s *scenario) says(j *job, reason, phrase string) {
	s.t.Helper()
	s.await("the job says "+reason, func() bool { return j.status.Reason == reason && strings.Contains(j.status.Message, phrase) })
}

func TestRunnersOfAnotherRevision(t *testing.T) {
	play(t, "after an upgrade they finish what they run, get no more, and spend no attempt", func(s *scenario) {
		spec := jobOf(count("map", 6), written(shuffled("reduce", 2, "map")))
		spec.Parallelism, spec.SlotsPerPod, spec.Retry.MaxAttempts = 2, 2, 1
		s.hold("map")
		j := s.start(spec)
		old, before := s.running("map", 0), len(s.launches)
		for _, p := range s.pods {
			p.revision = wire.Revision - 1
		}
		s.restartOperator(time.Second)
		s.runFor(30 * time.Second)
		s.hold("map", 0)
		s.await("new pods take the other tasks", func() bool { return s.stage(j, 0).Succeeded == 5 })
		s.equal("deleted while it works", old.deleted, false)
		s.release("map")
		s.ran(s.succeeds(j), "map", 1, 1, 1, 1, 1, 1)
		s.equal("the old attempt finished", old.succeeded, true)
		s.equal("a new task for an old runner", slices.ContainsFunc(s.launches[before:], func(a *attempt) bool { return a.revision != wire.Revision }), false)
	})
	play(t, "no pod is created for a task that one of them still runs", func(s *scenario) {
		s.hold("only")
		s.start(jobOf(count("only", 1)))
		s.running("only", 0).revision = wire.Revision - 1
		s.restartOperator(time.Second)
		s.runFor(time.Minute)
		s.equal("pods", len(s.pods), 1)
	})
	play(t, "a stale image on every node fails the job after a few pods", func(s *scenario) {
		for _, n := range s.nodes {
			n.staleRunner = true
		}
		j := s.start(jobOf(count("only", 1)))
		pods := s.watchPods("the job ends", func() bool { return j.status.Phase.Finished() })
		s.ends(j, v1alpha1.PhaseFailed, coordinator.ReasonWrongRunner)
		s.says(j, coordinator.ReasonWrongRunner, "--runner-image")
		s.equal("pods", len(pods), 4)
		s.equal("launches", len(s.launches), 0)
	})
	play(t, "a stale image on one node sends the job to another", func(s *scenario) {
		s.nodes[0].staleRunner = true
		j := s.start(jobOf(count("only", 1)))
		s.says(j, coordinator.ReasonWrongRunner, s.nodes[0].name)
		s.succeeds(j)
	})
	play(t, "where only stale nodes have room, the job goes on in the pod that works and stops replacing the others", func(s *scenario) {
		s.podsPerNode, s.nodes[1].staleRunner, s.nodes[2].staleRunner = 1, true, true
		spec := jobOf(count("only", 3))
		spec.Parallelism, spec.SlotsPerPod = 2, 1
		s.hold("only")
		j := s.start(spec)
		s.runFor(time.Minute)
		end := s.clock + 3*time.Minute
		s.equal("pods", len(s.watchPods("time passes", func() bool { return s.clock >= end })), 2)
		s.says(j, coordinator.ReasonWrongRunner, "revision")
		s.release("only")
		s.succeeds(j)
	})
}
