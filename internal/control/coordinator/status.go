package coordinator

import (
	"fmt"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/indexes"
	"github.com/millrace-dev/millrace/internal/control/scheduler"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const (
	// statusInterval limits how often a TaskSet's status is written, however many tasks finish.
	statusInterval = time.Second
	// firstStatusAfter spares a TaskSet that ends sooner the write which says that it runs.
	firstStatusAfter = 200 * time.Millisecond
	// These bound the lists in a status, so that it always fits in the API server.
	maxRetryRecords = 1000
	maxLosses       = 10
	maxLossText     = 256
)

// StatusUpdate is a TaskSet status that should be written.
type StatusUpdate struct {
	// TaskSet is the object as it was read, for the version check.
	TaskSet *v1alpha1.TaskSet
	Status  v1alpha1.TaskSetStatus

	set *set
	// results is how many of the TaskSet's results the status includes.
	results int
}

// statusState is what goes into a TaskSet's status besides the scheduler's progress, and when.
type statusState struct {
	result      string
	reuse       *v1alpha1.Reuse
	read        *v1alpha1.Amount
	lostPods    []v1alpha1.LostPod
	lostOutputs []v1alpha1.LostOutput
	// unrecorded are the results that runners still keep, oldest first. recorded counts the earlier ones.
	unrecorded []keptResult
	recorded   int
	// changed is true if the written status may be out of date, and urgent if the write should not wait.
	changed, urgent    bool
	addedAt, writtenAt time.Time
}

type keptResult struct {
	pod     *taskPod
	attempt scheduler.AttemptID
}

// keep leaves a result with its runner until the TaskSet's next status is written. If this leader dies before
// then, the next one gets the result from the runner.
func (s *set) keep(p *taskPod, id scheduler.AttemptID) {
	p.kept[id], s.unrecorded = true, append(s.unrecorded, keptResult{p, id})
}

// progressed has a TaskSet's status written: at once if it has finished, and otherwise within statusInterval.
func (c *Coordinator) progressed(s *set) {
	s.changed = true
	if succeeded, failure := c.scheduler.Finished(s.id); (succeeded || failure != nil) && !s.urgent {
		s.urgent = true
		c.wake(s.job, TaskSetReconciler)
	}
}

// DueStatuses returns the statuses of a Job's TaskSets that should be written now.
func (c *Coordinator) DueStatuses(uid types.UID) (updates []StatusUpdate) {
	j := c.job(uid)
	if j == nil {
		return nil
	}
	for _, s := range j.sets {
		if s.statusDue(c.now) && !c.awaitsPodRecord(s) {
			updates = append(updates, StatusUpdate{TaskSet: s.TaskSet, Status: c.status(s), set: s, results: s.recorded + len(s.unrecorded)})
			s.changed, s.urgent, s.writtenAt = false, false, c.now
		}
	}
	return updates
}

// StatusWritten lets runners forget the results that a status includes.
func (c *Coordinator) StatusWritten(update StatusUpdate) {
	s := update.set
	durable := s.unrecorded[:max(0, update.results-s.recorded)]
	s.unrecorded, s.recorded = slices.Clone(s.unrecorded[len(durable):]), s.recorded+len(durable)
	forgotten := map[types.UID][]uint64{}
	for _, result := range durable {
		delete(result.pod.kept, result.attempt)
		forgotten[result.pod.UID] = append(forgotten[result.pod.UID], result.pod.toWire(result.attempt))
	}
	for _, uid := range sortedKeys(forgotten) {
		if p := c.pods[uid]; p != nil {
			c.forget(p, &wire.Forget{AttemptIds: forgotten[uid]})
			if p.leaving {
				c.wake(p.job, PodReconciler)
			}
		}
	}
	if status := update.Status; status.Phase.Finished() {
		c.emit(s.event(wire.Event_TYPE_TASK_SET_ENDED, func(e *wire.Event) { e.Outcome, e.Count = string(status.Phase), uint32(s.size) }))
	}
}

// StatusNotWritten makes the status due again.
func (c *Coordinator) StatusNotWritten(update StatusUpdate) {
	update.set.changed, update.set.urgent = true, true
}

func (s *set) statusDue(now time.Time) bool {
	if s.Spec.Kind == v1alpha1.KindLook {
		return s.urgent
	}
	stoppedOnRecord := s.Status.Phase == v1alpha1.PhaseStopped
	if s.Status.Phase == "" && !s.wanted && !s.job.Ending() && len(s.unrecorded) == 0 {
		return false // The TaskSet is new, and its Stage's status is about to make it wanted.
	}
	// Other kinds are on record at once. A Check's status tells a new leader that there may be a staging area.
	mayWait := s.Spec.Kind == v1alpha1.KindRun || s.Spec.Kind == v1alpha1.KindSurvey
	if mayWait && s.Status.Phase == "" && s.wanted && !s.urgent && now.Sub(s.addedAt) < firstStatusAfter {
		return false
	}
	justStopped := !s.wanted && !stoppedOnRecord
	return s.urgent || justStopped || ((s.changed || s.wanted == stoppedOnRecord) && now.Sub(s.writtenAt) >= statusInterval)
}

func (c *Coordinator) status(s *set) v1alpha1.TaskSetStatus {
	progress := c.scheduler.Progress(s.id, maxRetryRecords)
	// Another leader may have recorded more tasks as done or failed since this one first read the TaskSet.
	if recorded := roaring.Or(indexes.Of(s.Status.Done), s.takeRecordedGaps()); recorded.AndCardinality(progress.Done) < recorded.GetCardinality() {
		c.markDone(s, roaring.AndNot(recorded, progress.Done))
		progress = c.scheduler.Progress(s.id, maxRetryRecords)
	}
	for _, failed := range s.failed {
		progress.Done.AndNot(failed)
	}
	status := v1alpha1.TaskSetStatus{
		Phase: v1alpha1.PhaseRunning, Done: indexes.Format(progress.Done), Succeeded: int32(progress.Done.GetCardinality()),
		Running: int32(progress.Running), Launched: progress.Launched,
		LocalBytes: progress.LocalBytes, RemoteBytes: progress.RemoteBytes, Result: s.result, Skew: s.Status.Skew,
		LostPods: s.lostPods, LostOutputs: s.lostOutputs, Gaps: s.gaps(), Reuse: s.reuse, Read: s.read, Pod: s.podOfDone(),
	}
	status.Progress = fmt.Sprintf("%d/%d", status.Succeeded, s.size)
	for _, index := range sortedKeys(progress.Retries) {
		record := progress.Retries[index]
		status.Retries = append(status.Retries, v1alpha1.TaskRetry{
			Index: int32(index), Failures: int32(record.Failures), Disruptions: int32(record.Disruptions), Tier: int32(record.Tier),
			LastAttempt: int32(record.LastAttempt),
		})
	}
	if skew := c.scheduler.Skew(s.id); skew != nil {
		status.Skew = s.describeSkew(skew)
	}
	switch succeeded, failed := c.scheduler.Finished(s.id); {
	case failed != nil:
		status.Phase, status.Failure = v1alpha1.PhaseFailed, s.describeSetFailure(failed)
	case v1alpha1.StoredTextBytes(s.result) > v1alpha1.MaxStoredBytes:
		status.Phase, status.Result, status.Failure = v1alpha1.PhaseFailed, "", &v1alpha1.Cause{Reason: v1alpha1.ReasonLimitExceeded, Message: fmt.Sprintf(
			"step %s, %s: as JSON, in which characters such as < and & take six bytes, it is over the %d KiB that the API server has room for; use write",
			s.stage().LastStep(), activities[s.Spec.Kind], v1alpha1.MaxStoredBytes>>10)}
	case succeeded:
		status.Phase = v1alpha1.PhaseSucceeded
	case !s.wanted:
		status.Phase = v1alpha1.PhaseStopped
	}
	return status
}

func recordedProgress(status *v1alpha1.TaskSetStatus) (scheduler.Progress, error) {
	done, err := indexes.Parse(status.Done)
	progress := scheduler.Progress{
		Done: done, Running: int(status.Running), Launched: status.Launched,
		LocalBytes: status.LocalBytes, RemoteBytes: status.RemoteBytes, Retries: map[uint32]scheduler.RetryRecord{},
	}
	for _, task := range status.Retries {
		progress.Retries[uint32(task.Index)] = scheduler.RetryRecord{
			Failures: int(task.Failures), Disruptions: int(task.Disruptions), Tier: int(task.Tier), LastAttempt: int(task.LastAttempt),
		}
	}
	return progress, err
}

func newLoss(at time.Time, node, why string) v1alpha1.Loss {
	// The API server stores whole seconds, and a finer time would make every status look changed.
	return v1alpha1.Loss{Time: metav1.NewTime(at.Truncate(time.Second)), Node: node, Message: v1alpha1.ClipText(why, maxLossText)}
}

// appendLatest appends to a copy of a list, which may belong to a cached object, and keeps the last maxLosses entries.
func appendLatest[T any](list []T, latest T) []T {
	return append(slices.Clone(list[max(0, len(list)-maxLosses+1):]), latest)
}
