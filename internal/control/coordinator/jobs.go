package coordinator

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/lifecycle"
	"github.com/millrace-dev/millrace/internal/control/podspec"
	"github.com/millrace-dev/millrace/internal/control/scheduler"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// View is a Job and its children. The driver keeps the objects, and nobody changes them.
type View struct {
	Job *v1alpha1.Job
	// Stages are all of the Job's, by id.
	Stages   []v1alpha1.Stage
	TaskSets []v1alpha1.TaskSet
	// Barred says why the Job may not use its pool.
	Barred *v1alpha1.Cause
}

type job struct {
	*v1alpha1.Job
	stages []v1alpha1.Stage
	kinds  []*podspec.Kind
	barred *v1alpha1.Cause
	// refusals are the writes that the API would not take from each reconciler.
	refusals map[Loop]*v1alpha1.Cause
	// scopes are what its runners may read and write.
	scopes  []string
	sets    []*set
	runners []*runner
	crew
	// standing is what the Job's reconciler was last woken for.
	standing Standing
}

// Standing is what only the driver knows of a job.
type Standing struct {
	// Fatal and Obstacle have no reason if there is none.
	Fatal, Obstacle v1alpha1.Cause
	// Busy is false only once the driver knows that the job is ending, and that none of its attempts runs.
	Busy bool
	// Inherited is true if an earlier leader's pods may have run tasks that are not on record.
	Inherited bool
}

// Sync makes the driver run what the objects ask for.
func (d *Coordinator) Sync(view View) error {
	if _, leads := d.Leads(view.Stages); !leads {
		return nil // Or it would tick the next leader's orders off against blocks that only it knows of.
	}
	j := d.jobs[view.Job.UID]
	if j == nil {
		kinds, err := podspec.Kinds(&view.Job.Spec, view.Stages)
		if err != nil {
			return err
		}
		j = &job{Job: view.Job, kinds: kinds, refusals: map[Loop]*v1alpha1.Cause{}}
		d.jobs[view.Job.UID] = j
		d.wake(j, PodLoop)
	}
	j.Job, j.stages, j.barred = view.Job, view.Stages, view.Barred
	if j.Ending() {
		j.barred = nil // Publishing and cleaning queue nowhere.
	}
	d.scheduler.PutJob(j.schedulerSpec(view.TaskSets))
	d.widenScopes(j, view.TaskSets)

	live := map[scheduler.SetID]bool{}
	for i := range view.TaskSets {
		object := &view.TaskSets[i]
		if object.Status.Phase.Finished() {
			continue
		}
		s, err := d.putSet(j, object)
		if err != nil {
			return fmt.Errorf("TaskSet %s: %w", object.Name, err)
		}
		s.wanted, live[s.id] = lifecycle.MayRun(j.Job, &j.stages[object.Spec.Stage], object), true
	}
	for _, s := range slices.Clone(j.sets) {
		if !live[s.id] {
			d.removeSet(s)
		}
	}
	d.refresh(j)
	return nil
}

// Forget drops the job of this name, unless it has this UID.
func (d *Coordinator) Forget(name types.NamespacedName, except types.UID) {
	for uid, j := range d.jobs {
		if j.Name != name.Name || j.Namespace != name.Namespace || uid == except {
			continue
		}
		for len(j.sets) > 0 {
			d.removeSet(j.sets[0])
		}
		for _, r := range j.runners {
			for _, a := range d.attemptsOn(r) {
				d.send(r, &wire.RunnerOrder{Order: &wire.RunnerOrder_Kill{Kill: r.toWire(a.ID)}})
			}
			delete(d.runners, r.UID)
		}
		d.scheduler.RemoveJob(scheduler.JobID(uid))
		delete(d.jobs, uid)
	}
}

// Standing returns what only the driver knows of a job.
func (d *Coordinator) Standing(uid types.UID) Standing {
	j := d.jobs[uid]
	if j == nil {
		return Standing{Busy: true}
	}
	return Standing{
		Fatal: j.fatal, Obstacle: *cmp.Or(j.barred, j.refusal(), d.obstacle(j), d.publishFailure(j), &v1alpha1.Cause{}),
		Busy: !j.Ending() || j.recovering() || d.scheduler.Running(j.id()) > 0, Inherited: j.inherited || !j.podsKnown,
	}
}

// publishFailure says what keeps a job that is committing from publishing.
func (d *Coordinator) publishFailure(j *job) *v1alpha1.Cause {
	for _, s := range j.sets {
		if setback := d.scheduler.LastFailure(s.id); setback != nil {
			cause := s.describeVerdict(setback)
			cause.Message += "; the staged files are kept, and publishing is tried until it works or the Job is deleted"
			return cause
		}
	}
	return nil
}

