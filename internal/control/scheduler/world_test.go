package scheduler

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/millrace-dev/millrace/internal/control/indexes"
)

const podStart = 2 * time.Second

// world is a fake cluster that obeys the scheduler, with room for a fixed number of pods on each node.
type world struct {
	*Scheduler
	t           *testing.T
	random      *rand.Rand
	now         time.Time
	room        map[string]int
	pods        []*worldPod
	podsCreated int
	// takes says how long an attempt runs, and ends how it ends.
	takes func(*Attempt) time.Duration
	ends  func(*Attempt) Class
	due   map[AttemptID]time.Time
	// successes counts each job's tasks that have succeeded.
	successes map[JobID]int
	succeeded map[string]bool
}

type worldPod struct {
	PodSpec
	avoid []string
	// reachedAt is when the pod starts, or is in touch again.
	reachedAt time.Time
}

func newWorld(t *testing.T, seed uint64, nodes, podsPerNode int) *world {
	w := &world{
		Scheduler: New(1), t: t, random: rand.New(rand.NewPCG(seed, 0)), now: origin, room: map[string]int{},
		due: map[AttemptID]time.Time{}, successes: map[JobID]int{}, succeeded: map[string]bool{},
		takes: func(*Attempt) time.Duration { return time.Second }, ends: func(*Attempt) Class { return Succeeded },
	}
	for i := range nodes {
		w.room[fmt.Sprint("n", i)] = podsPerNode
	}
	w.SetNodeCount(nodes)
	return w
}

// submit adds a job with one set of the same name.
func (w *world) submit(spec JobSpec, tasks int32) {
	spec.Created, spec.SlotsPerPod = w.now, max(1, spec.SlotsPerPod)
	w.PutJob(spec)
	w.addSet(SetSpec{ID: SetID(spec.ID), Job: spec.ID, Kind: "k", Indexes: indexes.Below(tasks)})
}

func (w *world) addSet(spec SetSpec) {
	spec.MaxAttempts, spec.MaxTier = 4, 3
	w.AddSet(spec, Progress{Done: roaring.New()})
	w.SetState(w.now, spec.ID, Active)
}

func (w *world) run(duration time.Duration) {
	for range duration / tick {
		w.step()
	}
}

// runUntil steps until done is true, and returns how much of the world's time that took.
func (w *world) runUntil(limit time.Duration, done func() bool) time.Duration {
	w.t.Helper()
	start := w.now
	for ; !done(); w.step() {
		if w.now.Sub(start) > limit {
			w.t.Fatalf("not done after %s", limit)
		}
	}
	return w.now.Sub(start)
}

func (w *world) allFinished() bool {
	for id := range w.sets {
		if succeeded, failure := w.Finished(id); !succeeded && failure == nil {
			return false
		}
	}
	return true
}

func (w *world) step() {
	w.now = w.now.Add(tick)
	for _, id := range slices.Sorted(maps.Keys(w.due)) {
		if a := w.Attempt(id); a != nil && !w.due[id].After(w.now) && a.pod.contact == Reached {
			w.Finish(w.now, id, Outcome{Class: w.ends(a)})
			w.schedule()
		}
	}
	w.Tick(w.now)
	w.schedule()
	for _, j := range w.byAge {
		w.allocate(j.ID)
	}
	w.placePods()
	w.schedule()
}

