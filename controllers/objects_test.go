package controllers

import (
	"math/rand/v2"
	"testing"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

func TestStagesAreSortedFromAnyOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for n := range 50 {
		var stages []v1alpha1.Stage
		for _, id := range random.Perm(n) {
			stages = append(stages, v1alpha1.Stage{Spec: v1alpha1.StageSpec{ID: int32(id), Stages: int32(n)}})
		}
		for i, stage := range allStages(stages) {
			if int(stage.Spec.ID) != i {
				t.Fatalf("of %d stages, %d is in place %d", n, stage.Spec.ID, i)
			}
		}
	}
}
