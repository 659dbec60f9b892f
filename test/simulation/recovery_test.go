package simulation

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/coordinator"
	"github.com/millrace-dev/millrace/internal/control/indexes"
	"github.com/millrace-dev/millrace/internal/control/lineage"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

func TestStageOrder(t *testing.T) {
	play(t, "parents run together, and a join waits for their every task", func(s *scenario) {
		s.hold("left", 2)
		join := shuffled("join", 2, "left")
		join.Join = []v1alpha1.StepName{"right"}
		j := s.start(jobOf(count("left", 3), count("right", 2), written(join)))
		s.running("left", 2)
		s.ran(j, "right", 1, 1)
		s.submitted(j, 2)
		s.release("left")
		s.ran(s.succeeds(j), "join", 1, 1)
	})
	play(t, "output lost in mid-stage gets a further attempt, and the child keeps waiting", func(s *scenario) {
		s.hold("map", 1)
		j := s.start(mapReduce())
		s.running("map", 1)
		s.lose(j, 0, 0)
		s.release("map")
		s.succeeds(j)
		s.submitted(j, 0, "0-1", "0")
		s.submitted(j, 1, "0-1")
	})
	play(t, "a block that turns up ticks its task off in the live attempt", func(s *scenario) {
		s.hold("reduce")
		j := s.start(mapReduce())
		s.running("reduce", 0)
		holder, _ := s.locate(j, 0, 0)
		s.hold("map")
		holder.node.partition(25 * time.Second)
		s.running("map", 0)
		s.release("reduce")
		s.ran(s.succeeds(j), "map", 1, 1)
	})
	play(t, "reducers prefer the node that holds the shuffle", func(s *scenario) {
		spec := jobOf(count("map", 1), shuffled("reduce", 1, "map"))
		spec.Steps[1].Image = "other"
		s.hold("reduce")
		j := s.start(spec)
		reducer := s.running("reduce", 0)
		holder, _ := s.locate(j, 0, 0)
		s.equal("the node asked for", reducer.preferNode, holder.node.name)
	})
}

func TestFetchFailure(t *testing.T) {
	play(t, "only the lost map reruns, then only the reducer that missed it, at no cost in attempts", func(s *scenario) {
		spec := mapReduce()
		spec.Retry.MaxAttempts = 1
		s.hold("reduce", 1)
		j := s.start(spec)
		s.running("reduce", 1)
		s.damage(j, 0, 0)
		s.release("reduce")
		s.succeeds(j)
		s.ran(j, "map", 2, 1)
		s.ran(j, "reduce", 1, 1)
		s.equal("attempts", s.stage(j, 0).Attempts, int32(2))
	})
	play(t, "a damaged block is made again elsewhere, in case its store has not heard that it should drop it", func(s *scenario) {
		spec := mapReduce()
		spec.Parallelism, spec.Retry.MaxStageAttempts = 1, 2
		s.hold("reduce")
		j := s.start(spec)
		s.running("reduce", 0)
		s.damage(j, 0, 0)
		deaf, _ := s.locate(j, 0, 0)
		deaf.stream.frozen = true
		s.release("reduce")
		s.submitted(s.succeeds(j), 0, "0-1", "0")
		deaf.stream.snap()
	})
	play(t, "two reports of one loss are one resubmission", func(s *scenario) {
		s.hold("reduce")
		j := s.start(mapReduce())
		s.running("reduce", 1)
		s.damage(j, 0, 0)
		s.release("reduce")
		s.submitted(s.succeeds(j), 0, "0-1", "0")
	})
	play(t, "readers of lost output give up their slots and say why they wait", func(s *scenario) {
		spec := mapReduce()
		spec.Parallelism = 1
		s.hold("reduce")
		j := s.start(spec)
		s.running("reduce", 0)
		s.damage(j, 0, 1)
		s.hold("map")
		s.release("reduce")
		s.running("map", 1)
		s.equal("the reason", j.status.Reason, lineage.ReasonLostInput)
	})
	play(t, "a second loss waits for the attempt that is running", func(s *scenario) {
		s.hold("reduce")
		j := s.start(mapReduce())
		s.running("reduce", 1)
		s.hold("map")
		s.lose(j, 0, 0)
		s.running("map", 0)
		s.lose(j, 0, 1)
		s.runFor(5 * time.Second)
		s.submitted(j, 0, "0-1", "0")
		clear(s.holds)
		s.submitted(s.succeeds(j), 0, "0-1", "0", "1")
	})
	play(t, "a late report cannot remove output that was made after its task began", func(s *scenario) {
		s.hold("reduce")
		j := s.start(mapReduce())
		late := s.running("reduce", 1)
		s.lose(j, 0, 0)
		s.runFor(10 * time.Second)
		holder, name := s.locate(j, 0, 0)
		late.finish(late, &wire.Result{Failure: &wire.Failure{
			Class: wire.Failure_CLASS_BLOCKS_LOST, Store: holder.id, Dataset: name.Wire(), Indexes: indexes.Marshal(roaring.BitmapOf(0)),
		}})
		s.release("reduce")
		s.ran(s.succeeds(j), "map", 2, 1)
	})
	play(t, "recovery goes back through the lineage, no further than is needed", func(s *scenario) {
		s.hold("last")
		j := s.start(jobOf(count("first", 2), shuffled("second", 2, "first"), shuffled("third", 2, "second"), written(shuffled("last", 1, "third"))))
		s.running("last", 0)
		s.lose(j, 0, 0)
		s.runFor(5 * time.Second)
		s.submitted(j, 0, "0-1")
		s.lose(j, 1, 1)
		s.lose(j, 2, 0)
		s.release("last")
		s.succeeds(j)
		s.ran(j, "first", 2, 1)
		s.ran(j, "second", 1, 2)
		s.ran(j, "third", 2, 1)
	})
}

