// Package lifecycle decides when a Job starts, whether it succeeds or fails, and what becomes of its
// output. [Decide] is the entry point.
//
// commit.go decides when output is committed; tasks then do it, with package data/commit. The only
// commit point is the status write that says Committing and lists the outputs to publish. Before that
// write a Job leaves its output paths as they were, and after it the Job can only go on to publish.
// A batch that has a checkpoint must first be recorded there too, in batch.go.
//
// Failing takes two steps, as in batch/v1: the condition FailureTarget fixes the verdict, and the phase is Failing.
// Failed follows once cleanup.go has removed the staged files that are not worth keeping. resume.go hands those that are,
// and the Job's other work, to a successor. rivals.go keeps two Jobs from writing to one folder.
package lifecycle

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/lineage"
	"github.com/millrace-dev/millrace/pkg/planner"
)

// Facts are the input of Decide.
type Facts struct {
	Job *v1alpha1.Job
	// Stages are all of the Job's Stages, indexed by id, or none while some are missing.
	Stages   []v1alpha1.Stage
	TaskSets []v1alpha1.TaskSet

	// Fatal is a reason to fail the Job that no Stage shows. Obstacle is what keeps its tasks from starting.
	Fatal, Obstacle *v1alpha1.Cause
	// Rival is the Job that goes first at an overlapping output path.
	Rival *v1alpha1.Job
	// Unowned are the staging areas at the Job's output paths that belong to no Job.
	Unowned []string
	// LacksFinalizer keeps the Job from starting, since nothing would clean up if it were deleted.
	LacksFinalizer bool
	// AttemptsRunning is true while some attempt may still be running.
	AttemptsRunning bool
	// InheritedPods is true if an earlier leader's pods may have run tasks that no TaskSet's status shows.
	InheritedPods bool
	// AwaitsImages is true while a pod's status has yet to name the image that a stage's finished tasks ran in.
	AwaitsImages bool
	// NamespaceDeleting is true if the Job's namespace is being deleted, so that no new pod can start.
	NamespaceDeleting bool
	// StreamGone is true if a deleted batch has outlived its Stream, and so will never have a pod again.
	StreamGone bool

	// Effort is what the coordinator knows of a batch's attempts.
	Effort v1alpha1.BatchReport

	CleanupTimeout time.Duration
	Now            time.Time
}

// Decision is what the caller must write to the API.
type Decision struct {
	// Submit are the TaskSets to create, before the Status is written.
	Submit []v1alpha1.TaskSetSpec
	Status v1alpha1.JobStatus
	// Abandoned says what staged output could not be removed, and why.
	Abandoned string
	// Expired is true once the Job should be deleted.
	Expired bool
	// RecheckIn is how soon to decide again even if no object changes, or 0.
	RecheckIn time.Duration
}

type decider struct {
	Facts
	Decision
}

// Decide works out a Job's next step.
func Decide(facts Facts) Decision {
	job := facts.Job
	d := &decider{Facts: facts, Decision: Decision{Status: *job.Status.DeepCopy()}}
	d.Status.ObservedGeneration, d.Status.ExpandsPaths = job.Generation, planner.ExpandsPaths(job)
	d.countProgress()
	switch {
	case job.Committing():
		d.publish()
	case job.Ending():
		d.cleanUpAndFail()
	default:
		d.run()
	}
	if ttl := job.Spec.TTLSecondsAfterFinished; ttl != nil && job.Status.CompletionTime != nil {
		d.Expired = d.passed(job.Status.CompletionTime.Add(time.Duration(*ttl) * time.Second))
	}
	return d.Decision
}

// MayRun reports whether a TaskSet's tasks may run now.
func MayRun(job *v1alpha1.Job, stage *v1alpha1.Stage, set *v1alpha1.TaskSet) bool {
	switch set.Spec.Kind {
	case v1alpha1.KindRecord, v1alpha1.KindPublish:
		return job.Committing()
	case v1alpha1.KindClean:
		return job.Ending() && !job.Committing() && !job.Over()
	default:
		return job.Active() && stage.Status.TaskSet == set.Name
	}
}

