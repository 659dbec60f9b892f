package scheduler

import (
	"slices"
	"time"
)

// strikesToAvoid is how many tasks must fail on a node, and then succeed on another, with no
// success on it in between. A job whose tasks fail everywhere therefore condemns no node.
const strikesToAvoid = 2

// nodeRecord is one job's experience of a node.
type nodeRecord struct {
	strikes int
	// avoidedSince is zero unless tasks fail here that succeed elsewhere.
	avoidedSince time.Time
	// laggards counts the attempts that were far too slow since one last kept pace.
	laggards int
	slow     bool
	// keptPaceAt is the middle of the last attempt that did.
	keptPaceAt time.Time
}

func (j *job) node(name string) *nodeRecord {
	if j.nodes[name] == nil {
		j.nodes[name] = &nodeRecord{}
	}
	return j.nodes[name]
}

// creditNode learns from a success: this node works, and the task's failures were the others' fault.
func (s *Scheduler) creditNode(a *Attempt) {
	j := a.set.job
	if own := j.nodes[a.Node]; own != nil && !a.set.Builtin {
		own.strikes, own.avoidedSince = 0, time.Time{}
	}
	task := a.set.retries.tasks[a.Index]
	if task == nil || slices.Contains(task.failedOn, a.Node) {
		return
	}
	for _, name := range task.failedOn {
		node := j.node(name)
		if node.strikes++; node.strikes == strikesToAvoid {
			node.avoidedSince = a.Started
			s.ready.Notices = append(s.ready.Notices, Notice{Job: j.ID, Node: name})
			s.reallocate(j)
		}
	}
}

func (j *job) isAvoided(node string) bool {
	record := j.nodes[node]
	return record != nil && !record.avoidedSince.IsZero()
}

// benched reports whether a pod gets no tasks because its node is avoided. It does get them
// if no other could run them, so that avoiding a node never hangs a job.
func (j *job) benched(e *pod) bool {
	return j.isAvoided(e.Node) && slices.ContainsFunc(j.pods, func(other *pod) bool {
		return other.standsInFor(e) && !j.isAvoided(other.Node)
	})
}

func (e *pod) standsInFor(other *pod) bool {
	return e != other && e.contact == Reached && !e.retired && !e.draining && e.Tier == other.Tier &&
		(e.tasksLeft() > 0 || len(e.attempts) > 0) &&
		!slices.ContainsFunc(other.Kinds, func(kind string) bool { return !e.serves(kind) })
}
