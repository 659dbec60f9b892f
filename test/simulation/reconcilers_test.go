package simulation

import (
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/coordinator"
	"github.com/millrace-dev/millrace/internal/control/lifecycle"
	"github.com/millrace-dev/millrace/internal/control/lineage"
	"github.com/millrace-dev/millrace/internal/control/scheduler"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/pkg/planner"
)

// This file follows package controllers, read for read and write for write.

const (
	cleanupTimeout = 5 * time.Minute
	podGrace       = 10 * time.Second
)

func (o *operator) load(n int) (*v1alpha1.Job, []v1alpha1.Stage, []v1alpha1.TaskSet) {
	job, stages := o.cache.jobs[n], o.cache.stages[n]
	if job == nil || len(stages) == 0 || len(stages) != int(stages[0].Spec.Stages) {
		stages = nil
	}
	return job, stages, o.cache.sets[n]
}

func (o *operator) reconcileJob(p *pass, n int) {
	w := o.world
	job, stages, sets := o.load(n)
	if job == nil {
		return
	} else if job.DeletionTimestamp != nil && job.Over() {
		o.finalize(p, n, job)
		return
	}
	facts := lifecycle.Facts{Job: job, Stages: stages, TaskSets: sets, CleanupTimeout: cleanupTimeout, Now: w.now()}
	if !job.Over() {
		standing := o.driver.Standing(job.UID)
		facts.Fatal, facts.Obstacle = ifSet(standing.Fatal), ifSet(standing.Obstacle)
		facts.AttemptsRunning, facts.InheritedPods = standing.Busy, standing.Inherited
		if stages == nil {
			o.plan(p, n, job)
		}
		if job.Status.StartTime == nil && !job.Status.HoldsOutput {
			facts.Rival = w.rival(job)
		} else if lifecycle.NeedsTurn(job, sets) {
			facts.Rival = lifecycle.TurnHolder(job, sets, w.holders())
		}
	}
	decision := lifecycle.Decide(facts)
	if p.requeue = decision.RecheckIn; stages == nil && !job.Over() {
		p.requeue = 2 * time.Second
	}
	for _, order := range decision.Submit {
		p.write(func() error { return w.createSet(n, order) })
	}
	if !reflect.DeepEqual(&job.Status, &decision.Status) {
		p.write(func() error { return w.writeJobStatus(n, job, decision.Status) })
	}
}

func (o *operator) plan(p *pass, n int, job *v1alpha1.Job) {
	plan, err := planner.Plan(job)
	if err != nil {
		o.world.violate("a valid job was refused: %v", err)
	}
	for _, spec := range plan[len(o.cache.stages[n]):] {
		p.write(func() error { return o.world.createStage(n, spec) })
	}
}

func (w *world) holders() (holders []v1alpha1.Job) {
	for _, job := range w.api.jobs {
		if job != nil && job.Status.HoldsOutput {
			holders = append(holders, *job)
		}
	}
	return holders
}

func (w *world) rival(job *v1alpha1.Job) *v1alpha1.Job {
	holders := slices.DeleteFunc(w.holders(), func(other v1alpha1.Job) bool { return other.Namespace != job.Namespace })
	if rivals := lifecycle.Rivals(job, holders); len(rivals) > 0 {
		return rivals[0]
	}
	return nil
}

func (o *operator) finalize(p *pass, n int, job *v1alpha1.Job) {
	w := o.world
	if slices.ContainsFunc(o.cache.pods[n], func(pod podObject) bool { return pod.deletedAt == 0 || w.clock-pod.deletedAt < podGrace }) {
		p.requeue = time.Second
		return
	}
	p.write(func() error { return w.deleteChildren(n) })
	p.write(func() error {
		o.do(func(d *coordinator.Coordinator) { d.Release(string(job.UID), true) })
		if now := w.api.jobs[n]; now == nil || now.ResourceVersion != job.ResourceVersion {
			return errConflict
		}
		w.putJob(n, nil)
		return w.deleteChildren(n) // As the garbage collector would.
	})
}

func (o *operator) reconcileStages(p *pass, n int) {
	w := o.world
	job, stages, sets := o.load(n)
	if stages == nil || job.DeletionTimestamp != nil {
		return
	}
	caches := slices.DeleteFunc(slices.Clone(o.cache.caches), func(cache v1alpha1.Cache) bool { return cache.Namespace != job.Namespace })
	decision := lineage.Decide(lineage.Facts{Job: job, Stages: stages, TaskSets: sets, Caches: caches, Stores: o.driver.At(w.now()), Now: w.now()})
	for _, order := range decision.Submit {
		p.write(func() error { return w.createSet(n, order) })
	}
	for _, cache := range decision.Caches {
		p.write(func() error { return w.putCache(cache) })
	}
	for id := range decision.Statuses {
		if !reflect.DeepEqual(&stages[id].Status, &decision.Statuses[id]) {
			p.write(func() error { return w.writeStageStatus(n, &stages[id], decision.Statuses[id]) })
		}
	}
}

