package simulation

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/coordinator"
)

const maxJobs = 3

var (
	errConflict    = errors.New("the object has changed or gone")
	errUnavailable = errors.New("the API did not answer")
)

// objects are the API's, by job number. Nothing in them is changed in place, so a copy is a snapshot.
type objects struct {
	jobs    [maxJobs]*v1alpha1.Job
	stages  [maxJobs][]v1alpha1.Stage
	sets    [maxJobs][]v1alpha1.TaskSet
	pods    [maxJobs][]podObject
	caches  []v1alpha1.Cache
	cluster coordinator.Cluster
}

type podObject struct {
	coordinator.Pod
	unschedulable bool
	deletedAt     time.Duration
}

type api struct {
	objects
	down bool
}

// kind is one of an operator's caches. Each sees changes in order, but lags on its own.
type kind int

const (
	jobKind kind = iota
	stageKind
	setKind
	podKind
	cacheKind
	clusterKind
	kinds
)

// announce sends a change on its way to every operator's cache.
func (w *world) announce(k kind, n int) {
	job, stages, sets, pods, caches, cluster := w.api.jobs[n], w.api.stages[n], w.api.sets[n], w.api.pods[n], w.api.caches, w.api.cluster
	for _, o := range w.operators {
		lag := w.between(ms, 4*ms)
		if w.chance(w.laggingCache) {
			lag = w.between(10*ms, 1500*ms)
		}
		o.seenBy[k] = max(o.seenBy[k], w.clock+lag)
		o.after(o.seenBy[k]-w.clock, func() {
			loops := coordinator.JobLoop | coordinator.StageLoop | coordinator.TaskSetLoop
			switch k {
			case jobKind:
				o.cache.jobs[n], loops = job, loops|coordinator.PodLoop
			case stageKind:
				o.cache.stages[n] = stages
			case setKind:
				o.cache.sets[n] = sets
			case podKind:
				o.cache.pods[n], loops = pods, coordinator.JobLoop|coordinator.PodLoop
			case cacheKind:
				o.cache.caches, loops = caches, 0
			default:
				o.cache.cluster, loops = cluster, 0
				o.syncCluster()
			}
			o.wake(loops, n)
		})
	}
}

func (w *world) version() string { return strconv.FormatUint(w.next(), 10) }

func (w *world) newMeta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: namespace, Name: name, UID: types.UID(name + "." + w.version()),
		ResourceVersion: w.version(), CreationTimestamp: metav1.NewTime(w.now()),
	}
}

// whenAPIIsUp is for the writers that are not Millrace's, which try until they get through.
func (w *world) whenAPIIsUp(write func()) {
	if w.api.down {
		w.after(time.Second, func() { w.whenAPIIsUp(write) })
	} else {
		write()
	}
}

// editJob is a user's change.
func (w *world) editJob(j *job, edit func(*v1alpha1.Job)) {
	w.whenAPIIsUp(func() {
		if old := w.api.jobs[j.number]; old != nil {
			changed := *old
			edit(&changed)
			changed.Generation++
			w.putJob(j.number, &changed)
		}
	})
}

func (w *world) putJob(n int, job *v1alpha1.Job) {
	if w.api.jobs[n] = job; job != nil {
		job.ResourceVersion = w.version()
	}
	w.announce(jobKind, n)
}

func (w *world) writeJobStatus(n int, read *v1alpha1.Job, status v1alpha1.JobStatus) error {
	if now := w.api.jobs[n]; now == nil || now.ResourceVersion != read.ResourceVersion {
		return errConflict
	}
	changed := *read
	changed.Status = status
	w.note("job %s: %s %s %s", read.Name, status.Phase, status.Reason, status.Message)
	w.putJob(n, &changed)
	w.checkJob(w.jobs[n], read, &changed)
	return nil
}

func (w *world) createStage(n int, spec v1alpha1.StageSpec) error {
	if job := w.api.jobs[n]; job != nil && int(spec.ID) == len(w.api.stages[n]) {
		w.api.stages[n] = append(slices.Clip(w.api.stages[n]), v1alpha1.Stage{ObjectMeta: w.newMeta(job.Namespace, spec.Name()), Spec: spec})
		w.announce(stageKind, n)
	}
	return nil
}

