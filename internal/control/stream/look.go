package stream

import (
	"cmp"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// ReasonCheckpointInUse marks a Stream whose checkpoint belongs to another that still exists.
const ReasonCheckpointInUse = "CheckpointInUse"

const (
	// An idle Stream pauses between Looks for twice as long as the last took, within these bounds.
	leastPause, mostPause = 100 * time.Millisecond, 5 * time.Second
	// A stalled Stream looks again after retryPause or, if it keeps no pods, after keepPodsFor.
	retryPause = 3 * time.Second
	// patientFrom is the `every` from which a Look waits for a file that has only just been written.
	patientFrom = time.Second
)

// Look is one order to look at a Stream's checkpoint and input.
type Look struct {
	// Batch is what the Look's input, if it takes any, is to be run as.
	Batch v1alpha1.Batch
	// Order lacks the sources, which follow from the Job.
	Order *wire.Look
	// basis is what the Stream was like. A Look counts for no more than its lag once that has changed.
	basis basis

	// The rest is set when the Look ends, with one of Found and Failure. Waited is how long it waited for a pod.
	Ended   time.Time
	Waited  time.Duration
	Found   *wire.Found
	Failure *v1alpha1.Cause
}

type basis struct {
	serial, generation int64
	request            string
}

func (d *decider) basis() basis {
	b := basis{generation: d.Stream.Generation, request: d.Stream.Annotations[v1alpha1.RequestAnnotation]}
	if latest := d.Status.Latest; latest != nil {
		b.serial = latest.Batch.Serial
	}
	return b
}

// lastLook returns the last Look that has ended, or an empty one if the Stream has changed since.
func (d *decider) lastLook() *Look {
	if d.Looked == nil || d.Looked.basis != d.basis() {
		return &Look{}
	}
	return d.Looked
}

// Spent returns the Look as it stands once a Job has started. If that Job vanishes, only a new Look can say how far it came.
func (l *Look) Spent() *Look {
	spent := *l
	spent.basis = basis{serial: -1}
	return &spent
}

func (d *decider) unfinishedTime() string { return d.lastLook().Found.GetUnfinishedTime() }

// takeFindings puts in the status what the last Look has found.
func (d *decider) takeFindings() {
	if d.Looked == nil || d.Looked.Found.GetCheckpointId() == "" {
		return
	}
	found, status := d.Looked.Found, &d.Status
	if status.Lag = nil; d.spec.Job.ReadsNew() {
		status.Lag = new(found.GetLag())
	}
	d.setCondition(v1alpha1.ConditionInputIgnored, found.GetIgnored() != "", v1alpha1.Cause{Reason: "FilesIgnored", Message: found.GetIgnored()}.Clipped())
	if d.lastLook() != d.Looked {
		return
	}
	status.CheckpointID, status.Batches, status.NextBatch = found.GetCheckpointId(), found.GetPublished(), found.GetPublished()
	if last, err := time.Parse(time.RFC3339, found.GetLastTime()); err == nil {
		d.hadTurn(last)
	}
	if found.GetRecord() > 0 || found.GetUnfinishedTime() != "" {
		return
	}
	if latest := status.Latest; latest != nil {
		latest.Confirmed, latest.Failure = true, nil
	}
	if found.GetSearched() {
		status.HandledRequest = d.Looked.basis.request
		if d.spec.Schedule != "" { // With `every`, that would be a write for each Look.
			d.hadTurn(d.Looked.Batch.When())
		}
	}
}

// lookOrRun decides for a Stream with a checkpoint and no Job.
func (d *decider) lookOrRun() {
	last := d.lastLook()
	if last.Found.GetRecord() > 0 {
		d.create(d.jobOf(last.batch()))
		return
	}
	stall, held := d.stall(last)
	switch {
	case stall.Reason != "" && !d.spec.Suspend:
		d.setPhase(v1alpha1.PhaseStalled, stall)
	case stall.Reason == "" && d.Obstacle != nil:
		d.rest(*d.Obstacle)
	default:
		d.rest(stall)
	}
	take := !held && !d.spec.Suspend && d.passed(d.nextLookAt(last))
	switch {
	case d.Looking != nil && d.Looking.basis == d.basis():
		d.Look = d.Looking
	case d.wantsLook(last, take, held):
		d.Look = d.newLook(last, take)
	}
}

func (l *Look) batch() v1alpha1.Batch {
	batch := l.Batch
	batch.Record, batch.CheckpointID = l.Found.GetRecord(), l.Found.GetCheckpointId()
	batch.WaitingMillis = l.Waited.Milliseconds()
	batch.ListingMillis = l.Ended.Sub(batch.Started.Time).Milliseconds() - batch.WaitingMillis
	return batch
}

// stall says why the Stream cannot go on, if it cannot. held is true if a failed batch waits for the user.
func (d *decider) stall(last *Look) (why v1alpha1.Cause, held bool) {
	switch latest, owner := d.Status.Latest, last.Found.GetOwner(); {
	case latest != nil && latest.Failure != nil && d.request == "" && latest.Batch.Revision == d.revision():
		why = d.lastFailure()
		// The advice comes first, since the failure ends in whatever the command printed, and may be clipped.
		why.Message = fmt.Sprintf("waiting for an edit of the job, or for `millrace resume mstream/%s`, since %s", d.Stream.Name, why.Message)
		return why, true
	case d.Fatal:
		return *d.Obstacle, false
	case last.Failure != nil:
		return *last.Failure, false
	case owner != nil && d.OwnerExists:
		name := "Stream " + owner.GetName()
		if owner.GetNamespace() != d.Stream.Namespace {
			name = "a Stream of another namespace" // This namespace's users may have no right to know its name.
		}
		return v1alpha1.Cause{Reason: ReasonCheckpointInUse, Message: fmt.Sprintf(
			"%s uses the checkpoint %s; delete that Stream for this one to go on from there, or make this one anew with a checkpoint of its own", name, d.spec.Checkpoint)}, false
	}
	return why, false
}

// nextLookAt returns when input may next be taken.
func (d *decider) nextLookAt(last *Look) time.Time {
	switch {
	case d.unfinishedTime() != "" || (d.request != "" && d.spec.Every != nil):
		return d.Now
	case d.spec.Every == nil || !last.Found.GetSearched():
		return d.dueAt()
	}
	started := last.Batch.Started.Time
	pause := min(max(2*(last.Ended.Sub(started)-last.Waited), leastPause), mostPause)
	return started.Add(max(d.spec.Every.Duration, last.Ended.Sub(started)+pause))
}

func (d *decider) wantsLook(last *Look, take, held bool) bool {
	latest, pause := d.Status.Latest, keepPodsFor
	if d.KeepPods {
		pause = retryPause
	}
	switch {
	case last.Ended.IsZero() && d.spec.Suspend:
		return latest != nil && latest.Phase == v1alpha1.PhaseSucceeded && !latest.Confirmed
	case last.Ended.IsZero():
		// Only the checkpoint can say where a new Stream goes on, and whether the last batch is done with.
		return take || d.Status.CheckpointID == "" || d.request != "" || (latest != nil && !latest.Confirmed)
	case d.spec.Suspend:
		return false
	case last.Failure != nil || d.OwnerExists || (held && d.KeepPods): // A Stream that is held still shows its lag growing.
		return d.passed(last.Ended.Add(pause))
	}
	return take || last.Found.GetOwner() != nil
}

func (d *decider) newLook(last *Look, take bool) *Look {
	batch := *d.Next.Spec.Batch
	batch.Started = metav1.NewMicroTime(d.Now)
	order := &wire.Look{
		Checkpoint: d.spec.Checkpoint, CheckpointId: d.Status.CheckpointID, Reclaim: d.request != "",
		Stream:   &wire.Owner{Namespace: d.Stream.Namespace, Name: d.Stream.Name, Uid: string(d.Stream.UID)},
		Revision: string(batch.Revision),
		Take:     take, Number: batch.Number, Time: batch.Time, Skip: batch.Skip, Patient: d.spec.Every == nil || d.spec.Every.Duration >= patientFrom,
	}
	if owner := last.Found.GetOwner(); !d.OwnerExists {
		// A Look that has failed names no owner. Asking anew each time would lift the stall in between.
		order.TakeFrom = cmp.Or(owner.GetUid(), last.Order.GetTakeFrom())
	}
	if latest := d.Status.Latest; latest != nil && latest.Phase == v1alpha1.PhaseSucceeded {
		order.PublishedJob = string(latest.UID)
	}
	return &Look{Batch: batch, Order: order, basis: d.basis()}
}
