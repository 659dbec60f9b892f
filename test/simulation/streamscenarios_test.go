package simulation

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/coordinator"
	streams "github.com/millrace-dev/millrace/internal/control/stream"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

func relay() v1alpha1.StreamSpec { return streamOf(perBatch(newFiles())) }

func relayWithTotals() v1alpha1.StreamSpec {
	return streamOf(append(totalsOf(1, "files"), perBatch(newFiles()))...)
}

// stream starts a Stream whose batches take less than a second, unless a task is held.
func (s *scenario) stream(spec v1alpha1.StreamSpec) *mstream {
	s.haste = 10
	return s.startStream("one", "sa", spec)
}

// nextBatch adds a file, and returns the Job that is made next.
func (s *scenario) nextBatch() *job {
	s.t.Helper()
	made := len(s.batches)
	s.arrive(false)
	s.await("a Job is made", func() bool { return len(s.batches) > made })
	return s.batches[made]
}

func (s *scenario) inPhase(m *mstream, phase v1alpha1.Phase, reason string) {
	s.t.Helper()
	s.await(fmt.Sprint("the Stream is ", phase, " ", reason), func() bool { return m.object().Status.Phase == phase && m.object().Status.Reason == reason })
}

// beforeWrite calls a function before each of the operator's writes.
func (s *scenario) beforeWrite(call func(client.Object)) {
	s.api.refuses = func(object client.Object) bool {
		call(object)
		return false
	}
}

func TestEveryOperationOfABatchCanBeTheLast(t *testing.T) {
	// The second of these is the Stream's end too, so that another Look must finish what was begun.
	for name, strike := range map[string]func(*mstream, *attempt){
		"its pod freezes":         func(_ *mstream, a *attempt) { a.freeze(2 * heartbeatTimeout) },
		"its Stream is abandoned": func(m *mstream, a *attempt) { a.freeze(5 * time.Second); m.abandon(true) },
	} {
		for left, struck := 0, true; struck && !t.Failed(); left++ {
			struck = false
			play(t, fmt.Sprint(name, " at ", left), func(s *scenario) {
				spec := relayWithTotals()
				spec.Every.Duration = 2 * time.Second
				m, operations := s.stream(spec), 0
				s.succeeds(s.nextBatch())
				s.runFor(time.Second)
				s.beforeOperation = func(a *attempt, operation string) {
					if operation == "list the log" || operation == "read" {
						return // The operation after it stands for it.
					}
					if operations++; operations == left+1 {
						strike(m, a)
						struck = true
					}
				}
				s.arrive(false)
				s.await("the batch is confirmed", func() bool { return struck || m.object().Status.Batches == 2 })
				if s.beforeOperation = nil; m.deleted {
					m.remake()
				}
				s.arrive(false)
			})
		}
	}
}

func TestAStreamIsSuspendedOnlyAfterAJobThatTheCacheHasYetToShow(t *testing.T) {
	play(t, "the Jobs' cache lags", func(s *scenario) {
		m := s.stream(relay())
		s.succeeds(s.nextBatch())
		s.runFor(5 * time.Second)
		s.beforeWrite(func(object client.Object) {
			if kindOf(object) == jobKind {
				s.leader.seenBy[jobKind], s.api.refuses = s.clock+3*time.Second, nil
			}
		})
		s.nextBatch()
		m.suspend(true)
		s.inPhase(m, v1alpha1.PhaseSuspended, "")
		s.equal("the batches that are published by then", m.object().Status.Batches, int64(2))
		m.suspend(false)
	})
}

