package simulation

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const everyMinute = "* * * * *"

func newFiles() step {
	return step{Name: "files", Read: &v1alpha1.Read{Paths: []string{inbox}, Format: v1alpha1.FormatLines, OnlyNew: true}}
}

func newRecords() step {
	return step{Name: "records", Kafka: &v1alpha1.Kafka{Brokers: []string{"kafka:9092"}, Topic: topicName}}
}

func appended(s step) step {
	s.Write = &v1alpha1.Write{Path: writeTo(s.Name).Path, Append: true}
	return s
}

func perBatch(s step) step {
	s.Write = &v1alpha1.Write{Path: writeTo(s.Name).Path + "/$(" + v1alpha1.EnvBatch + ")"}
	return s
}

// totalsOf are the steps that fold new rows into a state.
func totalsOf(partitions int32, sources ...v1alpha1.StepName) []step {
	return []step{{Name: "before", Previous: "totals"}, written(shuffled("totals", partitions, append(sources, "before")...))}
}

// streamOf fills in what the API's defaults would, but for a short history.
func streamOf(steps ...step) v1alpha1.StreamSpec {
	return v1alpha1.StreamSpec{Job: jobOf(steps...), Every: &metav1.Duration{}, Checkpoint: checkpointPath, History: new(int32(2))}
}

// scheduled has a Stream run each minute, from this many minutes ago. With none, it starts when it is made.
func scheduled(spec v1alpha1.StreamSpec, backfill int) v1alpha1.StreamSpec {
	if spec.Every, spec.Schedule = nil, everyMinute; backfill > 0 {
		spec.StartTime = new(metav1.NewTime(dawn.Add(-time.Duration(backfill) * time.Minute)))
	}
	return spec
}

func (w *world) randomStream() v1alpha1.StreamSpec {
	sources := pick(w, []step{newFiles()}, []step{newFiles()}, []step{newRecords()},
		[]step{newFiles(), newRecords()}, []step{count("tick", 1)})
	ticks := sources[0].Count != nil
	hasCheckpoint := !ticks || w.chance(0.4)
	spec := streamOf(w.randomBatchSteps(sources, hasCheckpoint)...)
	spec.Every.Duration, spec.History = pick(w, 0, 0, 300*ms, time.Second, 5*time.Second), new(pick[int32](w, 0, 1, 3))
	if ticks || w.chance(0.08) {
		spec = scheduled(spec, pick(w, 0, 3, 8, 8))
		spec.SkipMissed = w.chance(0.25)
	} else { // A schedule would take longer than the patience to work off a backlog.
		for _, source := range spec.Job.Steps {
			if source.Read != nil {
				source.Read.MaxFilesPerBatch = pick[int32](w, 0, 1, 3)
			} else if source.Kafka != nil {
				source.Kafka.MaxRecordsPerBatch = pick[int64](w, 0, 2, 5)
			}
		}
	}
	if !hasCheckpoint {
		spec.Checkpoint = ""
	}
	job := &spec.Job
	job.Parallelism, job.SlotsPerPod, job.TasksPerPod = pick[int32](w, 1, 2, 4), pick[int32](w, 1, 2), pick[int32](w, 0, 0, 0, 0, 0, 7)
	job.Retry.MaxAttempts, job.Pool, job.LocalityWait.Duration = pick[int32](w, 1, 2, 4), pick(w, "default", "default", "capped"), pick(w, 0, time.Second)
	if w.chance(0.15) {
		job.Speculation = &v1alpha1.Speculation{Quantile: "0.5", Multiplier: "1.5"}
	}
	return spec
}

// randomBatchSteps gives the sources one output or two, each of which gets every row.
func (w *world) randomBatchSteps(steps []step, hasCheckpoint bool) []step {
	var names []v1alpha1.StepName
	tolerates := hasCheckpoint && steps[0].Count == nil && w.chance(0.4)
	for i := range steps {
		if names = append(names, steps[i].Name); tolerates {
			steps[i] = tolerant(steps[i], pick[int32](w, 1, 100))
		}
	}
	write := func(s step) step {
		if !hasCheckpoint {
			return pick(w, appended, written)(s)
		}
		return pick(w, appended, perBatch)(s)
	}
	for _, sink := range w.random.Perm(3)[:pick(w, 1, 1, 2)] {
		switch {
		case sink == 0 && hasCheckpoint:
			steps = append(steps, totalsOf(pick[int32](w, 0, 1, 2), slices.Clone(names)...)...)
		case sink == 0:
			steps[0] = write(steps[0])
		case sink == 1:
			steps = append(steps, write(shuffled("sorted", pick[int32](w, 0, 2), names...)))
		case tolerates && w.chance(0.5):
			steps = append(steps, write(tolerant(from("copy", names...), 100)))
		default:
			steps = append(steps, write(from("copy", names...)))
		}
	}
	for i := range steps {
		w.commands[string(steps[i].Name)] = command{unrepeatable: w.chance(0.4), failure: pick(w, 0, 0, 0, 0, 0, 0, 0.05, 0.2), brief: w.chance(0.5)}
		if w.chance(0.06) {
			steps[i].Image = "other-tools"
		}
	}
	return steps
}

