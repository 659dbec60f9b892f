package scheduler

import (
	"time"

	"github.com/RoaringBitmap/roaring/v2"
)

const (
	// assumedFetchRate, in bytes a second, turns a task's input into the time that waiting could save.
	assumedFetchRate = 50 << 20
	// minLocalityWait is the shortest wait that the clock's ticks can honour.
	minLocalityWait = 10 * time.Millisecond
)

// Locality says where a set's input is.
type Locality struct {
	Nodes        []Preference
	BytesPerTask int64
	// Zones gives the zone of any node that has one.
	Zones map[string]string
}

// Preference is the tasks that would like a node. The scheduler takes the bitmap over.
type Preference struct {
	Node    string
	Indexes *roaring.Bitmap
}

// SetLocality replaces what is known of where a set's input is.
func (s *Scheduler) SetLocality(id SetID, locality Locality) {
	s.sets[id].locality, s.sets[id].homeless = locality, nil
}

// takeFresh picks a task that has never run. A pod with no task of its own node's waits
// half the time before it takes one from its zone, and the whole time before it takes any.
func (set *set) takeFresh(now time.Time, e *pod) (index uint32, ok bool) {
	if e.Tier > 0 || set.fresh.IsEmpty() {
		return 0, false
	}
	if index, ok := set.takeNear(func(node string) bool { return node == e.Node }); ok {
		e.declinedSince = time.Time{}
		return index, true
	}
	if wait := set.localityWait(); wait >= minLocalityWait {
		if index, ok := set.takeHomeless(); ok {
			return index, true
		}
		if e.declinedSince.Before(set.since) {
			e.declinedSince = now
		}
		if waited := now.Sub(e.declinedSince); waited < wait/2 {
			return 0, false
		} else if index, ok := set.takeInZone(e); ok || waited < wait {
			return index, ok
		}
	} else if index, ok := set.takeInZone(e); ok {
		return index, true
	}
	index = set.fresh.Minimum()
	set.fresh.Remove(index)
	return index, true
}

// localityWait is never longer than the fetch that it would save.
func (set *set) localityWait() time.Duration {
	fetch := time.Duration(float64(set.locality.BytesPerTask) / assumedFetchRate * float64(time.Second))
	return min(set.job.LocalityWait, fetch)
}

func (set *set) takeInZone(e *pod) (index uint32, ok bool) {
	zone := set.locality.Zones[e.Node]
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

// takeAmong picks the lowest candidate that is still fresh, and uses up the candidates as far as that.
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

// takeHomeless picks a task that has nothing to wait for: no pod is on a node that it prefers.
func (set *set) takeHomeless() (index uint32, ok bool) {
	if set.homeless == nil {
		staffed := map[string]bool{}
		for _, e := range set.job.pods {
			if e.serves(set.Kind) && !e.retired && e.contact != Silent {
				staffed[e.Node] = true
			}
		}
		var housed []*roaring.Bitmap
		for _, preference := range set.locality.Nodes {
			if staffed[preference.Node] {
				housed = append(housed, preference.Indexes)
			}
		}
		set.homeless = roaring.AndNot(set.fresh, roaring.FastOr(housed...))
	}
	return set.takeAmong(set.homeless)
}

// forgetHomeless follows a change in where a job's pods are.
func (j *job) forgetHomeless() {
	for _, set := range j.sets {
		set.homeless = nil
	}
}

// wish is how many fresh tasks prefer a node.
type wish struct {
	node  string
	tasks uint64
}

func (set *set) wishes() (wishes []wish) {
	for _, preference := range set.locality.Nodes {
		wishes = append(wishes, wish{preference.Node, preference.Indexes.AndCardinality(set.fresh)})
	}
	return wishes
}

// neediestNode is the node with the most waiting tasks for each pod that it has or is promised.
func neediestNode(wishes []wish, staffed map[string]int) (node string) {
	most := 0.0
	for _, w := range wishes {
		if need := float64(w.tasks) / float64(staffed[w.node]+1); need > most {
			node, most = w.node, need
		}
	}
	return node
}