func TestThePauseBeforeARetryIsNoWaitForAPod(t *testing.T) {
	play(t, "the pod is replaced early in a pause of 16 s", func(s *scenario) {
		spec := relay()
		spec.Job.Retry.MaxAttempts = 6
		m := s.stream(spec)
		s.commands["files"] = command{failure: 1}
		j := s.nextBatch()
		s.await("five attempts have failed", func() bool {
			return len(slices.DeleteFunc(slices.Clone(s.launches), func(a *attempt) bool { return a.work.GetKind() != wire.Kind_KIND_RUN || !a.over })) == 5
		})
		s.runFor(time.Second)
		delete(s.commands, "files")
		for _, p := range slices.Clone(s.pods) {
			s.deletePod(p.uid)
		}
		s.succeeds(j)
		s.await("the batch is in the status", func() bool { return len(m.object().Status.Recent) > 0 })
		report := m.object().Status.Recent[0]
		s.equal(fmt.Sprintf("a wait of %d ms is that of pods that start", report.WaitingMillis), report.WaitingMillis > 0 && report.WaitingMillis < 10_000, true)
	})
}

func TestHeldBatches(t *testing.T) {
	play(t, "a quick batch is never written, and a slow one is within two seconds", func(s *scenario) {
		spec := relay()
		spec.History = new(int32(0))
		s.stream(spec)
		children := 0
		s.beforeWrite(func(object client.Object) {
			if k := kindOf(object); (k == stageKind || k == setKind) && object.GetName() != "" {
				children++
			}
		})
		s.succeeds(s.nextBatch())
		s.runFor(10 * time.Second)
		s.equal("writes of Stages and TaskSets", children, 0)
		s.hold("files")
		s.arrive(false)
		slow := s.nextBatch()
		s.hold("files", 1)
		s.runFor(2 * time.Second)
		s.restartOperator(time.Second)
		s.runFor(5 * time.Second)
		s.release("files")
		s.ran(s.succeeds(slow), "files", 1, 1)
	})
	for write := 1; write <= 8; write++ {
		play(t, fmt.Sprint("no work is lost when write ", write, " of them goes unanswered"), func(s *scenario) {
			s.stream(relay())
			s.hold("files", 1)
			writes := 0
			s.beforeWrite(func(object client.Object) {
				if s.doubtfulWrite = 0; kindOf(object) == stageKind || kindOf(object) == setKind {
					if writes++; writes == write {
						s.doubtfulWrite = 1
					}
				}
			})
			s.arrive(false)
			j := s.nextBatch()
			s.running("files", 1)
			s.release("files")
			s.ran(s.succeeds(j), "files", 1, 1)
			s.equal("attempts that were killed", slices.ContainsFunc(s.launches, func(a *attempt) bool { return a.killed }), false)
		})
	}
	play(t, "a Survey that outlived its held TaskSet is waited for by the leader after next", func(s *scenario) {
		s.stream(relay())
		s.hold("files")
		j := s.nextBatch()
		s.await("the task is launched", func() bool { return slices.ContainsFunc(s.launches, s.isHeld) })
		s.restartOperator(time.Second)
		s.api.refuses = func(object client.Object) bool { return kindOf(object) == stageKind } // Until the stores have reported.
		s.runFor(5 * time.Second)
		s.api.refuses = nil
		s.runFor(5 * time.Second)
		held := s.running("files", 0)
		s.restartOperator(time.Second)
		s.runFor(10 * time.Second)
		s.equal("a second Survey", v1alpha1.LatestTaskSet(s.api.sets[ofStreams], 0, v1alpha1.KindSurvey) != nil, false)
		s.equal("the attempt was killed", held.killed, false)
		s.release("files")
		s.succeeds(j)
	})
	// halfWritten returns a batch whose TaskSets are refused. Its Stage has news, since the Job is suspended.
	halfWritten := func(s *scenario, tried func()) *job {
		s.stream(relay())
		s.hold("files")
		j := s.nextBatch()
		s.api.refuses = func(object client.Object) bool {
			tried()
			return kindOf(object) == setKind
		}
		s.runFor(2 * time.Second)
		s.suspend(j, 10*time.Second)
		s.runFor(5 * time.Second)
		return j
	}
	play(t, "TaskSets that are refused are not tried without pause", func(s *scenario) {
		tries := 0
		halfWritten(s, func() { tries++ })
		s.api.refuses = nil
		s.equal(fmt.Sprint(tries, " writes are few"), tries < 50, true)
	})
	play(t, "no Stage names a TaskSet that is given up because another leader has written its own", func(s *scenario) {
		j := halfWritten(s, func() {})
		s.beforeWrite(func(object client.Object) {
			if set, ok := object.(*v1alpha1.TaskSet); ok && set.Name != "" && len(s.api.sets[ofStreams]) == 0 {
				theirs := set.DeepCopy()
				theirs.Annotations = nil
				_ = insert(s.world, &s.api.sets[ofStreams], theirs) // It is the first.
				s.lateStages = 100 * ms
				s.leader.wake(coordinator.StageReconciler, j.name)
			}
		})
		s.runFor(5 * time.Second)
		s.release("files")
		s.lateStages = 0
		s.succeeds(j)
	})
	play(t, "a new leader writes no Stages for a batch that a deposed one has run", func(s *scenario) {
		s.stream(relay())
		s.succeeds(s.nextBatch())
		s.deposeLeader()
		j := s.succeeds(s.nextBatch())
		s.runFor(10 * time.Second)
		s.equal("an unfinished Stage", slices.ContainsFunc(s.api.stagesOf(j), func(stage v1alpha1.Stage) bool { return !stage.Finished() }), false)
	})
}

