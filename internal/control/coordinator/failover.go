package coordinator

import (
	"maps"
	"slices"
	"time"

	"github.com/zeebo/xxh3"
	"k8s.io/apimachinery/pkg/types"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/scheduler"
	"github.com/millrace-dev/millrace/internal/control/tracker"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// A new leader starts with no state. It reads the TaskSets' statuses, and then decides nothing that
// could repeat work until it has heard from the others: each running pod says which attempts and
// results it has, and in the roll call each store says which blocks it holds.

const (
	// failoverPatience is how long a new leader starts none of a Job's tasks while it waits for the Job's pods to call.
	failoverPatience = 10 * time.Second
	// rollCallPatience is how long a new leader waits for the other stores, once one has connected,
	// before it treats any block as lost.
	rollCallPatience = 10 * time.Second
	// outrankedPatience is longer than a deposed leader takes to notice and stop. A leader that sees a
	// higher epoch for longer is the real one: a new installation has restarted the epochs.
	outrankedPatience = time.Minute
)

// Leads returns this leader's epoch, and whether it may decide for a Job. It may not once a later leader has
// written the status of one of the Job's Stages, until outrankedPatience has passed.
func (c *Coordinator) Leads(stages []v1alpha1.Stage) (epoch int64, leads bool) {
	epoch = int64(c.Epoch)
	if !slices.ContainsFunc(stages, func(stage v1alpha1.Stage) bool { return stage.Status.Epoch > epoch }) {
		return epoch, true
	}
	if c.outrankedAt.IsZero() {
		c.outrankedAt = c.now
	}
	return epoch, c.now.Sub(c.outrankedAt) >= outrankedPatience
}

// awaitingPods reports whether the Job may have attempts that this leader has not heard of.
func (j *job) awaitingPods() bool {
	return !j.podsKnown || slices.ContainsFunc(j.pods, func(p *taskPod) bool { return p.awaited })
}

// stopAwaitingIfLate stops waiting for an inherited pod that has not called in time.
func (c *Coordinator) stopAwaitingIfLate(p *taskPod) {
	waited := c.silence(p.firstSeen)
	if p.awaited && c.rollCallOver && (waited >= failoverPatience || (!p.Started && waited >= quietAfter)) {
		p.awaited = false
		c.wake(p.job, PodReconciler)
	}
}

// adopt takes over an attempt that an earlier leader launched, and reports whether it did. It skips a failed
// attempt that the TaskSet's status has counted already.
func (c *Coordinator) adopt(p *taskPod, progress *wire.Progress, result *wire.Result) bool {
	id, setID := p.fromWire(progress.GetAttemptId()), scheduler.SetID(progress.GetWork())
	if id.Epoch() >= c.Epoch || c.scheduler.Attempt(id) != nil || p.kept[id] ||
		(result.GetFailure() != nil && c.scheduler.Counted(setID, progress.GetIndex(), int(progress.GetAttempt()))) {
		return false
	}
	found := scheduler.Attempt{
		ID: id, Set: setID, Index: progress.GetIndex(), Number: int(progress.GetAttempt()), Pod: p.id(),
		Started: c.now.Add(-time.Duration(progress.GetElapsedMillis()) * time.Millisecond),
	}
	if result == nil && (progress.GetKilled() || !p.killedAt[id].IsZero()) {
		found.Set = "" // A killed attempt takes up a slot, but must not count as running its task.
	}
	c.scheduler.Adopt(found, result != nil)
	if s := c.sets[setID]; s != nil && s.job == p.job {
		p.launches[id], s.changed = launch{set: s}, true
	}
	return true
}

// fromWire translates an attempt ID that a runner reports. The IDs of earlier leaders are mixed with the Job's
// UID, because nothing but the runner vouches for them. One Job could otherwise claim another's ID first.
func (p *taskPod) fromWire(id uint64) scheduler.AttemptID {
	if attempt := scheduler.AttemptID(id); attempt.Epoch() < p.epoch {
		return attempt.Scramble(xxh3.HashString(string(p.job.UID)))
	}
	return scheduler.AttemptID(id)
}

// toWire undoes fromWire, which is its own inverse.
func (p *taskPod) toWire(id scheduler.AttemptID) uint64 { return uint64(p.fromWire(uint64(id))) }

// checkRollCall ends the roll call when every running store has sent its inventory, or when time is up.
func (c *Coordinator) checkRollCall() {
	if c.rollCallOver || c.storePods == nil {
		return
	}
	absent := maps.Clone(c.storePods)
	for _, s := range c.stores {
		if s.ready {
			delete(absent, s.pod)
		}
	}
	maps.DeleteFunc(absent, func(_ types.UID, pod StorePod) bool { return !pod.Running })
	if c.rollCallOver = len(absent) == 0 || (c.storeReached && c.now.Sub(c.listeningSince) >= rollCallPatience); c.rollCallOver {
		for _, pod := range absent {
			c.silentNodes[pod.Node] = c.now
		}
	}
}

// ensureStore reports whether a store is known. During the roll call it first adds a placeholder for one that
// is not, because a runner's result may name a store that has yet to connect.
func (c *Coordinator) ensureStore(id tracker.StoreID) bool {
	if c.stores[id] == nil && !c.rollCallOver && id != "" {
		c.stores[id] = &store{Store: &wire.Store{Id: string(id)}, lastHeard: c.now}
	}
	return c.stores[id] != nil
}

// Settled is false while a store may yet report blocks that the tracker does not know of.
func (c *Coordinator) Settled() bool {
	for _, s := range c.stores {
		if !s.ready && !s.stuck() {
			return false
		}
	}
	return c.rollCallOver && len(c.awaitingStore) == 0
}
