package scheduler

import (
	"time"

	"github.com/RoaringBitmap/roaring/v2"
)

const (
	// assumedFetchRate, in bytes a second, turns a task's input into the time that waiting could save.
	assumedFetchRate = 50 << 20
	// minLocalityWait is the shortest wait that is worth making, given how often Tick is called.
	minLocalityWait = 10 * time.Millisecond
)

// Locality says where a set's input is.
type Locality struct {
	Nodes        []Preference
	BytesPerTask int64
	// Zones gives the zone of any node that has one.
	Zones map[string]string
}

// Preference lists the tasks that prefer a node. The scheduler changes the bitmap, so the caller must not keep it.
type Preference struct {
	Node    string
	Indexes *roaring.Bitmap
}

// SetLocality replaces what is known of where a set's input is.
func (s *Scheduler) SetLocality(id SetID, locality Locality) {
	s.sets[id].locality, s.sets[id].remoteOnly = locality, nil
}

// takeFresh picks a task that has never run, preferring tasks whose input is on the pod's node. If there is none,
// the pod waits half of localityWait before it takes a task of its zone, and all of it before it takes any.
func (set *set) takeFresh(now time.Time, p *pod) (index uint32, ok bool) {
	if p.Tier > 0 || set.fresh.IsEmpty() {
		return 0, false
	}
	if index, ok := set.takeNear(func(node string) bool { return node == p.Node }); ok {
		p.declinedSince = time.Time{}
		return index, true
	}
	if wait := set.localityWait(); wait >= minLocalityWait {
		if index, ok := set.takeRemoteOnly(); ok {
			return index, true
		}
		if p.declinedSince.Before(set.since) {
			p.declinedSince = now
		}
		if waited := now.Sub(p.declinedSince); waited < wait/2 {
			return 0, false
		} else if index, ok := set.takeInZone(p); ok || waited < wait {
			return index, ok
		}
	} else if index, ok := set.takeInZone(p); ok {
		return index, true
	}
	index = set.fresh.Minimum()
	set.fresh.Remove(index)
	return index, true
}

// localityWait is the job's wait, or the time that fetching a task's input would take if that is less.
func (set *set) localityWait() time.Duration {
	fetch := time.Duration(float64(set.locality.BytesPerTask) / assumedFetchRate * float64(time.Second))
	return min(set.job.LocalityWait, fetch)
}

func (set *set) takeInZone(p *pod) (index uint32, ok bool) {
	zone := set.locality.Zones[p.Node]
	if zone == "" {
		return 0, false
	}
	return set.takeNear(func(node string) bool { return set.locality.Zones[node] == zone })
}

func (set *set) takeNear(near func(node string) bool) (index uint32, ok bool) {
	for _, preference := range set.locality.Nodes {
		if !near(preference.Node) {
			continue
		}
		if index, ok := set.takeAmong(preference.Indexes); ok {
			return index, true
		}
	}
	return 0, false
}

// takeAmong picks the lowest candidate that is still fresh, and removes it and all lower ones from candidates.
func (set *set) takeAmong(candidates *roaring.Bitmap) (index uint32, ok bool) {
	for !candidates.IsEmpty() {
		index = candidates.Minimum()
		candidates.Remove(index)
		if set.fresh.CheckedRemove(index) {
			return index, true
		}
	}
	return 0, false
}

// takeRemoteOnly picks a task that gains nothing by waiting, because no pod is on a node that it prefers.
func (set *set) takeRemoteOnly() (index uint32, ok bool) {
	if set.remoteOnly == nil {
		hasPod := map[string]bool{}
		for _, p := range set.job.pods {
			if p.serves(set.Kind) && !p.retired && p.contact != PresumedLost {
				hasPod[p.Node] = true
			}
		}
		var local []*roaring.Bitmap
		for _, preference := range set.locality.Nodes {
			if hasPod[preference.Node] {
				local = append(local, preference.Indexes)
			}
		}
		set.remoteOnly = roaring.AndNot(set.fresh, roaring.FastOr(local...))
	}
	return set.takeAmong(set.remoteOnly)
}

// resetRemoteOnly must be called when the nodes of a job's usable pods change.
func (j *job) resetRemoteOnly() {
	for _, set := range j.sets {
		set.remoteOnly = nil
	}
}

// nodeDemand is how many fresh tasks prefer a node.
type nodeDemand struct {
	node  string
	tasks uint64
}

func (set *set) nodeDemands() (demands []nodeDemand) {
	for _, preference := range set.locality.Nodes {
		demands = append(demands, nodeDemand{preference.Node, preference.Indexes.AndCardinality(set.fresh)})
	}
	return demands
}

// nodeForNewPod returns the node that would have the most waiting tasks for each pod, counting the new pod.
func nodeForNewPod(demands []nodeDemand, podsOn map[string]int) (node string) {
	most := 0.0
	for _, demand := range demands {
		if need := float64(demand.tasks) / float64(podsOn[demand.node]+1); need > most {
			node, most = demand.node, need
		}
	}
	return node
}
