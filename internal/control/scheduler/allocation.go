package scheduler

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

const (
	// An idle pod is kept for idleForLaterStage if a later stage needs its kind, since starting another pod takes
	// seconds. Otherwise it is kept only long enough for the next built-in task to arrive.
	idleForLaterStage = 30 * time.Second
	idleForBuiltin    = 2 * time.Second
	// idleForNextBatch outlasts the longest pause of a standing job.
	idleForNextBatch = 90 * time.Second
	// After any job has run out of room, no pod is created ahead of its tasks for pauseAfterShortage.
	pauseAfterShortage = 10 * time.Second
)

// Upcoming is a stage for which a job will need pods.
type Upcoming struct {
	Stage int
	Kind  string
	// Imminent is how many tasks are about to be submitted, so that their pods are worth creating now.
	Imminent int
}

// Allocation is how a job's pods should change.
type Allocation struct {
	Create []PodRequest
	// AvoidNodes are the nodes that new pods should keep off.
	AvoidNodes []string
	// Delete are the pods that have no attempts and will never get another.
	Delete []PodID
	// Idle says, for each pod that stays, how long it has had no task.
	Idle map[PodID]time.Duration
}

// PodRequest asks for one new pod.
type PodRequest struct {
	Kind string
	Tier int
	// PreferNode is the node that holds the input of the waiting tasks, if any node does.
	PreferNode string
}

// need is a number of slots, of one kind and tier, that a job could fill.
type need struct {
	stage int
	kind  string
	tier  int
	slots int
	// set is nil for upcoming work.
	set *set
}

// keptSlots counts the slots of the pods that a job is to have.
type keptSlots struct {
	total  int
	byKind map[string]int
}

func (kept *keptSlots) add(slots int, kinds ...string) {
	kept.total += slots
	for _, kind := range kinds {
		kept.byKind[kind] += slots
	}
}

// Allocate matches a job's pods to its needs. The caller creates and deletes pods as told, and calls SetBlockage if
// it cannot get a pod.
func (s *Scheduler) Allocate(now time.Time, id JobID) Allocation {
	if s.sharesStale {
		s.updateShares(now)
	}
	j := s.jobs[id]
	room := j.stageRoom()
	needs, saturated := j.needs(room, now.Sub(s.lastBlocked) > pauseAfterShortage)
	plan := Allocation{AvoidNodes: j.nodesToAvoid(), Idle: map[PodID]time.Duration{}}
	var spare, unneeded []*pod
	kept, hasPendingPod := keptSlots{byKind: map[string]int{}}, false
	for _, p := range slices.SortedStableFunc(slices.Values(j.pods), mostUsefulFirst) {
		p.allotted = 0
		switch {
		case (p.retired && len(p.attempts) == 0) || p.contact == PresumedLost:
		case len(p.attempts) == 0 && (p.tasksLeft() == 0 || s.misplaced(now, p)):
			p.retired = true
		case p.cover(needs):
			p.draining = false
			kept.add(p.slots(), p.Kinds...)
			hasPendingPod = hasPendingPod || p.Node == ""
			s.offer(p)
		case len(p.attempts) > 0:
			p.draining = saturated || slices.ContainsFunc(p.attempts, func(a *Attempt) bool { return room.spent(a.stage) })
			unneeded = append(unneeded, p)
			s.offer(p)
		default:
			spare = append(spare, p)
		}
	}
	room.postpone(needs, unneeded)
	plan.Create = j.podRequests(needs)
	for _, request := range plan.Create {
		kept.add(j.slotsOf(request.Kind, request.Tier), request.Kind)
	}

	roomIsShort := s.othersAreShort(j) || (j.blockage != Unblocked && (hasPendingPod || len(plan.Create) > 0))
	for _, p := range spare {
		p.draining = false
		p.retired = roomIsShort || j.isSurplus(p, kept) || j.hasEnoughWithout(p, kept) || p.idleFor(now) >= j.idleTimeout(p)
		if !p.retired {
			kept.add(p.slots(), p.Kinds...)
			s.offer(p)
		}
	}
	for _, p := range j.pods {
		if len(p.attempts) == 0 && p.retired {
			plan.Delete = append(plan.Delete, p.ID)
		} else {
			plan.Idle[p.ID] = p.idleFor(now)
		}
	}
	return plan
}

// needs lists the slots that a job could fill, in the order in which their tasks run, up to the job's share and each
// stage's room. saturated is true if submitted tasks take the whole share.
func (j *job) needs(room stageRoom, createAhead bool) (needs []need, saturated bool) {
	left := j.share
	add := func(n need) {
		if n.slots = room.take(n.stage, min(n.slots, left)); n.slots > 0 {
			needs, left = append(needs, n), left-n.slots
		}
	}
	for _, set := range j.sets {
		if set.runnable() {
			for tier, slots := range slices.Backward(set.slotsByTier()) {
				add(need{set.Stage, set.Kind, tier, slots, set})
			}
		}
	}
	saturated = left == 0
	for _, upcoming := range j.Upcoming {
		if createAhead {
			add(need{stage: upcoming.Stage, kind: upcoming.Kind, slots: upcoming.Imminent})
		}
	}
	return needs, saturated
}

// slotsByTier counts the slots that a set's waiting tasks, running attempts and wanted copies need.
func (set *set) slotsByTier() []int {
	slots := make([]int, max(1, set.MaxTier)+1)
	slots[0] = set.unstarted()
	for _, task := range set.retries.tasks {
		if task.Tier > 0 && task.entryID != 0 {
			slots[0]--
			slots[min(task.Tier, len(slots)-1)]++
		}
	}
	for _, attempts := range set.running {
		for _, a := range attempts {
			if a.pod.contact != PresumedLost {
				slots[a.pod.Tier]++
			}
		}
	}
	for _, original := range set.wantedCopies() {
		slots[original.pod.Tier]++
	}
	return slots
}