func TestMaxStageAttempts(t *testing.T) {
	loseAgain := func(s *scenario, j *job, times int) {
		for range times {
			s.lose(j, 0, 0)
			s.runFor(10 * time.Second)
		}
	}
	play(t, "attempts in a row with no progress fail the job", func(s *scenario) {
		s.hold("reduce")
		j := s.start(mapReduce())
		s.running("reduce", 0)
		loseAgain(s, j, 5)
		s.ends(j, v1alpha1.PhaseFailed, v1alpha1.ReasonStageAttemptsExceeded)
		s.equal("the message names the loss", strings.Contains(j.status.Message, "dropped it"), true)
	})
	play(t, "progress starts the count again", func(s *scenario) {
		s.hold("reduce")
		j := s.start(mapReduce())
		s.running("reduce", 0)
		loseAgain(s, j, 3)
		s.hold("reduce", 1)
		s.runFor(10 * time.Second)
		loseAgain(s, j, 3)
		s.release("reduce")
		s.equal("attempts", s.stage(s.succeeds(j), 0).Attempts, int32(7))
	})
}

func TestLoss(t *testing.T) {
	wide := func() v1alpha1.JobSpec { return jobOf(count("map", 6), written(shuffled("reduce", 2, "map"))) }
	play(t, "a lost pod keeps its output and spends no attempt", func(s *scenario) {
		spec := wide()
		spec.Retry.MaxAttempts = 1
		s.hold("reduce")
		j := s.start(spec)
		s.running("reduce", 0)
		for _, p := range s.pods {
			p.die(interruption("the pod was evicted"))
		}
		s.release("reduce")
		s.ran(s.succeeds(j), "map", 1, 1, 1, 1, 1, 1)
	})
	play(t, "a lost node costs the output that was there, in every stage, and no other", func(s *scenario) {
		s.hold("last")
		j := s.start(jobOf(count("map", 6), shuffled("reduce", 6, "map"), written(shuffled("last", 1, "reduce"))))
		s.running("last", 0)
		holder, _ := s.locate(j, 1, 0)
		maps, reduces := s.runsIfLost(j, 0, holder), s.runsIfLost(j, 1, holder)
		holder.node.losePower(2*time.Minute, false)
		s.release("last")
		s.succeeds(j)
		s.ran(j, "map", maps...)
		s.ran(j, "reduce", reduces...)
	})
	play(t, "a store that restarts with its disk costs nothing", func(s *scenario) {
		s.hold("reduce")
		j := s.start(wide())
		s.running("reduce", 0)
		holder, _ := s.locate(j, 0, 0)
		holder.node.restartStore(true)
		s.release("reduce")
		s.ran(s.succeeds(j), "map", 1, 1, 1, 1, 1, 1)
	})
	play(t, "a success whose store is lost does not count", func(s *scenario) {
		s.hold("map", 0)
		j := s.start(mapReduce())
		late := s.running("map", 0)
		gone := late.node.store.id
		late.node.restartStore(false)
		s.runFor(5 * time.Second)
		late.finish(late, &wire.Result{Store: gone, Block: &wire.Block{Digest: 1}})
		s.runFor(5 * time.Second)
		s.submitted(j, 1)
		s.release("map")
		s.succeeds(j)
	})
	play(t, "a task of a pod that has gone is not judged until the cause is known", func(s *scenario) {
		s.hold("map", 0)
		j := s.start(mapReduce())
		first := s.running("map", 0)
		launches := len(s.launches)
		first.end()
		s.runFor(heartbeatTimeout - 2*time.Second)
		s.equal("launches", len(s.launches), launches)
		s.release("map")
		s.succeeds(j)
	})
	play(t, "a silent pod is lost at the timeout, is never let back, and its late success changes nothing", func(s *scenario) {
		s.hold("map", 0)
		j := s.start(mapReduce())
		silent := s.running("map", 0)
		stream := silent.stream
		stream.frozen = true
		s.runFor(heartbeatTimeout - 2*time.Second)
		s.equal("given up early", silent.deleted, false)
		s.await("the pod is given up", func() bool { return silent.deleted })
		s.leader.Do(func(c *coordinator.Coordinator) {
			s.equal("the hello is refused", c.RunnerHello(silent.uid, &wire.RunnerHello{}) != nil, true)
		})
		silent.reportResult(&wire.Result{Progress: silent.progress(), Store: silent.node.store.id, Block: &wire.Block{Digest: 1}})
		stream.frozen = false
		stream.thaw()
		s.release("map")
		s.submitted(s.succeeds(j), 0, "0-1")
	})
}

