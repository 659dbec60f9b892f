package coordinator

import (
	"errors"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"
	"k8s.io/apimachinery/pkg/types"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/indexes"
	"github.com/millrace-dev/millrace/internal/control/scheduler"
	"github.com/millrace-dev/millrace/internal/control/tracker"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

var blame = map[wire.Failure_Class]scheduler.Class{
	wire.Failure_CLASS_FAILED:            scheduler.Failed,
	wire.Failure_CLASS_FATAL:             scheduler.Fatal,
	wire.Failure_CLASS_OUT_OF_MEMORY:     scheduler.OutOfMemory,
	wire.Failure_CLASS_INTERRUPTED:       scheduler.Disrupted,
	wire.Failure_CLASS_BLOCKS_LOST:       scheduler.Obstructed,
	wire.Failure_CLASS_STORE_UNREACHABLE: scheduler.Obstructed,
	wire.Failure_CLASS_STORE_FULL:        scheduler.Obstructed,
}

// finish takes a result. One that is stale, late or repeated changes nothing.
func (d *Coordinator) finish(r *runner, result *wire.Result) {
	id := r.fromWire(result.GetProgress().GetAttemptId())
	a, launched := d.attemptOn(r, id), r.launches[id]
	delete(r.killedAt, id)
	if a == nil || a.Killed {
		if a != nil {
			d.discard(launched.set, a, result)
			d.end(a, scheduler.Killed, nil)
			// A task that its block has ticked off is not yet on record as done.
			if s := launched.set; s != nil && d.sets[s.id] == s && result.GetFailure() == nil {
				s.keep(r, id)
			}
		}
		if !r.kept[id] {
			d.forget(r, &wire.Forget{AttemptIds: []uint64{r.toWire(id)}})
		}
		return
	}
	s, failure := launched.set, result.GetFailure()
	if failure == nil && s.Spec.Kind == v1alpha1.KindProbe && r.ImageID == "" {
		r.probes = append(r.probes, result)
		return
	}
	launched.outputBytes = result.GetProgress().GetOutputBytes()
	r.launches[id] = launched
	s.keep(r, id)
	d.scheduler.Report(id, usageOf(result.GetProgress()))

	store := tracker.StoreID(result.GetStore())
	switch {
	case failure != nil:
		d.end(a, d.investigate(r, a, failure), failure)
	case s.stores() && !d.expectStore(store):
		d.end(a, scheduler.Disrupted, disruption("the store that took its output was lost"))
	default:
		s.obstruction, s.result = nil, resultText(s, r, result)
		r.job.acquit(a)
		d.end(a, scheduler.Succeeded, nil)
		if s.stores() {
			d.register(tracker.Of(s.Spec.Output), store, a.Index, result.GetBlock())
		}
	}
}

func resultText(s *set, r *runner, result *wire.Result) string {
	switch s.Spec.Kind {
	case v1alpha1.KindProbe:
		return probeOf(r, result).String()
	case v1alpha1.KindCheck:
		return strings.Join(result.GetRivals(), " ")
	case v1alpha1.KindCollect:
		return result.GetCollected()
	}
	return ""
}

// discard drops the block of a copy that lost, or a later leader could take it for the winner's.
func (d *Coordinator) discard(s *set, a *scheduler.Attempt, result *wire.Result) {
	if s == nil || !s.stores() || result.GetBlock() == nil {
		return
	}
	made, store := tracker.Of(s.Spec.Output), tracker.StoreID(result.GetStore())
	if winner, _, ok := d.blocks.Locate(made, a.Index); ok && winner != store {
		d.drop(store, made, roaring.BitmapOf(a.Index))
	}
}

// investigate acts on what a failure says of a store, and returns who is to blame.
func (d *Coordinator) investigate(r *runner, a *scheduler.Attempt, failure *wire.Failure) scheduler.Class {
	class, known := blame[failure.GetClass()]
	if !known {
		return scheduler.Failed
	}
	if class != scheduler.Obstructed {
		return class
	}
	launched := r.launches[a.ID]
	s, store := launched.set, d.stores[tracker.StoreID(failure.GetStore())]
	switch {
	case store == nil:
		return scheduler.Disrupted // Old news: the store has been given up already.
	case failure.GetClass() == wire.Failure_CLASS_BLOCKS_LOST:
		dataset := tracker.FromWire(failure.GetDataset())
		lost, err := indexes.Unmarshal(failure.GetIndexes())
		if err == nil && slices.ContainsFunc(reads(&s.Spec), func(input v1alpha1.Output) bool { return tracker.Of(input) == dataset }) {
			store.failedAt = d.now // Until the order to drop them arrives, it would keep these blocks over new ones.
			d.drop(store.id(), dataset, d.loseBlocks(store, dataset, lost, launched.asOf, failure.GetMessage()))
			return scheduler.Disrupted
		}
	case failure.GetClass() == wire.Failure_CLASS_STORE_FULL:
		store.failedAt = d.now
	case store.ready && d.silence(store.heard) >= quietAfter:
		d.loseStore(store, "it is silent, and a task could not reach it")
		return scheduler.Disrupted
	default:
		if givenUp := d.doubtStore(r, a, store); givenUp {
			return scheduler.Disrupted
		}
	}
	s.obstruction = &v1alpha1.Cause{Reason: failure.GetReason(), Message: "tasks are being tried again: " + failure.GetMessage()}
	return class
}

func (d *Coordinator) end(a *scheduler.Attempt, class scheduler.Class, failure *wire.Failure) {
	outcome := scheduler.Outcome{Class: class}
	if failure != nil {
		outcome.Cause = failure
	}
	d.scheduler.Finish(d.now, a.ID, outcome)
}

// ended follows every attempt's end, whether a result or the loss of its pod brought it.
func (d *Coordinator) ended(a *scheduler.Attempt) {
	r := d.runners[types.UID(a.Pod)]
	if r == nil {
		return
	}
	launched, known := r.launches[a.ID]
	if !known {
		return
	}
	delete(r.launches, a.ID)
	s := launched.set
	event := s.attemptEvent(wire.Event_TYPE_TASK_ENDED, a, r)
	event.Outcome, event.ElapsedMillis = outcomes[a.Outcome.Class], d.now.Sub(a.Started).Milliseconds()
	event.InputBytes, event.LocalBytes, event.RemoteBytes = a.Usage.InputBytes, a.Usage.LocalBytes, a.Usage.RemoteBytes
	event.OutputBytes = launched.outputBytes
	if failure := failureOf(a); failure != nil {
		event.Reason, event.Message = failure.GetReason(), describeFailure(failure)
	}
	d.emit(event)
	if d.sets[s.id] == s {
		d.progressed(s)
	}
}

func failureOf(a *scheduler.Attempt) *wire.Failure {
	failure, _ := errors.AsType[*wire.Failure](a.Outcome.Cause)
	return failure
}
