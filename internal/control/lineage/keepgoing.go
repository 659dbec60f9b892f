package lineage

import (
	"fmt"
	"slices"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// With keepGoing, every task that fails for good becomes a gap, so that the others run on. A stage with gaps that
// maxFailedTasks does not allow fails when it has run. Its one-to-one readers still run the tasks that have a
// parent, and any other stage that needs it is skipped. The Job fails once every stage has ended.

// ReasonParentFailed marks a stage that cannot run because a stage that it needs has failed.
const ReasonParentFailed = "ParentFailed"

// excess describes a gap that the stage's steps do not allow, or returns nil.
func (s *stage) excess() *v1alpha1.Cause {
	gaps := s.gaps()
	counts := countByStep(gaps)
	for _, gap := range gaps {
		if wire.BlamesTask(gap.Reason, gap.ExitCode) && counts[gap.Step] <= s.Job.Spec.Step(gap.Step).Allowance(s.status.Output.Tasks) {
			continue
		}
		return &v1alpha1.Cause{Reason: gap.Reason, Message: fmt.Sprintf(
			"step %s: %d of %d tasks failed, such as %s", gap.Step, counts[gap.Step], s.status.Output.Tasks, DescribeFirstTask(gap))}
	}
	return nil
}

// spoilt reports whether the stage's output lacks tasks that it may not do without.
func (s *stage) spoilt() bool {
	return slices.ContainsFunc(s.withGaps(), func(source *stage) bool { return source.excess() != nil })
}

// blocker returns a stage whose failure keeps this one from running, or nil.
func (s *stage) blocker() *stage {
	for position, parent := range s.parents {
		if (parent.stuck && !parent.inStores()) || (!s.oneToOne(position) && parent.ran() && parent.spoilt()) {
			return parent
		}
	}
	if source := s.awaitedSource; source != nil && source.stuck {
		return source
	}
	return firstStage(s.after, func(earlier *stage) bool {
		return (earlier.stuck && !earlier.ran()) || (earlier.ran() && earlier.spoilt())
	})
}

// skipIfBlocked skips a stage that has work to do and never will be able to, and reports whether it did.
func (s *stage) skipIfBlocked() bool {
	if !s.Job.Spec.KeepGoing || (!s.wantKey && !s.needsWork && s.awaitedSource == nil) {
		return false
	}
	blocker := s.blocker()
	if blocker == nil {
		blocker = firstStage(s.parents, func(p *stage) bool { return p.stuck && (p.awaitedSource != nil || p.wantKey) })
	}
	if blocker != nil {
		s.setPhase(v1alpha1.PhaseSkipped, ReasonParentFailed, "not run because stage "+blocker.spec.Name()+" did not finish")
		s.stuck = true
	}
	return blocker != nil
}

// gaveUp reports whether the stage had failed, or was blocked, as of its last status.
func (s *stage) gaveUp() bool {
	return s.before.Phase == v1alpha1.PhaseFailed || s.before.Reason == ReasonParentFailed
}

// endIfDoomed ends a stage that has run, with nothing collected or sealed, if the Job is sure to fail. It reports
// whether it did.
func (s *stage) endIfDoomed() bool {
	if !s.Job.Spec.KeepGoing {
		return false
	}
	if cause := s.excess(); cause != nil {
		s.setPhase(v1alpha1.PhaseFailed, cause.Reason, cause.Clipped().Message)
		s.stuck = false // What it did make can still be read.
		return true
	}
	doomed := !s.done() && (s.spoilt() || slices.ContainsFunc(s.stages[:s.spec.ID], func(other *stage) bool { return other.stuck }))
	if doomed {
		s.succeed()
	}
	return doomed
}
