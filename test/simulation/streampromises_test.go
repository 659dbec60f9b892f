package simulation

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	streams "github.com/millrace-dev/millrace/internal/control/stream"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// streamLedger is what the world's Streams have really done.
type streamLedger struct {
	// publishers has the Job of each batch of the checkpoint, and outputsDue how many outputs the last has yet to publish.
	publishers []*job
	outputsDue int
	// tallies are by output, whichever batch's folder a part of it is in.
	tallies map[string]*tally
	// writes counts the writes to the checkpoint, and those to the API but for Pools' and the end of pods.
	writes int
	// excused are the tasks whose blocks may turn up, and end a later attempt, though no TaskSet knows of them.
	excused map[finishedTask]bool
	// lastThaw is when the last frozen attempt wakes, or the last suspension ends.
	lastThaw                   time.Duration
	hasRefused, hasHadIOErrors bool
	// wasTaken is true once another cluster has taken the checkpoint from one of the Streams.
	wasTaken bool
}

// tally has the rows that an output has, and those that its _FAILED lists.
type tally struct{ rows, failed map[string]bool }

func newStreamLedger() streamLedger {
	return streamLedger{tallies: map[string]*tally{}, excused: map[finishedTask]bool{}}
}

// isAccounted reports whether every output has a row, or lists it.
func (l *streamLedger) isAccounted(row string) bool {
	for _, t := range l.tallies {
		if !t.rows[row] && !t.failed[row] {
			return false
		}
	}
	return len(l.publishers) > 1 || (len(l.publishers) == 1 && l.outputsDue == 0)
}

// checkBatchOutput is promise 7, as far as it can be held before the end.
func (w *world) checkBatchOutput(j *job, area *staging) {
	w.note("job %s publishes %s: %q, and lists %q", j.uid, area.path, w.rowsOf(area.begun.parts), area.begun.listed())
	if j.failing {
		w.violate("promise 1: job %s has failed, but publishes %s", j.uid, area.path)
	}
	if !j.spec.HasCheckpoint() {
		if len(j.published) == 0 {
			w.checkTime(j)
		}
		return
	}
	w.checkOrder(j)
	name := strings.TrimRight(area.path, "0123456789")
	if isState(area.path) {
		name = statesPath
	}
	before, now := w.tallies[name], w.tallies[name]
	folds := slices.ContainsFunc(j.spec.Steps, func(step v1alpha1.Step) bool { return step.Previous == area.step })
	if before == nil || folds {
		now = &tally{map[string]bool{}, map[string]bool{}}
	}
	// A file that was a gap is read again when it changes.
	for _, row := range w.rowsOf(area.begun.parts) {
		if now.rows[row] || (now.failed[row] && !w.rewritten[row]) {
			w.violate("promise 7: job %s publishes %s in %s, which has or lists it already", j.uid, row, area.path)
		}
		now.rows[row] = true
	}
	for _, input := range area.begun.listed() {
		for _, row := range w.rowsIn(input) {
			// A state keeps the lines of its _FAILED when such a file is read again.
			if again := w.rewritten[row]; (now.rows[row] && (!folds || !again)) || (now.failed[row] && !again) {
				w.violate("promise 7: job %s lists %s in the _FAILED of %s, which has or lists it already", j.uid, row, area.path)
			}
			now.failed[row] = true
		}
	}
	if w.tallies[name] = now; before != nil && folds {
		for _, row := range slices.Concat(slices.Sorted(maps.Keys(before.rows)), slices.Sorted(maps.Keys(before.failed))) {
			if (before.rows[row] && !now.rows[row]) || (before.failed[row] && !now.failed[row]) {
				w.violate("promise 7: the state that job %s publishes in %s has lost %s", j.uid, area.path, row)
			}
		}
	}
}

// checkOrder holds that each batch of the checkpoint is published by one Job, whole, and before the next.
func (w *world) checkOrder(j *job) {
	if last := len(w.publishers) - 1; last < 0 || w.publishers[last] != j {
		if int(j.spec.Batch.Number) != last+1 || w.outputsDue > 0 {
			w.violate("promise 7: job %s publishes batch %d after batch %d, of which %d outputs are due", j.uid, j.spec.Batch.Number, last, w.outputsDue)
		}
		w.checkTime(j)
		w.publishers = append(w.publishers, j)
		for _, step := range j.spec.Steps {
			if step.Write != nil || step.Previous != "" {
				w.outputsDue++
			}
			if step.Count != nil {
				w.owed = append(w.owed, tickRow(j.spec.Batch.Number, 0))
			}
		}
	}
	w.outputsDue--
}

// checkTime holds that a schedule's times are published in order, none early, and each once unless a user asks again.
func (w *world) checkTime(j *job) {
	s, when := j.mstream, j.spec.Batch.When().UTC()
	if s.spec.Schedule == "" {
		return
	}
	last := s.lastTime
	if len(w.publishers) > 0 {
		last = w.publishers[len(w.publishers)-1].spec.Batch.When()
	}
	if s.times[when]++; strings.HasPrefix(j.spec.Batch.Request, v1alpha1.RequestRun) {
		if s.reruns[when]--; s.reruns[when] < 0 {
			w.violate("job %s publishes %s again, more often than was asked", j.uid, when)
		}
		return
	}
	takesEveryTime := j.spec.HasCheckpoint() && !j.spec.ReadsNew() && !s.spec.SkipMissed && !last.IsZero()
	if !when.After(last) || when.After(w.now()) || when.Second() != 0 || (takesEveryTime && when.Sub(last) != time.Minute) {
		w.violate("job %s publishes the time %s after %s", j.uid, when, last)
	}
	s.lastTime = when
}