func (w *world) schedule() {
	ready := w.Schedule(w.now)
	for _, a := range ready.Ended {
		delete(w.due, a.ID)
		if task := fmt.Sprint(a.Set, "/", a.Index); a.Outcome.Class == Succeeded {
			if w.succeeded[task] {
				w.t.Fatalf("task %s succeeded twice", task)
			}
			w.succeeded[task] = true
			w.successes[a.set.Job]++
		}
	}
	for _, a := range ready.Kills {
		w.due[a.ID] = w.now
	}
	for _, a := range ready.Launches {
		j := a.set.job
		if !a.set.runnable() || !a.pod.serves(a.set.Kind) || a.pod.contact != Reached || j.running > j.Parallelism {
			w.t.Fatalf("launched %+v", a)
		}
		if most, capped := j.StageParallelism[a.set.Stage]; capped && j.runningIn[a.set.Stage] > most {
			w.t.Fatalf("a launch took set %s to %d slots of %d", a.Set, j.runningIn[a.set.Stage], most)
		}
		for p := j.pool; p != nil; p = p.parent {
			if p.MaxSlots != nil && p.running > *p.MaxSlots {
				w.t.Fatalf("a launch took pool %s to %d slots", p.Name, p.running)
			}
		}
		w.due[a.ID] = w.now.Add(w.takes(a))
	}
}

func (w *world) allocate(id JobID) {
	plan := w.Allocate(w.now, id)
	for _, retired := range plan.Delete {
		if len(w.AttemptsOn(retired)) > 0 {
			w.t.Fatalf("pod %s was deleted while it ran a task", retired)
		}
		w.remove(retired)
	}
	for _, request := range plan.Create {
		w.podsCreated++
		pod := &worldPod{PodSpec: PodSpec{ID: PodID(fmt.Sprint("p", w.podsCreated)), Job: id, Kinds: []string{request.Kind}, Tier: request.Tier}, avoid: plan.AvoidNodes}
		w.pods = append(w.pods, pod)
		w.PutPod(w.now, pod.PodSpec)
	}
	for _, request := range plan.Create {
		w.checkPodsCanBeFilled(w.jobs[id], request.Kind)
	}
}

// checkPodsCanBeFilled fails if a kind has more pods than its stages could give one task each.
func (w *world) checkPodsCanBeFilled(j *job, kind string) {
	tasks, pods, stages := 0, 0, map[int]bool{}
	for _, set := range j.sets {
		stages[set.Stage] = set.Kind == kind
	}
	for _, upcoming := range j.Upcoming {
		stages[upcoming.Stage] = upcoming.Kind == kind
	}
	for stage, ofKind := range stages {
		if ofKind {
			tasks += cmp.Or(j.StageParallelism[stage], math.MaxInt16)
		}
	}
	for _, p := range j.pods {
		// A pod with only killed attempts may have been made for a set that is gone.
		dying := len(p.attempts) > 0 && !slices.ContainsFunc(p.attempts, func(a *Attempt) bool { return !a.Killed })
		if p.serves(kind) && p.contact != PresumedLost && !dying {
			pods++
		}
	}
	if pods > tasks {
		w.t.Fatalf("job %s has %d pods of kind %s for %d tasks at once", j.ID, pods, kind, tasks)
	}
}

func (w *world) remove(id PodID) {
	at := slices.IndexFunc(w.pods, func(pod *worldPod) bool { return pod.ID == id })
	if node := w.pods[at].Node; node != "" {
		w.room[node]++
	}
	w.pods = slices.Delete(w.pods, at, at+1)
	w.RemovePod(w.now, id, Outcome{Class: Disrupted})
}

func (w *world) placePods() {
	blockages := map[JobID]Blockage{}
	for _, pod := range w.pods {
		if pod.Node == "" {
			if pod.Node = w.emptiestNode(pod.avoid); pod.Node == "" {
				blockages[pod.Job] = ClusterFull
				continue
			}
			w.room[pod.Node]--
			pod.reachedAt = w.now.Add(podStart)
			w.PutPod(w.now, pod.PodSpec)
		}
		if !pod.reachedAt.After(w.now) {
			w.SetContact(pod.ID, Reached)
		}
	}
	for _, j := range w.byAge {
		w.SetBlockage(j.ID, blockages[j.ID])
	}
}

func (w *world) emptiestNode(avoid []string) (best string) {
	bestScore := 0
	for _, node := range slices.Sorted(maps.Keys(w.room)) {
		score := w.room[node]
		if !slices.Contains(avoid, node) {
			score *= 1000
		}
		if score > bestScore {
			best, bestScore = node, score
		}
	}
	return best
}
