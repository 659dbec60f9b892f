package coordinator

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"k8s.io/apimachinery/pkg/types"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/bytesize"
	"github.com/millrace-dev/millrace/internal/control/indexes"
	"github.com/millrace-dev/millrace/internal/control/scheduler"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const (
	// reportInterval keeps API writes independent of the number of tasks.
	reportInterval = time.Second
	maxRetries     = 1000
)

// Report is a status that should be written.
type Report struct {
	// TaskSet is the object that the status replaces that of.
	TaskSet *v1alpha1.TaskSet
	Status  v1alpha1.TaskSetStatus

	set *set
	// results is how many of the set's results the status takes in.
	results int
}

type keptResult struct {
	runner  *runner
	attempt scheduler.AttemptID
}

// keep leaves a result with its runner until the set's next status is on record.
func (s *set) keep(r *runner, id scheduler.AttemptID) {
	r.kept[id], s.unrecorded = true, append(s.unrecorded, keptResult{r, id})
}

// Reports returns the statuses of a job that are due.
func (d *Coordinator) Reports(uid types.UID) (reports []Report) {
	j := d.jobs[uid]
	if j == nil {
		return nil
	}
	for _, s := range j.sets {
		if s.reportDue(d.now) {
			reports = append(reports, Report{TaskSet: s.TaskSet, Status: d.status(s), set: s, results: s.recorded + len(s.unrecorded)})
			s.changed, s.urgent, s.reportedAt = false, false, d.now
		}
	}
	return reports
}

// Recorded says that a report is durable, so that runners can forget the results in it.
func (d *Coordinator) Recorded(report Report) {
	s := report.set
	durable := s.unrecorded[:max(0, report.results-s.recorded)]
	s.unrecorded, s.recorded = slices.Clone(s.unrecorded[len(durable):]), s.recorded+len(durable)
	forgotten := map[types.UID][]uint64{}
	for _, result := range durable {
		delete(result.runner.kept, result.attempt)
		forgotten[result.runner.UID] = append(forgotten[result.runner.UID], result.runner.toWire(result.attempt))
	}
	for _, uid := range sortedKeys(forgotten) {
		if r := d.runners[uid]; r != nil {
			d.forget(r, &wire.Forget{AttemptIds: forgotten[uid]})
			if r.leaving {
				d.wake(r.job, PodLoop)
			}
		}
	}
	if status := report.Status; status.Phase.Finished() {
		d.emit(s.event(wire.Event_TYPE_TASK_SET_ENDED, func(e *wire.Event) { e.Outcome, e.Count = string(status.Phase), uint32(s.size) }))
	}
}

// Unrecorded says that a report could not be written, so that it is made again.
func (d *Coordinator) Unrecorded(report Report) { report.set.changed, report.set.urgent = true, true }

func (s *set) reportDue(now time.Time) bool {
	stoppedOnRecord := s.Status.Phase == v1alpha1.PhaseStopped
	if s.Status.Phase == "" && !s.wanted && !s.job.Ending() && len(s.unrecorded) == 0 {
		return false // Its Stage is about to name it.
	}
	justStopped := !s.wanted && !stoppedOnRecord
	return s.urgent || justStopped || ((s.changed || s.wanted == stoppedOnRecord) && now.Sub(s.reportedAt) >= reportInterval)
}

func (d *Coordinator) status(s *set) v1alpha1.TaskSetStatus {
	progress := d.scheduler.Progress(s.id, maxRetries)
	// Another leader may have recorded more since this one read the set.
	if recorded, err := indexes.Parse(s.Status.Done); err == nil && recorded.AndCardinality(progress.Done) < recorded.GetCardinality() {
		d.markDone(s, roaring.AndNot(recorded, progress.Done))
		progress = d.scheduler.Progress(s.id, maxRetries)
	}
	status := v1alpha1.TaskSetStatus{
		Phase: v1alpha1.PhaseRunning, Done: indexes.Format(progress.Done), Succeeded: int32(progress.Done.GetCardinality()),
		Running: int32(progress.Running), Launched: progress.Launched,
		LocalBytes: progress.LocalBytes, RemoteBytes: progress.RemoteBytes, Result: s.result, Skew: s.Status.Skew,
	}
	status.Progress = fmt.Sprintf("%d/%d", status.Succeeded, s.size)
	for _, index := range slices.Sorted(maps.Keys(progress.Retries)) {
		record := progress.Retries[index]
		status.Retries = append(status.Retries, v1alpha1.TaskRetry{
			Index: int32(index), Failures: int32(record.Failures), Disruptions: int32(record.Disruptions), Tier: int32(record.Tier),
			LastAttempt: int32(record.LastAttempt),
		})
	}
	if skew := d.scheduler.Skew(s.id); skew != nil {
		status.Skew = s.describeSkew(skew)
	}
	switch succeeded, verdict := d.scheduler.Finished(s.id); {
	case verdict != nil:
		status.Phase, status.Failure = v1alpha1.PhaseFailed, s.describeVerdict(verdict)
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

func (s *set) describeVerdict(verdict *scheduler.SetFailure) *v1alpha1.Cause {
	a := verdict.Attempt
	failure := failureOf(a)
	step := failure.GetStep()
	if step == "" {
		step = s.stage().Pipeline
	}
	var message strings.Builder
	if s.Spec.Kind == v1alpha1.KindRun {
		fmt.Fprintf(&message, "step %s, task %d, on node %s", step, a.Index, a.Node)
	} else {
		fmt.Fprintf(&message, "step %s, %s on node %s", step, activities[s.Spec.Kind], a.Node)
	}
	reason := failure.GetReason()
	if verdict.Disrupted {
		fmt.Fprintf(&message, ", was disrupted %d times, last by this", verdict.Record.Disruptions)
		if failure.GetClass() != wire.Failure_CLASS_STORE_FULL {
			reason = v1alpha1.ReasonTooManyDisruptions
		}
	} else if verdict.Record.Failures > 1 {
		fmt.Fprintf(&message, ", after %d attempts", verdict.Record.Failures)
	}
	return new(v1alpha1.Cause{Reason: reason, Message: message.String() + ": " + describeFailure(failure)}.Clipped())
}

var activities = map[v1alpha1.TaskKind]string{
	v1alpha1.KindProbe: "finding its cache key", v1alpha1.KindCheck: "checking its output path",
	v1alpha1.KindSurvey: "dividing its input", v1alpha1.KindCollect: "collecting its output",
	v1alpha1.KindSeal: "preparing to publish", v1alpha1.KindPublish: "publishing", v1alpha1.KindClean: "cleaning up",
}

func describeFailure(failure *wire.Failure) string {
	message := failure.GetMessage()
	if failure.ExitCode != nil {
		message += fmt.Sprintf(" (exit code %d)", failure.GetExitCode())
	}
	if stderr := strings.TrimSpace(failure.GetStderr()); stderr != "" {
		message += "; standard error ends: " + stderr
	}
	return message
}

func (s *set) describeSkew(skew *scheduler.Skew) string {
	remedy := "a few keys hold most of the records: add a field to shuffle.key, or combine records in the step before"
	switch {
	case s.work.GetRead() != nil:
		remedy = "a file that cannot be split is far larger than the rest: split it, or store it as uncompressed lines"
	case s.work.GetShuffle() == nil:
		remedy = "its parent task gave far more output than the rest: even it out with shuffle: {by: RoundRobin}"
	}
	return fmt.Sprintf("partition %d has %s of input against a median of %s, so no copy would be faster; %s",
		skew.Index, bytesize.Format(skew.Bytes), bytesize.Format(skew.MedianBytes), remedy)
}
