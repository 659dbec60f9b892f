package coordinator

import (
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/indexes"
	"github.com/millrace-dev/millrace/internal/control/scheduler"
	"github.com/millrace-dev/millrace/internal/control/tracker"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const (
	// builtinAttempts is the least that built-in tasks get. They are safe to repeat even if the Job's commands are not.
	builtinAttempts = 4
	// localShare is how much of a shuffle's bytes must be on a node for its readers to prefer that node.
	localShare = 0.2
)

// set is an unfinished TaskSet.
type set struct {
	*v1alpha1.TaskSet
	id   scheduler.SetID
	job  *job
	size uint64
	// wanted is true while the Job needs these tasks to run.
	wanted bool

	// work describes the tasks to runners, with the blocks' locations as of workAsOf.
	work     *wire.Work
	workAsOf tracker.Version

	// storeObstacle is the store failure that last made a task start again. A success clears it.
	storeObstacle *v1alpha1.Cause
	// firstKilled is when each task was first in a pod that was killed with no reason given.
	firstKilled map[uint32]time.Time
	statusState
	gapState
	podRecord
	// searched are the stores that a Reuse has been told of.
	searched map[tracker.StoreID]bool
	// found is what a Look has found.
	found *wire.Found
	// busyAt is when the TaskSet was added, or one of its attempts last began or ended.
	busyAt time.Time
}

func (s *set) stage() *v1alpha1.StageSpec { return &s.job.stages[s.Spec.Stage].Spec }

// stores reports whether the TaskSet's tasks make blocks.
func (s *set) stores() bool {
	return s.Spec.Kind == v1alpha1.KindSurvey || (s.Spec.Kind == v1alpha1.KindRun && len(s.stage().Layouts) > 0)
}

func (s *set) reads(dataset tracker.Dataset) bool {
	return slices.ContainsFunc(append(reads(&s.Spec), mayRead(&s.Spec)...), func(input v1alpha1.Output) bool { return tracker.Of(input) == dataset })
}

// putSet adds a TaskSet to the scheduler, without the tasks that its status or the stores show to be done.
func (c *Coordinator) putSet(j *job, object *v1alpha1.TaskSet) (*set, error) {
	id := scheduler.SetID(object.ID())
	if s := c.sets[id]; s != nil {
		s.TaskSet = object
		return s, nil
	}
	tasks, err := indexes.Parse(object.Spec.Indexes)
	if err != nil {
		return nil, err
	}
	progress, err := recordedProgress(&object.Status)
	if err != nil {
		return nil, err
	}
	s := &set{TaskSet: object, id: id, job: j, busyAt: c.now, size: tasks.GetCardinality(), firstKilled: map[uint32]time.Time{}}
	s.statusState = statusState{lostPods: object.Status.LostPods, lostOutputs: object.Status.LostOutputs, read: object.Status.Read, changed: true, addedAt: c.now}
	c.sets[id], j.sets = s, append(j.sets, s)
	progress.Done.Or(s.takeRecordedGaps())
	kind := j.kinds[object.Spec.Stage]
	c.scheduler.AddSet(scheduler.SetSpec{
		ID: id, Job: j.id(), Stage: int(object.Spec.Stage), Kind: kind.Name, MaxTier: kind.MaxTier, Indexes: tasks,
		EarlierAttempts: int(object.Spec.Attempt - 1), MaxAttempts: s.maxAttempts(), Builtin: object.Spec.Kind != v1alpha1.KindRun,
		Resident:      s.residentStep() != "",
		Persistent:    object.Spec.Kind.Commits(), // A Job that has begun to publish must not fail.
		GoesOnWithout: s.acceptGap,
	}, progress)
	if s.stores() {
		made := tracker.Of(object.Spec.Output)
		c.producers[made] = append(c.producers[made], s)
		c.markDone(s, roaring.And(tasks, c.blocks.Held(made)))
	}
	if object.Status.Phase == "" {
		c.recordCauseOfResubmission(s, tasks)
		c.emit(s.event(wire.Event_TYPE_TASK_SET_STARTED, func(e *wire.Event) { e.Count, e.Message = uint32(s.size), s.Spec.Why }))
	}
	return s, nil
}

func (s *set) maxAttempts() int {
	attempts := int(s.job.Spec.Retry.MaxAttempts)
	if s.Spec.Kind == v1alpha1.KindRun {
		return attempts
	}
	return max(attempts, builtinAttempts)
}

func (c *Coordinator) markDone(s *set, done *roaring.Bitmap) {
	for index := range roaring.Values(done) {
		if c.scheduler.MarkDone(s.id, index) {
			c.progressed(s)
		}
	}
}

func (c *Coordinator) removeSet(s *set) {
	c.StatusWritten(StatusUpdate{set: s, results: s.recorded + len(s.unrecorded)})
	for _, p := range s.job.pods {
		if p.works[s.id] != nil {
			delete(p.works, s.id)
			c.forget(p, &wire.Forget{Works: []string{string(s.id)}})
		}
	}
	c.scheduler.RemoveSet(s.id)
	delete(c.sets, s.id)
	isThis := func(other *set) bool { return other == s }
	s.job.sets = slices.DeleteFunc(s.job.sets, isThis)
	made := tracker.Of(s.Spec.Output)
	if c.producers[made] = slices.DeleteFunc(c.producers[made], isThis); len(c.producers[made]) == 0 {
		delete(c.producers, made)
	}
}

// prepare reports whether a TaskSet's tasks can start, and if so brings its Work up to date. It checks the inputs'
// digests each time, so that no task starts on other input than its TaskSet names.
func (c *Coordinator) prepare(s *set) bool {
	if s.stores() && !c.anyStore() {
		return false
	}
	var asOf tracker.Version
	for _, input := range reads(&s.Spec) {
		if !c.blocks.Has(input) {
			return false
		}
		asOf = max(asOf, c.blocks.Summary(tracker.Of(input)).Changed)
	}
	for _, earlier := range mayRead(&s.Spec) {
		if s.work == nil && !c.Settled() {
			return false // Blocks that are yet to be reported would be taken for lost, and their tasks run again.
		}
		asOf = max(asOf, c.blocks.Summary(tracker.Of(earlier)).Changed)
	}
	if s.work != nil && s.workAsOf == asOf && s.Spec.Kind != v1alpha1.KindReuse { // A Reuse also names stores that have none of its input.
		return true
	}
	work, located := c.buildWork(s.job.Job, s.job.stages, s.TaskSet)
	describeCheck(work, s.job)
	if located = located && c.describeEarlierWork(work, s) && c.describeGaps(work, s); located {
		if s.work, s.workAsOf = work, asOf; s.Spec.Kind == v1alpha1.KindLook {
			work.Look = wireLook(s.job.stream.Look.Order, s.job.Job)
		}
		c.scheduler.SetLocality(s.id, c.locality(s))
	}
	return located
}

// reads lists the outputs that a TaskSet's tasks fetch from the stores.
func reads(spec *v1alpha1.TaskSetSpec) (outputs []v1alpha1.Output) {
	for _, input := range spec.Inputs {
		outputs = append(outputs, input.Output)
	}
	if spec.Survey != nil {
		outputs = append(outputs, *spec.Survey)
	}
	if spec.Kind != v1alpha1.KindRecord {
		outputs = append(outputs, namesOfGaps(spec.Gaps...)...)
	}
	return append(outputs, spec.BadRecords...)
}

// locality makes a one-to-one task prefer its parent task's node, and a shuffle's reader any node that holds much
// of the shuffle.
func (c *Coordinator) locality(s *set) scheduler.Locality {
	locality := scheduler.Locality{Zones: c.zones}
	if s.Spec.Kind != v1alpha1.KindRun {
		return locality
	}
	wishes, bytes := map[string]*roaring.Bitmap{}, map[string]int64{}
	var total, offset int64
	for _, input := range s.work.GetInputs() {
		if input.GetRole() == wire.Input_ROLE_BROADCAST {
			continue
		}
		for _, holding := range c.blocks.Holdings(tracker.FromWire(input.GetDataset())) {
			node := c.stores[holding.Store].GetNode()
			if wishes[node] == nil {
				wishes[node] = roaring.New()
			}
			wishes[node].Or(roaring.AddOffset64(holding.Indexes, offset))
			bytes[node] += holding.Bytes
			total += holding.Bytes
		}
		offset += int64(input.GetTasks())
	}
	locality.BytesPerTask = total / int64(s.Spec.Output.Tasks)
	for _, node := range sortedKeys(wishes) {
		if s.work.GetShuffle() == nil {
			locality.Nodes = append(locality.Nodes, scheduler.Preference{Node: node, Indexes: wishes[node]})
		} else if total > 0 && float64(bytes[node]) >= localShare*float64(total) {
			locality.Nodes = append(locality.Nodes, scheduler.Preference{Node: node, Indexes: indexes.Below(s.Spec.Output.Tasks)})
		}
	}
	return locality
}
