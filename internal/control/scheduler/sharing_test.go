package scheduler

import (
	"fmt"
	"math"
	"testing"
	"time"
)

func TestWeightsHoldInAFullCluster(t *testing.T) {
	for _, slots := range []int{1, 2} {
		for _, headStart := range []time.Duration{0, 10 * time.Second} {
			t.Run(fmt.Sprint(slots, " slots, light is ahead by ", headStart), func(t *testing.T) {
				w := newWorld(t, 0, 3, 2)
				w.SetPools([]PoolSpec{{Name: "heavy", Weight: 2}, {Name: "light", Weight: 1}})
				w.submit(JobSpec{ID: "light", Pool: "light", Parallelism: 16, SlotsPerPod: slots}, 1e4)
				w.run(headStart)
				w.submit(JobSpec{ID: "heavy", Pool: "heavy", Parallelism: 16, SlotsPerPod: slots}, 1e4)
				w.run(10 * time.Second)
				clear(w.successes)
				podsCreated := w.podsCreated
				w.run(time.Minute)
				heavy, light := w.successes["heavy"], w.successes["light"]
				if math.Abs(float64(heavy)/float64(light)-2) > 0.2 || heavy+light < 350*slots || w.podsCreated > podsCreated {
					t.Errorf("heavy ran %d tasks and light %d, with %d new pods", heavy, light, w.podsCreated-podsCreated)
				}
			})
		}
	}
}

func TestASmallJobStartsInAFullCluster(t *testing.T) {
	for _, slots := range []int{1, 2, 8} {
		t.Run(fmt.Sprint(slots, " slots"), func(t *testing.T) {
			w := newWorld(t, 0, 3, 2)
			w.submit(JobSpec{ID: "long", Pool: "a", Parallelism: 64, SlotsPerPod: slots}, 1e5)
			w.run(10 * time.Second)
			w.submit(JobSpec{ID: "small", Pool: "b", Parallelism: 8}, 1)
			w.runUntil(5*time.Second, func() bool { return w.successes["small"] == 1 })
			w.runUntil(5*time.Second, func() bool { return w.Running("long") == 6*slots })
		})
	}
}

func TestSharesThatSplitAPodSettle(t *testing.T) {
	w := newWorld(t, 0, 3, 1)
	for _, name := range []string{"a", "b"} {
		w.submit(JobSpec{ID: JobID(name), Pool: name, Parallelism: 16, SlotsPerPod: 2}, 1e4)
		w.run(10 * time.Second)
	}
	podsCreated := w.podsCreated
	w.run(time.Minute)
	if a, b := w.Running("a"), w.Running("b"); a == 0 || b == 0 || a+b != 6 || w.podsCreated > podsCreated {
		t.Errorf("a runs %d and b %d, with %d new pods", a, b, w.podsCreated-podsCreated)
	}
}

func TestSpeculationHidesASlowNode(t *testing.T) {
	elapsed := func(nodes int) time.Duration {
		w := newWorld(t, 0, nodes, 2)
		w.takes = func(a *Attempt) time.Duration {
			if a.Node == "n2" {
				return 20 * time.Second
			}
			return 2 * time.Second
		}
		w.submit(JobSpec{ID: "j", Parallelism: 6, Speculation: &Speculation{0.75, 1.5}, Upcoming: []Upcoming{{Kind: "k"}}}, 16)
		return w.runUntil(time.Minute, w.allFinished)
	}
	if healthy, all := elapsed(2), elapsed(3); all > healthy*3/2 {
		t.Errorf("the job took %s, and %s without the slow node", all, healthy)
	}
}