// checkNewBatch holds that a Stream has one Job at a time, and makes none once it says that it is suspended.
func (w *world) checkNewBatch(j *job) {
	object := j.mstream.object()
	if w.deposed > 0 || object == nil {
		return
	}
	for _, other := range j.mstream.jobs() {
		if other != j && !w.api.jobOf(other).Over() {
			w.violate("job %s is made while job %s is unfinished", j.uid, other.uid)
		}
	}
	if status := &object.Status; status.Phase == v1alpha1.PhaseSuspended && status.ObservedGeneration == object.Generation && j.spec.Batch.Request == "" {
		w.violate("job %s is made while its Stream is suspended", j.uid)
	}
}

func (w *world) checkStream(object *v1alpha1.Stream) {
	s, status := w.byUID[object.UID].mstream, &object.Status
	w.note("stream %s: %s %s %q batches=%d next=%d last=%v failed=%v", s.uid, status.Phase, status.Reason, status.Message,
		status.Batches, status.NextBatch, status.LastTime, status.FailedTimes)
	if s.spec.Checkpoint != "" && int(status.Batches) > len(w.publishers) {
		w.violate("stream %s says that %d batches are published, and %d are", s.uid, status.Batches, len(w.publishers))
	}
	if status.Phase == v1alpha1.PhaseSuspended && status.ObservedGeneration == object.Generation && w.deposed == 0 {
		for _, j := range s.jobs() {
			if !w.api.jobOf(j).Over() && j.spec.Batch.Request == "" {
				w.violate("stream %s says that it is suspended while job %s is unfinished", s.uid, j.uid)
			}
		}
	}
	if status.Phase == v1alpha1.PhaseStalled && !w.deservesStall(s, status) {
		w.violate("stream %s stalls for no good cause: %s: %s", s.uid, status.Reason, status.Message)
	}
}

func (w *world) deservesStall(s *mstream, status *v1alpha1.StreamStatus) bool {
	if latest := status.Latest; latest != nil && latest.Failure != nil && latest.Failure.Reason == status.Reason {
		return true // checkJob has judged the failure.
	}
	switch status.Reason {
	case streams.ReasonCheckpointInUse:
		return s.hadRival
	case wire.ReasonCheckpointTaken:
		return w.wasTaken
	case wire.ReasonOffsetsLost:
		return w.lostOffsets
	case wire.ReasonIOError:
		return w.hasHadIOErrors
	case wire.ReasonAccessDenied:
		return w.publishRefused
	case "NameTaken":
		return slices.ContainsFunc(w.batches, func(j *job) bool { return j.abandoned && j.mstream != s })
	case "Refused":
		return w.hasRefused
	}
	return false
}

// excuseHeldWork is the exception to promise 3. A leader takes with it the batches whose Stages it has not written, with their statuses.
func (w *world) excuseHeldWork() {
	for _, a := range w.launches {
		if a.job.mstream == nil || a.excused || w.api.jobOf(a.job) == nil {
			continue
		}
		stages := w.api.stagesOf(a.job)
		if a.excused = len(stages) == 0 || slices.ContainsFunc(stages, func(stage v1alpha1.Stage) bool { return stage.Status.Phase == "" }); a.excused {
			w.finished[a.name()], w.excused[a.name()] = false, true
		}
	}
}

// unpublished names a row or a time that a Stream has yet to publish or list, or returns "".
func (s *mstream) unpublished(until time.Time) string {
	w, status := s.world, &s.object().Status
	if i := slices.IndexFunc(w.owed, func(row string) bool { return !w.isAccounted(row) }); i >= 0 {
		return w.owed[i]
	} else if w.outputsDue > 0 {
		return "the rest of the last batch"
	} else if s.spec.Schedule == "" || s.spec.Job.ReadsNew() {
		return ""
	}
	first := s.created.Truncate(time.Minute).Add(time.Minute)
	if s.spec.StartTime != nil {
		first = s.spec.StartTime.Time
	}
	if last := until.Truncate(time.Minute); last.Before(first) {
		return ""
	} else if s.spec.Checkpoint != "" { // checkTime has seen to the earlier times.
		if len(w.publishers) == 0 || w.publishers[len(w.publishers)-1].spec.Batch.When().Before(last) {
			return last.String()
		}
		return ""
	}
	for when := first; !when.After(w.now()); when = when.Add(time.Minute) {
		had := s.times[when] > 0 || slices.Contains(status.FailedTimes, when.Format(time.RFC3339))
		switch isLast := !when.Before(until.Truncate(time.Minute)); {
		case had && isLast:
			return ""
		case !had && !s.spec.SkipMissed:
			return when.String()
		}
	}
	return "the latest time"
}
