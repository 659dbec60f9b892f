package lineage

import (
	"testing"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

func TestOnlyTaskSetsThatRanCountAsStalled(t *testing.T) {
	ran, void := v1alpha1.TaskSetStatus{Launched: 1}, v1alpha1.TaskSetStatus{Phase: v1alpha1.PhaseStopped}
	s := &stage{}
	for i, status := range []v1alpha1.TaskSetStatus{ran, void, void, ran} {
		s.sets = append(s.sets, v1alpha1.TaskSet{Spec: v1alpha1.TaskSetSpec{Kind: v1alpha1.KindRun, Attempt: int32(i + 1)}, Status: status})
	}
	for headway, want := range []int32{2, 0} {
		if got := s.stalledAttempts(&v1alpha1.TaskSetSpec{Kind: v1alpha1.KindRun, Attempt: 5, Headway: int64(headway)}); got != want {
			t.Errorf("with headway %d, got %d stalled attempts, want %d", headway, got, want)
		}
	}
}