func (o *operator) reconcileTaskSets(p *pass, n int) {
	w := o.world
	job, stages, sets := o.load(n)
	mayRun := func(set v1alpha1.TaskSet) bool {
		return !set.Status.Phase.Finished() && set.Status.Phase != v1alpha1.PhaseStopped
	}
	if job == nil || (job.Over() && (stages == nil || !slices.ContainsFunc(sets, mayRun))) {
		o.do(func(d *coordinator.Coordinator) { d.Forget(w.jobs[n].name, "") })
		return
	} else if stages == nil {
		return
	}
	o.do(func(d *coordinator.Coordinator) {
		if err := d.Sync(coordinator.View{Job: job, Stages: stages, TaskSets: sets}); err != nil {
			w.violate("the driver refused job %s: %v", job.Name, err)
		}
	})
	p.requeue = 2 * time.Second
	for _, report := range o.driver.Reports(job.UID) {
		if reflect.DeepEqual(&report.TaskSet.Status, &report.Status) {
			o.do(func(d *coordinator.Coordinator) { d.Recorded(report) })
			continue
		}
		p.writes = append(p.writes, write{
			do: func() error { return w.writeSetStatus(n, report.TaskSet, report.Status) },
			then: func(err error) {
				if err == nil {
					o.do(func(d *coordinator.Coordinator) { d.Recorded(report) })
				} else {
					o.do(func(d *coordinator.Coordinator) { d.Unrecorded(report) })
				}
			},
		})
	}
}

func (o *operator) reconcilePods(p *pass, n int) {
	w, job := o.world, o.cache.jobs[n]
	dismiss := func(pod podObject) {
		if pod.deletedAt == 0 {
			p.write(func() error { return w.deletePod(pod.UID) })
		}
	}
	if job == nil || job.Over() {
		for _, pod := range o.cache.pods[n] {
			dismiss(pod)
		}
		return
	}
	p.requeue = time.Second
	pods, ok := o.observe(n, job.UID)
	if !ok {
		return
	}
	facts := make([]coordinator.Pod, len(pods))
	for i := range pods {
		facts[i] = pods[i].Pod
	}
	var allocation coordinator.Allocation
	var trouble coordinator.Trouble
	o.do(func(d *coordinator.Coordinator) { d.SyncPods(job.UID, facts) })
	o.do(func(d *coordinator.Coordinator) { allocation = d.Allocate(job.UID) })
	for _, pod := range pods {
		if slices.Contains(allocation.Delete, pod.UID) {
			dismiss(pod)
		} else if _, stays := allocation.Idle[scheduler.PodID(pod.UID)]; stays && pod.unschedulable {
			trouble = coordinator.Trouble{Cause: v1alpha1.Cause{Reason: "Unschedulable"}, Blockage: scheduler.ClusterFull}
		}
	}
	if len(o.cache.sets[n]) > 0 {
		for _, hire := range allocation.Create {
			o.hire(p, n, allocation, hire)
		}
	}
	o.do(func(d *coordinator.Coordinator) { d.SetTrouble(job.UID, trouble) })
}

// observe asks the API itself about the pods that the driver knows and the cache does not.
func (o *operator) observe(n int, uid types.UID) (pods []podObject, ok bool) {
	pods = slices.Clip(o.cache.pods[n])
	for _, name := range o.driver.PodNames(uid) {
		named := func(pod podObject) bool { return pod.Name == name }
		if slices.ContainsFunc(pods, named) {
			continue
		} else if o.world.api.down {
			return nil, false
		}
		if at := slices.IndexFunc(o.world.api.pods[n], named); at >= 0 {
			pods = append(pods, o.world.api.pods[n][at])
		}
	}
	return pods, true
}

func (o *operator) hire(p *pass, n int, allocation coordinator.Allocation, hire scheduler.PodRequest) {
	w := o.world
	var serves []string
	for _, kind := range allocation.Kinds {
		if kind.Name == hire.Kind && serves == nil {
			_, serves = kind.Widen(allocation.Kinds, func(string) bool { return true })
		}
	}
	var created coordinator.Pod
	p.writes = append(p.writes, write{
		do: func() error {
			created = w.createPod(w.jobs[n], serves, hire, allocation.Avoid)
			return nil
		},
		then: func(err error) {
			if err == nil {
				o.do(func(d *coordinator.Coordinator) { d.PutPod(w.jobs[n].uid, created) })
			}
		},
	})
}

// sweep frees what the stores hold and nothing needs. It reads the API uncached.
func (o *operator) sweep() {
	w := o.world
	if w.api.down {
		return
	}
	w.dropCaches(func(cache v1alpha1.Cache) bool { return w.now().After(cache.Spec.Expires.Time) })
	held, _ := o.driver.Scopes()
	for _, scope := range held {
		if !w.api.needs(scope) {
			o.do(func(d *coordinator.Coordinator) { d.Release(scope, true) })
		}
	}
}

func (a *api) needs(scope string) bool {
	for n, job := range a.jobs {
		switch {
		case job == nil:
		case string(job.UID) == scope:
			return job.Status.Phase != v1alpha1.PhaseSucceeded
		case wire.IsCacheScope(scope) && !job.Ending():
			for i := range a.stages[n] {
				if output := a.stages[n][i].Status.Output; output != nil && output.Scope == scope {
					return true
				}
			}
		}
	}
	return slices.ContainsFunc(a.caches, func(cache v1alpha1.Cache) bool { return cache.Spec.Output.Scope == scope })
}

func ifSet(cause v1alpha1.Cause) *v1alpha1.Cause {
	if cause.Reason == "" {
		return nil
	}
	return &cause
}
