package coordinator

import (
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"
	"k8s.io/utils/ptr"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/indexes"
	"github.com/millrace-dev/millrace/internal/control/lineage"
	"github.com/millrace-dev/millrace/internal/control/scheduler"
	"github.com/millrace-dev/millrace/internal/control/tracker"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// A task that has failed for good becomes a gap if its step's maxFailedTasks has room, or the Job has keepGoing.
// The TaskSet's status always says which tasks are gaps, but has the messages of only the first. Those of the
// others are kept in memory for _FAILED, where a new leader can give only their reason and exit code.
const (
	// maxSingleGaps is how many gaps of a TaskSet have a record each. Beyond maxGapRecords, exit codes and reasons
	// are dropped too, since each record may have a large set of indexes.
	maxSingleGaps = 50
	maxGapRecords = maxSingleGaps + 4
	// maxDetailedGaps is how many of a Job's gaps have their messages in memory.
	maxDetailedGaps = 20_000
	// maxGapText bounds each part of a gap's record.
	maxGapText = 300
)

// reasonVarious is the reason of a record whose tasks have failed in different ways.
const reasonVarious = "TaskFailed"

type gapState struct {
	// failed has the TaskSet's gaps, by step.
	failed map[v1alpha1.StepName]*roaring.Bitmap
	// newGaps are those that the TaskSet's status did not have when it was last read.
	newGaps []newGap
}

type newGap struct {
	index uint32
	v1alpha1.Gap
}

// acceptGap is asked about the last attempt of a task that has failed for good, and reports whether the others go on.
func (s *set) acceptGap(a *scheduler.Attempt) bool {
	failure := wire.FailureOf(a.Outcome.Cause)
	if s.Spec.Kind != v1alpha1.KindRun || failure.GetReason() == wire.ReasonNotAsProbed {
		return false
	}
	step := s.chargedStep(failure)
	allowed := wire.BlamesTask(failure.GetReason(), failure.ExitCode) && !s.stage().Relay && s.failedTasks(step.Name) < step.Allowance(s.Spec.Output.Tasks)
	if !allowed && (!s.job.Spec.KeepGoing || s.stage().Relay) {
		return false
	}
	gap := v1alpha1.Gap{
		Step: step.Name, Reason: failure.GetReason(), ExitCode: failure.ExitCode, Input: v1alpha1.ClipText(a.Input, maxGapText), Message: briefly(failure),
	}
	s.gapsOf(step.Name).Add(a.Index)
	s.newGaps = append(s.newGaps, newGap{a.Index, gap})
	if j, made := s.job, tracker.Of(s.Spec.Output); j.detailedGaps < maxDetailedGaps {
		j.gapDetails[made], j.detailedGaps = append(j.gapDetails[made], wireGap(gap, roaring.BitmapOf(a.Index))), j.detailedGaps+1
	}
	return true
}

// chargedStep returns the step whose maxFailedTasks a failure counts against. Fused steps share their pod, so a
// failure of the pod goes to the first that has an allowance.
func (s *set) chargedStep(failure *wire.Failure) *v1alpha1.Step {
	steps, name := s.stage().Steps, v1alpha1.StepName(failure.GetStep())
	if slices.Contains(steps, name) && failure.GetClass() != wire.Failure_CLASS_OUT_OF_MEMORY {
		return s.job.Spec.Step(name)
	}
	tolerant := slices.IndexFunc(steps, func(name v1alpha1.StepName) bool { return s.job.Spec.Step(name).AllowsGaps() })
	return s.job.Spec.Step(steps[max(tolerant, 0)])
}

// failedTasks counts a step's gaps, those of its stage's earlier TaskSets included.
func (s *set) failedTasks(step v1alpha1.StepName) int32 {
	return s.Spec.FailedBefore[step] + int32(s.gapsOf(step).GetCardinality())
}

func (s *set) gapsOf(step v1alpha1.StepName) *roaring.Bitmap {
	if s.failed == nil {
		s.failed = map[v1alpha1.StepName]*roaring.Bitmap{}
	}
	if s.failed[step] == nil {
		s.failed[step] = roaring.New()
	}
	return s.failed[step]
}

// briefly describes a failure by its message and the very end of what the command printed.
func briefly(failure *wire.Failure) string {
	end := func(text string) string { return strings.ToValidUTF8(text[max(0, len(text)-maxGapText):], "") }
	return describeFailure(&wire.Failure{
		Message: v1alpha1.ClipText(failure.GetMessage(), 2*maxGapText), ExitCode: failure.ExitCode, Stderr: end(failure.GetStderr()), Stdout: end(failure.GetStdout()),
	})
}

// takeRecordedGaps returns the gaps in the TaskSet's status. What that status says of a task stands, since another
// leader may have written it.
func (s *set) takeRecordedGaps() *roaring.Bitmap {
	recorded := roaring.New()
	clear(s.failed)
	for _, gap := range s.Status.Gaps {
		tasks := indexes.Of(gap.Indexes)
		s.gapsOf(gap.Step).Or(tasks)
		recorded.Or(tasks)
	}
	if len(s.newGaps) == 0 {
		return recorded
	}
	decided := roaring.Or(recorded, indexes.Of(s.Status.Done))
	s.newGaps = slices.DeleteFunc(s.newGaps, func(gap newGap) bool { return decided.Contains(gap.index) })
	for _, gap := range s.newGaps {
		s.gapsOf(gap.Step).Add(gap.index)
	}
	return recorded
}

// gaps returns the records for the TaskSet's next status.
func (s *set) gaps() []v1alpha1.Gap {
	records, added := slices.Clone(s.Status.Gaps), map[int]*roaring.Bitmap{}
	for _, gap := range s.newGaps {
		at := -1
		if len(records) >= maxSingleGaps {
			gap.Input, gap.Message = "", ""
			if at = findAlike(records, gap.Gap); at < 0 && len(records) >= maxGapRecords {
				if wire.BlamesTask(gap.Reason, gap.ExitCode) {
					gap.Reason, gap.ExitCode = reasonVarious, nil
				}
				at = findAlike(records, gap.Gap)
			}
		}
		if at < 0 {
			at, records = len(records), append(records, gap.Gap)
		}
		if added[at] == nil {
			added[at] = indexes.Of(records[at].Indexes)
		}
		added[at].Add(gap.index)
	}
	for at, tasks := range added {
		records[at].Indexes = indexes.Format(tasks)
	}
	return records
}

// findAlike returns the position of the shared record that a gap belongs in, or -1.
func findAlike(records []v1alpha1.Gap, gap v1alpha1.Gap) int {
	return slices.IndexFunc(records, func(record v1alpha1.Gap) bool {
		return record.Message == "" && record.Step == gap.Step && record.Reason == gap.Reason && ptr.Equal(record.ExitCode, gap.ExitCode)
	})
}

func wireGap(gap v1alpha1.Gap, tasks *roaring.Bitmap) *wire.StageGaps_Gap {
	return &wire.StageGaps_Gap{Indexes: indexes.Marshal(tasks), Step: string(gap.Step), ExitCode: gap.ExitCode, Message: lineage.GapMessage(gap)}
}

// describeGaps tells a Seal which tasks are absent and what to list in _FAILED. It reports whether the address of
// every store that it needs is known.
func (c *Coordinator) describeGaps(work *wire.Work, s *set) (located bool) {
	if s.Spec.Kind == v1alpha1.KindSeal {
		work.Absent = indexes.Marshal(indexes.Of(s.Spec.Output.Absent))
	}
	for _, source := range s.Spec.Gaps {
		listed, failed := &wire.StageGaps{}, roaring.New()
		if s.Spec.Kind == v1alpha1.KindRecord {
			// No stage can run again by now. Files that cannot be named are not read again when they change, which is safe.
			if slices.ContainsFunc(namesOfGaps(source), func(output v1alpha1.Output) bool { return !c.blocks.Has(output) }) {
				continue
			}
			listed.Sources = lineage.SoleSources(s.job.Job, s.job.stages, source.Stage)
		}
		for _, gap := range source.Gaps {
			tasks := indexes.Of(gap.Indexes)
			listed.Gaps = append(listed.Gaps, wireGap(gap, tasks))
			failed.Or(tasks)
		}
		for _, detail := range s.job.gapDetails[tracker.Of(source.Output)] {
			if task, _ := indexes.Unmarshal(detail.GetIndexes()); failed.Intersects(task) { // wireGap has encoded it.
				listed.Gaps = append(listed.Gaps, detail)
			}
		}
		spec := v1alpha1.TaskSetSpec{Stage: source.Stage, Kind: v1alpha1.KindSeal, Output: source.Output, Inputs: parentsOf(failed, source.Parents, &s.job.stages[source.Stage].Spec), Survey: source.Survey}
		if listed.Work, located = c.buildWork(s.job.Job, s.job.stages, &v1alpha1.TaskSet{Spec: spec}); !located {
			return false
		}
		if stage := &s.job.stages[source.Stage].Spec; len(source.Parents) == 0 && len(stage.Inputs) > 0 {
			// A partition is named without its parents' blocks. Only an item of Each depends on what they are.
			listed.Work.Inputs = []*wire.Input{{Files: s.job.stages[stage.Inputs[0].Stage].Spec.Files, Role: wireRoles[stage.Inputs[0].Role]}}
		}
		work.Gaps = append(work.Gaps, listed)
	}
	return true
}

// namesOfGaps lists the outputs that say which inputs some gaps had.
func namesOfGaps(stages ...v1alpha1.StageGaps) (outputs []v1alpha1.Output) {
	for _, gaps := range stages {
		outputs = append(outputs, reads(&v1alpha1.TaskSetSpec{Inputs: gaps.Parents, Survey: gaps.Survey})...)
	}
	return outputs
}

// parentsOf narrows a stage's one-to-one inputs to the blocks that these tasks read.
func parentsOf(tasks *roaring.Bitmap, inputs []v1alpha1.StageOutput, stage *v1alpha1.StageSpec) []v1alpha1.StageOutput {
	narrowed, offset := slices.Clone(inputs), int64(0)
	for i := range narrowed {
		if input := &narrowed[i]; stage.Inputs[i].Role == v1alpha1.RoleFrom {
			input.Absent = indexes.Format(roaring.AndNot(indexes.Below(input.Tasks), roaring.AddOffset64(tasks, -offset)))
			offset += int64(input.Tasks)
		}
	}
	return narrowed
}