// streamStorm feeds a Stream, and strikes at it.
func (w *world) streamStorm() {
	faults := slices.Concat(outages, harms, slices.Repeat([]func(*world){(*world).meddle}, 8))
	if w.haste = pick[time.Duration](w, 1, 4, 10); w.chance(0.2) {
		faults = outages
	} else {
		w.deathInCommit, w.freezeInCommit, w.ioError = pick(w, 0, 0.02), pick(w, 0, 0.02), pick(w, 0, 0, 0.01)
		w.rivalInCommit = pick(w, 0, 0, 0.05)
	}
	w.crashAfterWrite, w.straggler = w.crashAfterWrite/2, w.straggler/3
	spec := w.randomStream()
	if spec.Checkpoint != "" && w.chance(0.5) {
		w.ageCheckpoint(50 + w.random.IntN(14))
	}
	w.startStream("one", "sa", spec)
	if w.chance(0.2) {
		w.deleteAtOnce()
	}
	if w.chance(0.1) {
		w.submit(pick(w, "one", "two"), w.randomJob("a", false)).forges = true
	}
	storming, spoils := true, w.chance(0.4)
	defer func() { storming = false }()
	w.every(pick(w, 400*ms, time.Second, 3*time.Second), func() bool {
		if storming && len(w.owed) < 40 {
			w.supply(&spec.Job, spoils)
		}
		return storming
	})
	for range 2 + w.random.IntN(8) {
		published := len(w.publishers) + len(w.batches) + w.random.IntN(4)
		w.runUntil(15*time.Second, func() bool { return len(w.publishers)+len(w.batches) >= published })
		if spec.Schedule != "" && w.chance(0.3) {
			w.runFor(time.Minute - w.clock%time.Minute)
		}
		w.strike(faults, 1+w.random.IntN(2))
		for _, s := range w.liveStreams() {
			if w.chance(0.7) {
				w.attend(s)
			}
		}
	}
}

// deleteAtOnce is a user who deletes some Jobs as soon as they have ended, which may be before their Stream has said so.
func (w *world) deleteAtOnce() {
	seen := 0
	w.every(50*ms, func() bool {
		for ; seen < len(w.batches) && w.batches[seen].status.Phase.Finished(); seen++ {
			if w.chance(0.5) {
				w.deleteJob(w.batches[seen])
			}
		}
		return seen < 8 && w.clock < 30*time.Second
	})
}

// supply is what the producers do, and the users who tidy up after them.
func (w *world) supply(job *v1alpha1.JobSpec, spoils bool) {
	if slices.ContainsFunc(job.Steps, func(s step) bool { return s.Read != nil }) {
		for range pick(w, 0, 1, 1, 3) {
			w.arrive(spoils && w.chance(0.1))
		}
		if len(w.arrivals) > 0 && w.chance(0.5) {
			switch f := pick(w, w.arrivals...); {
			case w.isAccounted(f.name) && w.chance(0.6):
				w.removeArrival(f.name)
			case w.isAccounted(f.name) || spoils:
				w.writeArrival(f.name, false)
			}
		}
	}
	if slices.ContainsFunc(job.Steps, func(s step) bool { return s.Kafka != nil }) {
		for range pick(w, 0, 1, 2, 5) {
			w.produce(w.chance(0.7))
		}
		if len(w.partitions) < 3 && w.chance(0.1) {
			w.addPartition()
		}
		if len(w.publishers) > 0 && w.chance(0.3) { // Before that, the Stream may start at whatever is the earliest.
			w.expire(w.random.Int32N(int32(len(w.partitions))), spoils && w.chance(0.3))
		}
	}
}

// attend is what a user does about a stall that waits for one. Any other must end by itself.
func (w *world) attend(s *mstream) {
	object := s.object()
	status := &object.Status
	failed := status.Latest != nil && status.Latest.Failure != nil
	if status.Phase != v1alpha1.PhaseStalled || (!failed && status.Reason != wire.ReasonOffsetsLost && status.Reason != wire.ReasonCheckpointTaken) {
		return
	}
	if status.Reason == wire.ReasonOffsetsLost || w.chance(0.3) {
		s.request(v1alpha1.RequestSkip)
		return
	}
	for _, f := range slices.Clone(w.arrivals) {
		if f.broken && w.chance(0.3) {
			w.removeArrival(f.name)
		} else if f.broken {
			w.writeArrival(f.name, false)
		}
	}
	if failed && w.chance(0.3) {
		w.editStream(s)
	} else {
		s.request(v1alpha1.RequestResume)
	}
}

