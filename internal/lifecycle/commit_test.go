package lifecycle

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

func TestCleanUpWithNoCheckOnRecord(t *testing.T) {
	for name, test := range map[string]struct {
		obstacle string
		launched int64
		cleans   bool
	}{
		"no pod can start":                  {"MissingClaim", 1, false},
		"no pod has ever connected":         {ReasonNotConnected, 0, false},
		"a pod is silent":                   {ReasonPodSilent, 0, true},
		"a pod knew only an earlier leader": {ReasonNotConnected, 1, true},
	} {
		t.Run(name, func(t *testing.T) {
			now := time.Unix(1e9, 0)
			decision := Decide(Facts{
				Job:      &v1alpha1.Job{ObjectMeta: metav1.ObjectMeta{DeletionTimestamp: &metav1.Time{Time: now}}, Status: v1alpha1.JobStatus{HoldsOutput: true}},
				Stages:   []v1alpha1.Stage{{Spec: v1alpha1.StageSpec{Writes: true}}},
				TaskSets: []v1alpha1.TaskSet{{Spec: v1alpha1.TaskSetSpec{Kind: v1alpha1.KindProbe}, Status: v1alpha1.TaskSetStatus{Launched: test.launched}}},
				Obstacle: &v1alpha1.Cause{Reason: test.obstacle}, CleanupTimeout: time.Minute, Now: now,
			})
			if cleans := len(decision.Orders) == 1; cleans != test.cleans || decision.Status.HoldsOutput != test.cleans {
				t.Errorf("got orders %v and holdsOutput %t; want a clean-up: %t", decision.Orders, decision.Status.HoldsOutput, test.cleans)
			}
		})
	}
}
