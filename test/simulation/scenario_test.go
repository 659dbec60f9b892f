package simulation

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/scheduler"
	"github.com/millrace-dev/millrace/internal/control/tracker"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// scenario is a calm world in which a test places each fault itself. The promises are still checked.
type scenario struct {
	*world
	t *testing.T
	// holds are the tasks that wait before they read, by step. An empty list is all of a step's.
	holds map[string][]uint32
}

func play(t *testing.T, name string, script func(s *scenario)) {
	t.Run(name, func(t *testing.T) {
		var trace strings.Builder
		s := &scenario{world: newWorld(1, 3, 4), t: t, holds: map[string][]uint32{}}
		s.trace, s.harms = &trace, 100
		s.gate = s.isHeld
		defer func() {
			if cause := recover(); cause != nil {
				t.Error(withStack(cause))
			}
			s.close()
			if t.Failed() {
				t.Log(trace.String())
			}
		}()
		s.runFor(2 * time.Second)
		script(s)
		clear(s.holds)
		s.gate = nil
		s.settle()
	})
}

type step = v1alpha1.Step

func count(name v1alpha1.StepName, tasks int32) step { return step{Name: name, Count: &tasks} }

func read(name v1alpha1.StepName) step {
	return step{Name: name, Read: &v1alpha1.Read{Paths: []string{"pvc://data/in"}, Format: v1alpha1.FormatLines}}
}

func from(name v1alpha1.StepName, parents ...v1alpha1.StepName) step {
	return step{Name: name, From: parents}
}

func shuffled(name v1alpha1.StepName, tasks int32, parents ...v1alpha1.StepName) step {
	return step{Name: name, From: parents, Shuffle: &v1alpha1.Shuffle{By: v1alpha1.ByHash, Partitions: tasks}}
}

func written(s step) step {
	s.Write = writeTo(s.Name)
	return s
}

func cached(s step) step {
	s.Cache = &v1alpha1.CachePolicy{TTL: metav1.Duration{Duration: 10 * time.Minute}}
	return s
}

func mapReduce() v1alpha1.JobSpec {
	return jobOf(count("map", 2), written(shuffled("reduce", 2, "map")))
}

func (s *scenario) start(spec v1alpha1.JobSpec) *job { return s.submit("one", spec) }

func (s *scenario) hold(step string, tasks ...uint32) { s.holds[step] = tasks }
func (s *scenario) release(step string)               { delete(s.holds, step) }

func (s *scenario) setPool(pool scheduler.PoolSpec) {
	s.setPools(pool)
	s.runFor(time.Second)
}

func (s *scenario) isHeld(a *attempt) bool {
	tasks, held := s.holds[a.step()]
	return held && a.runs(a.step()) && (len(tasks) == 0 || slices.Contains(tasks, a.task.GetIndex()))
}

// runs reports whether the attempt is of this step's command.
func (a *attempt) runs(step string) bool {
	return a.work.GetKind() == wire.Kind_KIND_RUN && slices.ContainsFunc(a.work.GetSteps(), func(s *wire.Step) bool {
		return s.GetName() == step && len(s.GetCommand()) > 0
	})
}

func (s *scenario) await(what string, holds func() bool) {
	s.t.Helper()
	if !s.runUntil(5*time.Minute, holds) {
		s.t.Fatalf("never happened: %s", what)
	}
}

// running waits for an attempt at a task, and then for all else to come to rest.
func (s *scenario) running(step string, index uint32) (found *attempt) {
	s.t.Helper()
	s.await(step+" runs", func() bool {
		for _, a := range s.launches {
			if a.runs(step) && a.task.GetIndex() == index && !a.over && !a.ended {
				found = a
			}
		}
		return found != nil
	})
	s.runFor(5 * time.Second)
	return found
}

func (s *scenario) ends(j *job, phase v1alpha1.Phase, reason string) {
	s.t.Helper()
	s.await("the job ends", func() bool { return j.status.Phase.Finished() })
	if j.status.Phase != phase || j.status.Reason != reason {
		s.t.Fatalf("the job ended as %s %s %s, want %s %s", j.status.Phase, j.status.Reason, j.status.Message, phase, reason)
	}
}

func (s *scenario) succeeds(j *job) *job {
	s.t.Helper()
	s.ends(j, v1alpha1.PhaseSucceeded, "")
	return j
}

// ran says how often each task of a step has run to its end. With no counts, none has.
func (s *scenario) ran(j *job, step string, want ...int) {
	s.t.Helper()
	var got []int
	for _, a := range s.launches {
		if a.job == j && a.runs(step) && a.succeeded {
			got = append(got, make([]int, max(0, int(a.work.GetTasks())-len(got)))...)
			got[a.task.GetIndex()]++
		}
	}
	s.equal("runs of "+step, got, want)
}

// submitted says which tasks each of a stage's TaskSets was for.
func (s *scenario) submitted(j *job, stage int32, want ...v1alpha1.Indexes) {
	s.t.Helper()
	var got []v1alpha1.Indexes
	for _, set := range s.api.sets[j.number] {
		if set.Spec.Stage == stage && set.Spec.Kind == v1alpha1.KindRun {
			got = append(got, set.Spec.Indexes)
		}
	}
	s.equal("TaskSets", got, want)
}

func (s *scenario) equal(what string, got, want any) {
	s.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		s.t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func (s *scenario) stage(j *job, id int) v1alpha1.StageStatus {
	return s.api.stages[j.number][id].Status
}

// runSet returns the latest TaskSet that runs a stage's commands.
func (s *scenario) runSet(j *job, stage int32) *v1alpha1.TaskSet {
	return v1alpha1.LatestTaskSet(s.api.sets[j.number], stage, v1alpha1.KindRun)
}

func (s *scenario) locate(j *job, stage int, index uint32) (*store, blockName) {
	s.t.Helper()
	name := blockName{tracker.Of(*s.stage(j, stage).Output), index}
	at := slices.IndexFunc(s.nodes, func(n *node) bool { return n.store.disk[name] != nil })
	if at < 0 {
		s.t.Fatalf("no store has block %d of stage %d", index, stage)
	}
	return s.nodes[at].store, name
}

// damage spoils a block in a way that only a reader finds.
func (s *scenario) damage(j *job, stage int, index uint32) {
	holder, name := s.locate(j, stage, index)
	holder.disk[name].damaged = true
}

// lose has a store drop a block, and say so.
func (s *scenario) lose(j *job, stage int, index uint32) {
	holder, name := s.locate(j, stage, index)
	holder.evict(name)
}

// runsIfLost is 2 for each task whose block is on this store, and 1 for the others.
func (s *scenario) runsIfLost(j *job, stage int, lost *store) (runs []int) {
	for index := range uint32(s.stage(j, stage).Tasks) {
		if holder, _ := s.locate(j, stage, index); holder == lost {
			runs = append(runs, 2)
		} else {
			runs = append(runs, 1)
		}
	}
	return runs
}