func (d *Coordinator) obstacle(j *job) *v1alpha1.Cause {
	switch {
	case j.trouble.Reason != "":
		return &j.trouble.Cause
	case j.runnerTrouble.Reason != "":
		return &j.runnerTrouble
	case d.scheduler.Queued(j.id()):
		return &v1alpha1.Cause{Reason: ReasonQueued, Message: fmt.Sprintf("waiting for a slot in pool %s", j.Spec.Pool)}
	}
	for _, s := range j.sets {
		if s.wanted && s.stores() && !d.anyStore() && (d.called || d.now.Sub(d.listeningSince) >= suspectAfter) {
			return &v1alpha1.Cause{Reason: ReasonNoStore, Message: "waiting for a store: none of the store pods is connected to the operator"}
		}
		if s.wanted && s.obstruction != nil {
			return s.obstruction
		}
	}
	return nil
}

// refresh runs the sets that can run, and tells the Job's reconciler of any news.
func (d *Coordinator) refresh(j *job) {
	d.scheduler.SetAdopting(j.id(), j.CreationTimestamp.Time.Before(d.born) && j.recovering())
	for _, s := range j.sets {
		state := scheduler.Stopped
		if s.wanted {
			state = scheduler.Paused
			if j.barred == nil && !j.recovering() && d.prepare(s) {
				state = scheduler.Active
			}
		}
		d.scheduler.SetState(d.now, s.id, state)
	}
	if standing := d.Standing(j.UID); standing != j.standing {
		j.standing = standing
		d.wake(j, JobLoop)
	}
}

func (j *job) id() scheduler.JobID { return scheduler.JobID(j.UID) }

func (j *job) schedulerSpec(sets []v1alpha1.TaskSet) scheduler.JobSpec {
	spec := scheduler.JobSpec{
		ID: j.id(), Namespace: j.Namespace, Created: j.CreationTimestamp.Time,
		Parallelism: int(j.Spec.Parallelism), SlotsPerPod: int(j.Spec.SlotsPerPod),
		TasksPerPod: int(j.Spec.TasksPerPod), Upcoming: j.upcoming(sets),
	}
	if !j.Ending() && j.barred == nil {
		spec.Pool = j.Spec.Pool
	}
	if j.Spec.LocalityWait != nil {
		spec.LocalityWait = j.Spec.LocalityWait.Duration
	}
	if rules := j.Spec.Speculation; rules != nil {
		spec.Speculation = &scheduler.Speculation{}
		spec.Speculation.Quantile, _ = strconv.ParseFloat(rules.Quantile, 64) // The schema admits only numbers.
		spec.Speculation.Multiplier, _ = strconv.ParseFloat(rules.Multiplier, 64)
	}
	return spec
}

// upcoming lists the kinds of pod that are still needed. A first stage's pods are worth starting
// while its files are listed and the output is checked, since that takes a pod's start too.
func (j *job) upcoming(sets []v1alpha1.TaskSet) (upcoming []scheduler.Upcoming) {
	if j.barred != nil || (!j.Active() && (!j.Ending() || j.Over())) {
		return nil
	}
	startsSoon := j.startsSoon()
	for i := range j.stages {
		stage := &j.stages[i]
		if !stage.Spec.Writes && (stage.Finished() || j.Ending()) {
			continue
		}
		next := scheduler.Upcoming{Kind: j.kinds[i].Name}
		submitted := stage.Status.Attempts > 0 && v1alpha1.LatestTaskSet(sets, stage.Spec.ID, v1alpha1.KindRun) != nil
		if startsSoon && !submitted && !stage.Finished() && len(stage.Spec.Inputs)+len(stage.Spec.After) == 0 {
			next.Imminent = j.likelyTasks(stage)
		}
		upcoming = append(upcoming, next)
	}
	return upcoming
}

// startsSoon reports whether the job's first tasks are sure to follow its built-in ones. A job that
// waits for something else must claim no slots ahead, or it could starve the job that it waits for.
func (j *job) startsSoon() bool {
	caches := slices.ContainsFunc(j.Spec.Steps, func(step v1alpha1.Step) bool { return step.Cache != nil })
	awaitsTurn := j.Status.OutputTurn != nil && j.Status.OutputTurn.Waiting
	return j.Active() && !caches && !awaitsTurn && j.refusal() == nil
}

func (j *job) likelyTasks(stage *v1alpha1.Stage) int {
	switch first := j.Spec.Step(stage.Spec.Steps[0]); {
	case stage.Status.Output != nil:
		return int(stage.Status.Output.Tasks)
	case first.Read != nil:
		return int(j.Spec.Parallelism)
	}
	return 0
}

// widenScopes lets the job's runners at the caches that its TaskSets name.
func (d *Coordinator) widenScopes(j *job, sets []v1alpha1.TaskSet) {
	scopes := append(slices.Clone(j.scopes), string(j.UID))
	for _, set := range sets {
		scopes = append(scopes, set.Spec.Output.Scope)
		for _, input := range set.Spec.Inputs {
			scopes = append(scopes, input.Scope)
		}
	}
	slices.Sort(scopes)
	if scopes = slices.Compact(scopes); len(scopes) != len(j.scopes) {
		j.scopes = scopes
		for _, r := range j.runners {
			d.grant(r)
		}
	}
}

func (d *Coordinator) heartbeatTimeout(j *job) time.Duration {
	if j.Spec.HeartbeatTimeout != nil {
		return j.Spec.HeartbeatTimeout.Duration
	}
	return d.HeartbeatTimeout
}
