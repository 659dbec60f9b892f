package lineage

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/indexes"
	"github.com/millrace-dev/millrace/internal/control/tracker"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// Reasons for which a stage waits.
const (
	ReasonParents     = "WaitingForParents"
	ReasonOutputCheck = "CheckingOutput"
	ReasonStores      = "WaitingForStores"
	ReasonLostInput   = "InputLost"
)

// act gives the stage the first thing that it still has to do.
func (s *stage) act() {
	s.status.TaskSet = ""
	switch {
	case s.unchecked() && !s.busyWith(v1alpha1.KindSurvey) && !s.busyWith(v1alpha1.KindProbe):
		s.pursue(v1alpha1.TaskSetSpec{Kind: v1alpha1.KindCheck, Output: s.check()})
	case s.wantKey:
		s.findKey()
	case s.working:
		s.work()
	case s.awaited != nil:
		s.enter(v1alpha1.PhaseWaiting, ReasonParents, "its Cache is of use only if stage "+s.awaited.spec.Name()+" comes out as it did before")
	case s.ran() && !s.done() && s.collects():
		s.pursue(v1alpha1.TaskSetSpec{
			Kind: v1alpha1.KindCollect, Output: s.collection(),
			Inputs: []v1alpha1.StageOutput{{Stage: s.spec.ID, Output: *s.status.Output}},
		})
	case s.ran() && !s.done() && !s.mayWrite():
		s.waitForOutput()
	case s.ran() && !s.done():
		s.pursue(v1alpha1.TaskSetSpec{Kind: v1alpha1.KindSeal, Output: *s.status.Output})
	case s.status.Reused:
		s.enter(v1alpha1.PhaseSkipped, "Cached", "the output is in Cache "+s.status.Key)
	case s.ran() && s.status.Uncached != "":
		s.enter(v1alpha1.PhaseSucceeded, "Uncached", s.status.Uncached)
	case s.ran():
		s.enter(v1alpha1.PhaseSucceeded, "", "")
	case slices.ContainsFunc(s.stages, func(other *stage) bool { return other.wantKey }):
		s.enter(v1alpha1.PhasePending, "", "")
	default:
		s.enter(v1alpha1.PhaseSkipped, "Cached", "what it leads to is cached")
	}
}

func (s *stage) findKey() {
	waitsToList := s.reads() && slices.ContainsFunc(s.after, func(earlier *stage) bool { return !earlier.ran() })
	if s.spec.Relay || waitsToList || s.status.Probe != nil {
		s.enter(v1alpha1.PhaseWaiting, ReasonParents, "its cache key depends on earlier stages")
		return
	}
	s.pursue(v1alpha1.TaskSetSpec{Kind: v1alpha1.KindProbe, Output: s.probe()})
}

func (s *stage) work() {
	if s.awaitsStores() {
		s.waitForStores()
		return
	}
	if parent := cmp.Or(s.unfinishedParent(), s.doubtfulParent()); parent != nil {
		s.enter(v1alpha1.PhaseWaiting, ReasonParents, "waiting for stage "+parent.spec.Name())
		return
	}
	if recheck, due := s.recheck(); due {
		s.pursue(v1alpha1.TaskSetSpec{Kind: v1alpha1.KindProbe, Output: recheck})
		return
	}
	order := v1alpha1.TaskSetSpec{Kind: v1alpha1.KindRun}
	for _, parent := range s.parents {
		order.Inputs = append(order.Inputs, v1alpha1.StageOutput{Stage: parent.spec.ID, Output: *parent.status.Output})
	}
	survey := s.status.Survey
	switch {
	case survey != nil && !s.Stores.Blocks().Has(survey.Output):
		order.Kind, order.Output = v1alpha1.KindSurvey, survey.Output
	case s.status.Output.Tasks > wire.MaxTasks:
		s.enter(v1alpha1.PhaseFailed, v1alpha1.ReasonLimitExceeded,
			fmt.Sprintf("step %s would have %d tasks; the limit is %d", s.first.Name, s.status.Output.Tasks, wire.MaxTasks))
		return
	case !s.mayWrite():
		s.waitForOutput()
		return
	default:
		order.Output = *s.status.Output
		if survey != nil {
			order.Survey = new(survey.Output)
		}
	}
	order.Output.Digest = ""
	s.pursue(order)

	lost := slices.IndexFunc(s.parents, func(p *stage) bool { return !p.present() })
	if lost >= 0 && s.status.Phase == v1alpha1.PhaseRunning {
		s.enter(v1alpha1.PhaseWaiting, ReasonLostInput, "waiting for the lost output of stage "+s.parents[lost].spec.Name())
	}
}

// pursue keeps a TaskSet at work on an order: the current one, or else a new one.
func (s *stage) pursue(order v1alpha1.TaskSetSpec) {
	set := s.current(order.Kind, order.Output)
	switch {
	case set != nil && set.Status.Phase == v1alpha1.PhaseFailed:
		s.enter(v1alpha1.PhaseFailed, set.Status.Failure.Reason, set.Status.Failure.Message)
	case set != nil && set.Status.Phase != v1alpha1.PhaseSucceeded:
		s.follow(&set.Spec)
	case (set != nil || s.ran() && order.Kind == v1alpha1.KindRun) && !s.Stores.Settled():
		s.waitForStores()
	default:
		s.submit(order, set != nil)
	}
}

