package scheduler

import (
	"slices"
	"time"
)

// failuresToAvoid is how many tasks must fail on a node and then succeed on another, with no success on the first
// node in between, before a job avoids it. A job whose tasks fail everywhere therefore avoids no node.
const failuresToAvoid = 2

// nodeRecord is what one job has learned of a node.
type nodeRecord struct {
	// failures counts towards failuresToAvoid.
	failures int
	// avoidedSince is zero unless tasks fail here that succeed elsewhere.
	avoidedSince time.Time
	// stragglers counts the attempts that were far too slow here since an attempt last kept pace.
	stragglers int
	slow       bool
	// keptPaceAt is the midpoint of the last attempt that kept pace here.
	keptPaceAt time.Time
}

func (j *job) node(name string) *nodeRecord {
	if j.nodes[name] == nil {
		j.nodes[name] = &nodeRecord{}
	}
	return j.nodes[name]
}

// creditNode learns from a success: the attempt's node works, and the nodes where the task failed are suspect.
func (s *Scheduler) creditNode(a *Attempt) {
	j := a.set.job
	if own := j.nodes[a.Node]; own != nil && !a.set.Builtin {
		own.failures, own.avoidedSince = 0, time.Time{}
	}
	task := a.set.retries.tasks[a.Index]
	if task == nil || slices.Contains(task.failedOn, a.Node) {
		return
	}
	for _, name := range task.failedOn {
		node := j.node(name)
		if node.failures++; node.failures == failuresToAvoid {
			node.avoidedSince = a.Started
			s.ready.Notices = append(s.ready.Notices, Notice{Job: j.ID, Node: name})
			s.reallocate(j)
		}
	}
}

// forgiveAfter is how long a standing job avoids a node. Any other job ends soon enough.
const forgiveAfter = 10 * time.Minute

func (j *job) forgiveNodes(now time.Time) {
	for _, node := range j.nodes {
		if j.Standing && !node.avoidedSince.IsZero() && now.Sub(node.avoidedSince) > forgiveAfter {
			node.failures, node.avoidedSince = 0, time.Time{}
		}
	}
}

func (j *job) isAvoided(node string) bool {
	record := j.nodes[node]
	return record != nil && !record.avoidedSince.IsZero()
}

// excludes reports whether a pod gets no tasks because its node is avoided. The pod does get tasks if no other pod
// could run them, so that avoiding a node never hangs a job.
func (j *job) excludes(p *pod) bool {
	return j.isAvoided(p.Node) && slices.ContainsFunc(j.pods, func(other *pod) bool {
		return other.canReplace(p) && !j.isAvoided(other.Node)
	})
}

// canReplace reports whether this pod could run every task that the other pod could.
func (p *pod) canReplace(other *pod) bool {
	return p != other && p.contact == Reached && !p.retired && !p.draining && p.Tier == other.Tier &&
		(p.tasksLeft() > 0 || len(p.attempts) > 0) &&
		!slices.ContainsFunc(other.Kinds, func(kind string) bool { return !p.serves(kind) })
}
