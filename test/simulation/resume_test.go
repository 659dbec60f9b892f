package simulation

import (
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// rejects makes a step fail at once on these inputs.
func (s *scenario) rejects(step string, inputs ...string) {
	s.commands[step] = command{rejects: inputs, fatal: true}
}

// startDoomed starts a job with keepGoing, one step of which fails on these inputs.
func (s *scenario) startDoomed(spec v1alpha1.JobSpec, step string, inputs ...string) *job {
	s.rejects(step, inputs...)
	spec.KeepGoing = true
	return s.start(spec)
}

func (s *scenario) fails(j *job) *job {
	s.t.Helper()
	s.ends(j, v1alpha1.PhaseFailed, wire.ReasonCommandFailed)
	return j
}

// resume mends every command, and starts a successor.
func (s *scenario) resume(failed *job, edits ...func(*v1alpha1.JobSpec)) *job {
	clear(s.commands)
	spec := *failed.spec.DeepCopy()
	spec.Resume = &v1alpha1.Resume{Job: failed.name.Name}
	for _, edit := range edits {
		edit(&spec)
	}
	return s.start(spec)
}

func TestResume(t *testing.T) {
	for name, steps := range map[string][]step{
		"blocks":       {read("work"), written(shuffled("last", 2, "work"))},
		"staged files": {written(read("work"))},
		"logs":         {read("work")},
	} {
		play(t, name+" outlast the failed Job and a restart, and a changed file is read again", func(s *scenario) {
			s.putFile("f2", false)
			s.putFile("f3", false)
			failed := s.fails(s.startDoomed(jobOf(steps...), "work", "f1"))
			s.putFile("f2", false)
			s.removeFile("f3")
			next := s.resume(failed)
			s.await("the takeover", func() bool { return next.status.Resumed })
			s.deleteJob(failed)
			s.restartOperator(5 * time.Second)
			s.ran(s.succeeds(next), "work", 0, 1, 1, 0)
		})
	}
	play(t, "a step that only logs reruns the tasks whose parents ran again", func(s *scenario) {
		child := from("child", "parent")
		child.Image = "other-tools"
		next := s.succeeds(s.resume(s.fails(s.startDoomed(jobOf(count("parent", 3), child), "parent", "1"))))
		s.ran(next, "child", 0, 1, 0)
	})
	play(t, "a Reuse that dies halfway through its moves loses nothing", func(s *scenario) {
		failed := s.fails(s.startDoomed(jobOf(count("map", 6), written(shuffled("reduce", 2, "map"))), "map", "5"))
		s.reuseCutShort = 1
		s.ran(s.succeeds(s.resume(failed)), "map", 0, 0, 0, 0, 0, 1)
	})
	play(t, "a cached step that ran with gaps above it keeps its blocks", func(s *scenario) {
		kept := cached(from("kept", "parent"))
		kept.Collect = true
		failed := s.fails(s.startDoomed(jobOf(written(count("parent", 2)), kept), "parent", "1"))
		s.runFor(time.Minute)
		s.equal("caches", len(s.api.caches), 0)
		s.ran(s.succeeds(s.resume(failed)), "kept", 0, 1)
	})
	play(t, "a chain keeps the blocks of a cached step that its second Job never got to", func(s *scenario) {
		first := s.fails(s.startDoomed(jobOf(cached(count("kept", 2))), "kept", "1"))
		s.gate = func(a *attempt) bool { return a.work.GetKind() == wire.Kind_KIND_PROBE }
		second := s.resume(first, func(spec *v1alpha1.JobSpec) { spec.ActiveDeadlineSeconds = new(int64(5)) })
		s.ends(second, v1alpha1.PhaseFailed, v1alpha1.ReasonDeadlineExceeded)
		s.gate = nil
		s.deleteJob(first)
		s.runFor(time.Minute)
		s.ran(s.succeeds(s.resume(second, func(spec *v1alpha1.JobSpec) { spec.ActiveDeadlineSeconds = nil })), "kept", 0, 1)
	})
	for name, steps := range map[string][]step{
		"blocks": {count("work", 3), written(shuffled("last", 2, "work"))}, "staged files": {written(count("work", 3))}, "logs": {count("work", 3)},
	} {
		play(t, name+" outlast a successor whose edit makes every task fail", func(s *scenario) {
			first := s.fails(s.startDoomed(jobOf(steps...), "work", "1"))
			slip := s.resume(first, func(spec *v1alpha1.JobSpec) { spec.Steps[0].Command = []string{"mistyped"} })
			s.rejects("work", "0", "1", "2")
			s.equal("reused", s.stage(s.fails(slip), 0).Reused, int32(0))
			s.deleteJob(first)
			s.runFor(time.Minute)
			next := s.resume(slip, func(spec *v1alpha1.JobSpec) { spec.Steps = first.spec.DeepCopy().Steps })
			s.ran(s.succeeds(next), "work", 0, 1, 0)
		})
	}
	play(t, "work that was set aside for an edit is not taken over by a Job with the same edit", func(s *scenario) {
		first := s.fails(s.startDoomed(jobOf(written(count("work", 3))), "work", "1"))
		edited := s.resume(first, func(spec *v1alpha1.JobSpec) { spec.Steps[0].Command = []string{"other"} })
		s.rejects("work", "0", "1", "2")
		s.ran(s.succeeds(s.resume(s.fails(edited))), "work", 1, 1, 1)
	})
	play(t, "a failed Job that is deleted while it still has a pod removes its staged files", func(s *scenario) {
		s.api.refuses = func(object client.Object) bool { return kindOf(object) == podKind && object.GetUID() != "" }
		failed := s.fails(s.startDoomed(jobOf(written(count("work", 2))), "work", "1"))
		s.runFor(time.Second)
		s.deleteJob(failed)
		s.runFor(time.Second)
		s.api.refuses = nil
		s.runFor(30 * time.Second)
		s.equal("what remains", s.remains(), "")
	})
}

func TestResumeComparesPods(t *testing.T) {
	spec := configured(jobOf(written(count("work", 3))))
	spec.Parallelism = 1
	startsOver := func(s *scenario, failed *job, why string) {
		next := s.succeeds(s.resume(failed))
		s.ran(next, "work", 1, 1, 1)
		s.equal(s.stage(next, 0).NotReused, strings.Contains(s.stage(next, 0).NotReused, why), true)
	}
	for name, test := range map[string]struct {
		change func(*world)
		why    string
	}{
		"image":     {(*world).moveTag, "names another image"},
		"ConfigMap": {(*world).editConfigMap, "has changed"},
	} {
		play(t, "a new "+name+" is noticed though the leader that launched the tasks recorded none of them", func(s *scenario) {
			s.hold("work")
			both := *spec.DeepCopy()
			both.Parallelism = 3
			failed := s.startDoomed(both, "work", "2")
			s.running("work", 0)
			s.restartOperator(5 * time.Second)
			s.release("work")
			s.fails(failed)
			test.change(s.world)
			startsOver(s, failed, test.why)
		})
		play(t, "tasks that had another "+name+" than the first are not taken over", func(s *scenario) {
			s.hold("work", 1)
			failed := s.startDoomed(spec, "work", "2")
			held := s.running("work", 1)
			test.change(s.world)
			held.die(interruption("the pod is replaced"))
			s.release("work")
			s.fails(failed)
			test.change(s.world)
			startsOver(s, failed, "did not all have")
		})
	}
	play(t, "work is not passed on once a step that it ran after has had another ConfigMap", func(s *scenario) {
		setUp, work := count("set-up", 2), written(count("work", 2))
		setUp.Env, work.After = spec.Env, []v1alpha1.StepName{"set-up"}
		first := s.fails(s.startDoomed(jobOf(setUp, work), "work", "1"))
		s.editConfigMap()
		second := s.resume(first)
		s.rejects("set-up", "1")
		third := s.succeeds(s.resume(s.fails(second)))
		s.ran(third, "set-up", 0, 1)
		s.ran(third, "work", 1, 1)
	})
	play(t, "blocks that a new leader finds before their results are taken over", func(s *scenario) {
		s.hold("map")
		failed := s.startDoomed(mapReduce(), "reduce", partition(0))
		s.running("map", 0)
		s.restartOperator(5 * time.Second)
		s.release("map")
		s.await("the next leader", func() bool { return s.leader != nil })
		for end := s.clock + 2*time.Second; s.clock < end; s.runFor(ms) {
			for _, p := range s.pods {
				if p.stream != nil {
					p.stream.snap()
				}
			}
		}
		s.ran(s.succeeds(s.resume(s.fails(failed))), "map")
	})
	play(t, "a failure waits a little for a pod's status to name its image", func(s *scenario) {
		s.lateStatus, s.commands["work"] = 2*time.Second, command{brief: true, rejects: []string{"2"}, fatal: true}
		s.ran(s.succeeds(s.resume(s.fails(s.start(spec)))), "work", 0, 0, 1)
	})
	play(t, "tasks whose image never became known are not taken over", func(s *scenario) {
		s.lateStatus = time.Minute
		failed := s.fails(s.startDoomed(spec, "work", "2"))
		s.lateStatus = 0
		s.moveTag()
		startsOver(s, failed, "is not known")
	})
}
