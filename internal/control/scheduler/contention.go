package scheduler

import (
	"maps"
	"slices"
	"time"
)

// Pools must also work with no cap, when the cluster or a namespace's quota is simply full. The
// slots that are really there are then dealt out, and while a job that cannot get a pod is below
// its share, the others keep to theirs.
const (
	// yieldPatience is how long slots stay free for a job before it is clear that they do not help it.
	yieldPatience = 30 * time.Second
	// hopelessFor is how long nobody yields to such a job.
	hopelessFor = 5 * time.Minute
	// wholeCluster is the shortage that is no namespace's.
	wholeCluster = ""
)

// Blockage is why a job cannot get another pod.
type Blockage int

const (
	// Unblocked jobs can.
	Unblocked Blockage = iota
	// ClusterFull means that no node has room.
	ClusterFull
	// QuotaFull means that the namespace has none.
	QuotaFull
	// Stuck means that more room would not help.
	Stuck
)

type standing struct {
	blockage      Blockage
	hopelessUntil time.Time
}

// shortage lasts while some job is starved.
type shortage struct {
	// slots is the most that have been placed at once. It does not fall as jobs yield.
	slots int
	// unusedSince is when yielded slots began to lie free.
	unusedSince time.Time
	placed      int
}

// SetBlockage notes why a job cannot get another pod.
func (s *Scheduler) SetBlockage(id JobID, blockage Blockage) {
	if j := s.jobs[id]; j.blockage != blockage {
		j.blockage, s.sharesStale = blockage, true
	}
}

func (s *Scheduler) limitForShortages(now time.Time, limits map[*job]int) {
	s.short = map[string]int{}
	for _, j := range s.byAge {
		if domain, ok := j.shortOf(); ok {
			s.short[domain]++
			s.lastBlocked = now
		}
	}
	maps.DeleteFunc(s.shortages, func(domain string, _ *shortage) bool { return s.short[domain] == 0 })
	for _, domain := range slices.Sorted(maps.Keys(s.short)) {
		s.limitFor(now, domain, limits)
	}
}

func (j *job) shortOf() (domain string, short bool) {
	if j.blockage == QuotaFull {
		return j.Namespace, true
	}
	return wholeCluster, j.blockage == ClusterFull
}

func (s *Scheduler) limitFor(now time.Time, domain string, limits map[*job]int) {
	rivals := slices.DeleteFunc(slices.Clone(s.byAge), func(j *job) bool { return domain != wholeCluster && j.Namespace != domain })
	placed := 0
	for _, j := range rivals {
		placed += j.placedSlots()
	}
	episode := s.shortages[domain]
	if episode == nil {
		episode = &shortage{}
	}
	episode.slots = max(episode.slots, placed)
	wanted := func(j *job) int {
		if limit, ok := limits[j]; ok {
			return limit
		}
		return j.demand()
	}
	// Room comes and goes a whole pod at a time, so claims round up and shares round down.
	shares := deal(rivals, episode.slots, func(j *job) int { return j.wholePods(wanted(j) + j.slotsAt(0) - 1) })
	starved := map[*job]bool{}
	for _, j := range rivals {
		if shares[j] > 0 {
			shares[j] = max(j.wholePods(shares[j]), j.slotsAt(0))
		}
		if own, short := j.shortOf(); short && own == domain && j.placedSlots() < shares[j] && !now.Before(j.hopelessUntil) {
			starved[j] = true
		}
	}
	if len(starved) == 0 {
		delete(s.shortages, domain)
		return
	}
	s.shortages[domain] = episode

	if placed == episode.slots || placed != episode.placed {
		episode.unusedSince, episode.placed = now, placed
	}
	if now.Sub(episode.unusedSince) > yieldPatience {
		for j := range starved {
			j.hopelessUntil = now.Add(hopelessFor)
		}
	}
	for j, share := range shares {
		if !starved[j] {
			limits[j] = min(share, wanted(j))
		}
	}
}

// wholePods rounds slots down.
func (j *job) wholePods(slots int) int { return slots - slots%j.slotsAt(0) }

// othersAreShort reports whether another job could use the room that this one's pods take.
func (s *Scheduler) othersAreShort(j *job) bool {
	short := s.short[wholeCluster] + s.short[j.Namespace]
	if _, own := j.shortOf(); own {
		short--
	}
	return short > 0
}

func (j *job) placedSlots() (slots int) {
	for _, e := range j.pods {
		if e.Node != "" && e.contact != Silent {
			slots += e.slots()
		}
	}
	return slots
}

// readyTasks counts those that run or could.
func (j *job) readyTasks() (tasks int) {
	for _, set := range j.sets {
		if set.runnable() {
			tasks += set.size - set.doneCount + len(set.copies)
		}
	}
	return tasks
}

// demand is the slots that a job could use. One that is stuck keeps no others waiting behind it.
func (j *job) demand() int {
	tasks := j.readyTasks()
	for _, upcoming := range j.Upcoming {
		tasks += upcoming.Imminent
	}
	if j.blockage == Stuck {
		tasks = min(tasks, j.running+1)
	}
	return min(tasks, j.Parallelism)
}
