package coordinator

import (
	"strings"

	"github.com/RoaringBitmap/roaring/v2"
	"k8s.io/apimachinery/pkg/types"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/scheduler"
	"github.com/millrace-dev/millrace/internal/control/tracker"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// handleResult takes an attempt's result. An unknown or repeated result is ignored, and that of a killed
// attempt only ends the attempt.
func (c *Coordinator) handleResult(p *taskPod, result *wire.Result) {
	id := p.fromWire(result.GetProgress().GetAttemptId())
	a := c.attemptOn(p, id)
	c.noteInput(p, a, result.GetProgress())
	launched := p.launches[id]
	delete(p.killedAt, id)
	if a == nil || a.Killed {
		if a != nil {
			c.discard(launched.set, a, result)
			c.endAttempt(a, scheduler.Killed, nil)
			// The attempt may have been killed because its block marked the task as done. Until the
			// status says so, the runner's result is the only record that a new leader could find.
			if s := launched.set; s != nil && c.sets[s.id] == s && result.GetFailure() == nil {
				s.keep(p, id)
				c.notePod(s, p, result)
			}
		}
		if !p.kept[id] {
			c.forget(p, &wire.Forget{AttemptIds: []uint64{p.toWire(id)}})
		}
		return
	}
	s, failure := launched.set, result.GetFailure()
	if failure == nil && s.Spec.Kind == v1alpha1.KindProbe && p.ImageID == "" {
		p.probes = append(p.probes, result)
		return
	}
	launched.outputBytes, launched.reported = result.GetProgress().GetOutputBytes(), true
	p.launches[id] = launched
	s.keep(p, id)
	c.scheduler.Report(id, usageOf(result.GetProgress()))
	c.noteTime(id, result.GetProgress())

	store := tracker.StoreID(result.GetStore())
	switch {
	case failure != nil:
		c.endAttempt(a, c.assignBlame(p, a, failure), failure)
	case s.stores() && !c.ensureStore(store):
		c.endAttempt(a, scheduler.Disrupted, disruption("the store that took its output was lost"))
	default:
		s.storeObstacle, s.result = nil, resultText(s, p, result)
		c.notePod(s, p, result)
		c.takeReused(s, result.GetReused())
		s.found = result.GetFound()
		s.noteRead(result.GetProgress())
		p.job.clearStoreTrouble(a)
		c.endAttempt(a, scheduler.Succeeded, nil)
		if s.stores() {
			c.register(tracker.Of(s.Spec.Output), store, a.Index, result.GetBlock())
		}
	}
}

func resultText(s *set, p *taskPod, result *wire.Result) string {
	switch s.Spec.Kind {
	case v1alpha1.KindProbe:
		return probeOf(p, result).String()
	case v1alpha1.KindCheck:
		return strings.Join(result.GetRivals(), " ")
	case v1alpha1.KindRecord:
		return v1alpha1.Cause{Message: result.GetSuperseded()}.Clipped().Message
	case v1alpha1.KindCollect:
		return result.GetCollected()
	}
	return ""
}

// discard drops the block of an attempt that lost to its copy. A later leader could otherwise mistake that block
// for the winner's.
func (c *Coordinator) discard(s *set, a *scheduler.Attempt, result *wire.Result) {
	if s == nil || !s.stores() || result.GetBlock() == nil {
		return
	}
	made, store := tracker.Of(s.Spec.Output), tracker.StoreID(result.GetStore())
	if winner, _, ok := c.blocks.Locate(made, a.Index); ok && winner != store {
		c.drop(store, made, roaring.BitmapOf(a.Index))
	}
}

func (c *Coordinator) endAttempt(a *scheduler.Attempt, class scheduler.Class, failure *wire.Failure) {
	outcome := scheduler.Outcome{Class: class}
	if failure != nil {
		outcome.Cause = failure
	}
	c.scheduler.Finish(c.now, a.ID, outcome)
}

// emitEnd emits the event for an attempt's end, whether a result or the loss of its pod brought that about.
func (c *Coordinator) emitEnd(a *scheduler.Attempt) {
	p := c.pods[types.UID(a.Pod)]
	if p == nil {
		return
	}
	c.emitStart(p, a)
	launched, known := p.launches[a.ID]
	if delete(p.launches, a.ID); !known || a.Standby {
		return
	}
	s := launched.set
	event := launched.event(wire.Event_TYPE_TASK_ENDED, a, p)
	event.Outcome, event.ElapsedMillis = outcomes[a.Outcome.Class], c.now.Sub(a.Started).Milliseconds()
	event.InputBytes, event.LocalBytes, event.RemoteBytes = a.Usage.InputBytes, a.Usage.LocalBytes, a.Usage.RemoteBytes
	event.OutputBytes = launched.outputBytes
	if failure := wire.FailureOf(a.Outcome.Cause); failure != nil {
		event.Reason, event.Message = failure.GetReason(), describeFailure(failure)
		event.Step, event.Unreported = failure.GetStep(), !launched.reported
	}
	c.noteEnd(s, a, event)
	c.emit(event)
	if c.sets[s.id] == s {
		c.progressed(s)
	}
}
