package scheduler

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/millrace-dev/millrace/internal/control/indexes"
)

const (
	benchTasks, benchSlots, benchNodes = 1_000_000, 10_000, 100
	// benchRate is the decisions in one second of the scheduler's time, which sets how often it ticks.
	benchRate = 200_000
)

// BenchmarkDecisions runs 1,000,000 tasks on 10,000 slots, with pools, locality, speculation and one
// attempt in a hundred disrupted. A decision is a result, and the launch that follows. As in the
// operator, ticks come ten times a second, and allocation and reports once a second and on request.
func BenchmarkDecisions(b *testing.B) {
	for _, jobs := range []int{1000, 1} {
		b.Run(fmt.Sprint("jobs=", jobs), func(b *testing.B) {
			for b.Loop() {
				s := benchScheduler(jobs)
				start, cpu := time.Now(), cpuSeconds(b)
				decisions := float64(decideAll(b, s))
				b.ReportMetric(decisions/time.Since(start).Seconds(), "decisions/s")
				b.ReportMetric(decisions/(cpuSeconds(b)-cpu), "decisions/cpu-s")
			}
		})
	}
}

func cpuSeconds(b *testing.B) float64 {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}

func benchScheduler(jobs int) *Scheduler {
	s, slots, tasks := New(1), benchSlots/jobs, benchTasks/jobs
	s.SetNodeCount(benchNodes)
	pools := []PoolSpec{{Name: "all", Fair: true, Weight: 1, MaxSlots: new(benchSlots)}}
	for i := range 10 {
		pools = append(pools, PoolSpec{Name: fmt.Sprint(i), Parent: "all", Fair: true, Weight: 1 + i%2})
	}
	s.SetPools(pools)
	for i := range jobs {
		id := JobID(fmt.Sprint(i))
		s.PutJob(JobSpec{
			ID: id, Pool: fmt.Sprint(i % 10), Parallelism: slots, SlotsPerPod: 1, Upcoming: []Upcoming{{Kind: "k"}},
			LocalityWait: 3 * time.Second, Speculation: &Speculation{0.75, 1.5},
		})
		s.AddSet(SetSpec{ID: SetID(id), Job: id, Kind: "k", Indexes: indexes.Below(int32(tasks)), MaxAttempts: 4}, Progress{Done: roaring.New()})
		locality := Locality{BytesPerTask: 1 << 20}
		for node := range min(benchNodes, slots) {
			locality.Nodes = append(locality.Nodes, Preference{fmt.Sprint("node", node), roaring.New()})
		}
		for index := range tasks {
			locality.Nodes[index%len(locality.Nodes)].Indexes.AddInt(index)
		}
		s.SetLocality(SetID(id), locality)
		s.SetState(origin, SetID(id), Active)
		for slot := range slots {
			// A tenth of the pods are on nodes that hold no input.
			spec := PodSpec{ID: PodID(fmt.Sprint(i, "-", slot)), Job: id, Kinds: []string{"k"}, Node: fmt.Sprint("node", slot%benchNodes+len(locality.Nodes)/10)}
			s.PutPod(origin, spec)
			s.SetContact(spec.ID, Reached)
		}
	}
	return s
}

func decideAll(b *testing.B, s *Scheduler) (decisions int) {
	var running []*Attempt
	reallocate := map[JobID]bool{}
	for step, done := 0, 0; done < benchTasks; step++ {
		now := origin.Add(time.Duration(step) * (time.Second / benchRate))
		if len(running) > 0 {
			a, class := running[0], Succeeded
			if running, decisions = running[1:], decisions+1; a.Number == 1 && a.Index%101 == 0 {
				class = Disrupted
			}
			if s.Finish(now, a.ID, Outcome{Class: class}); a.Outcome.Class == Succeeded {
				done++
			}
		}
		if step%(benchRate/10) == 0 {
			s.Tick(now)
			for _, j := range s.byAge {
				if everyone := step%benchRate == 0; everyone || reallocate[j.ID] {
					s.Allocate(now, j.ID)
					s.Progress(SetID(j.ID), 1000)
				}
			}
			clear(reallocate)
		}
		ready := s.Schedule(now)
		running = append(running, ready.Launches...)
		for _, id := range ready.Reallocate {
			reallocate[id] = true
		}
		if step > 10*benchTasks {
			b.Fatalf("stuck after %d tasks", done)
		}
	}
	return decisions
}
