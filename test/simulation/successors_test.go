package simulation

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/RoaringBitmap/roaring/v2"
	"k8s.io/utils/ptr"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// succession is what ties a job to the work of others.
type succession struct {
	// resumes is the job that its spec names. claimants have claimed its own work, and heir has taken that over.
	resumes, heir *job
	claimants     []string
	// early is true if the job that it resumes had not failed when it was submitted.
	early bool
	// overlapped is true if another job was unfinished at some time in its life, and disturbed if the image or the
	// surroundings changed then.
	overlapped, disturbed bool
	// recorded has what the tasks read that its TaskSets say are done.
	recorded map[uint64]bool
	// logged has the output that went only to its log, by a hash of the step and the signature.
	logged map[uint64]*origin
}

// sequels is a storm in which a job has bad input, and its user mends things and submits it again.
func (w *world) sequels(faults []func(*world)) {
	spec := w.randomJob("a", w.chance(0.4))
	if spec.ActiveDeadlineSeconds = nil; w.chance(0.3) {
		spec.Steps[len(spec.Steps)-1].Write = nil
	}
	if w.chance(0.9) {
		w.addTrouble(&spec)
	}
	last := w.submit("one", spec)
	for len(w.jobs) == 1 || (len(w.jobs) < maxJobs && w.chance(0.5)) {
		w.strike(faults, w.random.IntN(3))
		hasty := w.chance(0.2)
		w.runUntil(time.Minute, func() bool { return w.jobsHaveEnded() || (hasty && last.failing) })
		if !last.status.Resumed && last.resumes != nil && w.chance(0.8) {
			last = last.resumes
		}
		if !last.failing && !last.spec.Caches() && w.chance(0.9) {
			return
		}
		w.mend()
		w.runUntil(time.Minute, func() bool { return !w.api.down })
		last = w.submitAfter(last)
	}
	w.strike(faults, w.random.IntN(4))
}

// mend is what happens between two jobs.
func (w *world) mend() {
	if w.chance(0.6) {
		for name, behaviour := range w.commands {
			behaviour.rejects = nil
			w.commands[name] = behaviour
		}
	}
	if slices.ContainsFunc(w.files(), func(f file) bool { return f.broken }) && w.chance(0.7) {
		w.putFile("f1", false)
	}
	for w.chance(0.35) {
		w.changeAnyFile()
	}
	if w.chance(0.12) {
		w.changeUnderKey()
	}
	if !w.jobsHaveEnded() && (w.lastChange == w.clock || len(w.listings) > w.jobs[len(w.jobs)-1].firstListing+1) {
		w.harms++
	}
}

// submitAfter submits a job again, edited. It may have a rival, and either side of a takeover may be deleted during it.
func (w *world) submitAfter(last *job) *job {
	spec := w.edited(last)
	next := w.submit("one", spec)
	if len(w.jobs) < maxJobs && w.chance(0.1) {
		w.runFor(w.between(0, pick(w, 10*ms, 300*ms)))
		w.runUntil(time.Minute, func() bool { return !w.api.down })
		next = pick(w, next, w.submit("one", spec))
	}
	for _, victim := range []*job{last, next} {
		if w.chance(0.2) {
			delay := w.between(0, pick(w, 100*ms, 300*ms, 3*time.Second))
			w.runUntil(pick(w, 0, 5*time.Second), func() bool { return last.status.ResumedBy != nil })
			w.after(delay/time.Duration(pick(w, 1, 10)), func() { w.deleteJob(victim) })
		}
	}
	return next
}

func (w *world) edited(last *job) v1alpha1.JobSpec {
	spec := *last.spec.DeepCopy()
	if spec.Resume = nil; w.chance(0.9) && (last.failing || !spec.Caches()) {
		spec.Resume = &v1alpha1.Resume{Job: last.name.Name}
	}
	for w.chance(0.45) {
		switch step := &spec.Steps[w.random.IntN(len(spec.Steps))]; w.random.IntN(10) {
		case 0, 1, 2:
			if step.Command = []string{pick(w, "run", "changed", "mended")}; spec.Resume != nil && w.chance(0.6) {
				spec.Resume.Keep = append(spec.Resume.Keep, step.Name)
			}
		case 3:
			spec.Parallelism, step.Parallelism = pick[int32](w, 1, 2, 4), pick[int32](w, 0, 1)
		case 4:
			withMemoryTiers(&spec, "8Gi")
		case 5:
			if step.Items != nil {
				step.Items = pick(w, []string{"x", "z"}, []string{"w", "x", "y", "z"}, []string{"z", "y"})
			}
		case 6:
			if step.Write != nil {
				step.Write.Path += "-again"
			}
		case 7:
			spec.KeepGoing = !spec.KeepGoing
		default:
			w.reshape(step)
		}
	}
	return spec
}

