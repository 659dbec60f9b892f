package simulation

import (
	"slices"
	"testing"
	"time"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/tracker"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// midShuffle returns a job whose readers have been told where their input is and have yet to fetch it, and a store with some of it.
func (s *scenario) midShuffle() (*job, *store) {
	s.hold("reduce")
	j := s.start(jobOf(count("map", 6), written(shuffled("reduce", 2, "map"))))
	s.running("reduce", 1)
	holder, _ := s.locate(j, 0, 0)
	return j, holder
}

func (s *scenario) ranEachOnce(j *job) {
	s.t.Helper()
	s.release("reduce")
	s.succeeds(j)
	s.ran(j, "map", 1, 1, 1, 1, 1, 1)
	s.ran(j, "reduce", 1, 1)
}

func (s *scenario) attemptsOf(step string) int {
	return len(slices.DeleteFunc(slices.Clone(s.launches), func(a *attempt) bool { return !a.runs(step) }))
}

func TestDataLeavesBeforeItsNode(t *testing.T) {
	play(t, "a drained node that goes at once costs no finished task", func(s *scenario) {
		j, holder := s.midShuffle()
		holder.node.drain(time.Minute)
		s.await("the node goes", func() bool { return holder.ended })
		s.ranEachOnce(j)
	})
	play(t, "a rollout costs no attempt, since readers ask again", func(s *scenario) {
		j, _ := s.midShuffle()
		for _, n := range s.nodes {
			old := n.store
			n.rollStore()
			s.await("the next store is up", func() bool { return n.store != old && n.store.departure == wire.Departure_DEPARTURE_STAYING })
		}
		s.ranEachOnce(j)
		s.equal("attempts", s.attemptsOf("reduce"), 2)
	})
	play(t, "a running task's output goes to a store that stays", func(s *scenario) {
		s.hold("map", 0)
		j := s.start(mapReduce())
		n := s.running("map", 0).node
		old := n.store
		n.rollStore()
		s.await("the store stops", func() bool { return old.ended })
		s.release("map")
		s.succeeds(j)
		s.equal("attempts", s.attemptsOf("map"), 2)
	})
	play(t, "a cordon empties the store, which is used again afterwards", func(s *scenario) {
		j, holder := s.midShuffle()
		holder.node.setCordoned(true)
		s.await("the store is empty", func() bool { return len(holder.disk) == 0 && holder.departure == wire.Departure_DEPARTURE_FREE })
		holder.node.setCordoned(false)
		s.ranEachOnce(j)
		s.submit("two", jobOf(count("wide", 12), shuffled("rest", 1, "wide")))
		s.await("the store has blocks", func() bool { return len(holder.disk) > 0 })
	})
	play(t, "a store with no peer goes on", func(s *scenario) {
		s.hold("map")
		j := s.start(mapReduce())
		s.running("map", 1)
		for _, n := range s.nodes {
			n.setCordoned(true)
		}
		s.await("no drain is held", func() bool {
			return !slices.ContainsFunc(s.nodes, func(n *node) bool { return n.store.departure != wire.Departure_DEPARTURE_FREE })
		})
		s.release("map")
		s.succeeds(j)
	})
	play(t, "a new leader finishes the hand-off, and keeps the copies", func(s *scenario) {
		j, holder := s.midShuffle()
		_, name := s.locate(j, 0, 0)
		holder.node.rollStore()
		s.await("a block is on two stores", func() bool {
			return slices.ContainsFunc(s.nodes, func(n *node) bool { return n != holder.node && n.store.disk[name] != nil })
		})
		s.restartOperator(3 * time.Second)
		s.await("the store stops", func() bool { return holder.ended })
		s.ranEachOnce(j)
	})
	play(t, "a full store is passed over", func(s *scenario) {
		j, holder := s.midShuffle()
		others := slices.DeleteFunc(slices.Clone(s.nodes), func(n *node) bool { return n == holder.node })
		slices.MinFunc(others, func(a, b *node) int { return len(a.store.disk) - len(b.store.disk) }).store.full = true
		holder.node.rollStore()
		s.await("the store stops", func() bool { return holder.ended })
		s.ranEachOnce(j)
	})
	play(t, "what found no room at the cordon moves once there is some", func(s *scenario) {
		j, holder := s.midShuffle()
		setFull := func(full bool) {
			for _, n := range s.nodes {
				n.store.full = full
			}
		}
		setFull(true)
		holder.node.setCordoned(true)
		s.await("the store is free to go", func() bool { return holder.departure == wire.Departure_DEPARTURE_FREE })
		setFull(false)
		s.await("the store is empty", func() bool { return len(holder.disk) == 0 })
		s.ranEachOnce(j)
	})
	play(t, "peers that are out of touch late in a hand-off are waited for", func(s *scenario) {
		j, holder := s.midShuffle()
		peers := slices.DeleteFunc(slices.Clone(s.nodes), func(n *node) bool { return n == holder.node })
		for _, n := range peers {
			n.store.copyTakes = 40 * time.Second
		}
		holder.node.rollStore()
		s.runFor(35 * time.Second)
		s.freeze(4500*ms, peers[0].store.stream, peers[1].store.stream)
		s.await("the store stops", func() bool { return holder.ended })
		s.ranEachOnce(j)
	})
	play(t, "a damaged block is given up at the first try", func(s *scenario) {
		j, holder := s.midShuffle()
		_, name := s.locate(j, 0, 0)
		s.damage(j, 0, 0)
		holder.node.setCordoned(true)
		s.within(time.Second, "the block is dropped", func() bool { return holder.disk[name] == nil })
		s.release("reduce")
		s.ran(s.succeeds(j), "map", 2, 1, 1, 1, 1, 1)
	})
	for name, hinder := range map[string]func(*store){
		"with no room elsewhere": func(peer *store) { peer.full = true },
		"when time runs out":     func(peer *store) { peer.copyTakes = 2 * handOffGrace },
	} {
		play(t, "lineage covers the rest "+name, func(s *scenario) {
			j, holder := s.midShuffle()
			runs := s.runsIfLost(j, 0, holder)
			for _, n := range s.nodes {
				hinder(n.store)
			}
			holder.node.rollStore()
			s.await("the store stops", func() bool { return holder.ended })
			for _, n := range s.nodes {
				n.store.full = false
			}
			s.release("reduce")
			s.ran(s.succeeds(j), "map", runs...)
		})
	}
	play(t, "running jobs' blocks go before cache, which outlasts the store too", func(s *scenario) {
		var steps []step
		for _, name := range []v1alpha1.StepName{"a", "b", "c", "d", "e", "f"} {
			steps = append(steps, cached(count(name, 6)))
		}
		s.succeeds(s.start(jobOf(steps...)))
		j, holder := s.midShuffle()
		_, needed := s.locate(j, 0, 0)
		for _, n := range s.nodes {
			n.store.copyTakes = 10 * time.Second
		}
		holder.node.rollStore()
		s.runFor(12 * time.Second)
		s.equal("copied in the first round", slices.ContainsFunc(s.nodes, func(n *node) bool { return n != holder.node && n.store.disk[needed] != nil }), true)
		s.await("the store stops", func() bool { return holder.ended })
		s.ranEachOnce(j)
		s.ran(s.succeeds(s.start(jobOf(steps...))), "f")
	})
}

func TestOnlyStagesThatNothingIsStillToReadAreSpent(t *testing.T) {
	play(t, "a chain", func(s *scenario) {
		s.hold("last")
		j := s.start(jobOf(count("first", 6), shuffled("second", 6, "first"), written(shuffled("last", 1, "second"))))
		s.running("last", 0)
		for _, n := range s.nodes {
			for _, spent := range n.store.spent {
				s.equal("the spent dataset", tracker.FromWire(spent), tracker.Of(*s.stage(j, 0).Output))
			}
			n.store.makeRoom()
		}
		s.runFor(time.Second)
		s.equal("blocks left", len(s.nodes[0].store.disk)+len(s.nodes[1].store.disk)+len(s.nodes[2].store.disk), 6)
		s.release("last")
		s.ran(s.succeeds(j), "first", 1, 1, 1, 1, 1, 1)
	})
}

func TestKeptOutputIsNeverSpent(t *testing.T) {
	play(t, "a chain", func(s *scenario) {
		s.hold("last")
		kept := count("first", 6)
		kept.KeepOutput = true
		s.start(jobOf(kept, shuffled("second", 6, "first"), written(shuffled("last", 1, "second"))))
		s.running("last", 0)
		s.runFor(3 * time.Second)
		for _, n := range s.nodes {
			s.equal("spent datasets", len(n.store.spent), 0)
		}
	})
}
