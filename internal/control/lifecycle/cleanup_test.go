package lifecycle

import (
	"testing"
	"time"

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
