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
	// Built-in tasks are safe to repeat, so a job that allows its commands one try still gives them these.
	builtinAttempts = 4
	// localShare of a shuffle's bytes must be on a node for its readers to prefer it.
	localShare = 0.2
)

type set struct {
	*v1alpha1.TaskSet
	id     scheduler.SetID
	job    *job
	size   uint64
	wanted bool

	// work is built for the locations as of workAsOf.
	work     *wire.Work
	workAsOf tracker.Version

	result string
	// obstruction is the trouble with a store that last sent a task back, until one succeeds.
	obstruction *v1alpha1.Cause
	// unrecorded are the results that runners keep, oldest first. recorded counts those before them.
	unrecorded []keptResult
	recorded   int
	// changed is true if the status on record may be out of date, urgent if that should not wait.
	changed, urgent bool
	reportedAt      time.Time
}

func (s *set) stage() *v1alpha1.StageSpec { return &s.job.stages[s.Spec.Stage].Spec }

// stores reports whether the set's tasks make blocks.
func (s *set) stores() bool {
	return s.Spec.Kind == v1alpha1.KindSurvey || (s.Spec.Kind == v1alpha1.KindRun && len(s.stage().Layouts) > 0)
}

func (d *Coordinator) putSet(j *job, object *v1alpha1.TaskSet) (*set, error) {
	id := scheduler.SetID(object.UID)
	if s := d.sets[id]; s != nil {
		s.TaskSet = object
		return s, nil
	}
	ordered, err := indexes.Parse(object.Spec.Indexes)
	if err != nil {
		return nil, err
	}
	progress, err := recordedProgress(&object.Status)
	if err != nil {
		return nil, err
	}
	s := &set{TaskSet: object, id: id, job: j, size: ordered.GetCardinality(), changed: true}
	d.sets[id], j.sets = s, append(j.sets, s)
	kind := j.kinds[object.Spec.Stage]
	d.scheduler.AddSet(scheduler.SetSpec{
		ID: id, Job: j.id(), Stage: s.priority(), Kind: kind.Name, MaxTier: kind.MaxTier, Indexes: ordered,
		EarlierAttempts: int(object.Spec.Attempt - 1), MaxAttempts: s.maxAttempts(), Builtin: object.Spec.Kind != v1alpha1.KindRun,
		Persistent: object.Spec.Kind == v1alpha1.KindPublish, // A commit can only roll forward.
	}, progress)
	if s.stores() {
		made := tracker.Of(object.Spec.Output)
		d.makers[made] = append(d.makers[made], s)
		d.markDone(s, roaring.And(ordered, d.blocks.Held(made)))
	}
	if object.Status.Phase == "" {
		d.emit(s.event(wire.Event_TYPE_TASK_SET_STARTED, func(e *wire.Event) { e.Count, e.Message = uint32(s.size), s.Spec.Why }))
	}
	return s, nil
}

// priority puts built-in tasks first: they are short, and whole stages wait for them.
func (s *set) priority() int {
	if s.Spec.Kind != v1alpha1.KindRun {
		return -1
	}
	return int(s.Spec.Stage)
}

func (s *set) maxAttempts() int {
	attempts := int(s.job.Spec.Retry.MaxAttempts)
	if s.Spec.Kind == v1alpha1.KindRun {
		return attempts
	}
	return max(attempts, builtinAttempts)
}

func (d *Coordinator) markDone(s *set, done *roaring.Bitmap) {
	for index := range roaring.Values(done) {
		if d.scheduler.MarkDone(s.id, index) {
			d.progressed(s)
		}
	}
}

// progressed has a set's status written: at once if it has finished, and otherwise in due course.
func (d *Coordinator) progressed(s *set) {
	s.changed = true
	if succeeded, failure := d.scheduler.Finished(s.id); (succeeded || failure != nil) && !s.urgent {
		s.urgent = true
		d.wake(s.job, TaskSetLoop)
	}
}

func (d *Coordinator) removeSet(s *set) {
	d.Recorded(Report{set: s, results: s.recorded + len(s.unrecorded)})
	for _, r := range s.job.runners {
		if r.works[s.id] != nil {
			delete(r.works, s.id)
			d.forget(r, &wire.Forget{Works: []string{string(s.id)}})
		}
	}
	d.scheduler.RemoveSet(s.id)
	delete(d.sets, s.id)
	isThis := func(other *set) bool { return other == s }
	s.job.sets = slices.DeleteFunc(s.job.sets, isThis)
	made := tracker.Of(s.Spec.Output)
	if d.makers[made] = slices.DeleteFunc(d.makers[made], isThis); len(d.makers[made]) == 0 {
		delete(d.makers, made)
	}
}

// prepare reports whether a set's tasks can start, and if so brings its Work up to date. The digests
// are checked each time, so no task ever starts on other input than its TaskSet names.
func (d *Coordinator) prepare(s *set) bool {
	if s.stores() && !d.anyStore() {
		return false
	}
	var asOf tracker.Version
	for _, input := range reads(&s.Spec) {
		if !d.blocks.Has(input) {
			return false
		}
		asOf = max(asOf, d.blocks.Summary(tracker.Of(input)).Changed)
	}
	if s.work != nil && s.workAsOf == asOf {
		return true
	}
	work, located := d.describe(s.job.Job, s.job.stages, s.TaskSet)
	if located {
		s.work, s.workAsOf = work, asOf
		d.scheduler.SetLocality(s.id, d.locality(s))
	}
	return located
}

func reads(order *v1alpha1.TaskSetSpec) (outputs []v1alpha1.Output) {
	for _, input := range order.Inputs {
		outputs = append(outputs, input.Output)
	}
	if order.Survey != nil {
		outputs = append(outputs, *order.Survey)
	}
	return outputs
}

// locality has a one-to-one task prefer its parent's node, and a reducer any node with much of the shuffle.
func (d *Coordinator) locality(s *set) scheduler.Locality {
	locality := scheduler.Locality{Zones: d.zones}
	if s.Spec.Kind != v1alpha1.KindRun {
		return locality
	}
	wishes, bytes := map[string]*roaring.Bitmap{}, map[string]int64{}
	var total, offset int64
	for _, input := range s.work.GetInputs() {
		if input.GetRole() == wire.Input_ROLE_BROADCAST {
			continue
		}
		for _, holding := range d.blocks.Holdings(tracker.FromWire(input.GetDataset())) {
			node := d.stores[holding.Store].GetNode()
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
