package scheduler

import (
	"cmp"
	"container/heap"
	"maps"
	"slices"
	"time"
)

const (
	// MaxDisruptions is how many disruptions of one task fail its set. With no limit, a job could hang.
	MaxDisruptions = 20

	firstBackoff = time.Second
	maxBackoff   = 30 * time.Second
	// otherNodeWait is how long a retry waits for a node that it has not failed on.
	otherNodeWait = 10 * time.Second
	// retryLookahead bounds the search for a retry that suits a pod.
	retryLookahead = 32
)

// RetryRecord counts the unsuccessful attempts of a task.
type RetryRecord struct {
	Failures, Disruptions int
	// Tier is 1 if the task needs a pod to itself, and one more for each doubling of memory.
	Tier int
	// LastAttempt is the highest number among the attempts counted here. It can be above their count, since an
	// attempt that is lost during a failover is counted by neither leader.
	LastAttempt int
}

func (r RetryRecord) tries() int { return r.Failures + r.Disruptions }

// triedTask is a task that has had an attempt and is not done.
type triedTask struct {
	RetryRecord
	index    uint32
	failedOn []string
	failedAt time.Time
	readyAt  time.Time
	// entryID is the id of the task's entry in the queue, or 0 if it is not queued. Its other entries are stale.
	entryID int
}

// retry decides what follows an attempt that did not succeed.
func (s *Scheduler) retry(now time.Time, a *Attempt) {
	set := a.set
	task := set.retries.of(a.Index)
	task.LastAttempt = max(task.LastAttempt, a.Number)
	var backoff time.Duration
	switch class := a.Outcome.Class; {
	case class == OutOfMemory && a.shared:
		task.Disruptions++
		task.Tier = max(task.Tier, 1)
	case class == OutOfMemory && max(a.pod.Tier, 1) < set.MaxTier:
		task.Disruptions++
		task.Tier = max(task.Tier, max(a.pod.Tier, 1)+1) // A copy may have raised it already.
	case class == Disrupted:
		task.Disruptions++
	case class == Obstructed:
		task.Disruptions++
		backoff = backoffAfter(task.Disruptions)
	default:
		task.Failures++
		backoff = backoffAfter(task.Failures)
		if class == Failed && s.manyNodes && !slices.Contains(task.failedOn, a.Node) {
			task.failedOn = append(task.failedOn, a.Node)
		}
		task.failedAt = now
		if set.Persistent {
			// A fix, such as new credentials in a Secret, may reach only a new pod.
			set.lastFailure, a.pod.retired = &SetFailure{Attempt: a, Record: task.RetryRecord}, true
		}
	}

	spent := a.Outcome.Class == Fatal || task.Failures >= set.MaxAttempts
	if spent && set.failure == nil && set.GoesOnWithout != nil && set.GoesOnWithout(a) {
		s.complete(set, a.Index)
		s.reallocate(set.job)
		return
	}
	if set.failure == nil && !set.Persistent && (spent || task.Disruptions >= MaxDisruptions) {
		set.failure = &SetFailure{Attempt: a, Record: task.RetryRecord, Disrupted: !spent}
		s.killAll(set)
		s.changed(set.job)
	}
	if others := set.running[a.Index]; len(others) == 0 {
		set.requeue(a.Index, now.Add(backoff))
		set.wakeRetries(now)
	} else if a.Outcome.Class == Disrupted {
		others[0].copyWanted = time.Time{} // The attempt that is left may be copied again.
	}
	if backoff == 0 {
		s.offerAll(set.job)
	}
	s.reallocate(set.job)
}

func backoffAfter(tries int) time.Duration { return min(firstBackoff<<min(tries-1, 5), maxBackoff) }

func (set *set) requeue(index uint32, at time.Time) { set.retries.push(set.retries.of(index), at) }

// wakeRetries makes ready the tasks whose back-off has ended, and reports whether there were any.
func (set *set) wakeRetries(now time.Time) (woken bool) {
	q := &set.retries
	for len(q.waiting) > 0 && !q.waiting[0].at.After(now) {
		if entry := heap.Pop(&q.waiting).(retryEntry); entry.valid() {
			q.ready[entry.task.Tier], woken = append(q.ready[entry.task.Tier], entry), true
		}
	}
	return woken
}

func (set *set) takeRetry(now time.Time, p *pod) (index uint32, ok bool) {
	ready := set.retries.ready[p.Tier]
	if len(ready) == 0 {
		return 0, false
	}
	for passed := 0; !ok && passed < min(len(ready), retryLookahead); {
		entry := ready[passed]
		if entry.valid() && entry.task.avoids(now, p) {
			passed++
			continue
		}
		if ok = entry.valid(); ok {
			index, entry.task.entryID = entry.task.index, 0
		}
		copy(ready[1:], ready[:passed]) // Shifting the skipped entries costs the same however long the queue is.
		ready = ready[1:]
	}
	set.retries.ready[p.Tier] = ready
	return index, ok
}

// avoids reports whether a retry should wait rather than run on this pod. A pod that was created after the failure
// is accepted even on the same node: it was asked to go elsewhere, so there is no room elsewhere.
func (task *triedTask) avoids(now time.Time, p *pod) bool {
	return slices.Contains(task.failedOn, p.Node) && p.created.Before(task.failedAt) && now.Before(task.readyAt.Add(otherNodeWait))
}

// retryQueue holds the tasks that have been tried and are not done.
type retryQueue struct {
	tasks   map[uint32]*triedTask
	waiting retryHeap
	// ready holds the entries whose back-off has ended, by tier.
	ready       map[int][]retryEntry
	lastEntryID int
}

type retryEntry struct {
	task *triedTask
	id   int
	at   time.Time
}

func (entry retryEntry) valid() bool { return entry.task.entryID == entry.id }

func (q *retryQueue) of(index uint32) *triedTask {
	if q.tasks[index] == nil {
		q.tasks[index] = &triedTask{index: index}
	}
	return q.tasks[index]
}

func (q *retryQueue) record(index uint32) RetryRecord {
	if task := q.tasks[index]; task != nil {
		return task.RetryRecord
	}
	return RetryRecord{}
}

func (q *retryQueue) push(task *triedTask, at time.Time) {
	q.lastEntryID++
	task.entryID, task.readyAt = q.lastEntryID, at
	heap.Push(&q.waiting, retryEntry{task, task.entryID, at})
}

func (q *retryQueue) dequeue(index uint32) {
	if task := q.tasks[index]; task != nil {
		task.entryID = 0
	}
}

func (q *retryQueue) forget(index uint32) {
	q.dequeue(index)
	delete(q.tasks, index)
}

// worst returns the records of the tasks that have been tried most.
func (q *retryQueue) worst(limit int) map[uint32]RetryRecord {
	tasks := slices.SortedFunc(maps.Values(q.tasks), func(a, b *triedTask) int {
		return cmp.Or(b.tries()-a.tries(), cmp.Compare(a.index, b.index))
	})
	records := map[uint32]RetryRecord{}
	for _, task := range tasks[:min(limit, len(tasks))] {
		if task.tries() > 0 {
			records[task.index] = task.RetryRecord
		}
	}
	return records
}

type retryHeap []retryEntry

func (h retryHeap) Len() int      { return len(h) }
func (h retryHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h retryHeap) Less(i, j int) bool {
	return cmp.Or(h[i].at.Compare(h[j].at), h[i].id-h[j].id) < 0
}
func (h *retryHeap) Push(entry any) { *h = append(*h, entry.(retryEntry)) }
func (h *retryHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
