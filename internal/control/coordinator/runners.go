package coordinator

import (
	"errors"
	"fmt"
	"time"

	"github.com/zeebo/xxh3"
	"k8s.io/apimachinery/pkg/types"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/scheduler"
	"github.com/millrace-dev/millrace/internal/control/tracker"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// Reasons to refuse a stream. Callers dial again after any of them.
var (
	ErrUnknownPod = errors.New("the operator does not know this pod, or not yet")
	ErrLostPod    = errors.New("this pod has been given up for lost")
	ErrStaleEpoch = errors.New("this operator is no longer the leader")
)

type runner struct {
	Pod
	job *job
	// epoch is the driver's.
	epoch uint64
	// heard is when it last spoke, or else when its container was first seen running.
	heard, seen time.Time
	// connected is true while it has a stream, and met once it has ever had one.
	connected, met bool
	// A lost runner never comes back. One that is leaving waits only for its results to be recorded.
	lost, leaving bool
	// A retired runner finishes what it runs, and is then replaced.
	retired bool
	// revision is that of its protocol, once it has been met.
	revision uint32
	// inherited is true if its pod was there before this leader was.
	inherited bool
	// awaited is true of a runner that an earlier leader started, until it says what it runs.
	awaited bool

	grantedAt time.Time
	// works are those that this stream has been sent.
	works    map[scheduler.SetID]*wire.Work
	launches map[scheduler.AttemptID]launch
	// kept are the results that it holds until they are recorded.
	kept map[scheduler.AttemptID]bool
	// probes wait until the pod's status names its image.
	probes []*wire.Result
	// interrupted are the results that have waited since interruptedAt for the pod's status to say why.
	interrupted   []*wire.Result
	interruptedAt time.Time
	// killedAt is when it was told to kill each attempt that it has yet to report.
	killedAt map[scheduler.AttemptID]time.Time
	// storeFailures are its attempts that could not use some store.
	storeFailures streak
}

// launch outlives its set, for the sake of attempts that end after it.
type launch struct {
	set *set
	// asOf is what the attempt was told of its inputs. It is 0 if another leader told it.
	asOf        tracker.Version
	outputBytes int64
}

func (r *runner) id() scheduler.PodID { return scheduler.PodID(r.UID) }

// fromWire gives the attempts of earlier leaders names of their job's own. They are known only by
// a runner's word, and one job could otherwise claim an id before the job that it belongs to.
func (r *runner) fromWire(id uint64) scheduler.AttemptID {
	if attempt := scheduler.AttemptID(id); attempt.Epoch() < r.epoch {
		return attempt.Scramble(xxh3.HashString(string(r.job.UID)))
	}
	return scheduler.AttemptID(id)
}

// toWire undoes fromWire, which is its own inverse.
func (r *runner) toWire(id scheduler.AttemptID) uint64 { return uint64(r.fromWire(uint64(id))) }

// ExpectsRunner says why a pod's hello as a runner would be refused, whatever was in it.
func (d *Coordinator) ExpectsRunner(pod types.UID) error {
	switch r := d.runners[pod]; {
	case r == nil:
		return ErrUnknownPod
	case r.lost:
		return ErrLostPod
	}
	return nil
}

// RunnerHello starts a pod's stream, in place of any earlier one, and takes over what it runs.
func (d *Coordinator) RunnerHello(pod types.UID, hello *wire.RunnerHello) error {
	if hello.GetEpoch() > d.Epoch {
		return ErrStaleEpoch
	}
	if err := d.ExpectsRunner(pod); err != nil {
		return err
	}
	r := d.runners[pod]
	if facts := r.Pod; facts.Node == "" { // A pod can start sooner than its binding is seen.
		facts.Node = hello.GetNode()
		d.PutPod(r.job.UID, facts)
	}
	r.connected, r.met, r.heard, r.probes, r.interrupted = true, true, d.now, nil, nil
	r.works, r.revision = map[scheduler.SetID]*wire.Work{}, hello.GetRevision()
	if !r.mismatched() {
		r.job.falseStarts = 0
	}
	d.grant(r)

	named := map[scheduler.AttemptID]bool{}
	for _, result := range hello.GetResults() {
		named[r.fromWire(result.GetProgress().GetAttemptId())] = true
		d.adopt(r, result.GetProgress(), result)
		d.finish(r, result)
	}
	for _, progress := range hello.GetRunning() {
		id := r.fromWire(progress.GetAttemptId())
		named[id] = true
		if adopted := d.adopt(r, progress, nil); !adopted && (d.attemptOn(r, id) == nil || d.attemptOn(r, id).Killed) {
			d.kill(r, id)
		}
	}
	for _, a := range d.attemptsOn(r) {
		if !named[a.ID] {
			d.end(a, scheduler.Disrupted, disruption("the order to start it never reached pod %s", r.Name))
		}
	}
	d.scheduler.SetAccepted(r.id(), int(hello.GetAccepted()))
	d.updateContact(r)
	d.replaceIfMismatched(r)
	if r.awaited {
		r.awaited = false
		d.refresh(r.job)
		d.wake(r.job, PodLoop)
	}
	return nil
}

// adopt takes over an attempt of an earlier leader, unless its end is on record already.
func (d *Coordinator) adopt(r *runner, progress *wire.Progress, result *wire.Result) bool {
	id, setID := r.fromWire(progress.GetAttemptId()), scheduler.SetID(progress.GetWork())
	if id.Epoch() >= d.Epoch || d.scheduler.Attempt(id) != nil || r.kept[id] ||
		(result.GetFailure() != nil && d.scheduler.Counted(setID, progress.GetIndex(), int(progress.GetAttempt()))) {
		return false
	}
	found := scheduler.Attempt{
		ID: id, Set: setID, Index: progress.GetIndex(), Number: int(progress.GetAttempt()), Pod: r.id(),
		Started: d.now.Add(-time.Duration(progress.GetElapsedMillis()) * time.Millisecond),
	}
	if result == nil && (progress.GetKilled() || !r.killedAt[id].IsZero()) {
		found.Set = "" // It holds a slot, but will never do its task.
	}
	d.scheduler.Adopt(found, result != nil)
	if s := d.sets[setID]; s != nil && s.job == r.job {
		r.launches[id], s.changed = launch{set: s}, true
	}
	return true
}

// RunnerReport takes any later message of a pod's present stream.
func (d *Coordinator) RunnerReport(pod types.UID, report *wire.RunnerReport) {
	r := d.runners[pod]
	if r == nil || r.lost {
		return
	}
	r.heard = d.now
	for _, progress := range report.GetHeartbeat().GetRunning() {
		if a := d.attemptOn(r, r.fromWire(progress.GetAttemptId())); a != nil {
			d.scheduler.Report(a.ID, usageOf(progress))
		}
	}
	if result := report.GetResult(); result != nil {
		a := d.attemptOn(r, r.fromWire(result.GetProgress().GetAttemptId()))
		if a != nil && !a.Killed && result.GetFailure() != nil && result.GetFailure().GetClass() == wire.Failure_CLASS_INTERRUPTED {
			d.holdInterruption(r, result)
		} else {
			d.finish(r, result)
		}
	}
	d.updateContact(r)
}

// RunnerGone says that a pod's present stream has ended.
func (d *Coordinator) RunnerGone(pod types.UID) {
	if r := d.runners[pod]; r != nil && !r.lost {
		r.connected = false
		d.updateContact(r)
	}
}

func (d *Coordinator) updateContact(r *runner) {
	contact := scheduler.Unreached
	switch silence := d.silence(r.heard); {
	case r.connected && !r.stopping() && !r.mismatched() && !r.awaitsImage() && silence < quietAfter:
		contact = scheduler.Reached
	case r.met && r.job.Spec.Speculation != nil && silence >= speculateAfter:
		contact = scheduler.Silent
	}
	d.scheduler.SetContact(r.id(), contact)
}

func (d *Coordinator) launch(a *scheduler.Attempt) {
	r, s := d.runners[types.UID(a.Pod)], d.sets[a.Set]
	if r.works[s.id] != s.work {
		r.works[s.id] = s.work
		d.send(r, &wire.RunnerOrder{Order: &wire.RunnerOrder_Work{Work: s.work}})
	}
	task := d.task(s.job.Job, s.stage(), s.work, a.Index)
	task.AttemptId, task.Attempt, task.Store = r.toWire(a.ID), uint32(a.Number), d.storeFor(r.job, r.Node)
	if s.work.GetProbed() != nil {
		task.Image = r.ImageID
	}
	d.send(r, &wire.RunnerOrder{Order: &wire.RunnerOrder_Launch{Launch: task}})
	r.launches[a.ID] = launch{set: s, asOf: d.blocks.Version()}
	if s.changed = true; s.Status.Launched == 0 && s.Spec.Kind == v1alpha1.KindRun && a.Index == 0 {
		s.reportedAt = time.Time{} // The first sign of life is worth a write.
	}
	d.emit(s.attemptEvent(wire.Event_TYPE_TASK_STARTED, a, r))
}

func (d *Coordinator) grant(r *runner) {
	if r.connected {
		r.grantedAt = d.now
		d.send(r, &wire.RunnerOrder{Order: &wire.RunnerOrder_Grant{Grant: d.Grant(r.job.scopes, d.now.Add(d.GrantLifetime))}})
	}
}

func (d *Coordinator) forget(r *runner, forget *wire.Forget) {
	d.send(r, &wire.RunnerOrder{Order: &wire.RunnerOrder_Forget{Forget: forget}})
}

// send drops what a runner with no stream would miss. Its next hello shows what that was.
func (d *Coordinator) send(r *runner, order *wire.RunnerOrder) {
	if r.connected {
		order.Epoch = d.Epoch
		d.out.ToRunners = append(d.out.ToRunners, RunnerOrder{Pod: r.UID, Order: order})
	}
}

// attemptOn keeps a runner from speaking for another.
func (d *Coordinator) attemptOn(r *runner, id scheduler.AttemptID) *scheduler.Attempt {
	if a := d.scheduler.Attempt(id); a != nil && a.Pod == r.id() {
		return a
	}
	return nil
}

func (d *Coordinator) attemptsOn(r *runner) []*scheduler.Attempt {
	if r.lost {
		return nil
	}
	return d.scheduler.AttemptsOn(r.id())
}

func usageOf(progress *wire.Progress) scheduler.Usage {
	return scheduler.Usage{InputBytes: progress.GetInputBytes(), LocalBytes: progress.GetLocalBytes(), RemoteBytes: progress.GetRemoteBytes()}
}

func disruption(format string, args ...any) *wire.Failure {
	return &wire.Failure{Class: wire.Failure_CLASS_INTERRUPTED, Reason: wire.ReasonInterrupted, Message: fmt.Sprintf(format, args...)}
}