func TestDeletedBatches(t *testing.T) {
	play(t, "a time runs once though its Job is deleted before the Stream's status has it", func(s *scenario) {
		spec := scheduled(streamOf(appended(count("tick", 1))), 3)
		spec.Checkpoint = ""
		m := s.stream(spec)
		s.await("the second time runs", func() bool { return len(s.batches) == 2 })
		s.deleteJob(s.succeeds(s.batches[1]))
		s.inPhase(m, v1alpha1.PhaseIdle, "")
		s.equal("Jobs", len(s.batches), 4)
	})
	play(t, "a Job that vanishes in mid-commit is finished by a Look, and not made again", func(s *scenario) {
		s.stream(relayWithTotals())
		s.succeeds(s.nextBatch())
		s.runFor(5 * time.Second)
		j := s.nextBatch()
		s.await("one output is published", func() bool { return len(j.published) > 0 })
		s.abandonJob(j)
		s.runFor(10 * time.Second)
		s.equal("Jobs", len(s.batches), 2)
	})
	play(t, "a Job that cannot publish is given up, and the next Stream publishes for it", func(s *scenario) {
		m := s.stream(relayWithTotals())
		s.publishRefused = true
		j := s.nextBatch()
		s.inPhase(m, v1alpha1.PhaseRunning, wire.ReasonAccessDenied)
		m.delete()
		m = m.remake()
		s.inPhase(m, v1alpha1.PhaseStalled, wire.ReasonAccessDenied)
		s.publishRefused = false
		s.inPhase(m, v1alpha1.PhaseIdle, "")
		s.equal("who has published", len(s.publishers) == 1 && s.publishers[0] == j, true)
	})
	play(t, "a Job that has outlived its Stream does not wait for pods", func(s *scenario) {
		m := s.stream(relay())
		s.hold("files")
		j := s.nextBatch()
		s.running("files", 0)
		m.abandon(false)
		s.equal("it goes", s.runUntil(10*time.Second, func() bool { return s.api.jobOf(j) == nil }), true)
	})
	play(t, "a Job that is only in the cache does not stall the next Stream", func(s *scenario) {
		m := s.stream(relay())
		s.hold("files")
		s.nextBatch()
		s.running("files", 0)
		s.leader.seenBy[jobKind] = s.clock + 10*time.Second
		m.abandon(true)
		s.batches[0].abandoned = false // So that it excuses no stall.
		m.remake()
		s.runFor(8 * time.Second)
		s.batches[0].abandoned = true
	})
}