func (w *world) writeStageStatus(n int, read *v1alpha1.Stage, status v1alpha1.StageStatus) error {
	id := int(read.Spec.ID)
	if id >= len(w.api.stages[n]) || w.api.stages[n][id].ResourceVersion != read.ResourceVersion {
		return errConflict
	}
	if w.trace != nil {
		w.note("stage %s: %s %s %q set=%s reused=%t %v", read.Name, status.Phase, status.Reason, status.Message, status.TaskSet, status.Reused, status.Output)
	}
	stages := slices.Clone(w.api.stages[n])
	stages[id].Status, stages[id].ResourceVersion = status, w.version()
	w.api.stages[n] = stages
	w.announce(stageKind, n)
	return nil
}

func (w *world) findSet(n int, name string) (int, bool) {
	return slices.BinarySearchFunc(w.api.sets[n], name, func(set v1alpha1.TaskSet, name string) int { return strings.Compare(set.Name, name) })
}

// createSet takes a TaskSet that exists, or whose Job is gone and would be collected, as made.
func (w *world) createSet(n int, spec v1alpha1.TaskSetSpec) error {
	name := spec.Name()
	if at, exists := w.findSet(n, name); !exists && w.api.jobs[n] != nil {
		w.note("set %s: tasks %s of %v %s", name, spec.Indexes, spec.Output, spec.Why)
		sets := w.api.sets[n]
		w.api.sets[n] = slices.Concat(sets[:at], []v1alpha1.TaskSet{{ObjectMeta: w.newMeta(w.api.jobs[n].Namespace, name), Spec: spec}}, sets[at:])
		w.announce(setKind, n)
	}
	return nil
}

func (w *world) writeSetStatus(n int, read *v1alpha1.TaskSet, status v1alpha1.TaskSetStatus) error {
	at, exists := w.findSet(n, read.Name)
	if !exists || w.api.sets[n][at].ResourceVersion != read.ResourceVersion {
		return errConflict
	}
	if w.trace != nil {
		w.note("set %s: %s done=%s %v", read.Name, status.Phase, status.Done, status.Retries)
	}
	sets := slices.Clone(w.api.sets[n])
	sets[at].Status, sets[at].ResourceVersion = status, w.version()
	w.api.sets[n] = sets
	w.announce(setKind, n)
	w.checkSet(read, &sets[at])
	return nil
}

func (w *world) deleteChildren(n int) error {
	if len(w.api.stages[n])+len(w.api.sets[n]) > 0 {
		w.api.stages[n], w.api.sets[n] = nil, nil
		w.announce(stageKind, n)
		w.announce(setKind, n)
	}
	return nil
}

func (w *world) putCache(cache v1alpha1.Cache) error {
	if !slices.ContainsFunc(w.api.caches, func(old v1alpha1.Cache) bool {
		return old.Name == cache.Name && old.Spec.Output == cache.Spec.Output && w.now().Before(old.Spec.Expires.Time)
	}) {
		w.dropCaches(func(old v1alpha1.Cache) bool { return old.Name == cache.Name })
		w.api.caches = append(slices.Clip(w.api.caches), cache)
		w.announce(cacheKind, 0)
	}
	return nil
}

func (w *world) dropCaches(which func(v1alpha1.Cache) bool) {
	if slices.ContainsFunc(w.api.caches, which) {
		w.api.caches = slices.DeleteFunc(slices.Clone(w.api.caches), which)
		w.announce(cacheKind, 0)
	}
}

// editPod changes a pod's object, if it is still there.
func (w *world) editPod(p *pod, edit func(*podObject)) {
	n := p.job.number
	if at := slices.IndexFunc(w.api.pods[n], func(o podObject) bool { return o.UID == p.uid }); at >= 0 {
		w.api.pods[n] = slices.Clone(w.api.pods[n])
		edit(&w.api.pods[n][at])
		w.announce(podKind, n)
	}
}

func (w *world) publishCluster() {
	w.whenAPIIsUp(func() {
		view := coordinator.Cluster{StorePods: map[types.UID]coordinator.StorePod{}}
		for i, n := range w.nodes {
			view.Nodes = append(view.Nodes, coordinator.Node{Name: n.name, Zone: strconv.Itoa(i / 2), Ready: n.ready})
			view.StorePods[n.storePod] = coordinator.StorePod{Node: n.name, Running: true}
		}
		w.api.cluster = view
		w.announce(clusterKind, 0)
	})
}
