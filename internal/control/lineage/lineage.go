// Package lineage decides what each stage of a Job does next: run, wait, reuse a Cache, or be
// resubmitted because its output was lost. [Decide] is the entry point. It keeps nothing between
// calls, and knows only what is in the Job's objects and the tracker. It works in three steps:
//
//  1. outputs.go names the output that each stage must make by a hash of its inputs, which include
//     its parents' digests. A recorded output or TaskSet with any other hash is void. So a parent
//     that is rebuilt to the same digest reruns nothing, and one that comes out differently reruns
//     every stage that read it.
//  2. demand.go finds the stages that the Job's results still depend on. Only those run, so lost
//     output is rebuilt no further back than it is needed, and a reused Cache skips its ancestors.
//  3. advance.go chooses each stage's next kind of task, and resubmit.go submits the stage, or
//     resubmits it with just the tasks whose output is missing.
//
// Two things spare a stage some of its tasks. gaps.go finds those that give no output, and keepgoing.go what cannot
// run without them. reuse.go takes over the output of earlier tasks with the same input, from a cache by input
// (inputcache.go) or from a failed Job (resume.go).
//
// The caller creates the decision's TaskSets and Caches, and then writes its Statuses in order,
// stopping at the first write that fails. That records a parent's digest before any reader starts.
package lineage

import (
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/tracker"
)

// Facts are the input of Decide.
type Facts struct {
	Job *v1alpha1.Job
	// Stages are all of the Job's Stages, indexed by id.
	Stages   []v1alpha1.Stage
	TaskSets []v1alpha1.TaskSet
	// Caches are all the Caches in the Job's namespace.
	Caches []v1alpha1.Cache
	Stores Stores
	Now    time.Time
}

// Stores is what the coordinator knows of the stores. It must be at least as recent as the TaskSets,
// or the blocks of a task that has just succeeded would seem to be lost.
type Stores interface {
	Blocks() *tracker.Tracker
	// Settled is false while a store may still report blocks that the tracker lacks.
	Settled() bool
	// LastLoss says how blocks of a dataset were last lost, if that is known.
	LastLoss(tracker.Dataset) string
	// InUse reports whether a Job that is not ending has an output in this scope.
	InUse(scope string) bool
	// RanIn describes the pod in which a task of a Job's stage first succeeded, if this leader has seen one do so.
	RanIn(job types.UID, stage int32) *v1alpha1.PodContents
	// Leads returns this leader's epoch, and whether it may decide. It may not for a while after a later
	// leader has written one of the Stages, because the stores now report to that leader.
	Leads([]v1alpha1.Stage) (epoch int64, leads bool)
}

// Decision is what the caller must write to the API.
type Decision struct {
	// Submit are the TaskSets to create.
	Submit   []v1alpha1.TaskSetSpec
	Caches   []v1alpha1.Cache
	Statuses []v1alpha1.StageStatus
}

// graph is the state of one call of Decide.
type graph struct {
	Facts
	stages   []*stage
	decision Decision
}

// stage is one Stage of the graph. Its status starts as a copy of before, the status in the API.
type stage struct {
	*graph
	spec        *v1alpha1.StageSpec
	before      *v1alpha1.StageStatus
	status      v1alpha1.StageStatus
	first, last *v1alpha1.Step
	sets        []v1alpha1.TaskSet

	parents, after, readers []*stage
	demand
	isKeyed       *bool
	cacheLookedUp bool
	// awaitedSource is an ancestor that must finish before it is known whether the reused Cache is valid.
	awaitedSource *stage
	// stuck is true if the stage, or one that it needs, has failed in a way that leaves it without its output.
	stuck bool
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
			s.advance()
			s.tendInputCaches()
		} else {
			s.halt()
		}
		// A new leader writes its epoch to stage 0 even if nothing else has changed, which stops the old
		// leader. Otherwise the old one would take the stores that have left it for lost, and resubmit.
		if s.sumTaskSets(); !reflect.DeepEqual(&s.status, s.before) || (g.Job.Active() && s.spec.ID == 0) {
			s.status.Epoch = epoch
		}
		g.decision.Statuses = append(g.decision.Statuses, s.status)
	}
	return g.decision
}

// Finished reports whether every stage has finished, on inputs that match its parents' recorded digests.
// Phases alone could mislead: when a parent's digest changes, its readers' statuses are written one by one.
func Finished(job *v1alpha1.Job, stages []v1alpha1.Stage, sets []v1alpha1.TaskSet) bool {
	if slices.ContainsFunc(stages, func(s v1alpha1.Stage) bool { return !s.Finished() }) {
		return false
	}
	g := newGraph(Facts{Job: job, Stages: stages, TaskSets: sets})
	g.deriveOutputs()
	return !slices.ContainsFunc(g.stages, func(s *stage) bool { return (s.isResult() && !s.done()) || s.excess() != nil })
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

func (s *stage) storesOutput() bool { return len(s.spec.Layouts) > 0 }
func (s *stage) collects() bool     { return s.last.Collect && !s.spec.Relay }
func (s *stage) keepsOutput() bool  { return s.last.KeepOutput && !s.spec.Relay }
func (s *stage) fillsCache() bool   { return s.last.Cache != nil && !s.spec.Relay }
func (s *stage) perInput() bool     { return s.fillsCache() && s.last.CachedPerInput() }
func (s *stage) cached() bool       { return s.fillsCache() && !s.perInput() }
func (s *stage) reads() bool        { return s.first.Read != nil && !s.spec.Relay }
func (s *stage) isResult() bool     { return len(s.readers) == 0 || s.collects() || s.keepsOutput() }

// oneToOne reports whether each of the stage's tasks reads one task of this parent, given by its position.
func (s *stage) oneToOne(parent int) bool {
	return s.spec.Inputs[parent].Role == v1alpha1.RoleFrom && (s.spec.Relay || s.first.Shuffle == nil) && !s.spec.Packs
}

// surveys reports whether the stage needs a Survey, because the data decides what its tasks are.
func (s *stage) surveys() bool {
	shuffle := s.first.Shuffle
	if s.spec.Relay || shuffle == nil {
		return !s.spec.Relay && s.first.ReadsOutside()
	}
	return shuffle.By != v1alpha1.BySingle && (shuffle.By != v1alpha1.ByHash || shuffle.Partitions == 0)
}

// ran reports whether every task has succeeded on the current inputs, even if blocks were lost since.
func (s *stage) ran() bool { return s.status.Output != nil && s.status.Output.Digest != "" }

func (s *stage) hasNotRun() bool { return !s.ran() }

// done reports whether the stage has run, and its output is collected and sealed where that is needed.
func (s *stage) done() bool {
	return s.ran() && (!s.collects() || s.succeeded(v1alpha1.KindCollect, s.outputOfCollect())) &&
		(!s.spec.Writes || s.succeeded(v1alpha1.KindSeal, *s.status.Output))
}

// current returns the stage's latest TaskSet of a kind, or nil if that was for another output and so is void.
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

// firstStage returns the first of the stages that matches, or nil.
func firstStage(stages []*stage, matches func(*stage) bool) *stage {
	if i := slices.IndexFunc(stages, matches); i >= 0 {
		return stages[i]
	}
	return nil
}
