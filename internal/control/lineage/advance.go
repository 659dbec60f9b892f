package lineage

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// Reasons for which a stage waits.
const (
	ReasonParents     = "WaitingForParents"
	ReasonOutputCheck = "CheckingOutput"
	ReasonStores      = "WaitingForStores"
	ReasonLostInput   = "InputLost"
)

// reasonUncached marks a stage that has succeeded, but whose output is in no Cache.
const reasonUncached = "Uncached"

// advance starts the first thing that the stage still has to do, or says why it waits or is finished.
func (s *stage) advance() {
	s.status.TaskSet = ""
	switch {
	case s.unchecked() && !s.isRunning(v1alpha1.KindSurvey) && !s.isRunning(v1alpha1.KindProbe):
		s.ensureTaskSet(v1alpha1.TaskSetSpec{Kind: v1alpha1.KindCheck, Output: s.outputOfCheck()})
	case s.skipIfBlocked():
	case s.wantKey:
		s.findKey()
	case s.needsWork:
		s.runTasks()
	case s.awaitedSource != nil:
		s.setPhase(v1alpha1.PhaseWaiting, ReasonParents, "its Cache is of use only if stage "+s.awaitedSource.spec.Name()+" comes out as it did before")
	case s.ran() && s.endIfDoomed():
	case s.ran() && !s.done() && s.collects():
		s.ensureTaskSet(v1alpha1.TaskSetSpec{
			Kind: v1alpha1.KindCollect, Output: s.outputOfCollect(),
			Inputs: []v1alpha1.StageOutput{{Stage: s.spec.ID, Output: *s.status.Output}},
		})
	case s.ran() && !s.done() && !s.mayWrite():
		s.waitForOutputCheck()
	case s.ran() && !s.done():
		s.ensureTaskSet(v1alpha1.TaskSetSpec{Kind: v1alpha1.KindSeal, Output: *s.status.Output, Gaps: s.gapsToList(), BadRecords: s.badRecordsToList()})
	case s.status.Cached:
		s.setPhase(v1alpha1.PhaseSkipped, "Cached", "the output is in Cache "+s.status.Key)
	case s.ran():
		s.succeed()
	case slices.ContainsFunc(s.stages, func(other *stage) bool { return other.wantKey && !other.gaveUp() }):
		s.setPhase(v1alpha1.PhasePending, "", "")
	default:
		s.setPhase(v1alpha1.PhaseSkipped, "Cached", "what it leads to is cached")
	}
}

// succeed ends a stage that has run, and says so if it was meant to fill a Cache and has not.
func (s *stage) succeed() {
	switch {
	case s.status.Uncached != "":
		s.setPhase(v1alpha1.PhaseSucceeded, reasonUncached, s.status.Uncached)
	case s.cached() && !s.whole():
		s.setPhase(v1alpha1.PhaseSucceeded, reasonUncached, "the output lacks that of tasks that failed")
	default:
		s.setPhase(v1alpha1.PhaseSucceeded, "", "")
	}
}

// findKey runs the Probe that the stage's cache key needs, unless the key must wait for earlier stages.
func (s *stage) findKey() {
	waitsToList := s.reads() && slices.ContainsFunc(s.after, (*stage).hasNotRun)
	if s.spec.Relay || waitsToList || s.status.Probe != nil {
		s.setPhase(v1alpha1.PhaseWaiting, ReasonParents, "its cache key depends on earlier stages")
		return
	}
	s.ensureTaskSet(v1alpha1.TaskSetSpec{Kind: v1alpha1.KindProbe, Output: s.outputOfProbe()})
}

// runTasks runs the stage's commands, or a built-in task that goes before or after them, once its parents have run.
func (s *stage) runTasks() {
	if s.awaitsStores() {
		s.waitForStores()
		return
	}
	if parent := cmp.Or(s.unfinishedParent(), s.unconfirmedParent()); parent != nil {
		s.setPhase(v1alpha1.PhaseWaiting, ReasonParents, "waiting for stage "+parent.spec.Name())
		return
	}
	if s.lacksProbe() {
		s.ensureTaskSet(v1alpha1.TaskSetSpec{Kind: v1alpha1.KindProbe, Output: s.outputOfProbe(), PodOnly: true})
		return
	}
	if recheck, due := s.recheck(); due {
		s.ensureTaskSet(v1alpha1.TaskSetSpec{Kind: v1alpha1.KindProbe, Output: recheck})
		return
	}
	spec := v1alpha1.TaskSetSpec{Inputs: s.inputs()}
	switch {
	case s.lacksSurvey():
		spec.Kind, spec.Output, spec.EarlierSurvey = v1alpha1.KindSurvey, s.status.Survey.Output, s.earlierSurvey()
	case s.status.Output.Tasks > wire.MaxTasks:
		s.setPhase(v1alpha1.PhaseFailed, v1alpha1.ReasonLimitExceeded,
			fmt.Sprintf("step %s would have %d tasks; the limit is %d", s.first.Name, s.status.Output.Tasks, wire.MaxTasks))
		return
	case !s.mayWrite():
		s.waitForOutputCheck()
		return
	case s.awaitsReuse():
		spec.Kind, spec.Output, spec.Survey = v1alpha1.KindReuse, *s.status.Output, s.survey()
		s.offerEarlierWork(&spec)
	default:
		spec.Kind, spec.Output, spec.Survey = v1alpha1.KindRun, *s.status.Output, s.survey()
		spec.FailedBefore = countByStep(s.gaps())
	}
	spec.Output.Digest, spec.Output.Absent = "", ""
	s.ensureTaskSet(spec)

	lost := firstStage(s.parents, func(p *stage) bool { return !p.inStores() })
	if lost != nil && s.status.Phase == v1alpha1.PhaseRunning {
		s.setPhase(v1alpha1.PhaseWaiting, ReasonLostInput, "waiting for the lost output of stage "+lost.spec.Name())
	}
}

func (s *stage) inputs() (inputs []v1alpha1.StageOutput) {
	for _, parent := range s.parents {
		inputs = append(inputs, v1alpha1.StageOutput{Stage: parent.spec.ID, Output: *parent.status.Output})
	}
	return inputs
}

func (s *stage) survey() *v1alpha1.Output {
	if s.status.Survey == nil {
		return nil
	}
	return new(s.status.Survey.Output)
}

// waitForStores leaves the stage's TaskSet running, since the missing blocks may still be reported.
func (s *stage) waitForStores() {
	s.status.TaskSet = s.before.TaskSet
	s.setPhase(v1alpha1.PhaseWaiting, ReasonStores, "waiting for the stores to report what they hold")
}