func TestLooks(t *testing.T) {
	play(t, "an idle Stream writes nothing while a pod that it does not need is silent", func(s *scenario) {
		spec := relay()
		spec.Every.Duration = 4 * time.Second
		m := s.stream(spec)
		s.hold("files")
		s.arrive(false)
		j := s.nextBatch()
		s.running("files", 1)
		s.release("files")
		s.succeeds(j)
		s.runFor(5 * time.Second)
		s.await("a Look runs", func() bool { return len(s.pods[0].running) > 0 })
		s.pods[1].hang()
		before := s.writes
		s.beforeOperation = func(a *attempt, _ string) {
			a.frozenFor = 20 * ms
			s.leader.wake(coordinator.StreamReconciler, m.name)
		}
		s.runFor(heartbeatTimeout - 2*time.Second)
		s.equal("writes", s.writes-before, 0)
	})
	play(t, "one that has failed on every node of a full cluster is tried again", func(s *scenario) {
		s.podsPerNode, s.ioError = 1, 1
		m := s.stream(relay())
		s.inPhase(m, v1alpha1.PhaseStalled, wire.ReasonIOError)
		s.ioError = 0
		s.succeeds(s.nextBatch())
	})
	play(t, "a batch publishes nothing once another cluster has the checkpoint, until its Stream is resumed", func(s *scenario) {
		m := s.stream(relayWithTotals())
		s.hold("files")
		j := s.nextBatch()
		s.takeCheckpoint(string(m.uid))
		s.release("files")
		s.ends(j, v1alpha1.PhaseFailed, wire.ReasonCheckpointTaken)
		s.inPhase(m, v1alpha1.PhaseStalled, wire.ReasonCheckpointTaken)
		s.runFor(5 * time.Second)
		before := s.writes
		s.runFor(10 * time.Second)
		s.equal("writes while it is stalled", s.writes-before, 0)
		m.request(v1alpha1.RequestResume)
		s.await("the batch is published", func() bool { return len(s.publishers) == 1 })
	})
	play(t, "of two Streams on a checkpoint, the second waits until the first is gone", func(s *scenario) {
		first := s.stream(relayWithTotals())
		s.succeeds(s.nextBatch())
		second := s.startStream("two", "sb", first.spec)
		s.inPhase(second, v1alpha1.PhaseStalled, streams.ReasonCheckpointInUse)
		first.delete()
		s.inPhase(second, v1alpha1.PhaseIdle, "")
		s.equal("the next batch", s.succeeds(s.nextBatch()).name.Name, "sb-1")
	})
}

func TestMissedTimes(t *testing.T) {
	for _, checkpoint := range []string{"", checkpointPath} {
		for skips, want := range map[bool]int64{false: 4, true: 2} {
			play(t, fmt.Sprintf("checkpoint %q, skipMissed %t", checkpoint, skips), func(s *scenario) {
				spec := scheduled(streamOf(appended(count("tick", 1))), 0)
				spec.Checkpoint, spec.SkipMissed = checkpoint, skips
				m := s.stream(spec)
				s.runFor(70 * time.Second)
				s.restartOperator(3 * time.Minute)
				s.runFor(3*time.Minute + 30*time.Second)
				s.equal("batches", m.object().Status.Batches, want)
			})
		}
	}
}

func TestStreamStaysLevel(t *testing.T) {
	play(t, "after 80 batches and after 160", func(s *scenario) {
		spec := relayWithTotals()
		spec.Job.Parallelism = 2
		m := s.stream(spec)
		measure := func(batches int) (memory, bytes int) {
			for len(s.batches) < batches {
				s.succeeds(s.nextBatch())
				s.removeArrival(s.arrivals[0].name)
			}
			s.checkIdle(m)
			for _, record := range s.records {
				bytes = max(bytes, len(record))
			}
			return s.leader.footprint(), bytes
		}
		memory, bytes := measure(80)
		laterMemory, laterBytes := measure(160)
		t.Logf("the leader's entries: %d, then %d; the largest record: %d bytes, then %d", memory, laterMemory, bytes, laterBytes)
		s.equal("the leader has grown", laterMemory > memory+20, false)
		s.equal("the snapshot has grown", laterBytes > bytes*5/4, false)
	})
}
