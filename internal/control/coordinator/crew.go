package coordinator

import (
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

const (
	// grantedBatches is how many finished batches a Stream's pods may still send logs for.
	grantedBatches = 64
	// streamMemory is how long a Stream holds a store's failure against it. A Job does so for all its life.
	streamMemory = 10 * time.Minute
)

// A crew is a set of pods, and what has been learnt from them. The scheduler sees it as one job. A Job has a crew of its
// own. A Stream's is held by one batch after another, and in between by a job that stands for the Stream and runs its Looks.
type crew struct {
	// owner is the UID of the Job or the Stream.
	owner types.UID
	pods  []*taskPod
	podState

	// streamName is empty for a Job's own crew. stream is nil until the Stream has been synced.
	streamName types.NamespacedName
	stream     *streamState
	// waiting are the batches that found the crew taken.
	waiting []types.NamespacedName
	// finished are the UIDs of the last batches.
	finished []string
}

func (w *crew) id() scheduler.JobID { return scheduler.JobID(w.owner) }

func (w *crew) ofStream() bool { return w.streamName.Name != "" }

func newCrew(object *v1alpha1.Job) *crew {
	w := &crew{owner: object.PodOwner(), podState: podState{storeTroubles: map[tracker.StoreID]*storeTrouble{}, avoided: map[string]time.Time{}}}
	if batch := object.Spec.Batch; batch != nil {
		w.streamName = types.NamespacedName{Namespace: object.Namespace, Name: batch.Stream}
	}
	return w
}

func newJob(object *v1alpha1.Job, stages []v1alpha1.Stage, w *crew) (*job, error) {
	kinds, err := podspec.Kinds(&object.Spec, stages)
	return &job{
		Job: object, stages: stages, kinds: kinds, crew: w,
		refusals: map[Reconciler]*v1alpha1.Cause{}, ranIn: map[int32]ranIn{}, gapDetails: map[tracker.Dataset][]*wire.StageGaps_Gap{},
	}, err
}

// job returns the Job with this UID, or nil if it has not been synced.
func (c *Coordinator) job(uid types.UID) *job {
	if j := c.batches[uid]; j != nil {
		return j
	} else if j := c.jobs[uid]; j != nil && !j.ofStream() {
		return j
	}
	return nil
}

// admit gives a Job its crew. It returns nil if the Job is a batch that has to wait for the one before.
func (c *Coordinator) admit(view JobView) (*job, error) {
	w, holder := newCrew(view.Job), c.jobs[view.Job.PodOwner()]
	if holder != nil {
		if w = holder.crew; !holder.isStream() {
			if name := nameOf(view.Job); !slices.Contains(w.waiting, name) {
				w.waiting = append(w.waiting, name)
			}
			return nil, nil
		}
	}
	j, err := newJob(view.Job, view.Stages, w)
	if err != nil {
		return nil, err
	}
	if c.jobsByName[nameOf(j.Job)] = j; j.ofStream() {
		c.batches[j.UID] = j
	}
	if w.stream != nil && w.stream.looked != nil {
		w.stream.looked = w.stream.looked.Spent()
	}
	c.handOver(j)
	return j, nil
}

// handOver makes a job the holder of its crew. Pods whose Secrets have changed are replaced now, and not within a batch.
func (c *Coordinator) handOver(to *job) {
	if from := c.jobs[to.owner]; from != nil {
		c.removeSets(from)
	}
	c.jobs[to.owner] = to
	for _, p := range to.pods {
		if p.job = to; p.outdated && !p.lost {
			c.retire(p)
		}
	}
	maps.DeleteFunc(to.storeTroubles, func(_ tracker.StoreID, held *storeTrouble) bool {
		return c.now.Sub(held.last) > streamMemory && c.now.Sub(held.givenUpAt) > streamMemory
	})
	c.wake(to, PodReconciler)
}

// release takes a crew from its holder. It goes back to its Stream, or else is forgotten.
func (c *Coordinator) release(j *job) {
	for _, name := range j.waiting {
		c.Wake(name, TaskSetReconciler)
	}
	if j.waiting = nil; j.stream != nil && !j.isStream() {
		j.finished = append(j.finished[max(0, len(j.finished)-grantedBatches+1):], string(j.UID))
		c.handOver(j.stream.job)
		c.tendStream(j.stream)
		return
	}
	c.removeSets(j)
	for _, p := range j.pods {
		for _, a := range c.attemptsOn(p) {
			c.kill(p, a.ID)
		}
		delete(c.pods, p.UID)
	}
	c.scheduler.RemoveJob(j.id())
	delete(c.jobs, j.owner)
}

func (c *Coordinator) removeSets(j *job) {
	for len(j.sets) > 0 {
		c.removeSet(j.sets[0])
	}
}
