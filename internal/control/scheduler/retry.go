package scheduler

import (
	"cmp"
	"container/heap"
	"maps"
	"slices"
	"time"
)

const (
	// MaxDisruptions is how often a task may end through no fault of its own, so that no job hangs.
	MaxDisruptions = 20

	firstBackoff = time.Second
	maxBackoff   = 30 * time.Second
	// otherNodePatience is how long a retry holds out for a node that it has not failed on.
	otherNodePatience = 10 * time.Second
	// retryLookahead bounds the search for a retry that suits a pod.
	retryLookahead = 32
)

// RetryRecord is what is held against a task.
type RetryRecord struct {
	Failures, Disruptions int
	// Tier is 1 if the task needs a pod to itself, and one more for each doubling of memory.
	Tier int
	// LastAttempt is the highest number among the attempts counted here. It can be above their count,
	// since an attempt that vanishes between two leaders is counted by neither.
	LastAttempt int
}

func (r RetryRecord) tries() int { return r.Failures + r.Disruptions }

type retry struct {
	RetryRecord
	index    uint32
	failedOn []string
	failedAt time.Time
	readyAt  time.Time
	// ticket is that of the task's place in the queue, or 0. Other places are stale.
	ticket int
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
			// What mends the fault, such as new credentials in a Secret, may reach only a new pod.
			set.setback, a.pod.retired = &SetFailure{Attempt: a, Record: task.RetryRecord}, true
		}
	}

	spent := a.Outcome.Class == Fatal || task.Failures >= set.MaxAttempts
	if set.verdict == nil && !set.Persistent && (spent || task.Disruptions >= MaxDisruptions) {
		set.verdict = &SetFailure{Attempt: a, Record: task.RetryRecord, Disrupted: !spent}
		s.killAll(set)
		s.changed(set.job)
	}
	if others := set.running[a.Index]; len(others) == 0 {
		set.requeue(a.Index, now.Add(backoff))
		set.wakeRetries(now)
	} else if a.Outcome.Class == Disrupted {
		others[0].copyWanted = time.Time{} // It may have another copy.
	}
	if backoff == 0 {
		s.offerAll(set.job)
	}
	s.reallocate(set.job)
}

func backoffAfter(tries int) time.Duration { return min(firstBackoff<<min(tries-1, 5), maxBackoff) }

func (set *set) requeue(index uint32, at time.Time) { set.retries.push(set.retries.of(index), at) }

// wakeRetries reports whether any task's back-off has ended.
func (set *set) wakeRetries(now time.Time) (woken bool) {
	q := &set.retries
	for len(q.waiting) > 0 && !q.waiting[0].at.After(now) {
		if p := heap.Pop(&q.waiting).(place); p.valid() {
			q.ready[p.task.Tier], woken = append(q.ready[p.task.Tier], p), true
		}
	}
	return woken
}

func (set *set) takeRetry(now time.Time, e *pod) (index uint32, ok bool) {
	ready := set.retries.ready[e.Tier]
	if len(ready) == 0 {
		return 0, false
	}
	for passed := 0; !ok && passed < min(len(ready), retryLookahead); {
		p := ready[passed]
		if p.valid() && p.task.shuns(now, e) {
			passed++
			continue
		}
		if ok = p.valid(); ok {
			index, p.task.ticket = p.task.index, 0
		}
		copy(ready[1:], ready[:passed]) // Closing the gap from the front costs nothing for a long queue.
		ready = ready[1:]
	}
	set.retries.ready[e.Tier] = ready
	return index, ok
}

// shuns reports whether a retry would rather wait than run here. A pod that was hired after
// the failure was asked to go elsewhere; if it is on the same node, there is nowhere else.
func (r *retry) shuns(now time.Time, e *pod) bool {
	return slices.Contains(r.failedOn, e.Node) && e.born.Before(r.failedAt) && now.Before(r.readyAt.Add(otherNodePatience))
}

// retryQueue holds the tasks that have been tried and are not done.
type retryQueue struct {
	tasks   map[uint32]*retry
	waiting placeHeap
	// ready are those whose back-off has ended, by tier.
	ready   map[int][]place
	tickets int
}

type place struct {
	task   *retry
	ticket int
	at     time.Time
}

func (p place) valid() bool { return p.task.ticket == p.ticket }

func (q *retryQueue) of(index uint32) *retry {
	if q.tasks[index] == nil {
		q.tasks[index] = &retry{index: index}
	}
	return q.tasks[index]
}

func (q *retryQueue) record(index uint32) RetryRecord {
	if task := q.tasks[index]; task != nil {
		return task.RetryRecord
	}
	return RetryRecord{}
}

func (q *retryQueue) push(task *retry, at time.Time) {
	q.tickets++
	task.ticket, task.readyAt = q.tickets, at
	heap.Push(&q.waiting, place{task, task.ticket, at})
}

func (q *retryQueue) dequeue(index uint32) {
	if task := q.tasks[index]; task != nil {
		task.ticket = 0
	}
}

func (q *retryQueue) forget(index uint32) {
	q.dequeue(index)
	delete(q.tasks, index)
}

// worst returns the records of the tasks that have been tried most.
func (q *retryQueue) worst(limit int) map[uint32]RetryRecord {
	tasks := slices.SortedFunc(maps.Values(q.tasks), func(a, b *retry) int {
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

type placeHeap []place

func (h placeHeap) Len() int      { return len(h) }
func (h placeHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h placeHeap) Less(i, j int) bool {
	return cmp.Or(h[i].at.Compare(h[j].at), h[i].ticket-h[j].ticket) < 0
}
func (h *placeHeap) Push(p any) { *h = append(*h, p.(place)) }
func (h *placeHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
