package coordinator

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/scheduler"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// ReasonNotStopping is that of a job with an attempt that was killed and has not ended.
const ReasonNotStopping = "TaskNotStopping"

// killPatience is how long a killed attempt may hold its slot. A process that waits in the kernel,
// as for a dead network volume, outlives any signal.
const killPatience = 30 * time.Second

// kill orders an attempt's end. A runner with no stream is told after its next hello.
func (d *Coordinator) kill(r *runner, id scheduler.AttemptID) {
	d.send(r, &wire.RunnerOrder{Order: &wire.RunnerOrder_Kill{Kill: r.toWire(id)}})
	if r.connected && r.killedAt[id].IsZero() && d.attemptOn(r, id) != nil {
		r.killedAt[id] = d.now
	}
}

// watchKills leaves behind the attempts that do not end. Their pod goes when its other tasks are done.
// It counts time only while the runner speaks, since silence has a limit of its own.
func (d *Coordinator) watchKills(r *runner) {
	if len(r.killedAt) == 0 {
		return
	}
	for _, id := range slices.Sorted(maps.Keys(r.killedAt)) {
		switch a, waited := d.attemptOn(r, id), r.heard.Sub(r.killedAt[id]); {
		case a == nil:
		case waited >= killPatience:
			d.retireAndShun(r)
			d.end(a, scheduler.Killed, nil)
		case waited >= suspectAfter:
			r.job.runnerTrouble = v1alpha1.Cause{Reason: ReasonNotStopping, Message: fmt.Sprintf(
				"task %d in pod %s on node %s was killed but has not ended, as when a volume hangs; after %s the job goes on without that pod",
				a.Index, r.Name, r.Node, killPatience)}
		}
	}
}

// holdInterruption keeps back the result of an attempt that was interrupted, but not by this leader.
// Most likely its pod is stopping, and only the pod's status will say whose fault that is.
func (d *Coordinator) holdInterruption(r *runner, result *wire.Result) {
	if !r.stopping() {
		r.interruptedAt = d.now
	}
	r.interrupted = append(r.interrupted, result)
}

func (r *runner) stopping() bool { return len(r.interrupted) > 0 }

// watchInterruptions takes those results after all if the runner still speaks when a stopping one
// would have exited. It was then an earlier leader that killed the attempts.
func (d *Coordinator) watchInterruptions(r *runner) {
	if held := r.interrupted; r.stopping() && r.heard.Sub(r.interruptedAt) > wire.PodGrace {
		r.interrupted = nil
		for _, result := range held {
			d.finish(r, result)
		}
	}
}
