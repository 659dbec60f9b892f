package coordinator

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

// Reasons for which a Job waits.
const (
	ReasonQueued       = "Queued"
	ReasonNoStore      = "NoStore"
	ReasonNotConnected = "PodNotConnected"
	ReasonPodSilent    = "PodSilent"
)

// JobState holds the facts for a Job's status that exist only in the coordinator's memory.
type JobState struct {
	// Fatal is why the Job must fail, and Obstacle why it waits. Each has no Reason if there is none.
	Fatal, Obstacle v1alpha1.Cause
	// AttemptsRunning is false only once the coordinator knows that the Job is ending, and that none of its attempts runs.
	AttemptsRunning bool
	// InheritedPods is true if an earlier leader's pods may have run tasks that no status records.
	InheritedPods bool
	// AwaitsImages is true while a pod's status has yet to name the image that a stage's finished tasks ran in.
	AwaitsImages bool
}

// JobState returns a Job's state.
func (c *Coordinator) JobState(uid types.UID) JobState {
	if j := c.job(uid); j != nil {
		return c.stateOf(j)
	}
	return JobState{AttemptsRunning: true}
}

func (c *Coordinator) stateOf(j *job) JobState {
	inherited := j.inherited || !j.podsKnown || (j.podsVanished && j.trouble.Reason == "")
	if j.ofStream() { // Its pods are older than it is, and an earlier leader may have written none of its TaskSets.
		inherited = j.CreationTimestamp.Time.Before(c.started)
	}
	return JobState{
		Fatal: j.fatal, Obstacle: *cmp.Or(j.poolRefusal, j.refusal(), c.obstacle(j), c.publishFailure(j), &v1alpha1.Cause{}),
		AttemptsRunning: !j.Ending() || j.awaitingPods() || c.scheduler.Running(j.id()) > 0,
		InheritedPods:   inherited,
		AwaitsImages:    j.awaitsImages(c.now),
	}
}

// obstacle says what keeps a Job's tasks from starting or from succeeding.
func (c *Coordinator) obstacle(j *job) *v1alpha1.Cause {
	switch {
	case j.trouble.Reason != "":
		return &j.trouble.Cause
	case j.runnerObstacle.Reason != "":
		return &j.runnerObstacle
	case c.scheduler.Queued(j.id()):
		return &v1alpha1.Cause{Reason: ReasonQueued, Message: fmt.Sprintf("waiting for a slot in pool %s", j.Spec.Pool)}
	}
	for _, s := range j.sets {
		if s.wanted && s.stores() && !c.anyStore() && (c.rollCallOver || c.now.Sub(c.listeningSince) >= suspectAfter) {
			return &v1alpha1.Cause{Reason: ReasonNoStore, Message: "waiting for a store: none of the store pods is connected to the operator"}
		}
		if s.wanted && s.storeObstacle != nil {
			return s.storeObstacle
		}
	}
	return nil
}

// publishFailure says what keeps a Job that is committing from publishing.
func (c *Coordinator) publishFailure(j *job) *v1alpha1.Cause {
	for _, s := range j.sets {
		if last := c.scheduler.LastFailure(s.id); last != nil {
			cause := s.describeSetFailure(last)
			cause.Message += "; the staged files are kept, and publishing is tried until it works or the Job is deleted"
			return cause
		}
	}
	return nil
}

// SetRefusal notes why the API server refused a reconciler's last write for a Job. Nil clears the refusal.
func (c *Coordinator) SetRefusal(uid types.UID, reconciler Reconciler, refusal *v1alpha1.Cause) {
	j := c.job(uid)
	if j == nil || (refusal == nil && j.refusals[reconciler] == nil) {
		return
	}
	if j.refusals[reconciler] = refusal; refusal == nil {
		delete(j.refusals, reconciler)
	}
	c.refresh(j)
}

func (j *job) refusal() *v1alpha1.Cause {
	if len(j.refusals) == 0 {
		return nil
	}
	return j.refusals[slices.Min(slices.Collect(maps.Keys(j.refusals)))]
}
