package coordinator

import (
	"github.com/millrace-dev/millrace/internal/control/scheduler"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// sendStandby adds a task to the last order, if that has the pod's other standbys, since a message for each would cost
// more than a short task does.
func (c *Coordinator) sendStandby(p *taskPod, a *scheduler.Attempt, task *wire.Task) {
	if n := len(c.out.ToRunners); n > 0 && c.out.ToRunners[n-1].Pod == p.UID {
		if order := c.out.ToRunners[n-1].Order.GetStandbys(); order != nil {
			order.Tasks = append(order.Tasks, task)
			return
		}
	}
	c.sendToRunner(p, &wire.RunnerOrder{Order: &wire.RunnerOrder_Standbys{
		Standbys: &wire.Standbys{Tasks: []*wire.Task{task}, Slots: uint32(a.Slots())},
	}})
}

// withdraw ends an attempt that its runner has dropped without starting it.
func (c *Coordinator) withdraw(p *taskPod, id scheduler.AttemptID) {
	if a := c.attemptOn(p, id); a != nil {
		delete(p.killedAt, id)
		c.endAttempt(a, scheduler.Withdrawn, nil)
	}
}

// emitStart emits the event for an attempt's start, once. A standby has none until it has begun.
func (c *Coordinator) emitStart(p *taskPod, a *scheduler.Attempt) {
	if launched := p.launches[a.ID]; launched.startUntold && !a.Standby {
		launched.startUntold, launched.set.changed = false, true
		p.launches[a.ID] = launched
		c.emit(launched.event(wire.Event_TYPE_TASK_STARTED, a, p))
	}
}