// run decides for a Job that is not yet ending.
func (d *decider) run() {
	spec, needsTurn := &d.Job.Spec, NeedsTurn(d.Job, d.TaskSets)
	switch failure := cmp.Or(d.failedStage(), d.Fatal); {
	case failure != nil && d.AwaitsImages:
		// Failing deletes the pods, and a successor takes over no task whose image is unknown.
		d.RecheckIn = time.Second
		if stage := d.failedStage(); stage != nil { // Unlike a failed stage, a fatal cause can still pass.
			d.setPhase(v1alpha1.PhaseFailing, stage)
		}
	case failure != nil:
		d.fail(*failure)
	case spec.Resume != nil && !d.Status.Resumed:
		d.recordTakeover()
	case spec.Suspend:
		d.Status.StartTime = nil
		d.setPhase(v1alpha1.PhaseSuspended, nil)
	case d.Status.StartTime == nil:
		d.start()
	case len(d.Stages) > 0 && !needsTurn && lineage.Finished(d.Job, d.Stages, d.TaskSets):
		d.commit()
	case spec.ActiveDeadlineSeconds != nil && d.passed(d.Status.StartTime.Add(time.Duration(*spec.ActiveDeadlineSeconds)*time.Second)):
		message := fmt.Sprintf("the job was active for longer than its deadline of %ds", *spec.ActiveDeadlineSeconds)
		if d.Obstacle != nil {
			message += ": " + d.Obstacle.Message
		}
		d.fail(v1alpha1.Cause{Reason: v1alpha1.ReasonDeadlineExceeded, Message: message})
	case needsTurn:
		d.takeTurn()
	default:
		d.setPhase(d.runningPhase(), cmp.Or(d.Obstacle, d.stalledStage()))
	}
}

// start lets the Job's stages run, and takes its output paths, unless it must wait.
func (d *decider) start() {
	if d.LacksFinalizer {
		d.setPhase(v1alpha1.PhasePending, d.Obstacle)
		return
	}
	if d.Rival != nil {
		d.awaitRival(v1alpha1.PhasePending)
		return
	}
	d.Status.StartTime, d.Status.HoldsOutput = new(metav1.NewTime(d.Now)), len(writePaths(d.Job)) > 0 || d.Job.Spec.HasCheckpoint()
	d.setPhase(d.runningPhase(), nil)
}

// failedStage describes a stage that has failed, once that is to fail the Job.
func (d *decider) failedStage() *v1alpha1.Cause {
	if d.keepsGoing() {
		return nil
	}
	for _, stage := range d.Stages {
		if stage.Status.Phase == v1alpha1.PhaseFailed {
			return &v1alpha1.Cause{Reason: stage.Status.Reason, Message: stage.Status.Message}
		}
	}
	return nil
}

// keepsGoing reports whether stages should run on after another has failed. After a failed Check, none can.
func (d *decider) keepsGoing() bool {
	failedCheck := func(set v1alpha1.TaskSet) bool {
		return set.Spec.Kind == v1alpha1.KindCheck && set.Status.Failure != nil
	}
	unended := func(stage v1alpha1.Stage) bool {
		return !stage.Finished() && stage.Status.Phase != v1alpha1.PhaseFailed
	}
	return d.Job.Spec.KeepGoing && d.Fatal == nil && slices.ContainsFunc(d.Stages, unended) && !slices.ContainsFunc(d.TaskSets, failedCheck)
}

// stalledStage describes a stage that waits for the stores or for lost input, or returns nil.
func (d *decider) stalledStage() *v1alpha1.Cause {
	for _, stage := range d.Stages {
		if reason := stage.Status.Reason; reason == lineage.ReasonStores || reason == lineage.ReasonLostInput {
			return &v1alpha1.Cause{Reason: reason, Message: fmt.Sprintf("stage %s is %s", stage.Name, stage.Status.Message)}
		}
	}
	return nil
}

func (d *decider) runningPhase() v1alpha1.Phase {
	for _, set := range d.TaskSets {
		if set.Status.Launched > 0 {
			return v1alpha1.PhaseRunning
		}
	}
	return v1alpha1.PhasePending
}

// passed reports whether a moment has come. If not, it sets RecheckIn so that the caller decides again by then.
func (d *decider) passed(moment time.Time) bool {
	left := moment.Sub(d.Now)
	if left > 0 && (d.RecheckIn == 0 || left < d.RecheckIn) {
		d.RecheckIn = left
	}
	return left <= 0
}
