package scheduler

import (
	"maps"
	"slices"
	"time"
)

// Pools must also share slots when they have no cap and the cluster or a namespace's quota is full. The slots that
// exist are then divided by the pools' rules. A job that is below its share and cannot get a pod is starved, and
// while any job is starved, the other jobs are limited to their shares.
const (
	// yieldTimeout is how long freed slots may stay unused before it is clear that a starved job cannot use them.
	yieldTimeout = 30 * time.Second
	// noYieldPeriod is how long no job gives up slots for that job afterwards.
	noYieldPeriod = 5 * time.Minute
	// wholeCluster is the domain of a shortage of nodes. The domain of a full quota is its namespace.
	wholeCluster = ""
)

// Blockage is why a job cannot get another pod.
type Blockage int

const (
	// Unblocked means that the job can get pods.
	Unblocked Blockage = iota
	// ClusterFull means that no node has room.
	ClusterFull
	// QuotaFull means that the namespace's quota has no room.
	QuotaFull
	// Stuck means that more room would not help.
	Stuck
)

// shortage is the state of a domain in which some job is starved.
type shortage struct {
	// slots is the most slots that have been on nodes at once. It does not fall as jobs give up pods.
	slots int
	// unusedSince is when the field placed last changed, or last equalled the field slots.
	unusedSince time.Time
	placed      int
}

// SetBlockage notes why a job cannot get another pod.
func (s *Scheduler) SetBlockage(id JobID, blockage Blockage) {
	if j := s.jobs[id]; j.blockage != blockage {
		j.blockage, s.sharesStale = blockage, true
	}
}

// limitForShortages lowers the limits of jobs in each domain where some job lacks room.
func (s *Scheduler) limitForShortages(now time.Time, limits map[*job]int) {
	s.shortJobs = map[string]int{}
	for _, j := range s.byAge {
		if domain, ok := j.shortOf(); ok {
			s.shortJobs[domain]++
			s.lastBlocked = now
		}
	}
	maps.DeleteFunc(s.shortages, func(domain string, _ *shortage) bool { return s.shortJobs[domain] == 0 })
	for _, domain := range slices.Sorted(maps.Keys(s.shortJobs)) {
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
	contenders := slices.DeleteFunc(slices.Clone(s.byAge), func(j *job) bool { return domain != wholeCluster && j.Namespace != domain })
	placed := 0
	for _, j := range contenders {
		placed += j.placedSlots()
	}
	state := s.shortages[domain]
	if state == nil {
		state = &shortage{}
	}
	state.slots = max(state.slots, placed)
	wanted := func(j *job) int {
		if limit, ok := limits[j]; ok {
			return limit
		}
		return j.demand()
	}
	// Room comes and goes a whole pod at a time, so demands round up and shares round down.
	shares := divideSlots(contenders, state.slots, func(j *job) int {
		slots, _ := j.wholePods(wanted(j), unlimited)
		return slots
	})
	starved, usable := map[*job]bool{}, map[*job]int{}
	for _, j := range contenders {
		shares[j], usable[j] = j.wholePods(wanted(j), shares[j])
		if own, short := j.shortOf(); short && own == domain && j.placedSlots() < shares[j] && !now.Before(j.noYieldUntil) {
			starved[j] = true
		}
	}
	if len(starved) == 0 {
		delete(s.shortages, domain)
		return
	}
	s.shortages[domain] = state

	if placed == state.slots || placed != state.placed {
		state.unusedSince, state.placed = now, placed
	}
	if now.Sub(state.unusedSince) > yieldTimeout {
		for j := range starved {
			j.noYieldUntil = now.Add(noYieldPeriod)
		}
	}
	for j, tasks := range usable {
		if !starved[j] {
			limits[j] = tasks
		}
	}
}

// wholePods fits the pods for a job's first wanted tasks into room, and returns their slots and how many of those
// tasks they run at once. Any room at all is good for one pod.
func (j *job) wholePods(wanted, room int) (slots, tasks int) {
	var sizes []int
	tasksBySize := map[int]int{}
	j.eachDemand(true, func(kind string, count int) {
		size := j.slotsOf(kind, 0)
		if count = min(count, wanted); count > 0 && tasksBySize[size] == 0 {
			sizes = append(sizes, size)
		}
		tasksBySize[size], wanted = tasksBySize[size]+count, wanted-count
	})
	for _, size := range sizes {
		needed := (tasksBySize[size] + size - 1) / size
		pods := min(needed, max(0, room-slots)/size)
		if slots == 0 && room > 0 {
			pods = max(pods, 1)
		}
		slots, tasks = slots+pods*size, tasks+min(pods*size, tasksBySize[size])
		if pods < needed {
			break
		}
	}
	return slots, tasks
}

// othersAreShort reports whether another job could use the room that this job's pods take.
func (s *Scheduler) othersAreShort(j *job) bool {
	short := s.shortJobs[wholeCluster] + s.shortJobs[j.Namespace]
	if _, own := j.shortOf(); own {
		short--
	}
	return short > 0
}

func (j *job) placedSlots() (slots int) {
	for _, p := range j.pods {
		if p.Node != "" && p.contact != PresumedLost {
			slots += p.slots()
		}
	}
	return slots
}

// eachDemand passes on, in the order in which they run, the numbers of tasks and wanted copies that are running or
// could start, as far as their stages' own parallelism allows.
func (j *job) eachDemand(withImminent bool, add func(kind string, tasks int)) {
	room := j.stageRoom()
	for _, set := range j.sets {
		if set.runnable() {
			add(set.Kind, room.take(set.Stage, set.size-set.doneCount+len(set.copies)))
		}
	}
	for _, upcoming := range j.Upcoming {
		if withImminent {
			add(upcoming.Kind, room.take(upcoming.Stage, upcoming.Imminent))
		}
	}
}

// readyTasks counts the tasks and wanted copies that could be running now.
func (j *job) readyTasks() (tasks int) {
	j.eachDemand(false, func(_ string, count int) { tasks += count })
	return tasks
}

// demand is how many slots a job could use. A Stuck job asks for only one more than it has, so that it does not keep
// the jobs behind it waiting.
func (j *job) demand() int {
	tasks := 0
	j.eachDemand(true, func(_ string, count int) { tasks += count })
	if j.blockage == Stuck {
		tasks = min(tasks, j.running+1)
	}
	return min(tasks, j.Parallelism)
}