// reshape changes what a step's output is needed for, or how its input is divided.
func (w *world) reshape(step *v1alpha1.Step) {
	switch change := w.random.IntN(5); {
	case change == 0 && step.Output != v1alpha1.OutputFiles:
		step.Collect = !step.Collect
	case change == 1:
		step.Write = pick(w, nil, writeTo(step.Name))
	case change == 2:
		step.Cache = w.randomCache(step)
	case change == 3:
		step.Cache = nil
	case step.Shuffle != nil && step.Shuffle.Partitions > 0:
		step.Shuffle.Partitions++
	case step.Count != nil:
		*step.Count++
	}
}

// shape is what decides the stages of a job, and the form of their output.
func (j *job) shape() (shape string) {
	for _, step := range j.spec.Steps {
		shape += fmt.Sprint(step.Collect, step.Write != nil, step.Cache != nil, step.CachedPerInput(), step.Shuffle, ptr.Deref(step.Count, 0))
	}
	return shape
}

func (j *job) keeps(step string) bool {
	return j.resumes != nil && slices.Contains(j.spec.Resume.Keep, v1alpha1.StepName(step))
}

func (j *job) commandOf(step string) string {
	if found := j.spec.Step(v1alpha1.StepName(step)); found != nil {
		return found.Command[0]
	}
	return ""
}

// carriesOn reports whether the job may have the finished tasks of a step from the job that it resumes.
func (j *job) carriesOn(step string) bool {
	return j.resumes != nil && (j.keeps(step) || j.commandOf(step) == j.resumes.commandOf(step))
}

// accepts reports whether a value is of the job's own command, or of one that was kept.
func (j *job) accepts(o *origin) bool {
	return o.command == j.commandOf(o.step) || (j.carriesOn(o.step) && j.resumes.accepts(o))
}

// mayMixPods reports whether the job may have taken over tasks that ran in other pods than a fresh run would have.
func (j *job) mayMixPods() bool {
	return j.resumes != nil && (len(j.spec.Resume.Keep) > 0 || j.resumes.disturbed || j.resumes.mayMixPods())
}

func (j *job) descendsFrom(uid string) bool {
	return string(j.uid) == uid || (j.mstream != nil && j.mstream.hasBatch(uid)) || (j.resumes != nil && j.resumes.descendsFrom(uid))
}

// checkSuccession holds that a failed job's work goes to one successor.
func (w *world) checkSuccession(j *job) {
	if by := j.status.ResumedBy; by != nil && !slices.Contains(j.claimants, by.Name) {
		j.claimants = append(j.claimants, by.Name)
	}
	if failed := j.resumes; j.status.Resumed {
		if !failed.failing || (failed.heir != nil && failed.heir != j) {
			w.violate("job %s takes over the work of job %s, which has not failed or has another successor", j.name, failed.name)
		}
		failed.heir = j
	}
}

func (j *job) mayBeRefused() bool {
	return j.early || j.resumes.deleted || slices.ContainsFunc(j.resumes.claimants, func(name string) bool { return name != j.name.Name })
}

// checkLogged holds that a task whose output goes only to the log is skipped only if it has run on this very input.
func (a *attempt) checkLogged(want wanted, reused *roaring.Bitmap) {
	for _, signature := range slices.Sorted(maps.Keys(want)) {
		var ran *origin
		for j := a.job; j != nil && ran == nil; j = j.resumes {
			ran = j.logged[mix(mixText(a.step()), signature)]
		}
		if index := want[signature][0]; reused.Contains(index) && (ran == nil || !a.job.accepts(ran) || a.world.isStale(a.job, ran)) {
			a.world.violate("promise 1: %s skips task %d, of which there is only %+v", a.task.GetWork(), index, ran)
		}
	}
}

