package simulation

import (
	"testing"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

func TestStepsOwnSlots(t *testing.T) {
	play(t, "a step and its relay get only the pods that its parallelism can fill", func(s *scenario) {
		step := written(count("dear", 6))
		step.Parallelism, step.Collect = 2, true
		s.hold("dear")
		j := s.start(jobOf(step))
		s.running("dear", 1)
		s.equal("pods", len(s.api.pods[j.number]), 2)
		s.release("dear")
		s.ran(s.succeeds(j), "dear", 1, 1, 1, 1, 1, 1)
		used := map[*pod]bool{}
		for _, a := range s.launches {
			used[a.pod] = true
			s.equal("the parallelism that sizes tasks", a.work.GetParallelism(), uint32(2))
		}
		s.equal("pods that ran a task", len(used), 2)
	})
	play(t, "steps stay fused when the parallelism is edited halfway through planning", func(s *scenario) {
		s.api.refuses = func(object client.Object) bool {
			stage, ok := object.(*v1alpha1.Stage)
			return ok && stage.Spec.ID == 1
		}
		same := v1alpha1.Step{Name: "same", From: []v1alpha1.StepName{"map"}, Parallelism: 8}
		j := s.start(jobOf(count("map", 2), same, written(shuffled("reduce", 2, "same"))))
		s.await("one Stage is created", func() bool { return len(s.api.stages[j.number]) == 1 })
		s.editJob(j, func(job *v1alpha1.Job) { job.Spec.Parallelism = 4 })
		s.runFor(time.Minute)
		s.api.refuses = nil
		s.ran(s.succeeds(j), "same", 1, 1)
		s.equal("Stages", len(s.api.stages[j.number]), 2)
	})
}
