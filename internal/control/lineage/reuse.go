package lineage

import (
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/indexes"
)

// A stage that is cached by input, or resumed, runs a Reuse before its commands. This package chooses the sources:
// earlier outputs of the same steps. The Reuse task compares the signatures of their tasks' inputs with those of
// the stage's own, and moves what matches into the stage's output. The Run then has only the tasks that are missing.

// awaitsReuse reports whether the stage has yet to look for earlier output.
func (s *stage) awaitsReuse() bool {
	return (s.cachesByInput() || s.resumes()) && s.status.Output.Tasks > 0 && !s.succeeded(v1alpha1.KindReuse, *s.status.Output)
}

// reuse returns what the Reuse of the stage's present output has found.
func (s *stage) reuse() v1alpha1.Reuse {
	if s.status.Output != nil {
		if set := s.current(v1alpha1.KindReuse, *s.status.Output); set != nil && set.Status.Reuse != nil {
			return *set.Status.Reuse
		}
	}
	return v1alpha1.Reuse{}
}

// offerEarlierWork tells a Reuse where to look.
func (s *stage) offerEarlierWork(spec *v1alpha1.TaskSetSpec) {
	spec.EarlierSurvey = s.earlierSurvey()
	if !s.storesOutput() && !s.spec.Writes {
		spec.Finished = indexes.Format(s.stillFinished())
		return
	}
	offer := func(source v1alpha1.Output) {
		source.Digest, source.Absent = "", ""
		if !slices.Contains(spec.Sources, source) {
			spec.Sources = append(spec.Sources, source)
		}
	}
	// An earlier Reuse, for input that has changed since, may have moved the blocks to an output of its own.
	for _, set := range s.sets {
		if set.Spec.Kind == v1alpha1.KindReuse && !slices.ContainsFunc(s.sets, notAsProbed) {
			offer(set.Spec.Output)
		}
	}
	if s.resumes() {
		offer(*s.spec.Earlier.Output)
	}
	for _, cache := range s.inputCachesToSearch() {
		offer(cache.Spec.Output)
	}
}

// restsOnEarlierBlocks reports whether a TaskSet of this kind would repeat work if it were submitted before all
// stores have said what they hold.
func (s *stage) restsOnEarlierBlocks(kind v1alpha1.TaskKind) bool {
	return s.storesOutput() && (kind == v1alpha1.KindReuse || (kind == v1alpha1.KindRun && s.reuse().Tasks != ""))
}

// finishedTasks returns the tasks that have been reused or have succeeded, whether or not their blocks are still there.
func (s *stage) finishedTasks() *roaring.Bitmap {
	finished := indexes.Of(s.reuse().Tasks)
	for _, set := range s.runsOfOutput() {
		finished.Or(indexes.Of(set.Status.Done))
	}
	return finished
}

// reportReuse says in the status how much was reused or, if a resumed stage could reuse nothing, why.
func (s *stage) reportReuse() {
	status := &s.status
	status.Reused, status.NotReused = indexes.Count(s.reuse().Tasks), ""
	switch {
	case status.Cached:
		status.Reused = status.Output.Tasks
	case s.spec.Earlier != nil && status.Output != nil && status.Reused == 0 && !s.awaitsReuse():
		status.NotReused = s.whyNotReused()
	}
}
