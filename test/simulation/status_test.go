package simulation

import (
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/coordinator"
)

func TestStatus(t *testing.T) {
	play(t, "a stage's count moves only with its TaskSet's reports, or each write would bring the next", func(s *scenario) {
		j := s.start(jobOf(count("map", 300), shuffled("reduce", 1, "map")))
		ahead, midway := false, false
		s.await("the maps are done", func() bool {
			if len(s.api.sets[j.number]) == 0 {
				return false
			}
			counted := s.stage(j, 0).Succeeded
			ahead = ahead || counted > s.api.sets[j.number][0].Status.Succeeded && counted < 300
			midway = midway || counted > 0 && counted < 300
			s.leader.wake(coordinator.StageReconciler, j.name)
			return counted == 300
		})
		s.equal("counted midway", midway, true)
		s.equal("counted ahead", ahead, false)
	})
	play(t, "a Job's counts catch up once its stages stop changing", func(s *scenario) {
		s.hold("last")
		var written []v1alpha1.JobStatus
		s.beforeWrite(func(object client.Object) {
			if job, ok := object.(*v1alpha1.Job); ok {
				written = append(written, job.Status)
			}
		})
		j := s.start(jobOf(count("map", 2), shuffled("middle", 1, "map"), shuffled("last", 1, "middle")))
		s.running("last", 0)
		s.runFor(1100 * ms)
		s.equal("the stages", written[len(written)-1].Stages, "2/3")
		s.release("last")
		s.succeeds(j)
		s.equal("the tasks", written[len(written)-1].Tasks, "4/4")
	})
	play(t, "a TaskSet names its pod that went silent, and a new leader keeps the record", func(s *scenario) {
		s.hold("map", 0)
		j := s.start(mapReduce())
		silent := s.running("map", 0)
		silent.stream.frozen = true
		s.await("the loss is written", func() bool { return len(s.runSet(j, 0).Status.LostPods) > 0 })
		s.restartOperator(time.Second)
		s.release("map")
		lost := s.runSet(s.succeeds(j), 0).Status.LostPods
		s.equal("the lost pods", lost, []v1alpha1.LostPod{{Name: string(silent.uid), Loss: v1alpha1.Loss{
			Time: lost[0].Time, Node: silent.node.name, Message: "pod " + string(silent.uid) + " was silent for 15s",
		}}})
		s.equal("the next stage's lost pods", len(s.runSet(j, 1).Status.LostPods), 0)
	})
	play(t, "lost output is named by its reader and by the TaskSet that makes it again, and its Stage says why", func(s *scenario) {
		s.hold("reduce")
		j := s.start(mapReduce())
		s.running("reduce", 0)
		holder, _ := s.locate(j, 0, 1)
		s.lose(j, 0, 1)
		s.release("reduce")
		s.succeeds(j)
		for stage := range int32(2) {
			lost := s.runSet(j, stage).Status.LostOutputs
			s.equal("the lost outputs", lost, []v1alpha1.LostOutput{{Stage: s.api.stages[0][0].Name, Tasks: 1, Indexes: "1", Loss: v1alpha1.Loss{
				Time: lost[0].Time, Node: holder.node.name, Message: "the store on node " + holder.node.name + " dropped it, as damaged or to make room",
			}}})
		}
		s.equal("the Stage's reason", strings.Contains(s.stage(j, 0).Resubmissions[0].Why, "dropped it"), true)
		s.equal("an Event", slices.ContainsFunc(s.events, func(event string) bool { return strings.HasPrefix(event, "Resubmitted: ") }), true)
	})
	play(t, "a lost listing is not blamed on a task", func(s *scenario) {
		s.hold("copy")
		j := s.start(jobOf(written(read("copy"))))
		s.running("copy", 0)
		for _, n := range s.nodes {
			n.restartStore(false)
		}
		s.await("the files are listed again", func() bool { return v1alpha1.LatestTaskSet(s.api.sets[0], 0, v1alpha1.KindSurvey).Spec.Attempt == 2 })
		s.release("copy")
		s.succeeds(j)
		s.equal("a lost output", slices.ContainsFunc(s.api.sets[0], func(set v1alpha1.TaskSet) bool { return len(set.Status.LostOutputs) > 0 }), false)
	})
	play(t, "a TaskSet keeps only its latest losses", func(s *scenario) {
		s.hold("reduce")
		j := s.start(jobOf(count("map", 12), shuffled("reduce", 1, "map")))
		s.running("reduce", 0)
		for index := range uint32(12) {
			s.lose(j, 0, index)
			s.runFor(10 * ms)
		}
		s.release("reduce")
		lost := s.runSet(s.succeeds(j), 1).Status.LostOutputs
		s.equal("the first and last", []v1alpha1.Indexes{lost[0].Indexes, lost[len(lost)-1].Indexes}, []v1alpha1.Indexes{"2", "11"})
	})
}
