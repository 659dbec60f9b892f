package coordinator

import (
	"fmt"
	"slices"
	"time"

	"github.com/millrace-dev/millrace/internal/control/indexes"
	"github.com/millrace-dev/millrace/internal/control/scheduler"
	"github.com/millrace-dev/millrace/internal/control/tracker"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// When a task cannot use a store that still sends heartbeats, the fault may be the store's, the
// pod's or the node's. The job finds out by trying: it replaces the pod, elsewhere if it can, and
// gives the store up only when other pods fail too. Each job judges for itself, so that one whose
// pods are walled in, or lie, cannot cost the others their blocks.
const (
	// hiccup is how long trouble with a store may last before anything is replaced.
	hiccup = 10 * time.Second
	// streakGap is longer than any back-off. An attempt that starts later than this meets new trouble.
	streakGap = time.Minute
	// A store is given up when pods on witnessNodes nodes cannot use it, or witnessPods pods that
	// were made one after another.
	witnessNodes, witnessPods = 2, 3
)

// streak is a run of failures.
type streak struct{ first, last time.Time }

// extend adds an attempt that has just failed, and reports whether this is more than a hiccup.
func (s *streak) extend(a *scheduler.Attempt, now time.Time) bool {
	if a.Started.Sub(s.last) > streakGap {
		s.first = now
	}
	s.last = now
	return now.Sub(s.first) >= hiccup
}

// doubt is what a job holds against a store.
type doubt struct {
	streak
	// tasks are those that could not use it. When one succeeds after all, the evidence is void.
	tasks map[taskID]bool
	// witnesses has the node of each pod that counts against it, the latest since witnessedAt.
	witnesses   []string
	witnessedAt time.Time
	givenUpAt   time.Time
}

type taskID struct {
	set   scheduler.SetID
	index uint32
}

// doubtStore weighs an attempt's failure to use a store that is not silent, and reports whether the
// job has now done with that store, so that the task need not back off.
func (d *Coordinator) doubtStore(r *runner, a *scheduler.Attempt, s *store) (givenUp bool) {
	j := r.job
	if j.doubts == nil {
		j.doubts = map[tracker.StoreID]*doubt{}
	}
	if j.doubts[s.id()] == nil {
		j.doubts[s.id()] = &doubt{tasks: map[taskID]bool{}}
	}
	held := j.doubts[s.id()]
	if a.Started.Before(held.givenUpAt) {
		return true
	}
	held.tasks[taskID{a.Set, a.Index}] = true
	storeFails, podFails := held.extend(a, d.now), r.storeFailures.extend(a, d.now)
	if storeFails && held.witness(r, d.now) {
		d.giveUpStore(j, s)
		*held = doubt{tasks: map[taskID]bool{}, givenUpAt: d.now}
		return true
	}
	if storeFails || podFails {
		d.retireAndShun(r)
	}
	return false
}

// witness counts a pod against the store, and reports whether that settles it.
func (held *doubt) witness(r *runner, now time.Time) bool {
	if !slices.Contains(held.witnesses, r.Node) || r.seen.After(held.witnessedAt) {
		held.witnesses, held.witnessedAt = append(held.witnesses, r.Node), now
	}
	nodes := slices.Compact(slices.Sorted(slices.Values(held.witnesses)))
	return len(nodes) >= witnessNodes || len(held.witnesses) >= witnessPods
}

// acquit follows an attempt's success.
func (j *job) acquit(a *scheduler.Attempt) {
	for _, held := range j.doubts {
		if held.tasks[taskID{a.Set, a.Index}] {
			clear(held.tasks)
			held.witnesses, held.first = nil, held.last
		}
	}
}

// giveUpStore forgets all that a job could read from a store, so that what it needs is made again.
func (d *Coordinator) giveUpStore(j *job, s *store) {
	s.failedAt = d.now
	why := fmt.Sprintf("the store on node %s was given up: it reports to the operator, but served none of several pods", s.GetNode())
	for _, dataset := range d.blocks.On(s.id()) {
		if slices.Contains(j.scopes, dataset.Scope) {
			d.drop(s.id(), dataset, d.forgetBlocks(s, dataset, indexes.Below(wire.MaxTasks), d.blocks.Version(), why))
		}
	}
	d.reconsider()
}

// lastFailure is when a store last failed a job's tasks, in Unix nanoseconds, or 0 if that no longer
// counts. A store that the job has given up always counts as having failed just now.
func (d *Coordinator) lastFailure(j *job, s *store) (at int64) {
	if d.now.Sub(s.failedAt) <= passOverFor {
		at = s.failedAt.UnixNano()
	}
	switch held := j.doubts[s.id()]; {
	case held == nil:
	case !held.givenUpAt.IsZero():
		return d.now.UnixNano() + 1
	case d.now.Sub(held.last) <= suspectFor:
		return max(at, held.last.UnixNano())
	}
	return at
}
