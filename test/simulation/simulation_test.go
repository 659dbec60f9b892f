package simulation

import (
	"cmp"
	"flag"
	"fmt"
	"io"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/scheduler"
)

var (
	seeds       = flag.Uint64("seeds", 0, "how many seeds to run, if not the usual number")
	firstSeed   = flag.Uint64("first-seed", 1, "the seed to start from")
	maxFailures = flag.Int("failures", 10, "stop after this many seeds have failed")
	replay      = flag.Uint64("seed", 0, "run only this seed, and print all that happens")
)

// patience is how long jobs may take once faults have stopped.
const patience = 10 * time.Minute

func TestRandomFaults(t *testing.T) { runSeeds(t, 300, (*world).storm) }

func TestRandomStreams(t *testing.T) { runSeeds(t, 35, (*world).streamStorm) }

func runSeeds(t *testing.T, usual uint64, storm func(*world)) {
	defer debug.SetGCPercent(debug.SetGCPercent(1000)) // A run keeps almost nothing.
	if *replay != 0 {
		if _, broken := simulate(*replay, storm, t.Output()); broken != "" {
			t.Fatal(broken)
		}
		return
	}
	count, failures, verdicts := cmp.Or(*seeds, usual), 0, map[string]int{}
	for i := range count {
		seed := *firstSeed + i
		w, broken := simulate(seed, storm, nil)
		if broken != "" {
			t.Errorf("seed %d %s\n\treplay: go test ./test/simulation -run %s -seed %[1]d", seed, broken, t.Name())
			if failures++; failures == *maxFailures {
				t.FailNow()
			}
		}
		for _, j := range slices.Concat(w.jobs, w.batches) {
			verdicts[strings.TrimSpace(string(j.status.Phase)+" "+j.status.Reason)]++
		}
		if (i+1)%1000 == 0 || i+1 == count {
			t.Logf("%d seeds; jobs ended as %v", i+1, verdicts)
		}
	}
}

func TestSeedReplaysIdentically(t *testing.T) {
	for seed := uint64(1); seed <= 29; seed++ {
		storm := (*world).storm
		if seed > 25 {
			storm = (*world).streamStorm
		}
		var first, second strings.Builder
		simulate(seed, storm, &first)
		traced, _ := simulate(seed, storm, &second)
		untraced, _ := simulate(seed, storm, nil)
		if first.String() != second.String() || traced.history != untraced.history {
			t.Errorf("seed %d took two different courses", seed)
		}
	}
}

// simulate runs one seed, and says which promise was broken, if any was.
func simulate(seed uint64, storm func(*world), trace io.Writer) (w *world, broken string) {
	w = newWorld(seed, 2+int(mix(seed)%2), 1+int(mix(seed, 1)%4))
	w.trace = trace
	defer func() {
		if cause := recover(); cause != nil {
			broken = string(withStack(cause))
		}
		w.close()
	}()
	w.setPools(
		scheduler.PoolSpec{Name: "capped", Fair: w.chance(0.5), Weight: 2, MaxSlots: new(1 + w.random.IntN(3))},
		scheduler.PoolSpec{Name: "inner", Parent: "capped", Weight: 1, MinShare: 1},
	)
	w.weather = weather{
		lateMessage: pick(w, 0, 0.01, 0.05), repeatedResult: pick(w, 0, 0.1), laggingCache: pick(w, 0, 0.03, 0.2),
		doubtfulWrite: pick(w, 0, 0.03), crashAfterWrite: pick(w, 0, 0, 0.015), straggler: pick(w, 0, 0.1),
		slowCall: pick(w, 0, 0, 0.03), pausedReconcile: pick(w, 0, 0.05), reuseCutShort: pick(w, 0, 0.3),
	}
	for k := range kinds {
		w.worstLag[k] = pick(w, 1500*ms, 1500*ms, 1500*ms, 8*time.Second)
	}
	w.hasHadSlowCalls = w.slowCall > 0
	storm(w)
	w.weather = weather{}
	w.settle()
	return w, ""
}

// storm submits jobs and strikes at them. Faults come by the count of launches, so that they meet work.
func (w *world) storm() {
	faults := slices.Concat(outages, harms, harms)
	if w.chance(0.25) {
		faults = outages
	}
	for w.chance(0.6) {
		w.changeAnyFile()
	}
	if w.chance(0.45) {
		w.sequels(pick(w, faults, faults, outages))
		return
	}
	caches := w.chance(0.3)
	spec := w.randomJob("a", caches)
	if w.chance(0.25) {
		w.addTrouble(&spec)
	}
	first := w.submit("one", spec)
	for range pick(w, 0, 0, 1, 1, 2) {
		w.strike(faults, w.random.IntN(3))
		if caches && w.chance(0.6) {
			w.runUntil(20*time.Second, w.jobsHaveEnded)
		}
		w.runUntil(time.Minute, func() bool { return !w.api.down })
		spec := *first.spec.DeepCopy()
		if !caches && w.chance(0.8) {
			spec = w.randomJob(string(rune('a'+len(w.jobs))), false)
		} else if w.chance(0.25) {
			spec.Steps[w.random.IntN(len(spec.Steps))].Command = []string{"changed"}
		}
		for i := range spec.Steps {
			if write := spec.Steps[i].Write; write != nil && w.chance(0.7) {
				write.Path += fmt.Sprint("-", len(w.jobs))
			}
		}
		w.submit(pick(w, "one", "one", "one", "two"), spec).forges = w.chance(0.2)
	}
	w.strike(faults, 1+w.random.IntN(5))
}

func (w *world) strike(faults []func(*world), times int) {
	for range times {
		launches := len(w.launches) + w.random.IntN(6)
		w.runUntil(5*time.Second, func() bool { return len(w.launches) >= launches || w.jobsHaveEnded() })
		w.runFor(w.between(0, pick(w, 50*ms, 700*ms)))
		at := w.random.IntN(len(faults))
		if at >= len(outages) {
			w.harms++
		}
		faults[at](w)
	}
}

func (w *world) jobsHaveEnded() bool {
	if len(w.api.streams) > 0 {
		return false
	}
	for i := range w.api.jobs {
		if job := &w.api.jobs[i]; !job.Status.Phase.Finished() || job.DeletionTimestamp != nil {
			return false
		}
	}
	return true
}

// settle sees every job to its end, deletes it, and looks for what is left.
func (w *world) settle() {
	if len(w.mstreams) > 0 {
		w.settleStreams()
	}
	if !w.runUntil(patience, w.jobsHaveEnded) {
		for _, j := range w.jobs {
			if !j.status.Phase.Finished() && w.api.job(j.number) != nil {
				w.violate("promise 2: job %s hangs: %s %s %s", j.name, j.status.Phase, j.status.Reason, j.status.Message)
			}
		}
	}
	for _, j := range w.jobs {
		if j.committed && j.status.Phase != v1alpha1.PhaseSucceeded {
			w.violate("promise 1: job %s began to commit, but ended as %s", j.name, j.status.Phase)
		}
		w.deleteJob(j)
	}
	for end := w.clock + patience; w.remains() != ""; w.runFor(250 * ms) {
		if w.clock > end {
			w.violate("promise 6: %s remain", w.remains())
		}
	}
}
