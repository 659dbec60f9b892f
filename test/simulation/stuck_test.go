package simulation

import (
	"slices"
	"testing"
	"time"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

func TestAttemptsThatWereToldToDie(t *testing.T) {
	// suspendAndResume has a job's one attempt killed, which takes this long to end, while its task is still wanted.
	suspendAndResume := func(s *scenario, dying time.Duration) (*job, *attempt) {
		spec := jobOf(count("only", 1))
		spec.Parallelism, spec.SlotsPerPod, spec.Retry.MaxAttempts = 1, 1, 1
		s.hold("only")
		j := s.start(spec)
		victim := s.running("only", 0)
		victim.dyingTakes = dying
		s.gate = func(a *attempt) bool { return a == victim }
		s.suspend(j, time.Second)
		s.await("the order arrives", func() bool { return victim.killed })
		s.runFor(2 * time.Second)
		return j, victim
	}
	const never = 24 * time.Hour

	play(t, "one that ends under the next leader is run again", func(s *scenario) {
		j, _ := suspendAndResume(s, 10*time.Second)
		s.restartOperator(time.Second)
		s.succeeds(j)
	})
	play(t, "so it is if its runner is too old to say that it was killed", func(s *scenario) {
		j, victim := suspendAndResume(s, 10*time.Second)
		victim.killed, victim.revision = false, wire.Revision-1
		s.restartOperator(time.Second)
		s.succeeds(j)
	})
	for name, meanwhile := range map[string]func(*scenario){
		"one that never ends is named, and then left behind with its pod": func(*scenario) {},
		"the next leader does not take it for a healthy one":              func(s *scenario) { s.restartOperator(time.Second) },
	} {
		play(t, name, func(s *scenario) {
			j, victim := suspendAndResume(s, never)
			meanwhile(s)
			s.says(j, "TaskNotStopping", string(victim.uid))
			s.succeeds(j)
			s.equal("the pod got another task", s.launches[len(s.launches)-1].pod == victim.pod, false)
		})
	}
	play(t, "the other tasks of its pod run to their end", func(s *scenario) {
		spec := jobOf(count("map", 1), shuffled("reduce", 1, "map"), count("other", 1))
		spec.Parallelism, spec.SlotsPerPod = 3, 3
		s.hold("reduce")
		s.hold("other")
		j := s.start(spec)
		victim, neighbour := s.running("reduce", 0), s.running("other", 0)
		s.equal("they share a pod", victim.pod == neighbour.pod, true)
		victim.dyingTakes = never
		s.gate = func(a *attempt) bool { return a == victim || a == neighbour }
		s.commands["map"] = command{unrepeatable: true}
		s.lose(j, 0, 0)
		s.await("the task has run again", func() bool { return s.stage(j, 1).Phase == v1alpha1.PhaseSucceeded })
		s.runFor(2 * time.Minute)
		s.equal("the pod was deleted early", victim.deleted, false)
		s.gate = func(a *attempt) bool { return a == victim }
		s.succeeds(j)
		s.equal("the neighbour finished", neighbour.succeeded, true)
	})
}

func TestStoresThatBeatButDoNotServe(t *testing.T) {
	// midShuffle runs a job until its map output is stored, and returns a store that has some.
	midShuffle := func(s *scenario, parallelism int32) (*job, *store) {
		spec := jobOf(count("map", 4), written(shuffled("reduce", 4, "map")))
		spec.Parallelism, spec.SlotsPerPod, spec.Retry.MaxAttempts = parallelism, 1, 1
		s.hold("reduce")
		j := s.start(spec)
		s.running("reduce", 0)
		holder, _ := s.locate(j, 0, 0)
		return j, holder
	}
	for name, parallelism := range map[string]int32{"one pod": 1, "several pods": 3} {
		play(t, "a job of "+name+" gives such a store up, and makes its blocks elsewhere", func(s *scenario) {
			j, holder := midShuffle(s, parallelism)
			want := s.runsIfLost(j, 0, holder)
			s.blocked = func(_ *pod, to *store) bool { return to == holder }
			s.release("reduce")
			s.says(j, wire.ReasonStoreUnreachable, holder.id)
			s.ran(s.succeeds(j), "map", want...)
		})
		play(t, "a job of "+name+" replaces a pod that alone cannot reach a store, and loses no block", func(s *scenario) {
			j, holder := midShuffle(s, parallelism)
			odd := s.running("reduce", 0).pod
			s.blocked = func(from *pod, to *store) bool { return from == odd && to == holder }
			s.release("reduce")
			s.ran(s.succeeds(j), "map", 1, 1, 1, 1)
		})
		play(t, "a job of "+name+" leaves a node that alone cannot reach a store, and loses no block", func(s *scenario) {
			j, _ := midShuffle(s, parallelism)
			odd := s.running("reduce", 0).node
			s.blocked = func(from *pod, _ *store) bool { return from.node == odd }
			s.release("reduce")
			s.ran(s.succeeds(j), "map", 1, 1, 1, 1)
		})
	}
	play(t, "it is given up where pods have room on one node only", func(s *scenario) {
		j, holder := midShuffle(s, 1)
		for _, n := range s.nodes {
			n.setReady(n == holder.node)
		}
		s.blocked = func(_ *pod, to *store) bool { return to == holder }
		s.release("reduce")
		s.succeeds(j)
	})
	play(t, "tasks put their output on another store than their node's", func(s *scenario) {
		s.blocked = func(_ *pod, to *store) bool { return to != s.nodes[2].store }
		s.ran(s.succeeds(s.start(mapReduce())), "map", 1, 1)
	})
	play(t, "a few seconds of trouble cost no block and no pod", func(s *scenario) {
		j, holder := midShuffle(s, 3)
		pods := slices.Clone(s.pods)
		s.blocked = func(_ *pod, to *store) bool { return to == holder }
		s.hold("reduce", 3)
		s.runFor(5 * time.Second)
		s.blocked = nil
		s.release("reduce")
		s.ran(s.succeeds(j), "map", 1, 1, 1, 1)
		s.equal("a new pod", slices.ContainsFunc(s.launches, func(a *attempt) bool { return a.runs("reduce") && !slices.Contains(pods, a.pod) }), false)
	})
	play(t, "a job whose pods reach no store costs another job nothing", func(s *scenario) {
		innocent, _ := midShuffle(s, 1)
		walled := s.submit("two", jobOf(count("rows", 2), shuffled("sums", 1, "rows")))
		s.blocked = func(from *pod, _ *store) bool { return from.job == walled }
		s.runFor(5 * time.Minute)
		s.ends(walled, v1alpha1.PhaseFailed, v1alpha1.ReasonTooManyDisruptions)
		s.release("reduce")
		s.ran(s.succeeds(innocent), "map", 1, 1, 1, 1)
	})
	play(t, "one that says hello again and again, and never what it holds, keeps no job waiting", func(s *scenario) {
		j, holder := midShuffle(s, 1)
		holder.unreadable = true
		s.blocked = func(_ *pod, to *store) bool { return to == holder }
		s.restartOperator(time.Second)
		s.release("reduce")
		s.succeeds(j)
		holder.unreadable = false
	})
}
