package lifecycle

import (
	"testing"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

func TestOnlyCountsMayWait(t *testing.T) {
	before := v1alpha1.JobStatus{Phase: v1alpha1.PhaseRunning, Stages: "1/3", Tasks: "1/2"}
	for name, c := range map[string]struct {
		after v1alpha1.JobStatus
		want  bool
	}{
		"counts":   {v1alpha1.JobStatus{Phase: v1alpha1.PhaseRunning, Stages: "2/3", Tasks: "2/4"}, true},
		"a phase":  {v1alpha1.JobStatus{Phase: v1alpha1.PhaseCommitting, Stages: "3/3", Tasks: "4/4"}, false},
		"a reason": {v1alpha1.JobStatus{Phase: v1alpha1.PhaseRunning, Stages: "2/3", Tasks: "2/4", Reason: "InputLost"}, false},
		"a gap":    {v1alpha1.JobStatus{Phase: v1alpha1.PhaseRunning, Stages: "2/3", Tasks: "2/4", FailedTasks: 1}, false},
		"nothing":  {before, false},
	} {
		if got := OnlyCounts(&before, &c.after); got != c.want {
			t.Errorf("with %s changed, got %t", name, got)
		}
	}
}
