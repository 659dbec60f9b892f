// Package lineage decides what each stage of a Job does next. It is pure, and keeps nothing between
// calls: all that it knows is in the Job's objects and the tracker.
//
// Rollback is a comparison, never a message. Every output is named by a hash of its inputs, which
// takes in its parents' digests, and a record whose hash no longer follows from them is void. A
// parent that is rebuilt to the same digest therefore reruns nothing, and one that comes out
// differently reruns all that read it.
//
// Work is pulled, not pushed. A stage runs only if the Job's results still depend on it, so lost
// output is rebuilt as far back as it is needed and no further, and a cache skips its ancestors.
//
// The caller creates the Submit and Caches, and then writes the Statuses in order, stopping at the
// first that fails. A parent's digest is then on record before any reader starts.
package lineage

import (
	"reflect"
	"slices"
	"time"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/tracker"
)

// Facts are what a decision rests on.
type Facts struct {
	Job *v1alpha1.Job
	// Stages are all of the Job's, by id.
	Stages   []v1alpha1.Stage
	TaskSets []v1alpha1.TaskSet
	// Caches are the namespace's.
	Caches []v1alpha1.Cache
	Stores Stores
	Now    time.Time
}

// Stores is what is known of the stores, no older than the TaskSets.
type Stores interface {
	Blocks() *tracker.Tracker
	// Settled is false while a block that is not known of may yet turn up.
	Settled() bool
	// LastLoss says how blocks of a dataset were last lost, if that is known.
	LastLoss(tracker.Dataset) string
	// Leads returns the epoch of the leader that knows all this, and whether it may decide, given
	// who has written the Stages. The stores report to a later leader, if there is one.
	Leads([]v1alpha1.Stage) (epoch int64, leads bool)
}

// Decision is what should be true next.
type Decision struct {
	Submit   []v1alpha1.TaskSetSpec
	Caches   []v1alpha1.Cache
	Statuses []v1alpha1.StageStatus
}

type graph struct {
	Facts
	stages   []*stage
	decision Decision
}

type stage struct {
	*graph
	spec        *v1alpha1.StageSpec
	before      *v1alpha1.StageStatus
	status      v1alpha1.StageStatus
	first, last *v1alpha1.Step
	sets        []v1alpha1.TaskSet

	parents, after, readers []*stage
	demand
	isKeyed  *bool
	lookedUp bool
	// awaited is an ancestor that has yet to show whether it agrees with the Cache that is reused.
	awaited *stage
}

// Decide works out every stage's next step.
func Decide(facts Facts) Decision {
	epoch, leads := facts.Stores.Leads(facts.Stages)
	if !leads {
		return Decision{}
	}
	g := newGraph(facts)
	if g.Job.Active() {
		for changed := true; changed; changed = g.acceptOutputs() {
			g.deriveOutputs()
			g.pullDemand()
		}
	}
	for _, s := range g.stages {
		if g.Job.Active() {
			s.act()
		} else {
			s.halt()
		}
		// A new leader signs at once, which fences the last one before that can miss its stores.
		if s.count(); !reflect.DeepEqual(&s.status, s.before) || (g.Job.Active() && s.spec.ID == 0) {
			s.status.Epoch = epoch
		}
		g.decision.Statuses = append(g.decision.Statuses, s.status)
	}
	return g.decision
}

// Finished reports whether every stage has finished, on inputs that agree with its parents' records.
// Phases alone could mislead, since a rollback takes one write for each stage.
func Finished(job *v1alpha1.Job, stages []v1alpha1.Stage, sets []v1alpha1.TaskSet) bool {
	if slices.ContainsFunc(stages, func(s v1alpha1.Stage) bool { return !s.Finished() }) {
		return false
	}
	g := newGraph(Facts{Job: job, Stages: stages, TaskSets: sets})
	g.deriveOutputs()
	return !slices.ContainsFunc(g.stages, func(s *stage) bool { return s.isResult() && !s.done() })
}

func newGraph(facts Facts) *graph {
	g := &graph{Facts: facts}
	for i := range facts.Stages {
		object := &facts.Stages[i]
		s := &stage{
			graph: g, spec: &object.Spec, before: &object.Status, status: *object.Status.DeepCopy(),
			first: g.Job.Spec.Step(object.Spec.Steps[0]), last: g.Job.Spec.Step(object.Spec.LastStep()),
		}
		for _, input := range s.spec.Inputs {
			parent := g.stages[input.Stage]
			s.parents, parent.readers = append(s.parents, parent), append(parent.readers, s)
		}
		for _, id := range s.spec.After {
			s.after = append(s.after, g.stages[id])
		}
		g.stages = append(g.stages, s)
	}
	for _, set := range facts.TaskSets {
		s := g.stages[set.Spec.Stage]
		s.sets = append(s.sets, set)
	}
	return g
}

func (s *stage) stores() bool   { return len(s.spec.Layouts) > 0 }
func (s *stage) collects() bool { return s.last.Collect && !s.spec.Relay }
func (s *stage) cached() bool   { return s.last.Cache != nil && !s.spec.Relay }
func (s *stage) reads() bool    { return s.first.Read != nil && !s.spec.Relay }
func (s *stage) isResult() bool { return len(s.readers) == 0 || s.collects() }

// surveys reports whether the stage's tasks can be told only by looking at its input.
func (s *stage) surveys() bool {
	shuffle := s.first.Shuffle
	if s.spec.Relay || shuffle == nil {
		return s.reads()
	}
	return shuffle.By != v1alpha1.BySingle && (shuffle.By != v1alpha1.ByHash || shuffle.Partitions == 0)
}

// ran reports whether every task has succeeded on the present inputs, whatever has been lost since.
func (s *stage) ran() bool { return s.status.Output != nil && s.status.Output.Digest != "" }

// done reports whether the Job has all that it needs from the stage itself.
func (s *stage) done() bool {
	return s.ran() && (!s.collects() || s.succeeded(v1alpha1.KindCollect, s.collection())) &&
		(!s.spec.Writes || s.succeeded(v1alpha1.KindSeal, *s.status.Output))
}

// current returns the latest TaskSet of a kind if it is for this output. Any other is void.
func (s *stage) current(kind v1alpha1.TaskKind, output v1alpha1.Output) *v1alpha1.TaskSet {
	if set := v1alpha1.LatestTaskSet(s.sets, s.spec.ID, kind); set != nil && set.Spec.Output.Inputs == output.Inputs {
		return set
	}
	return nil
}

func (s *stage) succeeded(kind v1alpha1.TaskKind, output v1alpha1.Output) bool {
	set := s.current(kind, output)
	return set != nil && set.Status.Phase == v1alpha1.PhaseSucceeded
}
