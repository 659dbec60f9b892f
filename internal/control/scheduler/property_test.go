package scheduler

import (
	"flag"
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/millrace-dev/millrace/internal/control/indexes"
)

var seeds = flag.Uint64("seeds", 45, "How many random histories to try.")

// Whatever has happened, the counts are right, and every set ends once the faults stop.
func TestRandomHistories(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { playHistory(t, seed) })
	}
}

func TestEqualCallsGiveEqualDecisions(t *testing.T) {
	for seed := range uint64(5) {
		a, b := playHistory(t, seed), playHistory(t, seed)
		if !a.now.Equal(b.now) || a.podsCreated != b.podsCreated || a.lastAttempt != b.lastAttempt || !maps.Equal(a.succeeded, b.succeeded) {
			t.Errorf("seed %d gave two histories", seed)
		}
	}
}

func playHistory(t *testing.T, seed uint64) *world {
	w := newWorld(t, seed, 1+int(seed%3), 1+int(seed/3%3))
	n := w.random.IntN
	w.takes = func(*Attempt) time.Duration { return tick * time.Duration(1+n(10)*n(2)*n(8)) }
	w.ends = func(*Attempt) Class {
		if n(4) > 0 {
			return Succeeded
		}
		return []Class{Failed, Failed, OutOfMemory, Disrupted, Obstructed}[n(5)]
	}
	for i := range 300 {
		if i%60 == 0 {
			w.addRandomJob(JobID(fmt.Sprint("j", i)))
		}
		w.injectFault()
		w.step()
		if err := w.invariants(); err != nil {
			t.Fatalf("at step %d: %v", i, err)
		}
	}
	w.ends = func(*Attempt) Class { return Succeeded }
	for _, j := range w.byAge {
		for _, set := range j.sets {
			w.SetState(w.now, set.ID, Active)
		}
	}
	w.runUntil(20*time.Minute, w.allFinished)
	w.runUntil(time.Minute, func() bool { return len(w.pods) == 0 })
	for len(w.byAge) > 0 {
		w.RemoveJob(w.byAge[0].ID)
	}
	if left := len(w.jobs) + len(w.sets) + len(w.pods) + len(w.attempts); left > 0 || w.invariants() != nil {
		t.Fatalf("%d things outlast their jobs: %v", left, w.invariants())
	}
	return w
}

func (w *world) addRandomJob(id JobID) {
	n := w.random.IntN
	spec := JobSpec{
		ID: id, Pool: []string{"default", "capped", "inner"}[n(3)], Parallelism: 1 + n(6), SlotsPerPod: 1 + n(3),
		TasksPerPod: n(2) * n(4), LocalityWait: time.Second,
	}
	if n(2) == 0 {
		spec.Speculation = &Speculation{Quantile: 0.3, Multiplier: 1.5}
	}
	secondKind := []string{"k", "other"}[n(2)]
	if n(2) == 0 {
		spec.Upcoming = []Upcoming{{Kind: "k"}, {Stage: 1, Kind: secondKind}}
	}
	spec.StageParallelism, spec.KindSlots = map[int]int{}, map[string]int{"other": 1 + n(3)}
	for stage := range 2 {
		if n(2) == 0 {
			spec.StageParallelism[stage] = 1 + n(3)
		}
	}
	w.submit(spec, int32(1+n(20)))
	w.SetLocality(SetID(id), Locality{BytesPerTask: 1 << 30, Nodes: []Preference{{"n0", roaring.BitmapOf(0, 2, 4)}, {"n1", roaring.BitmapOf(1, 2, 3)}}})
	w.addSet(SetSpec{ID: SetID(id + "b"), Job: id, Stage: 1, Kind: secondKind, Indexes: indexes.Below(int32(1 + n(8)))})
}

func (w *world) injectFault() {
	n := w.random.IntN
	j := w.byAge[n(len(w.byAge))]
	set := j.sets[n(len(j.sets))]
	switch fault := n(100); {
	case fault == 0:
		w.SetPools([]PoolSpec{
			{Name: "capped", Fair: n(2) == 0, Weight: 1 + n(3), MaxSlots: new(1 + n(4))},
			{Name: "inner", Parent: "capped", Weight: 1, MinShare: n(3)},
		})
	case fault < 4:
		w.SetState(w.now, set.ID, State(n(3)))
	case fault < 6:
		w.MarkDone(set.ID, uint32(n(20)))
	case fault == 6:
		spec := j.JobSpec
		spec.Parallelism = 1 + n(6)
		w.PutJob(spec)
	case fault == 7 && len(j.sets) > 1:
		w.RemoveSet(set.ID)
	case fault < 10 && len(w.pods) > 0:
		w.remove(w.pods[n(len(w.pods))].ID)
	case fault < 13 && len(w.pods) > 0:
		pod := w.pods[n(len(w.pods))]
		pod.reachedAt = w.now.Add(time.Duration(n(10)) * time.Second)
		w.SetContact(pod.ID, []Contact{Unreached, PresumedLost}[n(2)])
	}
}
