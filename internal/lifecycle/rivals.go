package lifecycle

import (
	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/files/location"
)

// SeeksOutput reports whether a Job has output paths that it has yet to take.
func SeeksOutput(job *v1alpha1.Job) bool {
	return !job.Status.HoldsOutput && !job.Ending() && len(writePaths(job)) > 0
}

// Rivals returns those of a namespace's Jobs that hold, or may come to hold, an output path that
// overlaps one of this Job's.
func Rivals(job *v1alpha1.Job, others []v1alpha1.Job) (rivals []*v1alpha1.Job) {
	for i := range others {
		if other := &others[i]; other.UID != job.UID && !other.Over() && overlap(job, other) {
			rivals = append(rivals, other)
		}
	}
	return rivals
}

func overlap(a, b *v1alpha1.Job) bool {
	for _, pathA := range writePaths(a) {
		for _, pathB := range writePaths(b) {
			folderA, errA := location.Parse(pathA)
			folderB, errB := location.Parse(pathB)
			if errA == nil && errB == nil && location.Overlap(folderA, folderB) {
				return true
			}
		}
	}
	return false
}

func writePaths(job *v1alpha1.Job) (paths []string) {
	for _, step := range job.Spec.Steps {
		if step.Write != nil {
			paths = append(paths, step.Write.Path)
		}
	}
	return paths
}
