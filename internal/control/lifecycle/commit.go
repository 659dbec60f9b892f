package lifecycle

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/lineage"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const (
	// quietPatience is how long a clean-up waits for killed attempts. Late ones cannot stage anything.
	quietPatience = 5 * time.Second
	// verdictPatience is how long a failure is held back for the clean-up, which then goes on behind it.
	verdictPatience = 15 * time.Second
)

func (d *decider) commit() {
	results, size, stored := map[string]string{}, 0, d.Job.StoredBytes()
	var commit []v1alpha1.StageOutput
	for i := range d.Stages {
		stage := &d.Stages[i]
		if text, ok := lineage.Collected(d.Job, stage, d.TaskSets); ok {
			step := string(stage.Spec.LastStep())
			results[step], size, stored = text, size+len(text), stored+v1alpha1.StoredTextBytes(step+text)
			if excess := excessOfResults(size, stored); excess != "" {
				d.fail(v1alpha1.Cause{Reason: v1alpha1.ReasonLimitExceeded, Message: fmt.Sprintf("step %s takes %s; use write for large output", step, excess)})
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

func excessOfResults(size, stored int) string {
	switch {
	case size > wire.MaxCollectedBytes:
		return fmt.Sprintf("the collected results over %d KiB", wire.MaxCollectedBytes>>10)
	case stored > v1alpha1.MaxStoredBytes:
		return fmt.Sprintf("the Job, with its spec and its collected results as JSON, over the %d KiB that the API server has room for", v1alpha1.MaxStoredBytes>>10)
	}
	return ""
}

// publish never fails a Job, since some of its output may be in place already, and some old output gone.
func (d *decider) publish() {
	var pending []int32
	for _, output := range d.Status.Commit {
		if d.ensure(v1alpha1.KindPublish, output).Phase != v1alpha1.PhaseSucceeded {
			pending = append(pending, output.Stage)
		}
	}
	switch deleted := d.Job.DeletionTimestamp; {
	case len(pending) == 0:
		d.succeed()
	case deleted != nil && (d.passed(deleted.Add(d.CleanupTimeout)) || d.NamespaceDeleting):
		d.abandon("the job was deleted before it could publish", pending)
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
	case d.NamespaceDeleting:
		d.abandon("the namespace is being deleted", d.writers())
		return
	case d.passed(since.Add(d.CleanupTimeout)):
		d.abandon(fmt.Sprintf("the clean-up did not finish in %s", d.CleanupTimeout), d.writers())
		return
	case len(d.Stages) == 0 || (d.AttemptsRunning && !d.passed(since.Add(quietPatience))):
		return
	}
	pending, failure := false, ""
	for _, stage := range d.writers() {
		if d.stagedNothing(stage) {
			continue
		}
		output := v1alpha1.Output{Scope: string(d.Job.UID), Inputs: v1alpha1.NewHash(0), Tasks: 1}
		set := d.ensure(v1alpha1.KindClean, v1alpha1.StageOutput{Stage: stage, Output: output})
		if pending = pending || !set.Phase.Finished(); set.Failure != nil {
			failure = set.Failure.Message
		}
	}
	if !pending && failure != "" {
		d.abandon(failure, d.writers())
	} else if !pending {
		d.Status.HoldsOutput = false
	}
}

func (d *decider) writers() (stages []int32) {
	for _, stage := range d.Stages {
		if stage.Spec.Writes {
			stages = append(stages, stage.Spec.ID)
		}
	}
	return stages
}

// stagedNothing spares a Job whose pods cannot start from waiting for one more.
func (d *decider) stagedNothing(stage int32) bool {
	check := v1alpha1.LatestTaskSet(d.TaskSets, stage, v1alpha1.KindCheck)
	if check != nil && check.Spec.Attempt > 1 {
		return false // An earlier one has made the staging area.
	} else if check != nil && check.Status.Launched > 0 {
		return check.Status.Phase == v1alpha1.PhaseFailed
	}
	countIsFinal := !d.InheritedPods && (check == nil || check.Status.Phase == v1alpha1.PhaseStopped)
	return countIsFinal && (d.Obstacle != nil || d.Fatal != nil)
}

// ensure orders a built-in task, and returns how it is doing. A Publish that has failed is ordered again.
func (d *decider) ensure(kind v1alpha1.TaskKind, output v1alpha1.StageOutput) v1alpha1.TaskSetStatus {
	order := v1alpha1.TaskSetSpec{Job: d.Job.Name, Stage: output.Stage, Kind: kind, Attempt: 1, Indexes: "0", Output: output.Output}
	if set := v1alpha1.LatestTaskSet(d.TaskSets, output.Stage, kind); set != nil {
		if kind != v1alpha1.KindPublish || set.Status.Phase != v1alpha1.PhaseFailed {
			return set.Status
		}
		order.Attempt = set.Spec.Attempt + 1
	}
	d.Submit = append(d.Submit, order)
	return v1alpha1.TaskSetStatus{}
}

// abandon lets go of the output paths, and says where these stages' files are left.
func (d *decider) abandon(why string, stages []int32) {
	d.Status.HoldsOutput = false
	var places []string
	for _, stage := range d.Stages {
		if slices.Contains(stages, stage.Spec.ID) {
			places = append(places, wire.StagingName(string(d.Job.UID), stage.Spec.ID)+" in or above "+d.Job.Spec.Step(stage.Spec.LastStep()).Write.Path)
		}
	}
	// The Stages of a namespace that is being deleted may be gone already.
	left := cmp.Or(strings.Join(places, ", "), wire.StagingPrefix+string(d.Job.UID)+"-* in or above "+strings.Join(writePaths(d.Job), ", "))
	d.Abandoned = fmt.Sprintf("staged files may remain in %s: %s", left, why)
}
