package lineage

import (
	"slices"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

// GapsInNewFiles returns the gaps that leave a file of onlyNew out of every output, so that it may be read again.
func GapsInNewFiles(job *v1alpha1.Job, stages []v1alpha1.Stage, sets []v1alpha1.TaskSet) (found []v1alpha1.StageGaps) {
	for _, s := range newGraph(Facts{Job: job, Stages: stages, TaskSets: sets}).stages {
		if len(s.gaps()) > 0 && len(s.soleSources()) > 0 {
			found = append(found, s.describeGaps())
		}
	}
	return found
}

// SoleSources names the steps with onlyNew whose rows all pass through a stage, one task to one task.
func SoleSources(job *v1alpha1.Job, stages []v1alpha1.Stage, stage int32) []string {
	return newGraph(Facts{Job: job, Stages: stages}).stages[stage].soleSources()
}

func (s *stage) soleSources() (steps []string) {
	if s.reads() && s.first.Read.OnlyNew {
		return []string{string(s.first.Name)}
	}
	for position, parent := range s.parents {
		if s.oneToOne(position) && len(parent.readers) == 1 && !parent.collects() {
			steps = append(steps, parent.soleSources()...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(steps)))
}

// amountRead returns what the stage's tasks have read. A resubmission only reads part of that again.
func (s *stage) amountRead() (most *v1alpha1.Amount) {
	for _, set := range s.runsOfOutput() {
		if read := set.Status.Read; read != nil && (most == nil || read.Bytes > most.Bytes) {
			most = read
		}
	}
	return most
}
