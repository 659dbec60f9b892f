package coordinator

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/podspec"
	"github.com/millrace-dev/millrace/internal/control/scheduler"
	"github.com/millrace-dev/millrace/internal/control/tracker"
)

const (
	// maxFailedStarts is how many pods in a row may fail before they connect, until the Job fails.
	maxFailedStarts = 4
	// avoidNodeFor is how long new pods keep off a node whose store went silent, or where a pod was of no use.
	// A Job's new blocks keep off a store that its pods could not use for as long.
	avoidNodeFor = 2 * time.Minute
	// briefBatch is how long a batch runs before its pods are worth protecting from autoscalers.
	briefBatch = 30 * time.Second
)

// Allocation says which pods a Job should create and delete.
type Allocation struct {
	// Job is what the pods are for now. Between a Stream's batches, it has the Stream's name and UID.
	Job    *v1alpha1.Job
	Create []scheduler.PodRequest
	// Kinds has the kind of pod of each Stage, by ID.
	Kinds []*podspec.Kind
	// Avoid are the nodes that new pods should keep off.
	Avoid  []string
	Delete []types.UID
	// Idle says how long each pod that stays has had no task.
	Idle map[scheduler.PodID]time.Duration
	// Brief is true if the pods are a Stream's, and have no batch that has run for long. Evicting them would lose little,
	// and a Stream that is never idle would otherwise keep its nodes for ever.
	Brief bool
}

// PodTrouble is why a Job does not get the pods that it needs.
type PodTrouble struct {
	v1alpha1.Cause
	Blockage scheduler.Blockage
	// Fatal is true if waiting cannot help.
	Fatal bool
	// Job is the UID of the Allocation's Job. Trouble that arose before a Stream's next batch must not fail that batch.
	Job types.UID
}

// podState is the state of a Job's pods as a whole.
type podState struct {
	// podsKnown is true once SyncPods has been called.
	podsKnown bool
	// inherited is true once a pod of an earlier leader is known to have started.
	inherited bool
	// podsVanished is true if an earlier leader had tasks to run, and has left no pod that could say whether it did.
	podsVanished bool
	trouble      PodTrouble
	// runnerObstacle is trouble that no pod's status shows, such as a runner that is silent.
	runnerObstacle v1alpha1.Cause
	// storeTroubles has an entry for each store that the Job's pods have failed to use.
	storeTroubles map[tracker.StoreID]*storeTrouble
	// avoided are the nodes where a pod was of no use, and when that was.
	avoided map[string]time.Time
	// failedStarts counts the pods in a row that ended before they connected, or had the wrong runner.
	failedStarts    int
	lastFailedStart v1alpha1.Cause
	createAfter     time.Time
}

// Allocate says which pods a Job should create and delete. A healthy pod is deleted only once its results are in a
// written status and its image is known.
func (c *Coordinator) Allocate(uid types.UID) Allocation {
	j := c.jobs[uid]
	if j == nil || j.awaitingPods() {
		return Allocation{}
	}
	plan := c.scheduler.Allocate(c.now, j.id())
	avoid := slices.Concat(plan.AvoidNodes, sortedKeys(c.silentNodes), sortedKeys(j.avoided))
	allocation := Allocation{Job: j.Job, Kinds: j.kinds, Idle: plan.Idle, Avoid: slices.Compact(slices.Sorted(slices.Values(avoid)))}
	allocation.Brief = j.isStream() || (j.ofStream() && c.now.Sub(j.CreationTimestamp.Time) < briefBatch)
	if !c.now.Before(j.createAfter) {
		allocation.Create = plan.Create
	}
	for _, id := range plan.Delete {
		c.pods[types.UID(id)].leaving = true
	}
	for _, p := range j.pods {
		// A Look has no status to wait for, and its retry may need the pod's room.
		if p.lost || (p.leaving && (len(p.kept) == 0 || j.isStream()) && !p.owesImage(c.now)) {
			allocation.Delete = append(allocation.Delete, p.UID)
		}
	}
	return allocation
}

// SetPodTrouble says why a Job does not get its pods. An empty Reason clears the trouble.
func (c *Coordinator) SetPodTrouble(uid types.UID, trouble PodTrouble) {
	j := c.jobs[uid]
	if j == nil {
		return
	}
	if j.trouble = trouble; trouble.Fatal && trouble.Job == j.UID {
		j.fatal = trouble.Cause
	}
	c.scheduler.SetBlockage(j.id(), trouble.Blockage)
	c.refresh(j)
}

// noteFailedStart backs off creating pods, and fails the Job if its pods keep breaking. Pods that were created
// together and fail together count once.
func (j *job) noteFailedStart(now time.Time, p *taskPod, why v1alpha1.Cause, broke bool) {
	j.lastFailedStart = why
	if p.firstSeen.Before(j.createAfter) {
		return
	}
	j.failedStarts++
	j.createAfter = now.Add(time.Second << min(j.failedStarts-1, maxFailedStarts))
	if j.failedStarts >= maxFailedStarts && broke && !j.hasWorkingPod(p.Kinds) {
		j.fatal = j.lastFailedStart
	}
}

func (j *job) hasWorkingPod(kinds []string) bool {
	return slices.ContainsFunc(j.pods, func(p *taskPod) bool { return p.connected && !p.mismatched() && slices.Equal(p.Kinds, kinds) })
}

// retire has a pod replaced once its attempts have finished, so that no task pays for it.
func (c *Coordinator) retire(p *taskPod) {
	p.retired = true
	c.scheduler.Retire(p.id())
}

// retireAndAvoidNode is for a fault that may be the node's: the pod's replacement goes elsewhere if it can.
func (c *Coordinator) retireAndAvoidNode(p *taskPod) {
	c.retire(p)
	if p.Node != "" {
		p.job.avoided[p.Node] = c.now
	}
}
