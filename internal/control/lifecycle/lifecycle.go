// Package lifecycle decides a Job's verdict, its commit and its clean-up. It is pure.
//
// There is one commit point: the status write that says Committing, and pins what is published.
// Before it a Job can only leave its output untouched, and after it only roll forward. Failing takes
// two steps, as in batch/v1: FailureTarget fixes the verdict, and Failed follows the clean-up.
package lifecycle

import (
	"cmp"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/lineage"
)

// Facts are what a decision rests on.
type Facts struct {
	Job *v1alpha1.Job
	// Stages are all of the Job's by id, or none while some are missing.
	Stages   []v1alpha1.Stage
	TaskSets []v1alpha1.TaskSet

	// Fatal is a reason to fail that no stage knows of, and Obstacle what keeps tasks from starting.
	Fatal, Obstacle *v1alpha1.Cause
	// Rival is the Job that goes first at an overlapping output path.
	Rival *v1alpha1.Job
	// LacksFinalizer is true while the Job lacks its finalizer, and so must not start.
	LacksFinalizer bool
	// AttemptsRunning is true while some attempt may still be running.
	AttemptsRunning bool
	// InheritedPods is true if an earlier leader's pods may have run tasks that are not on record.
	InheritedPods bool
	// NamespaceDeleting is true if the Job's namespace is being deleted, so that no new pod can start.
	NamespaceDeleting bool

	CleanupTimeout time.Duration
	Now            time.Time
}

// Decision is what should be true next. The caller creates the Submit and then writes the Status.
type Decision struct {
	Submit []v1alpha1.TaskSetSpec
	Status v1alpha1.JobStatus
	// Abandoned says what staged output could not be removed, and why.
	Abandoned string
	// Expired is true once the Job should be deleted.
	Expired bool
	// RecheckIn is when time alone may change the decision, or 0.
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
	d.Status.ObservedGeneration = job.Generation
	switch {
	case job.Committing():
		d.publish()
	case job.Ending():
		d.windDown()
	default:
		d.run()
	}
	if ttl := job.Spec.TTLSecondsAfterFinished; ttl != nil && job.Status.CompletionTime != nil {
		d.Expired = d.passed(job.Status.CompletionTime.Add(time.Duration(*ttl) * time.Second))
	}
	d.count()
	return d.Decision
}

// MayRun reports whether a TaskSet's tasks may run now.
func MayRun(job *v1alpha1.Job, stage *v1alpha1.Stage, set *v1alpha1.TaskSet) bool {
	switch set.Spec.Kind {
	case v1alpha1.KindPublish:
		return job.Committing()
	case v1alpha1.KindClean:
		return job.Ending() && !job.Committing() && !job.Over()
	default:
		return job.Active() && stage.Status.TaskSet == set.Name
	}
}

func (d *decider) run() {
	spec, seeksTurn := &d.Job.Spec, NeedsTurn(d.Job, d.TaskSets)
	switch failure := cmp.Or(d.failedStage(), d.Fatal); {
	case failure != nil:
		d.fail(*failure)
	case spec.Suspend:
		d.Status.StartTime = nil
		d.report(v1alpha1.PhaseSuspended, nil)
	case d.Status.StartTime == nil:
		d.admit()
	case len(d.Stages) > 0 && !seeksTurn && lineage.Finished(d.Job, d.Stages, d.TaskSets):
		d.commit()
	case spec.ActiveDeadlineSeconds != nil && d.passed(d.Status.StartTime.Add(time.Duration(*spec.ActiveDeadlineSeconds)*time.Second)):
		message := fmt.Sprintf("the job was active for longer than its deadline of %ds", *spec.ActiveDeadlineSeconds)
		if d.Obstacle != nil {
			message += ": " + d.Obstacle.Message
		}
		d.fail(v1alpha1.Cause{Reason: v1alpha1.ReasonDeadlineExceeded, Message: message})
	case seeksTurn:
		d.takeTurn()
	default:
		d.report(d.runningPhase(), cmp.Or(d.Obstacle, d.stalledStage()))
	}
}

func (d *decider) admit() {
	if d.LacksFinalizer {
		d.report(v1alpha1.PhasePending, d.Obstacle)
		return
	}
	if d.Rival != nil {
		d.awaitRival(v1alpha1.PhasePending)
		return
	}
	d.Status.StartTime, d.Status.HoldsOutput = new(metav1.NewTime(d.Now)), len(writePaths(d.Job)) > 0
	d.report(d.runningPhase(), nil)
}

func (d *decider) failedStage() *v1alpha1.Cause {
	for _, stage := range d.Stages {
		if stage.Status.Phase == v1alpha1.PhaseFailed {
			return &v1alpha1.Cause{Reason: stage.Status.Reason, Message: stage.Status.Message}
		}
	}
	return nil
}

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

// passed reports whether a moment has come, and otherwise asks to be called then.
func (d *decider) passed(moment time.Time) bool {
	left := moment.Sub(d.Now)
	if left > 0 && (d.RecheckIn == 0 || left < d.RecheckIn) {
		d.RecheckIn = left
	}
	return left <= 0
}
