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
	"github.com/millrace-dev/millrace/pkg/planner"
)

const (
	// maxWaitForAttempts is how long a clean-up waits for killed attempts to end. An attempt that
	// outlives the clean-up can no longer stage anything.
	maxWaitForAttempts = 5 * time.Second
	// maxVerdictDelay is how long the phase Failed waits for the clean-up, which then goes on after it.
	maxVerdictDelay = 15 * time.Second
)

// cleanUpAndFail removes the staged files of a Job that is ending, except those that a failed Job keeps until it is
// deleted. If the Job is failing, it then sets the phase Failed.
func (d *decider) cleanUpAndFail() {
	var since time.Time
	failure := meta.FindStatusCondition(d.Status.Conditions, v1alpha1.ConditionFailureTarget)
	if deleted := d.Job.DeletionTimestamp; deleted != nil {
		since = deleted.Time
	} else if failure != nil {
		since = failure.LastTransitionTime.Time
	}
	if !d.Job.Over() {
		d.clean(since)
	}
	switch {
	case failure == nil || d.Status.Phase.Finished():
	case !d.Status.HoldsOutput || d.passed(since.Add(maxVerdictDelay)):
		d.declareFailed()
	default:
		d.Status.Phase = v1alpha1.PhaseFailing // An earlier release may have stored it as Running.
	}
}

// clean submits a Clean for each stage that may have staged files, and releases the output paths when all have ended.
func (d *decider) clean(since time.Time) {
	switch {
	case d.NamespaceDeleting:
		d.abandon("the namespace is being deleted", d.writers())
		return
	case d.StreamGone:
		d.abandon("its Stream is gone", d.writers())
		return
	case d.passed(since.Add(d.CleanupTimeout)):
		d.abandon(fmt.Sprintf("the clean-up did not finish in %s", d.CleanupTimeout), d.writers())
		return
	case len(d.Stages) == 0 || ((d.AttemptsRunning || d.mayYetRecordWork()) && !d.passed(since.Add(maxWaitForAttempts))):
		return
	}
	var kept []string
	pending, failure := false, ""
	for _, stage := range d.writers() {
		if d.keepsStaged(stage) {
			kept = append(kept, d.stagingName(stage))
			continue
		} else if d.stagedNothing(stage) {
			continue
		}
		set := d.ensureTaskSet(d.builtin(v1alpha1.KindClean, stage))
		if pending = pending || !set.Phase.Finished(); set.Failure != nil {
			failure = set.Failure.Message
		}
	}
	if pending {
		return
	}
	if failure != "" {
		d.abandon(failure, slices.DeleteFunc(d.writers(), d.keepsStaged))
	}
	d.Status.HoldsOutput, d.Status.Staging = false, kept
}

// keepsStaged reports whether a stage's staging area should outlast the failure, for a Job that resumes this one.
func (d *decider) keepsStaged(stage int32) bool {
	return d.Job.DeletionTimestamp == nil && d.Job.Spec.Batch == nil && v1alpha1.LatestTaskSet(d.TaskSets, stage, v1alpha1.KindClean) == nil &&
		slices.ContainsFunc(lineage.StagesWithWork(lineage.Facts{Job: d.Job, Stages: d.Stages, TaskSets: d.TaskSets}),
			func(spec v1alpha1.StageSpec) bool { return spec.ID == stage })
}

// mayYetRecordWork reports whether a TaskSet's status may not yet show all the tasks that are worth keeping.
func (d *decider) mayYetRecordWork() bool {
	return d.Job.DeletionTimestamp == nil && slices.ContainsFunc(d.TaskSets, func(set v1alpha1.TaskSet) bool {
		return set.Spec.Kind == v1alpha1.KindRun && !set.AtRest()
	})
}

func (d *decider) stagingName(stage int32) string {
	return lineage.StagingName(d.Job, &d.Stages[stage].Spec)
}

// writers returns the ids of the stages whose staging areas the Job has to answer for.
func (d *decider) writers() (stages []int32) {
	for _, stage := range d.Stages {
		if stage.Spec.Writes && (d.Job.Status.HoldsOutput || slices.Contains(d.Job.Status.Staging, d.stagingName(stage.Spec.ID))) {
			stages = append(stages, stage.Spec.ID)
		}
	}
	return stages
}

// stagedNothing reports whether a stage is known to have no staging area, which its Check makes. It then
// needs no Clean, for which a Job whose pods cannot start would wait until the timeout.
func (d *decider) stagedNothing(stage int32) bool {
	check := v1alpha1.LatestTaskSet(d.TaskSets, stage, v1alpha1.KindCheck)
	if slices.Contains(d.Job.Status.Staging, d.stagingName(stage)) || (check != nil && check.Spec.Attempt > 1) {
		return false // The staging area is kept or taken over, or an earlier Check has made it.
	} else if check != nil && check.Status.Launched > 0 {
		return check.Status.Phase == v1alpha1.PhaseFailed
	}
	// No Check is recorded as launched. That is final only if the record cannot be behind.
	countIsFinal := !d.InheritedPods && (check == nil || check.Status.Phase == v1alpha1.PhaseStopped)
	return countIsFinal && (d.Obstacle != nil || d.Fatal != nil)
}

// abandon releases the output paths without cleaning them, and says where these stages' files may remain.
func (d *decider) abandon(why string, stages []int32) {
	d.Status.HoldsOutput, d.Status.Staging = false, nil
	var places []string
	for _, stage := range d.Stages {
		if slices.Contains(stages, stage.Spec.ID) {
			places = append(places, d.stagingName(stage.Spec.ID)+" in or above "+planner.WriteOf(d.Job, &stage.Spec).Path)
		}
	}
	// The Stages of a namespace that is being deleted may be gone already.
	left := cmp.Or(strings.Join(places, ", "), stagingPrefix(d.Job)+"* in or above "+strings.Join(writePaths(d.Job), ", "))
	d.Abandoned = fmt.Sprintf("staged files may remain in %s: %s", left, why)
}
