package scheduler

import (
	"errors"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
)

// invariants works out from scratch all that the scheduler keeps count of.
func (s *Scheduler) invariants() error {
	var faults []error
	require := func(ok bool, format string, args ...any) {
		if !ok {
			faults = append(faults, fmt.Errorf(format, args...))
		}
	}
	attempts, inPool := 0, map[*pool]int{}
	for _, j := range s.byAge {
		running := 0
		for _, e := range j.pods {
			attempts, running = attempts+len(e.attempts), running+e.counted()
			require(len(e.attempts) <= e.slots(), "pod %s has %d attempts", e.ID, len(e.attempts))
			require(!e.hasFreeSlot() || e.offered || slices.Contains(j.parked, e), "pod %s has a free slot that nothing would offer", e.ID)
			require(j.TasksPerPod == 0 || e.accepted <= j.TasksPerPod, "pod %s has had %d tasks", e.ID, e.accepted)
			for _, a := range e.attempts {
				require(s.attempts[a.ID] == a, "attempt %d is not indexed", a.ID)
				require(a.Killed != (a.set != nil && slices.Contains(a.set.running[a.Index], a)), "attempt %d must be either killed or running", a.ID)
			}
		}
		require(j.running == running, "job %s counts %d running, not %d", j.ID, j.running, running)
		for p := j.pool; p != nil; p = p.parent {
			inPool[p] += running
		}
		for _, set := range j.sets {
			faults = append(faults, set.invariants())
		}
	}
	require(len(s.attempts) == attempts, "%d attempts are indexed, not %d", len(s.attempts), attempts)
	for _, p := range s.pools {
		require(p.running == inPool[p], "pool %s counts %d running, not %d", p.Name, p.running, inPool[p])
	}
	return errors.Join(faults...)
}

// invariants finds each task in exactly one place, from which it can still be reached.
func (set *set) invariants() error {
	places := map[uint32]int{}
	for _, index := range slices.Concat(set.done.ToArray(), set.fresh.ToArray()) {
		places[index]++
	}
	for index := range set.running {
		places[index]++
	}
	queued := slices.Clone(set.retries.waiting)
	for _, ready := range set.retries.ready {
		queued = append(queued, ready...)
	}
	for _, p := range queued {
		if p.valid() {
			places[p.task.index]++
		}
	}
	for index := range roaring.Values(set.Indexes) {
		if places[index] != 1 {
			return fmt.Errorf("task %s/%d is in %d places", set.ID, index, places[index])
		}
	}
	switch {
	case len(places) != set.size || set.doneCount != int(set.done.GetCardinality()):
		return fmt.Errorf("set %s miscounts its tasks", set.ID)
	case set.verdict != nil && len(set.running) > 0:
		return fmt.Errorf("set %s has failed and still runs", set.ID)
	}
	return nil
}
