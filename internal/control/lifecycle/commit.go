package lifecycle

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/lineage"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// commit decides to publish a Job whose stages have all finished. The status that it sets is the commit
// point: once Committing is written, with the outputs to publish, the Job can no longer fail.
// A Job that writes nothing succeeds at once.
func (d *decider) commit() {
	results, size, stored := map[string]string{}, 0, d.Job.StoredBytes()
	var commit []v1alpha1.StageOutput
	for i := range d.Stages {
		stage := &d.Stages[i]
		if text, ok := lineage.Collected(d.Job, stage, d.TaskSets); ok {
			step := string(stage.Spec.LastStep())
			results[step], size, stored = text, size+len(text), stored+v1alpha1.StoredTextBytes(step+text)
			if limit := exceededResultLimit(size, stored); limit != "" {
				d.fail(v1alpha1.Cause{Reason: v1alpha1.ReasonLimitExceeded, Message: fmt.Sprintf("step %s takes %s; use write for large output", step, limit)})
				return
			}
		}
		if stage.Spec.Writes {
			sealed := *stage.Status.Output
			sealed.Absent = "" // The sealed plan has left these out, and the Job may have no room for them.
			commit = append(commit, v1alpha1.StageOutput{Stage: stage.Spec.ID, Output: sealed})
		}
	}
	d.Status.Results, d.Status.Commit = results, commit
	if d.reportRun(); len(commit) == 0 && !d.Job.Spec.HasCheckpoint() {
		d.succeed()
	} else {
		d.setPhase(v1alpha1.PhaseCommitting, nil)
	}
}

// exceededResultLimit describes the limit that the collected results exceed, or returns "".
func exceededResultLimit(size, stored int) string {
	switch {
	case size > wire.MaxCollectedBytes:
		return fmt.Sprintf("the collected results over %d KiB", wire.MaxCollectedBytes>>10)
	case stored > v1alpha1.MaxStoredBytes:
		return fmt.Sprintf("the Job, with its spec and its collected results as JSON, over the %d KiB that the API server has room for", v1alpha1.MaxStoredBytes>>10)
	}
	return ""
}

// publish submits a Publish for each committed output, which has package data/commit move the files into
// place. It never fails the Job, since some new output may be in place already, and some old output gone.
func (d *decider) publish() {
	var pending []int32
	recorded := d.recorded()
	for _, output := range d.Status.Commit {
		spec := d.builtin(v1alpha1.KindPublish, output.Stage)
		if spec.Output = output.Output; !recorded || d.ensureTaskSet(spec).Phase != v1alpha1.PhaseSucceeded {
			pending = append(pending, output.Stage)
		}
	}
	switch deleted := d.Job.DeletionTimestamp; {
	case meta.IsStatusConditionTrue(d.Status.Conditions, v1alpha1.ConditionFailureTarget):
	case recorded && len(pending) == 0:
		d.succeed()
	case deleted != nil && (d.passed(deleted.Add(d.CleanupTimeout)) || d.NamespaceDeleting || d.StreamGone):
		d.abandon("the job was deleted before it could publish", pending)
	default:
		d.setPhase(v1alpha1.PhaseCommitting, d.Obstacle)
	}
}

// builtin returns the first TaskSet of a kind for a stage, with no output of its own.
func (d *decider) builtin(kind v1alpha1.TaskKind, stage int32) v1alpha1.TaskSetSpec {
	output := v1alpha1.Output{Scope: string(d.Job.UID), Inputs: v1alpha1.NewHash(0), Tasks: 1}
	return v1alpha1.TaskSetSpec{Job: d.Job.Name, Stage: stage, Kind: kind, Attempt: 1, Indexes: "0", Output: output}
}

// ensureTaskSet submits a built-in task unless it exists, and returns its status. A failed Record or Publish is resubmitted.
func (d *decider) ensureTaskSet(spec v1alpha1.TaskSetSpec) v1alpha1.TaskSetStatus {
	if set := v1alpha1.LatestTaskSet(d.TaskSets, spec.Stage, spec.Kind); set != nil {
		if !spec.Kind.Commits() || set.Status.Phase != v1alpha1.PhaseFailed {
			return set.Status
		}
		spec.Attempt = set.Spec.Attempt + 1
	}
	d.Submit = append(d.Submit, spec)
	return v1alpha1.TaskSetStatus{}
}
