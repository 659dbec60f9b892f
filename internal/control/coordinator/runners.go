package coordinator

import (
	"cmp"
	"errors"
	"time"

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

// launch is an attempt that a runner was told to start. It points to its TaskSet, since the attempt can end after the set is removed.
type launch struct {
	set *set
	// asOf is the tracker's version when the attempt was told where its input is, or 0 if another leader told it.
	asOf        tracker.Version
	outputBytes int64
	input       attemptInput
	// reported is true once the runner has sent the result.
	reported bool
	// startUntold is true until the event for the start of this leader's attempt is emitted.
	startUntold bool
}

// ExpectsRunner returns the error with which any hello from this pod's runner would be refused.
func (c *Coordinator) ExpectsRunner(pod types.UID) error {
	switch p := c.pods[pod]; {
	case p == nil:
		return ErrUnknownPod
	case p.lost:
		return ErrLostPod
	}
	return nil
}

// RunnerHello starts a runner's stream, in place of any earlier one. It compares the attempts that the runner has
// with those that it should have, which makes up for every message lost since the last stream.
func (c *Coordinator) RunnerHello(pod types.UID, hello *wire.RunnerHello) error {
	if hello.GetEpoch() > c.Epoch {
		return ErrStaleEpoch
	}
	if err := c.ExpectsRunner(pod); err != nil {
		return err
	}
	p := c.pods[pod]
	if facts := p.Pod; facts.Node == "" { // A runner can call before the cache shows its pod's node.
		facts.Node = hello.GetNode()
		c.PutPod(p.job.UID, facts)
	}
	p.firstHeard = cmp.Or(p.firstHeard, c.now)
	p.connected, p.everConnected, p.lastHeard, p.probes, p.interrupted = true, true, c.now, nil, nil
	p.works, p.revision, p.stores = map[scheduler.SetID]*wire.Work{}, hello.GetRevision(), nil
	p.filesDigest = ""
	if len(hello.GetRunning()) > 0 {
		p.stores = []tracker.StoreID{unknownStore}
	}
	if !p.mismatched() {
		p.job.failedStarts = 0
	}
	c.grant(p)
	c.sendPeersToRunner(p)

	named := map[scheduler.AttemptID]bool{}
	for _, result := range hello.GetResults() {
		named[p.fromWire(result.GetProgress().GetAttemptId())] = true
	}
	for _, progress := range hello.GetRunning() {
		named[p.fromWire(progress.GetAttemptId())] = true
	}
	// This comes before the results, which would hand their slots on to standbys that the runner has dropped.
	for _, a := range c.attemptsOn(p) {
		if a.Standby && !named[a.ID] {
			c.withdraw(p, a.ID)
		}
	}
	for _, result := range hello.GetResults() {
		c.adopt(p, result.GetProgress(), result)
		c.handleResult(p, result)
	}
	for _, progress := range hello.GetRunning() {
		id := p.fromWire(progress.GetAttemptId())
		if adopted := c.adopt(p, progress, nil); !adopted && (c.attemptOn(p, id) == nil || c.attemptOn(p, id).Killed) {
			c.kill(p, id)
		}
		c.noteProgress(p, progress)
	}
	for _, a := range c.attemptsOn(p) {
		if !named[a.ID] {
			c.endAttempt(a, scheduler.Disrupted, disruption("the order to start it never reached pod %s", p.Name))
		}
	}
	c.scheduler.SetAccepted(p.id(), int(hello.GetAccepted()))
	c.updateContact(p)
	c.replaceIfMismatched(p)
	if p.awaited {
		p.awaited = false
		c.refresh(p.job)
		c.wake(p.job, PodReconciler)
	}
	return nil
}

// RunnerReport takes a heartbeat or results from a runner's present stream.
func (c *Coordinator) RunnerReport(pod types.UID, report *wire.RunnerReport) {
	p := c.pods[pod]
	if p == nil || p.lost {
		return
	}
	if !p.connected {
		// The Job was forgotten and has come back, as a failed one does to be cleaned up. Only a new hello can set that right.
		c.out.ToRunners = append(c.out.ToRunners, RunnerOrder{Pod: p.UID})
		return
	}
	p.lastHeard = c.now
	for _, progress := range report.GetHeartbeat().GetRunning() {
		c.noteProgress(p, progress)
	}
	if beat := report.GetHeartbeat(); beat != nil {
		p.noteWaits(beat)
		if p.outdated = beat.GetOutdated(); p.outdated && p.job.isStream() {
			c.retire(p)
		}
	}
	if question := report.GetLocate(); question != nil {
		c.answer(p, question)
	}
	for _, id := range report.GetResults().GetWithdrawn() {
		c.withdraw(p, p.fromWire(id))
	}
	for _, result := range report.GetResults().GetResults() {
		c.takeResult(p, result)
	}
	if result := report.GetResult(); result != nil {
		c.takeResult(p, result)
	}
	c.updateContact(p)
}

func (c *Coordinator) takeResult(p *taskPod, result *wire.Result) {
	a := c.attemptOn(p, p.fromWire(result.GetProgress().GetAttemptId()))
	if a != nil && !a.Killed && result.GetFailure() != nil && result.GetFailure().GetClass() == wire.Failure_CLASS_INTERRUPTED {
		c.noteInput(p, a, result.GetProgress())
		c.holdInterruption(p, result)
	} else {
		c.handleResult(p, result)
	}
}

// RunnerGone says that a runner's present stream has ended.
func (c *Coordinator) RunnerGone(pod types.UID) {
	if p := c.pods[pod]; p != nil && !p.lost {
		p.connected = false
		c.updateContact(p)
	}
}

func (c *Coordinator) launch(a *scheduler.Attempt) {
	p, s := c.pods[types.UID(a.Pod)], c.sets[a.Set]
	if digest := s.work.GetFilesDigest(); digest != "" && digest != p.filesDigest {
		p.filesDigest = digest
		c.sendToRunner(p, &wire.RunnerOrder{Order: &wire.RunnerOrder_Files{Files: wireFiles(s.job.Job, s.work)}})
	}
	if p.works[s.id] != s.work {
		p.works[s.id] = s.work
		c.sendToRunner(p, &wire.RunnerOrder{Order: &wire.RunnerOrder_Work{Work: s.work}})
	}
	if s.job.ofStream() {
		c.noteWait(s, p)
	}
	task := c.buildTask(s.job.Job, s.stage(), s.work, a.Index)
	task.AttemptId, task.Attempt, task.Store = p.toWire(a.ID), uint32(a.Number), c.assignStore(p)
	task.ReportConfiguration = s.lacksPod(p)
	task.Watched = s.isWatched(a)
	if s.work.GetProbed() != nil {
		task.Image = p.ImageID
	}
	if a.Standby {
		c.sendStandby(p, a, task)
	} else {
		c.sendToRunner(p, &wire.RunnerOrder{Order: &wire.RunnerOrder_Launch{Launch: task}})
	}
	p.launches[a.ID] = launch{set: s, asOf: c.blocks.Version(), startUntold: true}
	if task.Item != nil {
		c.noteInput(p, a, &wire.Progress{Input: wire.NameInput(task.GetItem()).Name})
	}
	if s.changed = true; s.Status.Launched == 0 && s.Spec.Kind == v1alpha1.KindRun && a.Index == 0 {
		s.writtenAt = time.Time{} // Write the status at once, so that the Job shows as Running.
	}
	c.emitStart(p, a)
}

func (c *Coordinator) forget(p *taskPod, forget *wire.Forget) {
	c.sendToRunner(p, &wire.RunnerOrder{Order: &wire.RunnerOrder_Forget{Forget: forget}})
}

// sendToRunner drops the order if the runner has no stream. Its next hello shows what it has missed.
func (c *Coordinator) sendToRunner(p *taskPod, order *wire.RunnerOrder) {
	if p.connected {
		order.Epoch = c.Epoch
		c.out.ToRunners = append(c.out.ToRunners, RunnerOrder{Pod: p.UID, Order: order})
	}
}

// attemptOn returns an attempt only if it runs in this pod, so that a runner cannot report on another pod's
// attempts.
func (c *Coordinator) attemptOn(p *taskPod, id scheduler.AttemptID) *scheduler.Attempt {
	if a := c.scheduler.Attempt(id); a != nil && a.Pod == p.id() {
		return a
	}
	return nil
}

func (c *Coordinator) attemptsOn(p *taskPod) []*scheduler.Attempt {
	if p.lost {
		return nil
	}
	return c.scheduler.AttemptsOn(p.id())
}

// noteTime takes an attempt's age from its runner.
func (c *Coordinator) noteTime(id scheduler.AttemptID, progress *wire.Progress) {
	c.scheduler.Time(c.now, id, time.Duration(progress.GetElapsedMillis())*time.Millisecond, progress.GetLoadingMillis() > 0)
}

func usageOf(progress *wire.Progress) scheduler.Usage {
	return scheduler.Usage{InputBytes: progress.GetInputBytes(), LocalBytes: progress.GetLocalBytes(), RemoteBytes: progress.GetRemoteBytes()}
}
