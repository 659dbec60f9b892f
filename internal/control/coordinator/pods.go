package coordinator

import (
	"cmp"
	"fmt"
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

// Reasons for which a job waits.
const (
	ReasonQueued       = "Queued"
	ReasonNoStore      = "NoStore"
	ReasonNotConnected = "PodNotConnected"
	ReasonPodSilent    = "PodSilent"
)

const (
	// takeoverPatience is how long a new leader starts nothing, while running pods say what they run.
	takeoverPatience = 10 * time.Second
	// maxFalseStarts is how often in a row pods may break before they connect.
	maxFalseStarts = 4
)

// Pod is what the API says of a task pod.
type Pod struct {
	UID        types.UID
	Name, Node string
	// Kinds and Tier are what it was built for.
	Kinds []string
	Tier  int
	// Acknowledged is true once its kubelet has seen it, and Started once its runner runs.
	Acknowledged, Started bool
	ImageID               string
	// End is set once it has ended or is being deleted, and says who is to blame.
	End *wire.Failure
}

// Trouble is why a job does not get the pods that it needs.
type Trouble struct {
	v1alpha1.Cause
	Blockage scheduler.Blockage
	// Fatal trouble will not clear.
	Fatal bool
}

// Allocation is how a job's pods should change.
type Allocation struct {
	Create []scheduler.PodRequest
	// Kinds are by stage id.
	Kinds  []*podspec.Kind
	Avoid  []string
	Delete []types.UID
	// Idle gives the time for which each pod that stays has had no task.
	Idle map[scheduler.PodID]time.Duration
}

// crew is the state of a job's pods as a whole.
type crew struct {
	podsKnown bool
	// inherited is true once an inherited pod is known to have started.
	inherited bool
	trouble   Trouble
	// runnerTrouble is that of pods that the API thinks well of.
	runnerTrouble v1alpha1.Cause
	fatal         v1alpha1.Cause
	// doubts are about the stores that its pods could not use.
	doubts map[tracker.StoreID]*doubt
	// shunned are the nodes where a pod was of no use, and when that was.
	shunned map[string]time.Time
	// falseStarts counts the pods in a row that ended before they connected, or had the wrong runner.
	falseStarts    int
	lastFalseStart v1alpha1.Cause
	hireAfter      time.Time
}

func (j *job) recovering() bool {
	return !j.podsKnown || slices.ContainsFunc(j.runners, func(r *runner) bool { return r.awaited })
}

// PodNames returns the names of the pods that a job is known to have.
func (d *Coordinator) PodNames(uid types.UID) (names []string) {
	if j := d.jobs[uid]; j != nil {
		for _, r := range j.runners {
			names = append(names, r.Name)
		}
	}
	return names
}

// SyncPods takes all of a job's pods. Any that it had and that is not among them is gone for certain.
func (d *Coordinator) SyncPods(uid types.UID, pods []Pod) {
	j := d.jobs[uid]
	if j == nil {
		return
	}
	present := map[types.UID]bool{}
	for _, pod := range pods {
		present[pod.UID] = true
		d.PutPod(uid, pod)
	}
	j.runners = slices.DeleteFunc(j.runners, func(r *runner) bool {
		if present[r.UID] {
			return false
		}
		// It is kept for one more round, in which the ends of its attempts are told.
		if !r.lost {
			d.loseRunner(r, disruption("pod %s was deleted", r.Name))
			return false
		}
		delete(d.runners, r.UID)
		return true
	})
	j.podsKnown = true
	d.refresh(j)
}

// PutPod takes one of a job's pods.
func (d *Coordinator) PutPod(uid types.UID, pod Pod) {
	j, r := d.jobs[uid], d.runners[pod.UID]
	if j == nil {
		return
	}
	if r == nil {
		r = &runner{
			job: j, epoch: d.Epoch, heard: d.now, seen: d.now,
			inherited: !j.podsKnown, awaited: !j.podsKnown && pod.Node != "" && pod.End == nil,
			launches: map[scheduler.AttemptID]launch{}, kept: map[scheduler.AttemptID]bool{},
			killedAt: map[scheduler.AttemptID]time.Time{},
		}
		d.runners[pod.UID], j.runners = r, append(j.runners, r)
	}
	// A pod's status lags, so it may have run a task well before it is seen to have started.
	j.inherited = j.inherited || (r.inherited && (pod.Started || pod.End != nil))
	if !r.Started && !r.met {
		r.heard = d.now
	}
	pod.Node = cmp.Or(pod.Node, r.Node)
	if r.Pod = pod; r.lost {
		return
	}
	d.scheduler.PutPod(d.now, scheduler.PodSpec{ID: r.id(), Job: j.id(), Kinds: pod.Kinds, Tier: pod.Tier, Node: pod.Node})
	if probes := r.probes; pod.ImageID != "" {
		r.probes = nil
		for _, result := range probes {
			d.finish(r, result)
		}
	}
	if pod.End != nil {
		d.loseRunner(r, pod.End)
	} else if r.connected {
		d.updateContact(r) // It may have awaited its image.
	}
}

// SetTrouble says why a job does not get its pods, or with no reason, that it does.
func (d *Coordinator) SetTrouble(uid types.UID, trouble Trouble) {
	j := d.jobs[uid]
	if j == nil {
		return
	}
	if j.trouble = trouble; trouble.Fatal {
		j.fatal = trouble.Cause
	}
	d.scheduler.SetBlockage(j.id(), trouble.Blockage)
	d.refresh(j)
}

// Allocate says how a job's pods should change. A pod stays until its results are on record.
func (d *Coordinator) Allocate(uid types.UID) Allocation {
	j := d.jobs[uid]
	if j == nil || j.recovering() {
		return Allocation{}
	}
	plan := d.scheduler.Allocate(d.now, j.id())
	shun := slices.Concat(plan.AvoidNodes, sortedKeys(d.suspects), sortedKeys(j.shunned))
	allocation := Allocation{Kinds: j.kinds, Idle: plan.Idle, Avoid: slices.Compact(slices.Sorted(slices.Values(shun)))}
	if !d.now.Before(j.hireAfter) {
		allocation.Create = plan.Create
	}
	for _, id := range plan.Delete {
		d.runners[types.UID(id)].leaving = true
	}
	for _, r := range j.runners {
		if r.lost || (r.leaving && len(r.kept) == 0) {
			allocation.Delete = append(allocation.Delete, r.UID)
		}
	}
	return allocation
}

// watchRunners gives up on silent pods and renews the others' grants.
func (d *Coordinator) watchRunners(j *job) {
	maps.DeleteFunc(j.shunned, func(_ string, since time.Time) bool { return d.now.Sub(since) > suspectFor })
	j.runnerTrouble = v1alpha1.Cause{}
	if j.falseStarts > 0 {
		j.runnerTrouble = j.lastFalseStart
	}
	for _, r := range j.runners {
		if r.lost {
			continue
		}
		silence := d.silence(r.heard)
		if r.awaited && d.called && (d.silence(r.seen) >= takeoverPatience || (!r.Started && d.silence(r.seen) >= quietAfter)) {
			r.awaited = false
			d.wake(j, PodLoop)
		}
		_, suspect := d.suspects[r.Node]
		switch {
		// Until some store has got through, the silence may be the Service's.
		case (r.met || (r.Started && d.reached)) && silence > d.heartbeatTimeout(j):
			d.loseRunner(r, disruption("pod %s was silent for %s", r.Name, d.heartbeatTimeout(j)))
		case silence >= suspectAfter && d.down(r.Node):
			d.loseRunner(r, disruption("pod %s is silent, and node %s is not ready", r.Name, r.Node))
		case !r.met && !r.Acknowledged && suspect && d.silence(r.seen) >= suspectAfter:
			d.loseRunner(r, disruption("pod %s was placed on node %s, which is silent", r.Name, r.Node))
		default:
			d.watchInterruptions(r)
			d.watchKills(r)
			d.updateContact(r)
			d.replaceIfMismatched(r)
			j.noteSilence(r, silence)
			if d.now.Sub(r.grantedAt) > d.GrantLifetime/4 {
				d.grant(r)
			}
		}
	}
}

func (j *job) noteSilence(r *runner, silence time.Duration) {
	switch {
	case silence < suspectAfter:
	case r.met:
		j.runnerTrouble = v1alpha1.Cause{Reason: ReasonPodSilent, Message: fmt.Sprintf(
			"pod %s on node %s is silent; its tasks will run elsewhere if it stays so", r.Name, r.Node)}
	case r.Started:
		j.runnerTrouble = v1alpha1.Cause{Reason: ReasonNotConnected, Message: fmt.Sprintf(
			"pod %s on node %s runs but has not connected to the operator; see its log, and any NetworkPolicy", r.Name, r.Node)}
	}
}

func (d *Coordinator) loseRunner(r *runner, why *wire.Failure) {
	j := r.job
	if len(d.attemptsOn(r)) > 0 {
		event := j.event(wire.Event_TYPE_POD_LOST)
		event.Pod, event.Node, event.Reason, event.Message = r.Name, r.Node, why.GetReason(), why.GetMessage()
		d.emit(event)
	}
	d.scheduler.RemovePod(d.now, r.id(), scheduler.Outcome{Class: blame[why.GetClass()], Cause: why})
	if r.connected && r.End == nil {
		d.out.ToRunners = append(d.out.ToRunners, RunnerOrder{Pod: r.UID})
	}
	broke := why.GetClass() != wire.Failure_CLASS_INTERRUPTED
	if rejected := why.GetReason() == podspec.ReasonRejected; !r.met && (broke || rejected) {
		j.falseStart(d.now, r, v1alpha1.Cause{Reason: v1alpha1.ReasonPodFailed, Message: why.GetMessage()}, broke)
	}
	r.lost, r.connected, r.awaited = true, false, false
	d.wake(j, PodLoop)
}

// falseStart backs off hiring. Pods that were hired together and break together count once.
func (j *job) falseStart(now time.Time, r *runner, why v1alpha1.Cause, broke bool) {
	j.lastFalseStart = why
	if r.seen.Before(j.hireAfter) {
		return
	}
	j.falseStarts++
	j.hireAfter = now.Add(time.Second << min(j.falseStarts-1, maxFalseStarts))
	if j.falseStarts >= maxFalseStarts && broke && !j.hasWorkingPod(r.Kinds) {
		j.fatal = j.lastFalseStart
	}
}

func (j *job) hasWorkingPod(kinds []string) bool {
	return slices.ContainsFunc(j.runners, func(r *runner) bool { return r.connected && !r.mismatched() && slices.Equal(r.Kinds, kinds) })
}

// retire has a pod replaced at no cost to its tasks, which it finishes first.
func (d *Coordinator) retire(r *runner) {
	r.retired = true
	d.scheduler.Retire(r.id())
}

// retireAndShun is for a fault that may be the node's, so that the next pod had better go elsewhere.
func (d *Coordinator) retireAndShun(r *runner) {
	d.retire(r)
	if r.job.shunned == nil {
		r.job.shunned = map[string]time.Time{}
	}
	if r.Node != "" {
		r.job.shunned[r.Node] = d.now
	}
}
