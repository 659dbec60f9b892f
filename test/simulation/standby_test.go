package simulation

import (
	"slices"
	"testing"
	"time"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/coordinator"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// standbys are the tasks that a runner holds back, and the results that it has yet to report.
type standbys struct {
	held      []*wire.Task
	heldSlots int
	unsent    []*wire.Result
}

func (p *pod) addStandbys(order *wire.Standbys) {
	p.held, p.heldSlots = append(p.held, order.GetTasks()...), int(order.GetSlots())
	p.world.standbysSent += len(order.GetTasks())
	p.world.after(wire.StandbyPatience, func() {
		p.withdraw(func(task *wire.Task) bool { return slices.Contains(order.GetTasks(), task) })
	})
	p.startStandbys()
}

func (p *pod) runningOf(work string) (count int) {
	for _, a := range p.running {
		if a.task.GetWork() == work {
			count++
		}
	}
	return count
}

func (p *pod) startStandbys() {
	if p.stopping {
		p.withdraw(func(*wire.Task) bool { return true })
	}
	for len(p.held) > 0 && p.runningOf(p.held[0].GetWork()) < p.heldSlots {
		task := p.held[0]
		p.held = p.held[1:]
		p.launch(task)
	}
}

func (p *pod) withdraw(chosen func(*wire.Task) bool) {
	var ids []uint64
	p.held = slices.DeleteFunc(p.held, func(task *wire.Task) bool {
		if chosen(task) {
			ids = append(ids, task.GetAttemptId())
		}
		return chosen(task)
	})
	if len(ids) > 0 {
		p.reportUnsent(ids...)
	}
}

func (p *pod) reportSoon(result *wire.Result) {
	if p.unsent = append(p.unsent, result); result.GetFailure() != nil || len(p.unsent) >= len(p.held) {
		p.reportUnsent()
	} else if len(p.unsent) == 1 {
		p.world.after(50*ms, func() { p.reportUnsent() })
	}
}

func (p *pod) reportUnsent(withdrawn ...uint64) {
	if results := (&wire.Results{Results: p.unsent, Withdrawn: withdrawn}); !p.ended && len(p.unsent)+len(withdrawn) > 0 {
		p.report(&wire.RunnerReport{Report: &wire.RunnerReport_Results{Results: results}})
	}
	p.unsent = nil
}

// makeBrief gives a job many tasks, most of them so short that they are sent ahead as standbys.
func (w *world) makeBrief(steps []v1alpha1.Step) {
	for i := range steps {
		if steps[i].Count != nil {
			steps[i].Count = new(30 + w.random.Int32N(30))
		}
		behaviour := w.commands[string(steps[i].Name)]
		behaviour.brief, behaviour.failure = true, behaviour.failure/5
		w.commands[string(steps[i].Name)] = behaviour
	}
}

func (s *scenario) startBrief(edit func(*v1alpha1.JobSpec)) *job {
	s.commands["brief"] = command{brief: true}
	spec := jobOf(written(count("brief", 200)))
	spec.Parallelism = 2
	edit(&spec)
	return s.start(spec)
}

// holder waits for a pod that holds standbys.
func (s *scenario) holder() (found *pod) {
	s.t.Helper()
	s.await("a pod holds standbys", func() bool {
		if at := slices.IndexFunc(s.pods, func(p *pod) bool { return len(p.held) > 1 && !p.ended }); at >= 0 {
			found = s.pods[at]
		}
		return found != nil
	})
	return found
}

func TestStandbys(t *testing.T) {
	once := slices.Repeat([]int{1}, 200)
	play(t, "most short tasks are sent ahead, and each runs once", func(s *scenario) {
		s.ran(s.succeeds(s.startBrief(func(*v1alpha1.JobSpec) {})), "brief", once...)
		s.equal("most were standbys", s.standbysSent > 100, true)
	})
	play(t, "a task that turns out to be long holds up no other", func(s *scenario) {
		s.hold("brief", 100)
		j := s.startBrief(func(*v1alpha1.JobSpec) {})
		s.running("brief", 100)
		s.ran(j, "brief", slices.Concat(once[:100], []int{0}, once[101:])...)
		s.release("brief")
		s.succeeds(j)
		s.equal("attempts beyond the first", slices.ContainsFunc(s.launches, func(a *attempt) bool { return a.task.GetAttempt() > 1 }), false)
	})
	play(t, "a pod that runs out of memory with standbys costs no task its only attempt", func(s *scenario) {
		j := s.startBrief(func(spec *v1alpha1.JobSpec) { spec.Retry.MaxAttempts = 1 })
		s.holder().die(&wire.Failure{Class: wire.Failure_CLASS_OUT_OF_MEMORY})
		s.succeeds(j)
	})
	play(t, "a new leader reruns none of them", func(s *scenario) {
		j := s.startBrief(func(*v1alpha1.JobSpec) {})
		s.holder()
		s.restartOperator(time.Second)
		s.ran(s.succeeds(j), "brief", once...)
	})
}

func TestResidentCommands(t *testing.T) {
	resident := func(tasks int32) v1alpha1.JobSpec {
		step := written(count("model", tasks))
		step.Resident = true
		return jobOf(step)
	}
	play(t, "a command that is slow to load is in the status, and is no straggler", func(s *scenario) {
		spec := resident(8)
		spec.Speculation = &v1alpha1.Speculation{Quantile: "0.5", Multiplier: "1.5"}
		s.hold("model", 7)
		j := s.start(spec)
		s.running("model", 7)
		s.runFor(3 * time.Minute)
		s.equal("reason", j.status.Reason, coordinator.ReasonLoading)
		s.equal("attempts", len(slices.DeleteFunc(slices.Clone(s.launches), func(a *attempt) bool { return !a.runs("model") || a.task.GetIndex() != 7 })), 1)
		s.release("model")
		s.succeeds(j)
	})
	play(t, "a command that has leaked costs the task at hand no attempt", func(s *scenario) {
		spec := resident(3)
		spec.Parallelism, spec.Retry.MaxAttempts = 1, 1
		s.hold("model", 2)
		j := s.start(spec)
		s.running("model", 2).runOutOfMemory()
		s.release("model")
		s.succeeds(j)
	})
}