func (w *world) editStream(s *mstream) {
	s.edit("edits it", func(spec *v1alpha1.StreamSpec) {
		switch job := &spec.Job; w.random.IntN(4) {
		case 0:
			job.Image += "2"
		case 1:
			w.renameSource(job)
		default:
			job.Steps[w.random.IntN(len(job.Steps))].Command[0] += "2"
		}
	})
}

func (w *world) renameSource(job *v1alpha1.JobSpec) {
	old := job.Steps[0].Name
	job.Steps[0].Name, w.commands[string(old)+"2"] = old+"2", w.commands[string(old)]
	for _, s := range job.Steps {
		if at := slices.Index(s.From, old); at >= 0 {
			s.From[at] += "2"
		}
	}
}

// meddleWithStream is what users do to running Streams.
func (w *world) meddleWithStream() {
	w.runUntil(time.Minute, func() bool { return !w.api.down })
	live := w.liveStreams()
	s := pick(w, live...)
	if w.chance(0.5) {
		w.runUntil(5*time.Second, func() bool {
			return len(w.batches) > 0 && w.batches[len(w.batches)-1].status.Phase == v1alpha1.PhaseCommitting
		})
		w.runFor(w.briefly(0, 200*ms))
	}
	switch choice, jobs := w.random.IntN(10), s.jobs(); {
	case choice == 0:
		s.delete()
		s.remake()
	case choice == 1 && s.spec.Checkpoint != "":
		s.abandon(w.chance(0.7))
		s.remake()
	case choice == 2 && s.spec.Checkpoint != "" && len(live) == 1 && s.name.Name == "sa":
		w.startStream(pick(w, "one", "two"), "sb", s.spec)
	case choice <= 4 && len(jobs) > 0:
		last := slices.MaxFunc(jobs, func(a, b *job) int { return int(a.spec.Batch.Serial - b.spec.Batch.Serial) })
		if s.spec.Checkpoint != "" && w.chance(0.3) {
			w.abandonJob(last)
		} else {
			w.deleteJob(last)
		}
	case choice == 5:
		s.suspend(true)
		span := w.spell()
		w.lastThaw = max(w.lastThaw, w.clock+span)
		w.after(span, func() { s.suspend(false) })
	case choice <= 7 && s.spec.Checkpoint == "":
		s.runAgain(w.now().Truncate(time.Minute).Add(-time.Duration(w.random.IntN(5)) * time.Minute))
	case choice == 8 && s.spec.Checkpoint != "" && len(w.records) > 0:
		w.note("FAULT another cluster takes the checkpoint")
		w.takeCheckpoint(string(s.uid))
	case choice == 6:
		s.request(pick(w, v1alpha1.RequestResume, v1alpha1.RequestSkip))
	default:
		w.editStream(s)
	}
}

// settleStreams leaves one Stream, sees it publish all that there is, and deletes it.
func (w *world) settleStreams() {
	w.runUntil(time.Minute, func() bool { return !w.api.down })
	if live := w.liveStreams(); len(live) > 0 {
		s := pick(w, live...)
		for _, other := range live {
			if other != s {
				other.delete()
			}
		}
		w.every(10*time.Second, func() bool {
			if !s.deleted {
				w.attend(s)
			}
			return !s.deleted
		})
		w.drain(s)
		if s.spec.Every != nil {
			w.checkIdle(s)
		}
		s.delete()
	}
	if !w.runUntil(patience, func() bool { return len(w.api.streams) == 0 }) {
		w.violate("promise 6: the Stream %s does not go", w.api.streams[0].UID)
	}
}

func (w *world) drain(s *mstream) {
	for name, behaviour := range w.commands {
		behaviour.failure = 0
		w.commands[name] = behaviour
	}
	until := w.now()
	drained := w.sometimes(func() bool {
		status := &s.object().Status
		return w.clock > w.lastThaw && s.unpublished(until) == "" && status.Phase == v1alpha1.PhaseIdle
	})
	if !w.runUntil(patience, drained) {
		status := &s.object().Status
		w.violate("promise 7: stream %s hangs without %q: %s %s %s", s.uid, s.unpublished(until), status.Phase, status.Reason, status.Message)
	}
}
