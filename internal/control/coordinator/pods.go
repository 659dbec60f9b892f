package coordinator

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/podspec"
	"github.com/millrace-dev/millrace/internal/control/scheduler"
	"github.com/millrace-dev/millrace/internal/control/tracker"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// Pod is what the API says of a task pod.
type Pod struct {
	UID        types.UID
	Name, Node string
	// Kinds and Tier say which tasks the pod was built for.
	Kinds []string
	Tier  int
	// SeenByKubelet is true once the pod's status has a start time, and Started once its task container runs.
	SeenByKubelet, Started bool
	ImageID                string
	// End is set once the pod has ended or is being deleted, and says who is to blame.
	End *wire.Failure
}

// taskPod is a pod, and what is known of the runner in it.
type taskPod struct {
	Pod
	job *job
	// epoch is the coordinator's.
	epoch uint64
	// lastHeard is when the runner last spoke or, until it has, when its container was first seen running.
	// firstSeen is when this leader learnt of the pod.
	lastHeard, firstSeen time.Time
	// firstHeard is when its runner first connected to this leader.
	firstHeard               time.Time
	connected, everConnected bool
	// A lost pod is never taken back. A leaving pod is deleted once its results are in a written status.
	lost, leaving bool
	// A retired pod finishes the attempts that it has, and is then replaced.
	retired bool
	// revision is that of the runner's protocol. It is known once the runner has connected.
	revision uint32
	// inherited is true if the pod is older than this leader, and awaited while this leader waits for its hello.
	inherited, awaited bool

	grantedAt time.Time
	// filesDigest is that of the last files, and works are those, that have been sent on the present stream.
	filesDigest string
	works       map[scheduler.SetID]*wire.Work
	launches    map[scheduler.AttemptID]launch
	// kept are the attempts whose results the runner holds until they are in a written status.
	kept map[scheduler.AttemptID]bool
	// noted is the last TaskSet to record that one of its tasks has succeeded here, and notedAt is when.
	noted   scheduler.SetID
	notedAt time.Time
	// probes are results of Probe tasks that wait for the pod's status to name its image.
	probes []*wire.Result
	// interrupted are results that have waited since interruptedAt for the pod's status to say who is to blame.
	interrupted   []*wire.Result
	interruptedAt time.Time
	// killedAt is when the runner was told to kill each attempt that has not yet ended.
	killedAt map[scheduler.AttemptID]time.Time
	// waits is what one of its attempts has long been waiting for, if any has.
	waits v1alpha1.Cause
	// outdated is true once a Secret or ConfigMap of a Stream's pod has changed.
	outdated bool
	// stores are those that its attempts may be sending their output to.
	stores []tracker.StoreID
	// storeFailures are the pod's attempts that could not use some store.
	storeFailures streak
}

func (p *taskPod) id() scheduler.PodID { return scheduler.PodID(p.UID) }

// PodNames returns the names of the pods that a Job is known to have.
func (c *Coordinator) PodNames(uid types.UID) (names []string) {
	if j := c.jobs[uid]; j != nil {
		for _, p := range j.pods {
			names = append(names, p.Name)
		}
	}
	return names
}

// SyncPods takes all of a Job's pods. The caller must be certain that any other pod is gone.
func (c *Coordinator) SyncPods(uid types.UID, pods []Pod) {
	j := c.jobs[uid]
	if j == nil {
		return
	}
	if !j.podsKnown && len(pods) == 0 && j.CreationTimestamp.Time.Before(c.started) {
		j.podsVanished = slices.ContainsFunc(j.sets, func(s *set) bool { return s.Status.Phase == v1alpha1.PhaseRunning })
	}
	present := map[types.UID]bool{}
	for _, pod := range pods {
		present[pod.UID] = true
		c.PutPod(uid, pod)
	}
	j.pods = slices.DeleteFunc(j.pods, func(p *taskPod) bool {
		if present[p.UID] {
			return false
		}
		// The entry stays until the next call, because the events for the pod's attempts need its name and node.
		if !p.lost {
			c.losePod(p, disruption("pod %s was deleted", p.Name))
			return false
		}
		delete(c.pods, p.UID)
		return true
	})
	j.podsKnown = true
	c.refresh(j)
}

