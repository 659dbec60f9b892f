// Package stream decides what a Stream does next: wait, look for input, or make the Job of a batch. [Decide] is the
// entry point. It keeps nothing between calls:
//
//   - jobs.go brings the status up to date with the Stream's Jobs. No Job is deleted before a written status has it,
//     so the status may lag, and need not be written for every batch.
//   - schedule.go says when the next batch is due.
//   - look.go has a pod look at the checkpoint and the input first, if there is a checkpoint. What is in a batch, and
//     whether it is committed, is up to package data/checkpoint. So a Look or a Job too many does no harm.
package stream

import (
	"cmp"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

// keepPodsFor is the longest time between batches for which pods are kept.
const keepPodsFor = time.Minute

// Facts are the input of Decide.
type Facts struct {
	Stream *v1alpha1.Stream
	// Jobs are the Stream's, in any order. If NeedsFreshJobs holds, they must have been read from the API server.
	Jobs []v1alpha1.Job
	State
	// OwnerExists is true if the last Look has found the checkpoint to be another Stream's, and that Stream exists.
	OwnerExists bool
	// Refusal is why the API server has just refused the Stream's next Job.
	Refusal *v1alpha1.Cause
	Now     time.Time
}

// State is what only the coordinator knows of a Stream.
type State struct {
	// Looking is the Look in progress, and Looked the last that has ended. Either may be nil.
	Looking, Looked *Look
	// Obstacle is what the Look in progress waits for. It is Fatal if waiting is unlikely to help.
	Obstacle *v1alpha1.Cause
	Fatal    bool
}

// Decision is what the caller must do.
type Decision struct {
	Status v1alpha1.StreamStatus
	Create *v1alpha1.Job
	Delete []*v1alpha1.Job
	Plan
	// Started is when the batch began, if there is a Job.
	Started time.Time
	// RecheckIn is how soon to decide again even if nothing changes, or 0.
	RecheckIn time.Duration
}

// Plan tells the coordinator what to do with the Stream's pods.
type Plan struct {
	// Next is the next batch's Job, as far as it is known, and Stages its plan. It is nil if the spec is invalid.
	Next   *v1alpha1.Job
	Stages []v1alpha1.StageSpec
	// Look is the Look that should be in progress, or nil.
	Look *Look
	// HasJob is true while a Job is unfinished. KeepPods is true if batches follow each other closely.
	HasJob, KeepPods bool
}

type decider struct {
	Facts
	Decision
	spec *v1alpha1.StreamSpec
	// running is the Job that has yet to end.
	running *v1alpha1.Job
	// request is the value of the annotation, if it has yet to be acted on.
	request string
	clock   clock
}

// Decide works out a Stream's next step.
func Decide(facts Facts) Decision {
	d := &decider{Facts: facts, Decision: Decision{Status: *facts.Stream.Status.DeepCopy()}, spec: &facts.Stream.Spec}
	d.Status.ObservedGeneration = d.Stream.Generation
	d.account()
	if d.running != nil {
		d.HasJob, d.Started = true, d.running.Spec.Batch.Started.Time
	}
	d.pruneHistory()
	if d.Stream.DeletionTimestamp != nil {
		d.deleteAll()
		return d.Decision
	}
	d.takeFindings()
	d.readRequest()

	var invalid error
	if d.clock, invalid = newClock(d.spec); invalid == nil {
		invalid = d.planNext()
	}
	switch {
	case d.running != nil:
		d.setPhase(v1alpha1.PhaseRunning, v1alpha1.Cause{Reason: d.running.Status.Reason, Message: d.running.Status.Message})
	case invalid != nil:
		d.setPhase(v1alpha1.PhaseStalled, v1alpha1.Cause{Reason: v1alpha1.ReasonInvalidSpec, Message: invalid.Error()})
	case d.spec.Checkpoint != "":
		d.lookOrRun()
	case d.request != "" || (!d.spec.Suspend && d.passed(d.dueAt())):
		d.create(d.Next)
	default:
		d.rest(d.lastFailure())
	}
	return d.Decision
}

// readRequest sets aside a request that does not apply, or that is older than the Stream, as in a restored copy.
func (d *decider) readRequest() {
	request := d.Stream.Annotations[v1alpha1.RequestAnnotation]
	verb, _ := v1alpha1.ParseRequest(request)
	if applies := verb != "" && (verb == v1alpha1.RequestRun) == (d.spec.Checkpoint == ""); !applies || d.Stream.Status.Phase == "" {
		d.Status.HandledRequest = request
	}
	if request != d.Status.HandledRequest {
		d.request = request
	}
}

func (d *decider) create(job *v1alpha1.Job) {
	if d.Refusal != nil {
		d.setPhase(v1alpha1.PhaseStalled, *d.Refusal)
		d.passed(d.Now.Add(retryPause))
		return
	}
	d.Create, d.HasJob, d.Started = job, true, job.Spec.Batch.Started.Time
	d.setPhase(v1alpha1.PhaseRunning, v1alpha1.Cause{})
}

// rest sets the phase of a Stream that has nothing wrong with it and no Job.
func (d *decider) rest(cause v1alpha1.Cause) {
	if d.spec.Suspend {
		d.setPhase(v1alpha1.PhaseSuspended, cause)
	} else {
		d.setPhase(v1alpha1.PhaseIdle, cause)
	}
}

// lastFailure describes the last Job, if it has failed.
func (d *decider) lastFailure() v1alpha1.Cause {
	latest := d.Status.Latest
	if latest == nil || latest.Failure == nil {
		return v1alpha1.Cause{}
	}
	return v1alpha1.Cause{Reason: latest.Failure.Reason, Message: fmt.Sprintf("Job %s has failed: %s", latest.Name, latest.Failure.Message)}
}

func (d *decider) setPhase(phase v1alpha1.Phase, cause v1alpha1.Cause) {
	cause = cause.Clipped()
	d.Status.Phase, d.Status.Reason, d.Status.Message = phase, cause.Reason, cause.Message
	d.setCondition(v1alpha1.ConditionStalled, phase == v1alpha1.PhaseStalled, cause)
	ready := metav1.Condition{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue, Reason: cmp.Or(cause.Reason, "Healthy")}
	if cause.Reason != "" {
		ready.Status = metav1.ConditionFalse
	}
	d.putCondition(ready)
}

// setCondition keeps a condition that tells of trouble, for as long as that holds.
func (d *decider) setCondition(conditionType string, holds bool, cause v1alpha1.Cause) {
	if holds {
		d.putCondition(metav1.Condition{Type: conditionType, Status: metav1.ConditionTrue, Reason: cause.Reason, Message: cause.Message})
	} else {
		meta.RemoveStatusCondition(&d.Status.Conditions, conditionType)
	}
}

func (d *decider) putCondition(condition metav1.Condition) {
	condition.ObservedGeneration, condition.LastTransitionTime = d.Stream.Generation, metav1.NewTime(d.Now)
	meta.SetStatusCondition(&d.Status.Conditions, condition)
}

// passed reports whether a moment has come. If not, it sets RecheckIn so that the caller decides again by then.
func (d *decider) passed(moment time.Time) bool {
	left := moment.Sub(d.Now)
	if left > 0 && (d.RecheckIn == 0 || left < d.RecheckIn) {
		d.RecheckIn = left
	}
	return left <= 0
}
