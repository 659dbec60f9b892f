package simulation

import (
	"slices"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/coordinator"
	"github.com/millrace-dev/millrace/internal/control/lifecycle"
	"github.com/millrace-dev/millrace/internal/control/scheduler"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

func TestRestart(t *testing.T) {
	play(t, "a new leader adopts what runs, and reruns nothing", func(s *scenario) {
		s.hold("reduce", 1)
		j := s.start(mapReduce())
		adopted := s.running("reduce", 1)
		s.restartOperator(time.Minute)
		s.runFor(2 * time.Minute)
		s.release("reduce")
		s.succeeds(j)
		s.equal("the first attempt finished", adopted.succeeded, true)
		s.ran(j, "map", 1, 1)
		s.ran(j, "reduce", 1, 1)
	})
	play(t, "a new leader that has yet to see the pods does not assume that no check ran", func(s *scenario) {
		s.hold("map")
		j := s.start(mapReduce())
		s.running("map", 0)
		s.restartOperator(time.Second)
		s.await("a new leader", func() bool { return s.leader != nil })
		s.leader.Do(func(c *coordinator.Coordinator) {
			s.equal("error", c.SyncJob(coordinator.JobView{Job: s.api.job(j.number), Stages: s.api.stages[j.number]}), nil)
			s.equal("tasks may have run unrecorded", c.JobState(j.uid).InheritedPods, true)
		})
	})
	play(t, "a job counts as busy until the coordinator has heard that it is ending", func(s *scenario) {
		s.hold("map")
		j := s.start(mapReduce())
		s.running("map", 0)
		s.equal("the clean-up must wait", s.leader.JobState(j.uid).AttemptsRunning, true)
	})
	play(t, "stores that are rolled one by one and keep their disks cost a stage none of its attempts", func(s *scenario) {
		spec := jobOf(count("map", 6), written(shuffled("reduce", 4, "map")))
		spec.Parallelism, spec.SlotsPerPod = 3, 1
		s.hold("reduce")
		j := s.start(spec)
		s.running("reduce", 0)
		for _, n := range slices.Concat(s.nodes, s.nodes) {
			n.store.end()
			n.storePod = "starting"
			n.publish()
			s.runFor(3 * time.Second)
			n.startStore(n.store.disk, true)
			s.runFor(3 * time.Second)
		}
		s.release("reduce")
		s.submitted(s.succeeds(j), 0, "0-5")
	})
	play(t, "a store that has no successor is waited for only for a while", func(s *scenario) {
		s.hold("reduce")
		j := s.start(mapReduce())
		s.running("reduce", 0)
		holder, _ := s.locate(j, 0, 0)
		holder.end()
		holder.id, holder.node.storePod = "", "never starts"
		clear(holder.disk)
		holder.node.publish()
		s.release("reduce")
		s.succeeds(j)
	})
	play(t, "a new leader starts nothing under a cap before it has heard what runs there", func(s *scenario) {
		s.setPool(scheduler.PoolSpec{Name: "default", Fair: true, Weight: 1, MaxSlots: new(2)})
		s.hold("slow")
		s.hold("other")
		s.start(jobOf(count("slow", 1)))
		unheard := s.running("slow", 0)
		s.start(jobOf(count("other", 2)))
		s.running("other", 0)
		s.restartOperator(time.Second)
		unheard.node.partition(3 * time.Second)
		s.runFor(time.Minute)
		s.equal("launches", len(s.launches), 2)
	})
	play(t, "a stage's tasks run on while a new leader has yet to hear of its listing", func(s *scenario) {
		s.hold("reduce")
		ranged := shuffled("reduce", 2, "map")
		ranged.Shuffle.By = v1alpha1.ByRange
		j := s.start(jobOf(count("map", 2), written(ranged)))
		adopted := s.running("reduce", 0)
		s.restartOperator(time.Second)
		for _, n := range s.nodes {
			if n != adopted.node {
				n.partition(3 * time.Second)
			}
		}
		s.runFor(time.Minute)
		s.release("reduce")
		s.succeeds(j)
		s.equal("the first attempts finished", !slices.ContainsFunc(s.launches, func(a *attempt) bool { return !a.succeeded }), true)
	})
	play(t, "an outage longer than the heartbeat timeout loses nothing", func(s *scenario) {
		s.hold("reduce")
		j := s.start(mapReduce())
		first := s.running("reduce", 0)
		s.stopAPIFor(4 * heartbeatTimeout)
		for _, stream := range s.streams() {
			stream.snap()
		}
		s.runFor(5 * heartbeatTimeout)
		s.release("reduce")
		s.ran(s.succeeds(j), "map", 1, 1)
		s.equal("the first attempt finished", first.succeeded, true)
	})
	play(t, "nodes that an outage has left not ready lose nothing", func(s *scenario) {
		s.hold("reduce")
		j := s.start(mapReduce())
		first := s.running("reduce", 0)
		s.restartOperator(time.Second)
		for _, n := range s.nodes {
			n.setReady(false)
			n.partition(2 * heartbeatTimeout)
		}
		s.runFor(3 * heartbeatTimeout)
		s.release("reduce")
		s.submitted(s.succeeds(j), 0, "0-1")
		s.equal("the first attempt finished", first.succeeded, true)
	})
	play(t, "a result whose block was reported first is kept until it is on record", func(s *scenario) {
		s.hold("map")
		s.start(mapReduce())
		first := s.running("map", 0)
		s.restartOperator(5 * time.Second)
		s.hold("map", 1)
		s.await("the task ends", func() bool { return first.over })
		s.await("the runner dials", func() bool { return first.stream != nil })
		first.stream.frozen = true
		s.runFor(2 * time.Second)
		s.api.down, first.stream.frozen = true, false
		first.stream.thaw()
		s.runFor(100 * ms)
		s.equal("kept", len(first.results) > 0, true)
		s.api.down = false
		s.await("it is forgotten", func() bool { return len(first.results) == 0 })
		s.equal("on record", s.api.sets[0][0].Status.Done, v1alpha1.Indexes("0"))
	})
	play(t, "a deposed leader resubmits nothing that its successor has seen made", func(s *scenario) {
		s.hold("map")
		s.hold("reduce")
		j := s.start(mapReduce())
		s.running("map", 1)
		stale := s.leader
		s.leader = nil
		s.elect()
		for _, stream := range s.streams() {
			stream.snap()
		}
		s.runFor(2 * time.Second)
		s.release("map")
		s.running("reduce", 0)
		stale.kill()
		s.release("reduce")
		s.succeeds(j)
		s.equal("at most one needless attempt", s.stage(j, 0).Attempts <= 2, true)
	})
	play(t, "epochs that start again hold a job up only for a while", func(s *scenario) {
		s.epoch = 10
		s.restartOperator(time.Second)
		s.hold("reduce")
		j := s.start(mapReduce())
		s.running("reduce", 0)
		s.restartOperator(time.Second)
		s.epoch = 0
		for _, n := range s.nodes {
			n.losePower(time.Second, false)
		}
		s.release("reduce")
		s.succeeds(j)
	})
}

func TestCommit(t *testing.T) {
	publishing := func(s *scenario) {
		s.gate = func(a *attempt) bool { return a.work.GetKind() == wire.Kind_KIND_PUBLISH }
		s.await("publishing begins", func() bool { return slices.ContainsFunc(s.launches, s.gate) })
	}
	play(t, "of two attempts that stage a task, one is published, and a later one changes nothing", func(s *scenario) {
		s.commands["only"] = command{unrepeatable: true}
		s.hold("only")
		j := s.start(jobOf(written(count("only", 1))))
		lost := s.running("only", 0)
		in, _ := lost.readInput()
		s.equal("the lost attempt stages", lost.run(in, &wire.Result{}) == nil, true)
		lost.die(interruption("the pod was evicted"))
		publishing(s)
		sealed := slices.Clone(lost.area().plans[lost.work.GetOutput().GetInputs()].parts)
		s.equal("it stages again", lost.run(in, &wire.Result{}) == nil, true)
		s.gate = nil
		s.equal("published", s.succeeds(j).published["only"].parts, sealed)
	})
	play(t, "a commit rolls forward through a restart, a lost pod and deletion", func(s *scenario) {
		j := s.start(mapReduce())
		publishing(s)
		s.deleteJob(j)
		s.restartOperator(5 * time.Second)
		s.launches[len(s.launches)-1].die(interruption("the pod was evicted"))
		s.gate = nil
		s.equal("parts", len(s.succeeds(j).published["reduce"].parts), 2)
	})
	play(t, "a second job with the same path waits, and says for whom", func(s *scenario) {
		s.hold("reduce")
		first := s.start(mapReduce())
		s.running("reduce", 0)
		second := s.start(mapReduce())
		s.runFor(5 * time.Second)
		s.equal("the reason", second.status.Reason, lifecycle.ReasonOutputBusy)
		s.release("reduce")
		s.succeeds(first)
		s.succeeds(second)
	})
}

func TestPoolsAfterRestart(t *testing.T) {
	play(t, "a new leader starts no task before it knows the pools", func(s *scenario) {
		s.setPool(scheduler.PoolSpec{Name: "default", Weight: 1, MaxSlots: new(1)})
		s.hold("work")
		spec := jobOf(count("work", 3))
		spec.SlotsPerPod = 2
		j := s.start(spec)
		s.running("work", 0)
		s.latePools = 5 * time.Second
		s.restartOperator(time.Second)
		s.runFor(10 * time.Second)
		s.equal("launches", len(s.launches), 1)
		s.release("work")
		s.succeeds(j)
	})
}

func TestCancellation(t *testing.T) {
	play(t, "a failed stage stops the others, and nothing is published, or left staged once the job is deleted", func(s *scenario) {
		s.commands["bad"] = command{failure: 1}
		s.hold("good", 1)
		j := s.start(jobOf(written(count("good", 2)), count("bad", 1)))
		other := s.running("good", 1)
		s.ends(j, v1alpha1.PhaseFailed, wire.ReasonCommandFailed)
		s.equal("stopped", other.over && !other.succeeded, true)
		s.equal("published and staged", []int{len(j.published), len(s.staging)}, []int{0, 1})
	})
	play(t, "a staging area is removed though its Check left no trace, and the API refuses writes for a while", func(s *scenario) {
		spec := mapReduce()
		spec.ActiveDeadlineSeconds = new(int64(10))
		j := s.start(spec)
		s.await("the Check is launched", func() bool { return len(s.launches) > 0 })
		s.restartOperator(20 * time.Second)
		s.runFor(time.Second)
		for _, p := range slices.Clone(s.pods) {
			s.deletePod(p.uid)
		}
		s.equal("staging areas", len(s.staging), 1)
		s.api.refuses = func(object client.Object) bool { return kindOf(object) == setKind }
		s.runFor(30 * time.Second)
		s.api.refuses = nil
		s.ends(j, v1alpha1.PhaseFailed, v1alpha1.ReasonDeadlineExceeded)
	})
	play(t, "deletion kills a rerun and the readers that wait for it", func(s *scenario) {
		s.hold("reduce")
		j := s.start(mapReduce())
		reader := s.running("reduce", 0)
		s.hold("map")
		s.lose(j, 0, 0)
		rerun := s.running("map", 0)
		s.deleteJob(j)
		s.await("nothing remains", func() bool { return s.remains() == "" })
		s.equal("stopped", reader.over && rerun.over && len(j.published) == 0, true)
	})
	play(t, "deleting Jobs, with a cache or without, never lists the whole cluster", func(s *scenario) {
		s.hold("reduce")
		s.hold("kept", 1)
		plain, caching := s.start(mapReduce()), s.start(throughCache())
		s.running("reduce", 0)
		s.running("kept", 1)
		s.deleteJob(plain)
		s.deleteJob(caching)
		s.await("nothing remains", func() bool { return s.remains() == "" })
		s.runFor(5 * time.Second)
		s.equal("lists of the whole cluster", s.clusterLists, 0)
	})
	play(t, "suspension frees the pods and keeps finished work", func(s *scenario) {
		s.hold("map", 1)
		j := s.start(mapReduce())
		s.running("map", 1)
		s.suspend(j, time.Minute)
		s.runFor(30 * time.Second)
		s.equal("the phase", j.status.Phase, v1alpha1.PhaseSuspended)
		s.equal("pods", len(s.pods), 0)
		s.release("map")
		s.ran(s.succeeds(j), "map", 1, 1)
	})
}