// PutPod adds or updates one of a Job's pods.
func (c *Coordinator) PutPod(uid types.UID, pod Pod) {
	j, p := c.jobs[uid], c.pods[pod.UID]
	if j == nil {
		return
	}
	if p == nil {
		p = &taskPod{
			job: j, epoch: c.Epoch, lastHeard: c.now, firstSeen: c.now,
			inherited: !j.podsKnown, awaited: !j.podsKnown && pod.Node != "" && pod.End == nil,
			launches: map[scheduler.AttemptID]launch{}, kept: map[scheduler.AttemptID]bool{},
			killedAt: map[scheduler.AttemptID]time.Time{},
		}
		c.pods[pod.UID], j.pods = p, append(j.pods, p)
	}
	// This is checked on every update, because a pod's status can say that it started well after it ran a task.
	j.inherited = j.inherited || (p.inherited && (pod.Started || pod.End != nil))
	if !p.Started && !p.everConnected {
		p.lastHeard = c.now
	}
	if pod.ImageID != p.ImageID && len(j.ranIn) > 0 {
		c.wake(j, JobReconciler|StageReconciler) // A status may be waiting for the image.
	}
	pod.Node, pod.ImageID = cmp.Or(pod.Node, p.Node), cmp.Or(pod.ImageID, p.ImageID)
	if p.Pod = pod; p.lost {
		return
	}
	c.scheduler.PutPod(c.now, scheduler.PodSpec{ID: p.id(), Job: j.id(), Kinds: pod.Kinds, Tier: pod.Tier, Node: pod.Node})
	if probes := p.probes; pod.ImageID != "" {
		p.probes = nil
		for _, result := range probes {
			c.handleResult(p, result)
		}
	}
	if pod.End != nil {
		c.losePod(p, c.suspectMemory(p, pod.End))
	} else if p.connected {
		c.updateContact(p) // The pod may have been waiting for its image's ID.
	}
}

// watchPods runs the timers of a Job's pods, and renews their grants.
func (c *Coordinator) watchPods(j *job) {
	maps.DeleteFunc(j.avoided, func(_ string, since time.Time) bool { return c.now.Sub(since) > avoidNodeFor })
	j.runnerObstacle = v1alpha1.Cause{}
	if j.failedStarts > 0 {
		j.runnerObstacle = j.lastFailedStart
	}
	for _, p := range j.pods {
		if p.lost {
			continue
		}
		c.stopAwaitingIfLate(p)
		c.watchInterruptions(p)
		c.watchKills(p)
		c.redirect(p)
		c.updateContact(p)
		c.replaceIfMismatched(p)
		j.runnerObstacle = cmp.Or(j.runnerObstacle, p.waits)
		j.noteSilence(p, c.silence(p.lastHeard))
		if c.now.Sub(p.grantedAt) > c.GrantLifetime/4 {
			c.grant(p)
		}
	}
}

// losePod ends a pod's attempts with this failure, and has the pod deleted.
func (c *Coordinator) losePod(p *taskPod, why *wire.Failure) {
	j := p.job
	if attempts := c.attemptsOn(p); len(attempts) > 0 {
		c.recordLostPod(p, attempts, why)
		event := j.event(wire.Event_TYPE_POD_LOST)
		event.Pod, event.Node, event.Reason, event.Message = p.Name, p.Node, why.GetReason(), p.describeLoss(attempts, why)
		c.emit(event)
	}
	c.scheduler.RemovePod(c.now, p.id(), scheduler.Outcome{Class: failureClasses[why.GetClass()], Cause: why})
	if p.connected && p.End == nil {
		c.out.ToRunners = append(c.out.ToRunners, RunnerOrder{Pod: p.UID})
	}
	broke := why.GetClass() != wire.Failure_CLASS_INTERRUPTED
	if rejected := why.GetReason() == podspec.ReasonRejected; !p.everConnected && (broke || rejected) {
		j.noteFailedStart(c.now, p, v1alpha1.Cause{Reason: v1alpha1.ReasonPodFailed, Message: why.GetMessage()}, broke)
	}
	p.lost, p.connected, p.awaited = true, false, false
	c.wake(j, PodReconciler)
}

// recordLostPod adds a pod to the status of each TaskSet that had an attempt in it.
func (c *Coordinator) recordLostPod(p *taskPod, attempts []*scheduler.Attempt, why *wire.Failure) {
	for _, s := range p.job.sets {
		if slices.ContainsFunc(attempts, func(a *scheduler.Attempt) bool { return a.Set == s.id }) {
			s.lostPods = appendLatest(s.lostPods, v1alpha1.LostPod{Name: p.Name, Loss: newLoss(c.now, p.Node, why.GetMessage())})
			s.changed = true
		}
	}
}