// noteDone records the tasks that a TaskSet's status newly shows as done, unless that comes too late for a successor
// or without their pod.
func (w *world) noteDone(before, set *v1alpha1.TaskSet, done *roaring.Bitmap) {
	j := w.parentOf(set)
	if set.Status.Pod != nil && (!j.failing || (j.number == len(w.jobs)-1 && !before.AtRest())) {
		for index := range roaring.Values(done) {
			j.recorded[w.inputsRead[taskName{set.ID(), index}]] = true
		}
	}
}

// checkNeeded holds that, with no harm done, no task runs whose output a failed job or a cache by input has. read is a
// hash of the task's steps and input.
func (w *world) checkNeeded(a *attempt, read uint64) {
	j := a.job
	if w.inputsRead[taskName{a.task.GetWork(), a.task.GetIndex()}] = read; w.harms > 0 || j.failing || j.deleted || j.mstream != nil {
		return
	}
	if earlier := w.api.stages[j.number][a.work.GetStage()].Spec.Earlier; earlier != nil && earlier.Pod != nil && earlier.Pod.Image == "" {
		return // The pod's status was too late to name the image.
	}
	for heir := j; heir.status.Resumed && w.inherits(heir, a.work); heir = heir.resumes {
		if heir.resumes.recorded[read] {
			w.violate("task %d of %s had finished in job %s, and nothing was lost, but it runs again", a.task.GetIndex(), a.task.GetWork(), heir.resumes.name)
		} else if !w.isRepeatOf(heir.resumes) {
			break
		}
	}
	if !a.work.GetByInput() || a.work.GetProbed() == nil || j.overlapped {
		return
	}
	for _, earlier := range w.jobs[w.jobsAtLastChange:max(j.number, w.jobsAtLastChange)] {
		differs := func(step *wire.Step) bool { return earlier.commandOf(step.GetName()) != step.GetCommand()[0] }
		if earlier.recorded[read] && earlier.shape() == j.shape() && earlier.name.Namespace == j.name.Namespace && !earlier.mayMixPods() && !slices.ContainsFunc(a.work.GetSteps(), differs) {
			w.violate("task %d of %s is cached by job %s, and nothing was lost, but it runs again", a.task.GetIndex(), a.task.GetWork(), earlier.name)
		}
	}
}

// inherits reports whether nothing has happened that makes a stage of a successor start over.
func (w *world) inherits(j *job, work *wire.Work) bool {
	failed, listings := j.resumes, w.listingsFor(j.resumes)
	if j.shape() != failed.shape() {
		return false
	}
	filesAdded := false
	for i, listing := range listings[1:] {
		filesAdded = filesAdded || added(listings[i], listing) != ""
	}
	if filesAdded && work.GetRead() != nil && !work.GetByInput() {
		return false
	}
	for _, each := range work.GetSteps() {
		name := v1alpha1.StepName(each.GetName())
		was, is := failed.spec.Step(name), j.spec.Step(name)
		if !j.carriesOn(each.GetName()) || !slices.Equal(was.Items, is.Items) || (is.Write != nil && !reflect.DeepEqual(is.Write, was.Write)) ||
			(is.After != nil && !w.isRepeatOf(j)) {
			return false
		}
		// A task that only logs is known by its index alone, and its parent's indexes may have shifted.
		shifts := func(parent v1alpha1.StepName) bool { return filesAdded || j.spec.Step(parent).CachedPerInput() }
		if len(work.GetLayouts()) == 0 && work.GetWrite() == nil && slices.ContainsFunc(is.From, shifts) && !w.isRepeatOf(j) {
			return false
		}
	}
	return failed.number >= w.jobsAtLastChange
}

// isRepeatOf reports whether a successor is sure to have the very tasks of the job that it resumes.
func (w *world) isRepeatOf(j *job) bool {
	if j.resumes == nil || len(w.listingsFor(j.resumes)) > 1 {
		return false
	}
	return slices.EqualFunc(j.spec.Steps, j.resumes.spec.Steps, func(is, was v1alpha1.Step) bool {
		return is.Command[0] == was.Command[0] && slices.Equal(is.Items, was.Items) && is.MaxFailedTasks == nil && !w.commands[string(is.Name)].unrepeatable
	})
}