// waitForStores leaves the stage's TaskSet at work, since nothing may be lost after all.
func (s *stage) waitForStores() {
	s.status.TaskSet = s.before.TaskSet
	s.enter(v1alpha1.PhaseWaiting, ReasonStores, "waiting for the stores to report what they hold")
}

func (s *stage) follow(order *v1alpha1.TaskSetSpec) {
	s.status.TaskSet = order.Name()
	phase := v1alpha1.PhaseRunning
	if order.Kind == v1alpha1.KindCheck || (order.Kind == v1alpha1.KindProbe && s.lacksKey()) {
		phase = v1alpha1.PhasePending
	}
	s.enter(phase, "", order.Why)
}

// submit orders the tasks whose output is missing.
func (s *stage) submit(order v1alpha1.TaskSetSpec, again bool) {
	order.Job, order.Stage, order.Attempt, order.Headway = s.spec.Job, s.spec.ID, 1, s.headway()
	missing := indexes.Below(1)
	if order.Kind == v1alpha1.KindRun {
		missing = indexes.Below(order.Output.Tasks)
		missing.AndNot(s.Stores.Blocks().Held(tracker.Of(order.Output)))
	}
	order.Indexes = indexes.Format(missing)

	if last := v1alpha1.LatestTaskSet(s.sets, s.spec.ID, order.Kind); last != nil {
		// The Stage may be older than its TaskSets, and the order void. Writing its status first tells.
		if order.Kind == v1alpha1.KindRun && last.Spec.Attempt > s.before.Attempts {
			s.enter(v1alpha1.PhasePending, "", "")
			return
		}
		order.Attempt, order.Why = last.Spec.Attempt+1, s.whyAgain(order.Kind)
	}
	if again || (s.ran() && order.Kind == v1alpha1.KindRun) {
		order.Why = fmt.Sprintf("the output of %d of %d tasks was lost: %s", missing.GetCardinality(), order.Output.Tasks,
			cmp.Or(s.Stores.LastLoss(tracker.Of(order.Output)), "no store has it"))
	}
	limit := s.Job.Spec.Retry.MaxStageAttempts
	if s.status.Uncached != "" {
		limit++ // The attempt under its key is not held against it.
	}
	if stalled := s.stalledAttempts(&order); stalled >= limit {
		s.enter(v1alpha1.PhaseFailed, v1alpha1.ReasonStageAttemptsExceeded,
			fmt.Sprintf("stage %s (%s) was submitted %d times in a row with no progress; %s", s.spec.Name(), s.spec.Pipeline, stalled, order.Why))
		return
	}
	s.decision.Submit = append(s.decision.Submit, order)
	s.sets = append(s.sets, v1alpha1.TaskSet{Spec: order})
	s.follow(&order)
}

// whyAgain says why an order follows one for other output.
func (s *stage) whyAgain(kind v1alpha1.TaskKind) string {
	switch {
	case routine(kind):
		return ""
	case s.status.Uncached != "":
		return "it must do without a cache: " + s.status.Uncached
	}
	return "its input came out differently when it was made again"
}

// routine reports whether tasks of this kind are repeated as a matter of course: a Probe at most once
// for each attempt to run, and a Check each time that the Job is given its turn.
func routine(kind v1alpha1.TaskKind) bool {
	return kind == v1alpha1.KindProbe || kind == v1alpha1.KindCheck
}

// stalledAttempts counts the attempts since the last one after which more was done than ever before.
// An order that became void before anything ran was no attempt. Nor is a routine one.
func (s *stage) stalledAttempts(next *v1alpha1.TaskSetSpec) (stalled int32) {
	tried := slices.DeleteFunc(slices.Clone(s.sets), func(set v1alpha1.TaskSet) bool {
		return set.Spec.Kind != next.Kind || routine(set.Spec.Kind) ||
			(set.Status.Launched == 0 && set.Status.Phase != v1alpha1.PhaseSucceeded)
	})
	slices.SortFunc(tried, func(a, b v1alpha1.TaskSet) int { return cmp.Compare(a.Spec.Attempt, b.Spec.Attempt) })
	var headways []int64
	for _, set := range tried {
		headways = append(headways, set.Spec.Headway)
	}
	headways = append(headways, next.Headway)
	return int32(len(headways) - 1 - slices.Index(headways, slices.Max(headways)))
}

// headway counts the tasks that are done in this stage and in all that read it, however indirectly.
func (s *stage) headway() (tasks int64) {
	below := map[*stage]bool{s: true}
	for _, other := range s.stages[s.spec.ID:] {
		if other == s || slices.ContainsFunc(other.parents, func(p *stage) bool { return below[p] }) {
			below[other] = true
			tasks += int64(other.succeededTasks())
		}
	}
	return tasks
}
