package lifecycle

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

func TestCleanUpWhenPodsCannotStart(t *testing.T) {
	for name, test := range map[string]struct {
		check     v1alpha1.TaskSetStatus
		inherited bool
		cleans    bool
	}{
		"the check never started":            {check: v1alpha1.TaskSetStatus{Phase: v1alpha1.PhaseStopped}},
		"the check failed":                   {check: v1alpha1.TaskSetStatus{Phase: v1alpha1.PhaseFailed, Launched: 1}},
		"the check started":                  {check: v1alpha1.TaskSetStatus{Phase: v1alpha1.PhaseStopped, Launched: 1}, cleans: true},
		"its launch may not be on record":    {check: v1alpha1.TaskSetStatus{Phase: v1alpha1.PhaseRunning}, cleans: true},
		"an earlier leader may have started": {check: v1alpha1.TaskSetStatus{Phase: v1alpha1.PhaseStopped}, inherited: true, cleans: true},
	} {
		t.Run(name, func(t *testing.T) {
			now := time.Unix(1e9, 0)
			decision := Decide(Facts{
				Job:      &v1alpha1.Job{ObjectMeta: metav1.ObjectMeta{DeletionTimestamp: &metav1.Time{Time: now}}, Status: v1alpha1.JobStatus{HoldsOutput: true}},
				Stages:   []v1alpha1.Stage{{Spec: v1alpha1.StageSpec{Writes: true}}},
				TaskSets: []v1alpha1.TaskSet{{Spec: v1alpha1.TaskSetSpec{Kind: v1alpha1.KindCheck}, Status: test.check}},
				Obstacle: &v1alpha1.Cause{Reason: "MissingClaim"}, InheritedPods: test.inherited, CleanupTimeout: time.Minute, Now: now,
			})
			if cleans := len(decision.Submit) == 1; cleans != test.cleans || decision.Status.HoldsOutput != test.cleans {
				t.Errorf("got submitted %v and holdsOutput %t; want a clean-up: %t", decision.Submit, decision.Status.HoldsOutput, test.cleans)
			}
		})
	}
}

func TestAJobIsFailingUntilItHasCleanedUp(t *testing.T) {
	g := NewWithT(t)
	now := time.Unix(1e9, 0)
	facts := Facts{
		Job: &v1alpha1.Job{Status: v1alpha1.JobStatus{Phase: v1alpha1.PhaseRunning, StartTime: &metav1.Time{Time: now}, HoldsOutput: true}},
		Stages: []v1alpha1.Stage{{
			Spec:   v1alpha1.StageSpec{Writes: true},
			Status: v1alpha1.StageStatus{Phase: v1alpha1.PhaseFailed, Reason: "CommandFailed", Message: "exit code 7"},
		}},
		AwaitsImages: true, AttemptsRunning: true, CleanupTimeout: time.Minute, Now: now,
	}
	becomes := func(phase v1alpha1.Phase, when string) {
		facts.Job.Status = Decide(facts).Status
		g.Expect(facts.Job.Status).To(And(HaveField("Phase", phase), HaveField("Reason", "CommandFailed"), HaveField("Message", "exit code 7")), when)
		failed := phase == v1alpha1.PhaseFailed
		g.Expect(meta.IsStatusConditionTrue(facts.Job.Status.Conditions, v1alpha1.ConditionFailed)).To(Equal(failed), when)
		g.Expect(facts.Job.Status.HoldsOutput).To(Equal(!failed), when)
	}
	becomes(v1alpha1.PhaseFailing, "while its pods have yet to name their image")
	facts.AwaitsImages, facts.Job.Status.Phase = false, v1alpha1.PhaseRunning
	becomes(v1alpha1.PhaseFailing, "with the verdict")
	facts.Job.Status.Phase = v1alpha1.PhaseRunning
	becomes(v1alpha1.PhaseFailing, "as an earlier release stored it")
	facts.AttemptsRunning = false
	facts.TaskSets = []v1alpha1.TaskSet{{Spec: v1alpha1.TaskSetSpec{Kind: v1alpha1.KindClean}, Status: v1alpha1.TaskSetStatus{Phase: v1alpha1.PhaseSucceeded}}}
	becomes(v1alpha1.PhaseFailed, "after the clean-up")
}
