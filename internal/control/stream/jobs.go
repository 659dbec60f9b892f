package stream

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const (
	maxRecent      = 20
	maxFailedTimes = 100
	// KeepJobsFor is how long a finished Job stays, whatever the history, so that whoever follows the logs sees them all.
	KeepJobsFor = 3 * time.Second
)

// NeedsFreshJobs reports whether a Stream's Jobs must be listed from the API server, since the cache may lack the newest.
// Mostly that does no harm: the Stream decides on the same Job again, and finds its name taken. But a deleted Stream
// would leave that Job behind, one whose status names it would run its batch again, and one that was just edited
// could say that it is suspended while the Job runs.
func NeedsFreshJobs(stream *v1alpha1.Stream, cached []v1alpha1.Job) bool {
	if stream.DeletionTimestamp != nil && len(cached) == 0 {
		return true
	}
	return lacksLatest(stream, cached) || stream.Status.ObservedGeneration != stream.Generation
}

// lacksLatest reports whether the Job that a Stream's status has as running is not among these.
func lacksLatest(stream *v1alpha1.Stream, jobs []v1alpha1.Job) bool {
	latest := stream.Status.Latest
	return latest != nil && latest.Phase == v1alpha1.PhaseRunning &&
		!slices.ContainsFunc(jobs, func(job v1alpha1.Job) bool { return job.UID == latest.UID })
}

// Counts reports whether a status has all that it will ever need of a Job.
func Counts(status *v1alpha1.StreamStatus, job *v1alpha1.Job) bool {
	latest := status.Latest
	return latest != nil && (job.Spec.Batch.Serial < latest.Batch.Serial || (job.UID == latest.UID && latest.Phase != v1alpha1.PhaseRunning))
}

// account adds to the status what the Jobs have done since it was written.
func (d *decider) account() {
	d.Jobs = slices.DeleteFunc(slices.Clone(d.Jobs), func(job v1alpha1.Job) bool { return job.Spec.Batch == nil || job.Spec.Batch.StreamUID != d.Stream.UID })
	slices.SortFunc(d.Jobs, func(a, b v1alpha1.Job) int {
		return cmp.Or(cmp.Compare(a.Spec.Batch.Serial, b.Spec.Batch.Serial), cmp.Compare(a.Name, b.Name))
	})
	if lacksLatest(d.Stream, d.Jobs) {
		d.end(v1alpha1.PhaseStopped)
	}
	for i := range d.Jobs {
		job := &d.Jobs[i]
		if Counts(&d.Status, job) {
			continue
		}
		d.begin(job)
		switch phase := job.Status.Phase; {
		case !job.Over() || (job.DeletionTimestamp == nil && !phase.Finished()):
			d.running = job
			return
		case phase == v1alpha1.PhaseSucceeded:
			d.succeed(job)
		case phase == v1alpha1.PhaseFailed && job.Status.Reason != wire.ReasonCheckpointTaken:
			d.Status.Latest.Failure = &v1alpha1.Cause{Reason: job.Status.Reason, Message: job.Status.Message}
			d.end(phase)
		default: // Nothing is wrong with the batch, so it is simply tried again.
			d.end(v1alpha1.PhaseStopped)
		}
	}
}

func (d *decider) begin(job *v1alpha1.Job) {
	batch, status := job.Spec.Batch, &d.Status
	status.Latest = &v1alpha1.LatestJob{Name: job.Name, UID: job.UID, Batch: *batch, Phase: v1alpha1.PhaseRunning}
	status.HandledRequest, status.CheckpointID = cmp.Or(batch.Request, status.HandledRequest), batch.CheckpointID
	if verb, _ := v1alpha1.ParseRequest(batch.Request); verb != v1alpha1.RequestRun {
		d.hadTurn(batch.When())
	}
	if d.spec.Checkpoint == "" {
		status.NextBatch = max(status.NextBatch, batch.Number+1)
	} else {
		status.NextBatch, status.Batches = batch.Number, batch.Number
	}
}

func (d *decider) hadTurn(when time.Time) {
	if last := d.Status.LastTime; last == nil || when.After(last.Time) {
		d.Status.LastTime = new(metav1.NewTime(when))
	}
}

func (d *decider) succeed(job *v1alpha1.Job) {
	d.Status.Batches++
	if d.spec.Checkpoint != "" {
		d.Status.NextBatch++
	}
	if report := job.Status.Batch; report != nil {
		d.Status.Recent = keepLast(append(d.Status.Recent, *report), maxRecent)
		d.Status.LastBatch = describe(time.Duration(report.Millis) * time.Millisecond)
	}
	d.end(v1alpha1.PhaseSucceeded)
}

func describe(took time.Duration) string {
	if took > time.Minute {
		took = took.Round(time.Second)
	} else if took > time.Second {
		took = took.Round(100 * time.Millisecond)
	}
	return took.String()
}

// end says how the latest Job has ended. Without a checkpoint, nothing tries its time again unless a user asks.
func (d *decider) end(phase v1alpha1.Phase) {
	latest := d.Status.Latest
	if latest.Phase = phase; d.spec.Checkpoint != "" {
		return
	}
	times := slices.DeleteFunc(d.Status.FailedTimes, func(text string) bool { return (&v1alpha1.Batch{Time: text}).When().Equal(latest.Batch.When()) })
	if phase != v1alpha1.PhaseSucceeded {
		times = append(times, latest.Batch.Time)
	}
	d.Status.FailedTimes = keepLast(times, maxFailedTimes)
}

func keepLast[T any](list []T, n int) []T { return list[max(0, len(list)-n):] }

// pruneHistory deletes the oldest finished Jobs, but not one that stalls the Stream, whose logs say why.
func (d *decider) pruneHistory() {
	kept := int32(0)
	for i := range slices.Backward(d.Jobs) {
		job := &d.Jobs[i]
		if job.DeletionTimestamp != nil || job.Status.CompletionTime == nil {
			continue
		}
		stalls := d.spec.Checkpoint != "" && d.Status.Latest.UID == job.UID && d.Status.Latest.Failure != nil
		if kept++; kept > *cmp.Or(d.spec.History, new(int32)) && !stalls && Counts(&d.Stream.Status, job) && d.passed(job.EndTime().Add(KeepJobsFor)) {
			d.Delete = append(d.Delete, job)
		}
	}
}

func (d *decider) deleteAll() {
	d.Delete = nil
	for i := range d.Jobs {
		if d.Jobs[i].DeletionTimestamp == nil {
			d.Delete = append(d.Delete, &d.Jobs[i])
		}
	}
}
