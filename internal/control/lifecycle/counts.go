package lifecycle

import (
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

// OnlyCounts reports whether a running Job's next status differs in its counts of stages and tasks, and in nothing else.
func OnlyCounts(before, after *v1alpha1.JobStatus) bool {
	recounted := *before
	recounted.Stages, recounted.Tasks = after.Stages, after.Tasks
	return before.Phase == v1alpha1.PhaseRunning && (before.Stages != after.Stages || before.Tasks != after.Tasks) && equality.Semantic.DeepEqual(&recounted, after)
}
