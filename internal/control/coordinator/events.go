package coordinator

import (
	"k8s.io/apimachinery/pkg/types"

	"github.com/millrace-dev/millrace/internal/control/scheduler"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// The outcomes of an attempt, as its event names them.
const (
	OutcomeSucceeded = "Succeeded"
	OutcomeFailed    = "Failed"
	OutcomeDisrupted = "Disrupted"
	OutcomeKilled    = "Killed"
)

var outcomes = map[scheduler.Class]string{
	scheduler.Succeeded: OutcomeSucceeded, scheduler.Failed: OutcomeFailed, scheduler.Fatal: OutcomeFailed, scheduler.OutOfMemory: OutcomeFailed,
	scheduler.Disrupted: OutcomeDisrupted, scheduler.Obstructed: OutcomeDisrupted, scheduler.Withdrawn: OutcomeDisrupted,
	scheduler.Killed: OutcomeKilled,
}

// emit drops the events of Looks, which have no Job whose journal could keep them.
func (c *Coordinator) emit(event *wire.Event) {
	if event.GetJobUid() == "" {
		return
	}
	event.UnixMillis = c.now.UnixMilli()
	c.out.Events = append(c.out.Events, event)
}

func (j *job) event(eventType wire.Event_Type) *wire.Event {
	if j.Spec.Batch != nil && j.UID == j.Spec.Batch.StreamUID {
		return &wire.Event{}
	}
	return &wire.Event{Type: eventType, Namespace: j.Namespace, Job: j.Name, JobUid: string(j.UID)}
}

func (s *set) event(eventType wire.Event_Type, fill func(*wire.Event)) *wire.Event {
	event := s.job.event(eventType)
	event.Stage, event.TaskSet, event.Kind, event.StageAttempt = s.Spec.Stage, s.Name, string(s.Spec.Kind), s.Spec.Attempt
	fill(event)
	return event
}

func (l launch) event(eventType wire.Event_Type, a *scheduler.Attempt, p *taskPod) *wire.Event {
	return l.set.event(eventType, func(e *wire.Event) {
		e.Index, e.Attempt, e.AttemptId, e.Copy = a.Index, uint32(a.Number), p.toWire(a.ID), a.Copy
		e.Pod, e.Node, e.WaitedMillis = p.Name, p.Node, a.Waited.Milliseconds()
		e.Input, e.HotKey = l.input.short, l.input.hot
	})
}

func (c *Coordinator) noticed(notice scheduler.Notice) {
	j := c.jobs[types.UID(notice.Job)]
	if j == nil {
		return
	}
	event := j.event(wire.Event_TYPE_NODE_AVOIDED)
	event.Reason, event.Message = "NodeAvoided", "node "+notice.Node+" is avoided: tasks that failed there have succeeded elsewhere"
	if notice.Slow {
		event.Type = wire.Event_TYPE_NODE_SLOW
		event.Reason, event.Message = "SlowNode", "node "+notice.Node+" is slow, and gets this job's work last: its tasks take far longer than their input explains"
	}
	event.Node = notice.Node
	c.emit(event)
}