func TestRollback(t *testing.T) {
	chain := func() v1alpha1.JobSpec {
		return jobOf(count("map", 2), shuffled("middle", 2, "map"), written(shuffled("last", 2, "middle")))
	}
	loseInMiddle := func(s *scenario) *job {
		s.hold("middle", 1)
		j := s.start(chain())
		s.running("middle", 1)
		s.damage(j, 0, 0)
		s.release("middle")
		return s.succeeds(j)
	}
	play(t, "output that comes out the same rolls nothing back", func(s *scenario) {
		s.ran(loseInMiddle(s), "middle", 1, 1)
	})
	play(t, "output that comes out differently reruns its readers, but not its siblings", func(s *scenario) {
		s.commands["map"] = command{unrepeatable: true}
		j := loseInMiddle(s)
		s.ran(j, "map", 2, 1)
		s.ran(j, "middle", 2, 1)
		s.submitted(j, 1, "0-1", "0-1")
	})
	play(t, "finished result tasks roll back too, and the job succeeds", func(s *scenario) {
		s.commands["map"] = command{unrepeatable: true}
		s.hold("reduce", 1)
		j := s.start(jobOf(count("steady", 1), count("map", 2), written(shuffled("reduce", 2, "steady", "map"))))
		s.running("reduce", 1)
		s.lose(j, 0, 0)
		s.damage(j, 1, 0)
		s.release("reduce")
		s.ran(s.succeeds(j), "reduce", 2, 1)
	})
	play(t, "a finished reader rolls back when its sibling needs the parent again", func(s *scenario) {
		s.commands["map"] = command{unrepeatable: true}
		s.hold("slow")
		quick := shuffled("quick", 1, "map")
		quick.Collect = true
		j := s.start(jobOf(count("map", 2), quick, written(shuffled("slow", 1, "map"))))
		s.running("slow", 0)
		s.damage(j, 0, 0)
		s.release("slow")
		s.ran(s.succeeds(j), "quick", 2)
	})
	play(t, "a job is not finished while a rollback is half written", func(s *scenario) {
		s.succeeds(s.start(chain()))
		job, stages, sets := s.api.job(0), slices.Clone(s.api.stages[0]), s.api.sets[0]
		s.equal("finished", lineage.Finished(job, stages, sets), true)
		stages[0].Status = *stages[0].Status.DeepCopy()
		stages[0].Status.Output.Digest = v1alpha1.NewHash(1)
		s.equal("finished on another digest", lineage.Finished(job, stages, sets), false)
	})
	play(t, "Stages that are older than their TaskSets order nothing on the old input", func(s *scenario) {
		s.commands["map"] = command{unrepeatable: true}
		s.hold("middle")
		j := s.start(chain())
		s.running("middle", 0)
		old := s.api.stages[0]
		s.lose(j, 0, 0)
		s.runFor(10 * time.Second)
		s.lose(j, 0, 0)
		s.runFor(3 * ms)
		facts := lineage.Facts{Job: s.api.job(0), Stages: old, TaskSets: s.api.sets[0], Now: s.now()}
		s.equal("a void order", slices.ContainsFunc(s.leader.DecideStages(facts).Submit, func(order v1alpha1.TaskSetSpec) bool { return order.Stage == 1 }), false)
	})
	play(t, "a late success on the old input is not taken for the new", func(s *scenario) {
		s.commands["map"] = command{unrepeatable: true}
		s.hold("middle", 1)
		j := s.start(chain())
		late := s.running("middle", 1)
		in, _ := late.readInput()
		s.lose(j, 0, 0)
		s.runFor(10 * time.Second)
		result := &wire.Result{Progress: late.progress()}
		result.Failure = late.run(in, result)
		late.reportResult(result)
		s.release("middle")
		s.submitted(s.succeeds(j), 1, "0-1", "0-1")
	})
}

