package lineage

import (
	"cmp"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/indexes"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// A gap is a task that has failed for good while its Job goes on. The coordinator decides that, and records it in
// the TaskSet. A gap gives no output, and nor do its one-to-one descendants: all of them are absent.

// gaps returns the stage's own gaps. They last as long as its input stays the same, so that no resubmission runs them again.
func (s *stage) gaps() (gaps []v1alpha1.Gap) {
	for _, set := range s.runsOfOutput() {
		gaps = append(gaps, set.Status.Gaps...)
	}
	return gaps
}

// runsOfOutput returns all the TaskSets that have run tasks for the stage's present output.
func (s *stage) runsOfOutput() (runs []*v1alpha1.TaskSet) {
	for i := range s.sets {
		if set := &s.sets[i]; set.Spec.Kind == v1alpha1.KindRun && s.status.Output != nil && !s.status.Cached && set.Spec.Output.Inputs == s.status.Output.Inputs {
			runs = append(runs, set)
		}
	}
	return runs
}

func countByStep(gaps []v1alpha1.Gap) (counts map[v1alpha1.StepName]int32) {
	for _, gap := range gaps {
		if counts == nil {
			counts = map[v1alpha1.StepName]int32{}
		}
		counts[gap.Step] += indexes.Count(gap.Indexes)
	}
	return counts
}

// absent returns the tasks that are so far known to give no output.
func (s *stage) absent() *roaring.Bitmap {
	if s.status.Cached {
		return roaring.New()
	}
	absent := indexes.Of(s.reuse().Empty)
	for _, gap := range s.gaps() {
		absent.Or(indexes.Of(gap.Indexes))
	}
	s.eachOneToOneParent(func(position int, offset int32) {
		absent.Or(roaring.AddOffset(indexes.Of(s.parents[position].status.Output.Absent), uint32(offset)))
	})
	return absent
}

// eachOneToOneParent visits the parents that are read one to one, each with the first task that reads it.
func (s *stage) eachOneToOneParent(visit func(position int, offset int32)) {
	var offset int32
	for position, parent := range s.parents {
		if s.oneToOne(position) && parent.status.Output != nil {
			visit(position, offset)
			offset += parent.status.Output.Tasks
		}
	}
}

// withAbsent returns the stage's output, with the tasks that are absent by now.
func (s *stage) withAbsent() v1alpha1.Output {
	output := *s.status.Output
	output.Absent = indexes.Format(s.absent())
	return output
}

// withGaps returns the stages that have gaps, among this one and all that it needs.
func (s *stage) withGaps() (found []*stage) {
	needed := map[*stage]bool{s: true}
	for _, other := range slices.Backward(s.stages[:s.spec.ID+1]) {
		if !needed[other] || other.status.Cached {
			continue
		}
		for _, parent := range slices.Concat(other.parents, other.after) {
			needed[parent] = true
		}
		if len(other.gaps()) > 0 {
			found = append(found, other)
		}
	}
	slices.Reverse(found)
	return found
}

// whole reports whether the stage's output descends from no gap.
func (s *stage) whole() bool { return len(s.withGaps()) == 0 }

// inheritsInput reports whether the names of the stage's inputs are in its parents' blocks.
func (s *stage) inheritsInput() bool { return len(s.parents) > 0 && s.oneToOne(0) }

// gapsToList returns what the _FAILED of the stage's output must list.
func (s *stage) gapsToList() (listed []v1alpha1.StageGaps) {
	for _, source := range s.withGaps() {
		listed = append(listed, source.describeGaps())
	}
	return listed
}

// badRecordsToList returns the outputs that list the records which the stage's own output lacks.
func (s *stage) badRecordsToList() (lists []v1alpha1.Output) {
	for _, earlier := range s.after {
		if earlier.status.BadRecords > 0 {
			lists = append(lists, *earlier.status.Output)
		}
	}
	return lists
}

func (s *stage) describeGaps() v1alpha1.StageGaps {
	gaps := v1alpha1.StageGaps{StageOutput: v1alpha1.StageOutput{Stage: s.spec.ID, Output: *s.status.Output}, Gaps: s.gaps(), Survey: s.survey()}
	if gaps.Absent = ""; s.inheritsInput() {
		gaps.Parents = s.inputs()
	}
	return gaps
}

// GapMessage says why a gap's tasks failed.
func GapMessage(gap v1alpha1.Gap) string {
	return cmp.Or(gap.Message, gap.Reason+"; `millrace tasks --failed` has the details")
}

// DescribeFirstTask names the first of a gap's tasks, its input and why it failed.
func DescribeFirstTask(gap v1alpha1.Gap) string {
	return wire.NameTask(indexes.Of(gap.Indexes).Minimum(), gap.Input) + ": " + GapMessage(gap)
}
