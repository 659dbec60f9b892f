package lifecycle

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

func jobForDay(uid types.UID, day string) *v1alpha1.Job {
	job := &v1alpha1.Job{Spec: v1alpha1.JobSpec{Steps: []v1alpha1.Step{{Write: &v1alpha1.Write{Path: "pvc://data/$(DAY)"}}}}}
	job.UID, job.Spec.Env = uid, []corev1.EnvVar{{Name: "DAY", Value: day}}
	return job
}

func TestRivalsAreFoundByExpandedPaths(t *testing.T) {
	rivals := Rivals(jobForDay("new", "mon"), []v1alpha1.Job{*jobForDay("other day", "tue"), *jobForDay("same day", "mon")})
	if len(rivals) != 1 || rivals[0].UID != "same day" {
		t.Errorf("got the rivals %v", rivals)
	}
}

func TestAJobKeepsThePathsThatItStartedWith(t *testing.T) {
	for phase, want := range map[v1alpha1.Phase]string{"": "pvc://data/mon", v1alpha1.PhaseRunning: "pvc://data/$(DAY)"} {
		job := jobForDay("a", "mon")
		job.Status.Phase = phase // Only an earlier release leaves a phase without expandsPaths.
		for range 2 {
			job.Status = Decide(Facts{Job: job}).Status
			if got := writePaths(job); !slices.Equal(got, []string{want}) {
				t.Errorf("a Job first seen in phase %q writes %v, want %s", phase, got, want)
			}
		}
	}
}
