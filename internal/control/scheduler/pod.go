package scheduler

import (
	"math"
	"slices"
	"time"
)

// PodSpec describes a task pod.
type PodSpec struct {
	ID  PodID
	Job JobID
	// Kinds are those of the sets that it can run.
	Kinds []string
	// Tier is 0 for an ordinary pod. The others have one slot, for tasks of their tier.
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
	// Silent pods have been out of touch for so long that their tasks are copied.
	Silent
)

type pod struct {
	PodSpec
	job      *job
	serial   int
	born     time.Time
	contact  Contact
	attempts []*Attempt
	accepted int

	// A draining pod takes no new task for now, a retired one never again.
	draining, retired bool
	offered, parked   bool
	idleSince         time.Time
	// declinedSince is when it began to wait for a task whose data is near.
	declinedSince time.Time
}

// PutPod adds a pod, or notes its node.
func (s *Scheduler) PutPod(now time.Time, spec PodSpec) {
	e := s.pods[spec.ID]
	if e == nil {
		s.lastSerial++
		e = &pod{PodSpec: spec, job: s.jobs[spec.Job], serial: s.lastSerial, born: now, idleSince: now}
		s.pods[spec.ID] = e
		e.job.pods = append(e.job.pods, e)
	} else if e.Node == spec.Node {
		return
	}
	e.Node = spec.Node
	e.job.forgetHomeless()
	s.offer(e)
}

// SetContact notes how well a pod can be reached.
func (s *Scheduler) SetContact(id PodID, contact Contact) {
	e := s.pods[id]
	if e.contact == contact {
		return
	}
	before := e.counted()
	wasSilent := e.contact == Silent
	e.contact = contact
	e.job.addRunning(e.counted() - before)
	if wasSilent || contact == Silent {
		e.job.forgetHomeless()
		s.changed(e.job)
	}
	if len(e.attempts) == 0 {
		e.idleSince = time.Time{} // Time spent starting is not idleness.
	}
	s.offer(e)
}

// SetAccepted notes how many tasks a pod has had in its life, from any scheduler.
func (s *Scheduler) SetAccepted(id PodID, tasks int) {
	s.pods[id].accepted = tasks
	s.offer(s.pods[id])
}

// Retire gives a pod no more tasks. Its attempts run on, and Allocate replaces it.
func (s *Scheduler) Retire(id PodID) {
	if e := s.pods[id]; !e.retired {
		e.retired = true
		s.changed(e.job)
	}
}

// RemovePod forgets a pod, and ends its attempts with this outcome.
func (s *Scheduler) RemovePod(now time.Time, id PodID, outcome Outcome) {
	e := s.pods[id]
	e.retired = true
	for len(e.attempts) > 0 {
		s.Finish(now, e.attempts[0].ID, outcome)
	}
	delete(s.pods, id)
	e.job.pods = slices.DeleteFunc(e.job.pods, func(other *pod) bool { return other == e })
	e.job.forgetHomeless()
	s.changed(e.job)
}

// AttemptsOn lists a pod's attempts that have not ended.
func (s *Scheduler) AttemptsOn(id PodID) []*Attempt {
	return slices.Clone(s.pods[id].attempts)
}

func (e *pod) serves(kind string) bool { return slices.Contains(e.Kinds, kind) }

func (e *pod) slots() int { return e.job.slotsAt(e.Tier) }

func (j *job) slotsAt(tier int) int {
	switch {
	case tier > 0:
		return 1
	case j.TasksPerPod > 0:
		return min(j.SlotsPerPod, j.TasksPerPod)
	}
	return j.SlotsPerPod
}

func (e *pod) tasksLeft() int {
	if e.retired {
		return 0
	}
	if e.job.TasksPerPod == 0 {
		return math.MaxInt32
	}
	return max(0, e.job.TasksPerPod-e.accepted)
}

// hasFreeSlot is false until the node is known, since a task needs it to find its store.
func (e *pod) hasFreeSlot() bool {
	return e.contact == Reached && e.Node != "" && !e.draining && !e.retired && len(e.attempts) < e.slots() && e.tasksLeft() > 0
}

// counted is the pod's part of its job's running tasks.
func (e *pod) counted() int {
	if e.contact == Silent {
		return 0
	}
	return len(e.attempts)
}
