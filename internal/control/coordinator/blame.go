package coordinator

import (
	"fmt"
	"time"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/podspec"
	"github.com/millrace-dev/millrace/internal/control/scheduler"
	"github.com/millrace-dev/millrace/internal/control/tracker"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// Blame decides what a failed attempt costs. Only the command's own failures spend a task's attempts.
// Disruptions, such as an eviction or a lost block, have a separate and larger allowance.

// killSpread is how long one cause is given to kill all the pods that it strikes.
const killSpread = 5 * time.Second

var failureClasses = map[wire.Failure_Class]scheduler.Class{
	wire.Failure_CLASS_FAILED:            scheduler.Failed,
	wire.Failure_CLASS_FATAL:             scheduler.Fatal,
	wire.Failure_CLASS_OUT_OF_MEMORY:     scheduler.OutOfMemory,
	wire.Failure_CLASS_INTERRUPTED:       scheduler.Disrupted,
	wire.Failure_CLASS_BLOCKS_LOST:       scheduler.Obstructed,
	wire.Failure_CLASS_STORE_UNREACHABLE: scheduler.Obstructed,
	wire.Failure_CLASS_STORE_FULL:        scheduler.Obstructed,
}

// assignBlame returns who is to blame for a failed attempt. If the failure involves a store, it also acts on what
// that says about the store.
func (c *Coordinator) assignBlame(p *taskPod, a *scheduler.Attempt, failure *wire.Failure) scheduler.Class {
	class, known := failureClasses[failure.GetClass()]
	if !known {
		return scheduler.Failed
	}
	if class != scheduler.Obstructed {
		return class
	}
	launched := p.launches[a.ID]
	s, store := launched.set, c.stores[tracker.StoreID(failure.GetStore())]
	switch {
	case store == nil:
		return scheduler.Disrupted // The store is already known to be lost.
	case failure.GetClass() == wire.Failure_CLASS_BLOCKS_LOST:
		if c.fetchFailed(launched, store, failure) {
			return scheduler.Disrupted
		}
	case failure.GetClass() == wire.Failure_CLASS_STORE_FULL:
		store.failedAt = c.now
	case store.ready && c.silence(store.lastHeard) >= quietAfter:
		c.loseStore(store, "it is silent, and a task could not reach it")
		return scheduler.Disrupted
	default:
		if givenUp := c.noteStoreFailure(p, a, store); givenUp {
			return scheduler.Disrupted
		}
	}
	s.storeObstacle = &v1alpha1.Cause{Reason: failure.GetReason(), Message: "tasks are being tried again: " + failure.GetMessage()}
	return class
}

// suspectMemory decides what a pod's end means if it was killed with no reason given. The first such kill of a task
// may have come from outside. A separate one that follows the task to another pod is taken to be for memory.
func (c *Coordinator) suspectMemory(p *taskPod, end *wire.Failure) *wire.Failure {
	if end.GetReason() != podspec.ReasonKilled {
		return end
	}
	verdict := end
	for _, a := range c.attemptsOn(p) {
		s := p.launches[a.ID].set
		if s == nil || a.Standby {
			continue
		}
		if first, again := s.firstKilled[a.Index]; !again {
			s.firstKilled[a.Index] = c.now
		} else if p.outlived(first) {
			verdict = &wire.Failure{
				Class: wire.Failure_CLASS_OUT_OF_MEMORY, Reason: wire.ReasonOutOfMemory,
				Message: end.GetMessage() + ", as an earlier pod of the task was, so it is taken to have run out of memory",
			}
		}
	}
	return verdict
}

// outlived reports whether a pod escaped whatever killed another at that time. One cause can kill many pods over a few
// seconds, and a task that leaves the first of them may be given to the next.
func (p *taskPod) outlived(kill time.Time) bool {
	return p.firstSeen.After(kill) || p.lastHeard.Sub(kill) > killSpread
}

// holdInterruption keeps back the result of an attempt that was interrupted although this leader did not kill it.
// Most likely its pod is stopping, and only the pod's status will say whose fault that is.
func (c *Coordinator) holdInterruption(p *taskPod, result *wire.Result) {
	if !p.stopping() {
		p.interruptedAt = c.now
	}
	p.interrupted = append(p.interrupted, result)
}

func (p *taskPod) stopping() bool { return len(p.interrupted) > 0 }

// watchInterruptions accepts the held results if the runner is still heard after a stopping pod would have exited.
// The pod is then healthy, and it was an earlier leader that killed the attempts.
func (c *Coordinator) watchInterruptions(p *taskPod) {
	if held := p.interrupted; p.stopping() && p.lastHeard.Sub(p.interruptedAt) > wire.PodGrace {
		p.interrupted = nil
		for _, result := range held {
			c.handleResult(p, result)
		}
	}
}

// disruption is a failure for which the command is not to blame.
func disruption(format string, args ...any) *wire.Failure {
	return &wire.Failure{Class: wire.Failure_CLASS_INTERRUPTED, Reason: wire.ReasonInterrupted, Message: fmt.Sprintf(format, args...)}
}
