package scheduler

import (
	"errors"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
)

// invariants recomputes all of the scheduler's counts, and reports those that differ.
func (s *Scheduler) invariants() error {
	var faults []error
	require := func(ok bool, format string, args ...any) {
		if !ok {
			faults = append(faults, fmt.Errorf(format, args...))
		}
	}
	attempts, inPool := 0, map[*pool]int{}
	for _, j := range s.byAge {
		running, runningIn := 0, map[int]int{}
		for _, p := range j.pods {
			attempts += len(p.attempts) + len(p.standbys)
			for _, a := range p.standbys {
				require(a.Standby && s.attempts[a.ID] == a && a.Slots() > 0, "standby %d waits for no attempt of its set", a.ID)
				require(a.Killed != slices.Contains(a.set.running[a.Index], a), "standby %d must be either killed or running", a.ID)
			}
			require(len(p.attempts) <= p.slots(), "pod %s has %d attempts", p.ID, len(p.attempts))
			require(!p.hasFreeSlot() || p.offered || slices.Contains(j.parked, p), "pod %s has a free slot that nothing would offer", p.ID)
			require(j.TasksPerPod == 0 || p.accepted <= j.TasksPerPod, "pod %s has had %d tasks", p.ID, p.accepted)
			for _, a := range p.attempts {
				if p.contact != PresumedLost {
					running++
					runningIn[a.stage]++
				}
				require(s.attempts[a.ID] == a, "attempt %d is not indexed", a.ID)
				require(a.Killed != (a.set != nil && slices.Contains(a.set.running[a.Index], a)), "attempt %d must be either killed or running", a.ID)
			}
		}
		require(j.running == running, "job %s counts %d running, not %d", j.ID, j.running, running)
		for stage, counted := range j.runningIn {
			require(counted == runningIn[stage], "stage %d of job %s counts %d running, not %d", stage, j.ID, counted, runningIn[stage])
		}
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

// invariants checks that each task is in exactly one place: done, fresh, running or queued for a retry.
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
	for _, entry := range queued {
		if entry.valid() {
			places[entry.task.index]++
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
	case set.failure != nil && len(set.running) > 0:
		return fmt.Errorf("set %s has failed and still runs", set.ID)
	}
	return nil
}
