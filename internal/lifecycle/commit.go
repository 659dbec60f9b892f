package lifecycle

import (
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/lineage"
	"github.com/millrace-dev/millrace/internal/wire"
)

const (
	// quietPatience is how long a clean-up waits for killed attempts. Late ones cannot stage anything.
	quietPatience = 5 * time.Second
	// verdictPatience is how long a failure is held back for the clean-up, which then goes on behind it.
	verdictPatience = 15 * time.Second
)

func (d *decider) commit() {
	results, size := map[string]string{}, 0
	var commit []v1alpha1.StageOutput
	for i := range d.Stages {
		stage := &d.Stages[i]
		if text, ok := lineage.Collected(d.Job, stage, d.TaskSets); ok {
			results[string(stage.Spec.LastStep())] = text
			if size += len(text); size > wire.MaxCollectedBytes {
				d.fail(v1alpha1.Cause{Reason: v1alpha1.ReasonLimitExceeded, Message: fmt.Sprintf(
					"step %s takes the collected results over 256 KiB; use write for large output", stage.Spec.LastStep())})
				return
			}
		}
		if stage.Spec.Writes {
			commit = append(commit, v1alpha1.StageOutput{Stage: stage.Spec.ID, Output: *stage.Status.Output})
		}
	}
	d.Status.Results, d.Status.Commit = results, commit
	if len(commit) == 0 {
		d.succeed()
	} else {
		d.report(v1alpha1.PhaseCommitting, nil)
	}
}

func (d *decider) publish() {
	pending := false
	for _, output := range d.Status.Commit {
		switch set := d.ensure(v1alpha1.KindPublish, output); set.Phase {
		case v1alpha1.PhaseSucceeded:
		case v1alpha1.PhaseFailed:
			d.fail(*set.Failure)
			return
		default:
			pending = true
		}
	}
	switch deleted := d.Job.DeletionTimestamp; {
	case !pending:
		d.succeed()
	case deleted != nil && (d.passed(deleted.Add(d.CleanupTimeout)) || d.Doomed):
		d.abandon("publishing did not finish")
	default:
		d.report(v1alpha1.PhaseCommitting, d.Obstacle)
	}
}

func (d *decider) windDown() {
	var since time.Time
	failure := meta.FindStatusCondition(d.Status.Conditions, v1alpha1.ConditionFailureTarget)
	if failure != nil {
		since = failure.LastTransitionTime.Time
	} else if deleted := d.Job.DeletionTimestamp; deleted != nil {
		since = deleted.Time
	}
	if d.Status.HoldsOutput {
		d.clean(since)
	}
	if failure != nil && !d.Status.Phase.Finished() && (!d.Status.HoldsOutput || d.passed(since.Add(verdictPatience))) {
		d.declareFailed()
	}
}

func (d *decider) clean(since time.Time) {
	switch {
	case d.Doomed:
		d.abandon("the namespace is being deleted")
		return
	case d.passed(since.Add(d.CleanupTimeout)):
		d.abandon(fmt.Sprintf("the clean-up did not finish in %s", d.CleanupTimeout))
		return
	case len(d.Stages) == 0 || (d.Busy && !d.passed(since.Add(quietPatience))):
		return
	}
	pending, failure := false, ""
	for _, stage := range d.Stages {
		if !stage.Spec.Writes || d.stagedNothing(stage.Spec.ID) {
			continue
		}
		output := v1alpha1.Output{Scope: string(d.Job.UID), Inputs: v1alpha1.NewHash(0), Tasks: 1}
		set := d.ensure(v1alpha1.KindClean, v1alpha1.StageOutput{Stage: stage.Spec.ID, Output: output})
		if pending = pending || !set.Phase.Finished(); set.Failure != nil {
			failure = set.Failure.Message
		}
	}
	if !pending && failure != "" {
		d.abandon(failure)
	} else if !pending {
		d.Status.HoldsOutput = false
	}
}

// stagedNothing spares a Job whose pods cannot start from waiting for one more.
func (d *decider) stagedNothing(stage int32) bool {
	check := v1alpha1.LatestTaskSet(d.TaskSets, stage, v1alpha1.KindCheck)
	if check != nil && check.Status.Launched > 0 {
		return check.Status.Phase == v1alpha1.PhaseFailed
	}
	countIsFinal := !d.Inherited && (check == nil || check.Status.Phase == v1alpha1.PhaseStopped)
	return countIsFinal && (d.Obstacle != nil || d.Fatal != nil)
}

// ensure orders a built-in task once, and returns how it is doing.
func (d *decider) ensure(kind v1alpha1.TaskKind, output v1alpha1.StageOutput) v1alpha1.TaskSetStatus {
	if set := v1alpha1.LatestTaskSet(d.TaskSets, output.Stage, kind); set != nil {
		return set.Status
	}
	d.Orders = append(d.Orders, v1alpha1.TaskSetSpec{
		Job: d.Job.Name, Stage: output.Stage, Kind: kind, Attempt: 1, Indexes: "0", Output: output.Output,
	})
	return v1alpha1.TaskSetStatus{}
}

func (d *decider) abandon(why string) {
	d.Status.HoldsOutput = false
	d.Abandoned = fmt.Sprintf("staged files, in folders named .millrace-%s-*, may remain in or above %s: %s",
		d.Job.UID, strings.Join(writePaths(d.Job), ", "), why)
}