// cover subtracts from the needs the slots that a pod can provide, allots them, and reports whether there were any.
func (p *pod) cover(needs []need) (useful bool) {
	free := min(p.slots(), len(p.attempts)+p.tasksLeft())
	for i := range needs {
		if n := &needs[i]; n.tier == p.Tier && p.serves(n.kind) {
			taken := min(free, n.slots)
			n.slots, free, p.allotted = n.slots-taken, free-taken, p.allotted+taken
		}
	}
	return p.allotted > 0
}

// podRequests asks for enough new pods to cover the needs.
func (j *job) podRequests(needs []need) (requests []PodRequest) {
	podsOn := map[string]int{}
	for _, p := range j.pods {
		if !p.retired {
			podsOn[p.Node]++
		}
	}
	for i := range needs {
		n := &needs[i]
		var demands []nodeDemand
		if n.set != nil && n.slots > 0 {
			demands = n.set.nodeDemands()
		}
		for n.slots > 0 {
			request := PodRequest{Kind: n.kind, Tier: n.tier, PreferNode: nodeForNewPod(demands, podsOn)}
			podsOn[request.PreferNode]++
			requests = append(requests, request)
			(&pod{PodSpec: PodSpec{Kinds: []string{n.kind}, Tier: n.tier}, job: j}).cover(needs)
		}
	}
	return requests
}

// misplaced reports whether an idle pod should be replaced by a pod on another node. A pod that was created after
// the reason arose is not misplaced, or a cluster with no room elsewhere would replace it for ever.
func (s *Scheduler) misplaced(now time.Time, p *pod) bool {
	j := p.job
	if j.isAvoided(p.Node) && p.created.Before(j.nodes[p.Node].avoidedSince) {
		return true
	}
	noPodSuits := func(kind string, suits func(*pod) bool) bool {
		return !slices.ContainsFunc(j.pods, func(other *pod) bool {
			return !other.retired && other.contact != PresumedLost && other.Tier == p.Tier && other.serves(kind) && suits(other)
		})
	}
	for _, set := range j.sets {
		if !s.manyNodes || !set.runnable() || !p.serves(set.Kind) || !set.fresh.IsEmpty() {
			continue
		}
		for _, task := range set.retries.tasks {
			if task.entryID != 0 && task.Tier == p.Tier && task.avoids(now, p) &&
				noPodSuits(set.Kind, func(other *pod) bool { return !task.avoids(now, other) }) {
				return true
			}
		}
		for _, original := range set.wantedCopies() {
			if p.created.Before(original.copyWanted) && !set.suitsCopy(p, original) &&
				noPodSuits(set.Kind, func(other *pod) bool { return set.suitsCopy(other, original) }) {
				return true
			}
		}
	}
	return false
}

// nodesToAvoid lists the avoided and slow nodes, and the nodes that a waiting retry or copy must not use.
func (j *job) nodesToAvoid() []string {
	avoided := map[string]bool{}
	for name := range j.nodes {
		if j.isAvoided(name) || j.isSlow(name) {
			avoided[name] = true
		}
	}
	for _, set := range j.sets {
		for _, task := range set.retries.tasks {
			if task.entryID != 0 && len(task.failedOn) > 0 {
				avoided[task.failedOn[len(task.failedOn)-1]] = true
			}
		}
		for _, original := range set.wantedCopies() {
			avoided[original.Node] = true
		}
	}
	return slices.Sorted(maps.Keys(avoided))
}

// isSurplus reports whether a spare pod is of no use. A standing job keeps pods that are still starting, and enough of every
// kind, or each of its batches would create and delete some.
func (j *job) isSurplus(p *pod, kept keptSlots) bool {
	if j.Standing {
		return !slices.ContainsFunc(p.Kinds, func(kind string) bool { return kept.byKind[kind] < j.Parallelism })
	}
	return p.Node == "" || kept.total >= j.share
}

func (j *job) idleTimeout(p *pod) time.Duration {
	switch needed := slices.ContainsFunc(j.Upcoming, func(upcoming Upcoming) bool { return p.serves(upcoming.Kind) }); {
	case len(j.Upcoming) == 0 || p.Tier > 0 || (j.Standing && !slices.ContainsFunc(p.Kinds, j.hasKind)):
		return 0
	case needed && j.Standing:
		return idleForNextBatch
	case needed:
		return idleForLaterStage
	}
	return idleForBuiltin
}

// hasKind is false for a kind that a Stream had before its job was edited.
func (j *job) hasKind(kind string) bool { return j.KindSlots[kind] > 0 }

func (p *pod) idleFor(now time.Time) time.Duration {
	if len(p.attempts) > 0 || p.idleSince.IsZero() {
		return 0
	}
	return now.Sub(p.idleSince)
}

func mostUsefulFirst(a, b *pod) int {
	return cmp.Or(len(b.attempts)-len(a.attempts), b.readiness()-a.readiness())
}

// readiness ranks pods by how soon and how well they could run a task. Higher is better.
func (p *pod) readiness() int {
	switch {
	case p.Node == "":
		return 0
	case p.job.isAvoided(p.Node) || p.job.isSlow(p.Node):
		return 1
	case p.contact != Reached:
		return 2
	}
	return 3
}