func TestSpeculation(t *testing.T) {
	// copyWins holds a task's first attempt back, and returns it once a copy has finished.
	copyWins := func(s *scenario) (*job, *attempt) {
		var original *attempt
		s.gate = func(a *attempt) bool {
			if original == nil && a.runs("map") && a.task.GetIndex() == 3 {
				original = a
			}
			return a == original || s.isHeld(a)
		}
		spec := jobOf(count("map", 4), written(shuffled("reduce", 1, "map")))
		spec.Speculation = &v1alpha1.Speculation{Quantile: "0.5", Multiplier: "1.5"}
		s.hold("reduce")
		j := s.start(spec)
		s.running("reduce", 0)
		return j, original
	}
	for name, lost := range map[string]func(*scenario, *job, *attempt) *store{
		"losing the winner's node reruns the task": func(s *scenario, j *job, _ *attempt) *store {
			holder, _ := s.locate(j, 0, 3)
			return holder
		},
		"losing the loser's node does not": func(_ *scenario, _ *job, original *attempt) *store { return original.node.store },
	} {
		play(t, name, func(s *scenario) {
			j, original := copyWins(s)
			holder := lost(s, j, original)
			want := s.runsIfLost(j, 0, holder)
			s.equal("reruns", want[3] == 2, holder != original.node.store)
			holder.node.restartStore(false)
			s.runFor(10 * time.Second)
			s.release("reduce")
			s.ran(s.succeeds(j), "map", want...)
		})
	}
	play(t, "a rerun is cancelled once the last reader has finished without it", func(s *scenario) {
		s.hold("reduce", 1)
		j := s.start(mapReduce())
		reader := s.running("reduce", 1)
		in, _ := reader.readInput()
		s.hold("map")
		s.lose(j, 0, 0)
		rerun := s.running("map", 0)
		reader.finish(reader, &wire.Result{Failure: reader.run(in, &wire.Result{})})
		s.succeeds(j)
		s.equal("the rerun was stopped", rerun.over && !rerun.succeeded, true)
	})
	play(t, "a copy that runs out of memory too is not charged for it", func(s *scenario) {
		spec := jobOf(count("map", 4))
		spec.Speculation, spec.Retry.MaxAttempts = &v1alpha1.Speculation{Quantile: "0.5", Multiplier: "1.5"}, 1
		withMemoryTiers(&spec, "2Gi")
		s.hold("map", 3)
		j := s.start(spec)
		s.running("map", 3)
		twins := slices.DeleteFunc(slices.Clone(s.launches), func(a *attempt) bool { return a.over })
		s.equal("attempts", len(twins), 2)
		for _, a := range twins {
			a.runOutOfMemory()
		}
		s.release("map")
		s.succeeds(j)
	})
}
