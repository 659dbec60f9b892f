package lineage

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/indexes"
	"github.com/millrace-dev/millrace/internal/control/tracker"
)

// ensureTaskSet is called when the stage lacks the output that spec names. It leaves that to the
// current TaskSet if one is unfinished, and otherwise submits the stage, or resubmits it.
func (s *stage) ensureTaskSet(spec v1alpha1.TaskSetSpec) {
	set := s.current(spec.Kind, spec.Output)
	// Output that was made once and is needed again has been lost. A reused Cache was made with no TaskSet.
	lost := set != nil || (s.ran() && spec.Kind == v1alpha1.KindRun)
	// So was a batch's Survey, if a leader has died with its TaskSet in memory.
	surveyed := spec.Kind == v1alpha1.KindSurvey && s.status.Survey.Digest != ""
	switch {
	case set != nil && set.Status.Phase == v1alpha1.PhaseFailed:
		s.setPhase(v1alpha1.PhaseFailed, set.Status.Failure.Reason, set.Status.Failure.Message)
	case set != nil && set.Status.Phase != v1alpha1.PhaseSucceeded:
		s.activate(&set.Spec)
	case (lost || surveyed || s.restsOnEarlierBlocks(spec.Kind)) && !s.Stores.Settled():
		s.waitForStores()
	default:
		s.submit(spec, lost)
	}
}

// submit adds a TaskSet with just the tasks whose output is missing, and says why if it is a
// resubmission. It fails the stage instead once retry.maxStageAttempts have made no progress.
func (s *stage) submit(spec v1alpha1.TaskSetSpec, lost bool) {
	spec.Job, spec.Stage, spec.Attempt, spec.Headway = s.spec.Job, s.spec.ID, 1, s.headway()
	missing := indexes.Below(1)
	if spec.Kind == v1alpha1.KindRun {
		missing = s.missing()
	}
	spec.Indexes = indexes.Format(missing)

	if last := v1alpha1.LatestTaskSet(s.sets, s.spec.ID, spec.Kind); last != nil {
		// A Stage that does not count its last TaskSet may be a stale copy, and would then give the new
		// TaskSet void inputs. Only write its status for now: that write fails if the copy is stale.
		if spec.Kind == v1alpha1.KindRun && last.Spec.Attempt > s.before.Attempts {
			s.setPhase(v1alpha1.PhasePending, "", "")
			return
		}
		spec.Attempt, spec.Why = last.Spec.Attempt+1, s.whyReplaced(spec.Kind)
	}
	if lost {
		spec.Why = fmt.Sprintf("the output of %d of %d tasks was lost: %s", missing.GetCardinality(), spec.Output.Tasks,
			cmp.Or(s.Stores.LastLoss(tracker.Of(spec.Output)), "no store has it"))
	}
	limit := s.Job.Spec.Retry.MaxStageAttempts
	if s.status.Uncached != "" {
		limit++ // The attempt that found the cache key to be stale does not count.
	}
	if stalled := s.stalledAttempts(&spec); stalled >= limit {
		s.setPhase(v1alpha1.PhaseFailed, v1alpha1.ReasonStageAttemptsExceeded,
			fmt.Sprintf("stage %s (%s) was submitted %d times in a row with no progress; %s", s.spec.Name(), s.spec.Pipeline, stalled, spec.Why))
		return
	}
	s.decision.Submit = append(s.decision.Submit, spec)
	s.sets = append(s.sets, v1alpha1.TaskSet{Spec: spec})
	s.activate(&spec)
}

// missing returns the tasks that have yet to give their output, or whose blocks are lost.
func (s *stage) missing() *roaring.Bitmap {
	missing := indexes.Below(s.status.Output.Tasks)
	missing.AndNot(s.absent())
	if s.storesOutput() {
		missing.AndNot(s.Stores.Blocks().Held(tracker.Of(*s.status.Output)))
	} else {
		missing.AndNot(indexes.Of(s.reuse().Tasks))
	}
	return missing
}

// activate names a TaskSet in the stage's status, which is what lets its tasks run.
func (s *stage) activate(spec *v1alpha1.TaskSetSpec) {
	s.status.TaskSet = spec.Name()
	s.recordResubmission(spec)
	phase := v1alpha1.PhaseRunning
	if spec.Kind == v1alpha1.KindCheck || (spec.Kind == v1alpha1.KindProbe && s.lacksKey()) {
		phase = v1alpha1.PhasePending
	}
	s.setPhase(phase, "", spec.Why)
}

// whyReplaced says why a new TaskSet replaces one that was for another output.
func (s *stage) whyReplaced(kind v1alpha1.TaskKind) string {
	switch {
	case isRoutine(kind):
		return ""
	case s.status.Uncached != "":
		return "it must do without a cache: " + s.status.Uncached
	}
	return "its input came out differently when it was made again"
}

// isRoutine reports whether TaskSets of this kind are repeated with no fault behind it: a Probe or a Reuse
// at most once for each Run, and a Check each time that the Job is given its turn at its output paths.
func isRoutine(kind v1alpha1.TaskKind) bool {
	return kind == v1alpha1.KindProbe || kind == v1alpha1.KindReuse || kind == v1alpha1.KindCheck
}

// stalledAttempts counts the TaskSets of next's kind that have run since headway last reached a new high.
// It leaves out routine ones, and those that became void before any task started.
func (s *stage) stalledAttempts(next *v1alpha1.TaskSetSpec) (stalled int32) {
	tried := slices.DeleteFunc(slices.Clone(s.sets), func(set v1alpha1.TaskSet) bool {
		return set.Spec.Kind != next.Kind || isRoutine(set.Spec.Kind) ||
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

// headway counts the finished tasks of this stage and of all its descendants.
func (s *stage) headway() (tasks int64) {
	descends := map[*stage]bool{s: true}
	for _, other := range s.stages[s.spec.ID:] {
		if other == s || slices.ContainsFunc(other.parents, func(p *stage) bool { return descends[p] }) {
			descends[other] = true
			tasks += int64(other.succeededTasks())
		}
	}
	return tasks
}
