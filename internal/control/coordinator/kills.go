package coordinator

import (
	"fmt"
	"time"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/scheduler"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// ReasonNotStopping is why a Job waits when an attempt was killed and has not ended.
const ReasonNotStopping = "TaskNotStopping"

// killPatience is how long a killed attempt may hold its slot. A process that waits in the kernel,
// as for a dead network volume, outlives any signal.
const killPatience = 30 * time.Second

// kill orders a runner to end an attempt. A runner with no stream is told after its next hello.
func (c *Coordinator) kill(p *taskPod, id scheduler.AttemptID) {
	c.sendToRunner(p, &wire.RunnerOrder{Order: &wire.RunnerOrder_Kill{Kill: p.toWire(id)}})
	if p.connected && p.killedAt[id].IsZero() && c.attemptOn(p, id) != nil {
		p.killedAt[id] = c.now
	}
}

// watchKills stops waiting for killed attempts that do not end, and retires their pod. Time counts only while the
// runner is heard, since the heartbeat timeout covers a silent one.
func (c *Coordinator) watchKills(p *taskPod) {
	if len(p.killedAt) == 0 {
		return
	}
	for _, id := range sortedKeys(p.killedAt) {
		switch a, waited := c.attemptOn(p, id), p.lastHeard.Sub(p.killedAt[id]); {
		case a == nil:
		case waited >= killPatience:
			c.retireAndAvoidNode(p)
			c.endAttempt(a, scheduler.Killed, nil)
		case waited >= suspectAfter:
			p.job.runnerObstacle = v1alpha1.Cause{Reason: ReasonNotStopping, Message: fmt.Sprintf(
				"%s, in pod %s on node %s, was killed but has not ended, as when a volume hangs; after %s the job goes on without that pod",
				wire.NameTask(a.Index, a.Input), p.Name, p.Node, killPatience)}
		}
	}
}
