package scheduler

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

const (
	// An idle pod is kept this long if a later stage needs its kind, since starting another
	// costs seconds, and otherwise only for as long as the next built-in task takes to arrive.
	lingerForLaterStage = 30 * time.Second
	lingerBriefly       = 2 * time.Second
	// calmAfterShortage must pass before pods are again hired ahead of their work.
	calmAfterShortage = 10 * time.Second
)

// Upcoming is a kind of pod that a job will need.
type Upcoming struct {
	Kind string
	// Imminent is how many tasks are likely to be submitted in moments, and worth hiring for now.
	Imminent int
}

// Allocation is how a job's pods should change.
type Allocation struct {
	Create []PodRequest
	// AvoidNodes are the nodes that new pods should keep off.
	AvoidNodes []string
	// Delete have no attempts and will never get another.
	Delete []PodID
	// Idle gives the time for which each pod that stays has had no task.
	Idle map[PodID]time.Duration
}

// PodRequest is one new pod.
type PodRequest struct {
	Kind string
	Tier int
	// PreferNode is the node that holds its input, if one does.
	PreferNode string
}

// need is slots of one shape that a job could fill.
type need struct {
	kind  string
	tier  int
	slots int
	// set is nil for upcoming work.
	set *set
}

// Allocate matches a job's pods to its needs. The caller hires as told, or says why it cannot.
func (s *Scheduler) Allocate(now time.Time, id JobID) Allocation {
	if s.sharesStale {
		s.shareOut(now)
	}
	j := s.jobs[id]
	needs, saturated := j.needs(now.Sub(s.lastBlocked) > calmAfterShortage)
	plan := Allocation{AvoidNodes: j.shunnedNodes(), Idle: map[PodID]time.Duration{}}
	var spare []*pod
	staffedSlots, awaited := 0, false
	for _, e := range slices.SortedStableFunc(slices.Values(j.pods), mostUsefulFirst) {
		switch {
		case (e.retired && len(e.attempts) == 0) || e.contact == Silent:
		case len(e.attempts) == 0 && (e.tasksLeft() == 0 || s.misplaced(now, e)):
			e.retired = true
		case e.cover(needs):
			e.draining = false
			staffedSlots += e.slots()
			awaited = awaited || e.Node == ""
			s.offer(e)
		case len(e.attempts) > 0:
			e.draining = saturated
			s.offer(e)
		default:
			spare = append(spare, e)
		}
	}
	plan.Create = j.hires(needs)
	for _, hire := range plan.Create {
		staffedSlots += j.slotsAt(hire.Tier)
	}

	pressed := s.othersAreShort(j) || (j.blockage != Unblocked && (awaited || len(plan.Create) > 0))
	for _, e := range spare {
		e.draining = false
		e.retired = pressed || e.Node == "" || staffedSlots >= j.share || e.idleFor(now) >= j.linger(e)
		if !e.retired {
			staffedSlots += e.slots()
			s.offer(e)
		}
	}
	for _, e := range j.pods {
		if len(e.attempts) == 0 && e.retired {
			plan.Delete = append(plan.Delete, e.ID)
		} else {
			plan.Idle[e.ID] = e.idleFor(now)
		}
	}
	return plan
}

// needs lists a job's work in the order in which it runs, as far as its share reaches.
func (j *job) needs(calm bool) (needs []need, saturated bool) {
	left := j.share
	add := func(n need) {
		if n.slots = min(n.slots, left); n.slots > 0 {
			needs, left = append(needs, n), left-n.slots
		}
	}
	for _, set := range j.sets {
		if set.runnable() {
			for tier, slots := range slices.Backward(set.slotsByTier()) {
				add(need{set.Kind, tier, slots, set})
			}
		}
	}
	saturated = left == 0
	for _, upcoming := range j.Upcoming {
		if calm {
			add(need{kind: upcoming.Kind, slots: upcoming.Imminent})
		}
	}
	return needs, saturated
}

func (set *set) slotsByTier() []int {
	slots := make([]int, max(1, set.MaxTier)+1)
	slots[0] = set.unstarted()
	for _, task := range set.retries.tasks {
		if task.Tier > 0 && task.ticket != 0 {
			slots[0]--
			slots[min(task.Tier, len(slots)-1)]++
		}
	}
	for _, attempts := range set.running {
		for _, a := range attempts {
			if a.pod.contact != Silent {
				slots[a.pod.Tier]++
			}
		}
	}
	for _, original := range set.wantedCopies() {
		slots[original.pod.Tier]++
	}
	return slots
}

