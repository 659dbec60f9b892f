package scheduler

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// PodSpec describes a task pod.
type PodSpec struct {
	ID  PodID
	Job JobID
	// Kinds are the kinds of the sets whose tasks the pod can run. They all have the same number of slots.
	Kinds []string
	// Tier is 0 for an ordinary pod. A pod of a higher tier has one slot, and runs only tasks of that tier.
	Tier int
	// Node is empty until the pod is placed.
	Node string
}

// Contact is how well a pod can be reached.
type Contact int

const (
	// Unreached pods are starting, or briefly out of touch. They get no new tasks.
	Unreached Contact = iota
	// Reached pods take tasks.
	Reached
	// PresumedLost pods have been out of touch for so long that their tasks are copied.
	PresumedLost
)

type pod struct {
	PodSpec
	job      *job
	serial   int
	created  time.Time
	contact  Contact
	attempts []*Attempt
	accepted int
	// standbys are all of one set, which also has some of the attempts. topUp is the set that Schedule should send more of.
	standbys []*Attempt
	topUp    *set
	// hasResident is true if a resident command may hold memory from earlier tasks.
	hasResident bool
	// allotted is how many of its slots the last Allocate had a need for.
	allotted int

	// A draining pod takes no new task until Allocate needs it again. A retired pod never takes another.
	draining, retired bool
	offered, parked   bool
	idleSince         time.Time
	// declinedSince is when the pod began to wait for a task whose input is on its node.
	declinedSince time.Time
}

// PutPod adds a pod, or notes its node.
func (s *Scheduler) PutPod(now time.Time, spec PodSpec) {
	p := s.pods[spec.ID]
	if p == nil {
		s.lastSerial++
		p = &pod{PodSpec: spec, job: s.jobs[spec.Job], serial: s.lastSerial, created: now, idleSince: now}
		s.pods[spec.ID] = p
		p.job.pods = append(p.job.pods, p)
	} else if p.Node == spec.Node {
		return
	}
	p.Node = spec.Node
	p.job.resetRemoteOnly()
	s.offer(p)
}

// SetContact notes how well a pod can be reached.
func (s *Scheduler) SetContact(id PodID, contact Contact) {
	p := s.pods[id]
	if p.contact == contact {
		return
	}
	wasPresumedLost := p.contact == PresumedLost
	p.contact = contact
	if wasPresumedLost || contact == PresumedLost {
		change := -1
		if wasPresumedLost {
			change = 1
		}
		for _, a := range p.attempts {
			p.job.count(a, change)
		}
		p.job.resetRemoteOnly()
		s.changed(p.job)
	}
	if len(p.attempts) == 0 {
		p.idleSince = time.Time{} // Time spent starting or out of touch does not count as idle.
	}
	s.offer(p)
}

// SetAccepted notes how many tasks a pod has accepted in its life, from this leader and earlier ones.
func (s *Scheduler) SetAccepted(id PodID, tasks int) {
	s.pods[id].accepted = tasks
	s.offer(s.pods[id])
}

// Retire gives a pod no more tasks. Its attempts run on, and Allocate replaces it.
func (s *Scheduler) Retire(id PodID) {
	if p := s.pods[id]; !p.retired {
		p.retired = true
		s.changed(p.job)
	}
}

// RemovePod forgets a pod, and ends its attempts with this outcome.
func (s *Scheduler) RemovePod(now time.Time, id PodID, outcome Outcome) {
	p := s.pods[id]
	p.retired = true
	outcome = s.loseStandbys(now, p, outcome)
	for len(p.attempts) > 0 {
		s.Finish(now, p.attempts[0].ID, outcome)
	}
	delete(s.pods, id)
	p.job.pods = without(p.job.pods, p)
	p.job.resetRemoteOnly()
	s.changed(p.job)
}

// AttemptsOn lists a pod's attempts that have not ended, standbys first.
func (s *Scheduler) AttemptsOn(id PodID) []*Attempt {
	return slices.Concat(s.pods[id].standbys, s.pods[id].attempts)
}

// isUnderused reports whether a pod runs less than Allocate kept it for.
func (p *pod) isUnderused() bool { return len(p.attempts) < p.allotted }

func (p *pod) serves(kind string) bool { return slices.Contains(p.Kinds, kind) }

func (p *pod) slots() int {
	if len(p.Kinds) == 0 {
		return 0
	}
	return p.job.slotsOf(p.Kinds[0], p.Tier)
}

func (j *job) slotsOf(kind string, tier int) int {
	slots := cmp.Or(j.KindSlots[kind], j.SlotsPerPod)
	switch {
	case tier > 0:
		return 1
	case j.TasksPerPod > 0:
		return min(slots, j.TasksPerPod)
	}
	return slots
}

func (p *pod) tasksLeft() int {
	if p.retired {
		return 0
	}
	if p.job.TasksPerPod == 0 {
		return math.MaxInt32
	}
	return max(0, p.job.TasksPerPod-p.accepted)
}

// hasFreeSlot reports whether the pod can start a task. It cannot until its node is known, since a task finds its
// store by its node.
func (p *pod) hasFreeSlot() bool {
	return p.contact == Reached && p.Node != "" && !p.draining && !p.retired && len(p.attempts) < p.slots() && p.tasksLeft() > 0
}