// cover takes what a pod can run off the needs, and reports whether that was anything.
func (e *pod) cover(needs []need) (useful bool) {
	free := min(e.slots(), len(e.attempts)+e.tasksLeft())
	for i := range needs {
		if n := &needs[i]; n.tier == e.Tier && e.serves(n.kind) {
			taken := min(free, n.slots)
			n.slots, free, useful = n.slots-taken, free-taken, useful || taken > 0
		}
	}
	return useful
}

func (j *job) hires(needs []need) (hires []PodRequest) {
	staffed := map[string]int{}
	for _, e := range j.pods {
		if !e.retired {
			staffed[e.Node]++
		}
	}
	for i := range needs {
		n := &needs[i]
		var wishes []wish
		if n.set != nil && n.slots > 0 {
			wishes = n.set.wishes()
		}
		for n.slots > 0 {
			hire := PodRequest{Kind: n.kind, Tier: n.tier, PreferNode: neediestNode(wishes, staffed)}
			staffed[hire.PreferNode]++
			hires = append(hires, hire)
			(&pod{PodSpec: PodSpec{Kinds: []string{n.kind}, Tier: n.tier}, job: j}).cover(needs)
		}
	}
	return hires
}

// misplaced reports whether an idle pod should make way for one on another node. One that was
// hired after the reason arose stays, or a cluster with no other room would replace it for ever.
func (s *Scheduler) misplaced(now time.Time, e *pod) bool {
	j := e.job
	if j.isAvoided(e.Node) && e.born.Before(j.nodes[e.Node].avoidedSince) {
		return true
	}
	nobodyElse := func(kind string, suits func(*pod) bool) bool {
		return !slices.ContainsFunc(j.pods, func(other *pod) bool {
			return !other.retired && other.contact != Silent && other.Tier == e.Tier && other.serves(kind) && suits(other)
		})
	}
	for _, set := range j.sets {
		if !s.manyNodes || !set.runnable() || !e.serves(set.Kind) || !set.fresh.IsEmpty() {
			continue
		}
		for _, task := range set.retries.tasks {
			if task.ticket != 0 && task.Tier == e.Tier && task.shuns(now, e) &&
				nobodyElse(set.Kind, func(other *pod) bool { return !task.shuns(now, other) }) {
				return true
			}
		}
		for _, original := range set.wantedCopies() {
			if e.born.Before(original.copyWanted) && !set.suitsCopy(e, original) &&
				nobodyElse(set.Kind, func(other *pod) bool { return set.suitsCopy(other, original) }) {
				return true
			}
		}
	}
	return false
}

func (j *job) shunnedNodes() []string {
	shunned := map[string]bool{}
	for name := range j.nodes {
		if j.isAvoided(name) || j.isSlow(name) {
			shunned[name] = true
		}
	}
	for _, set := range j.sets {
		for _, task := range set.retries.tasks {
			if task.ticket != 0 && len(task.failedOn) > 0 {
				shunned[task.failedOn[len(task.failedOn)-1]] = true
			}
		}
		for _, original := range set.wantedCopies() {
			shunned[original.Node] = true
		}
	}
	return slices.Sorted(maps.Keys(shunned))
}

func (j *job) linger(e *pod) time.Duration {
	switch {
	case len(j.Upcoming) == 0 || e.Tier > 0:
		return 0
	case slices.ContainsFunc(j.Upcoming, func(upcoming Upcoming) bool { return e.serves(upcoming.Kind) }):
		return lingerForLaterStage
	}
	return lingerBriefly
}

func (e *pod) idleFor(now time.Time) time.Duration {
	if len(e.attempts) > 0 || e.idleSince.IsZero() {
		return 0
	}
	return now.Sub(e.idleSince)
}

func mostUsefulFirst(a, b *pod) int {
	return cmp.Or(len(b.attempts)-len(a.attempts), b.readiness()-a.readiness())
}

func (e *pod) readiness() int {
	switch {
	case e.Node == "":
		return 0
	case e.job.isAvoided(e.Node) || e.job.isSlow(e.Node):
		return 1
	case e.contact != Reached:
		return 2
	}
	return 3
}
