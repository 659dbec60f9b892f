package lineage

import (
	"testing"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

func TestOnlyOutputInAnEarlierOrderIsMadeAgain(t *testing.T) {
	// While every sort order was at version 0, stage 0's output had this name whatever its layouts.
	recorded := v1alpha1.Output{Inputs: hash([]byte("stage 0")), Tasks: 1, Digest: v1alpha1.NewHash(1)}
	text, number := []v1alpha1.SortField{{Field: 2}}, []v1alpha1.SortField{{Field: 2, Numeric: true}}
	for _, c := range []struct {
		shuffle *v1alpha1.Shuffle
		kept    bool
	}{
		{nil, true},
		{&v1alpha1.Shuffle{By: v1alpha1.ByHash, Key: []int32{1}, SortBy: text}, true},
		{&v1alpha1.Shuffle{By: v1alpha1.ByRange, Key: []int32{1}}, true},
		{&v1alpha1.Shuffle{By: v1alpha1.ByRange, SortBy: text}, true},
		{&v1alpha1.Shuffle{By: v1alpha1.ByRange, Key: []int32{1}, SortBy: text}, false},
		{&v1alpha1.Shuffle{By: v1alpha1.ByRange, SortBy: number}, false},
		{&v1alpha1.Shuffle{By: v1alpha1.BySingle, SortBy: number}, false},
		{&v1alpha1.Shuffle{By: v1alpha1.ByHash, SortBy: number}, false},
	} {
		g := newGraph(Facts{
			Job: &v1alpha1.Job{Spec: v1alpha1.JobSpec{Steps: []v1alpha1.Step{{Name: "a", Count: new(int32(1))}}}},
			Stages: []v1alpha1.Stage{{
				Spec:   v1alpha1.StageSpec{Steps: []v1alpha1.StepName{"a"}, Layouts: []v1alpha1.Layout{{Shuffle: c.shuffle}}},
				Status: v1alpha1.StageStatus{Output: &recorded},
			}},
		})
		if g.deriveOutputs(); g.stages[0].ran() != c.kept {
			t.Errorf("output for %+v: kept is %t, want %t", c.shuffle, !c.kept, c.kept)
		}
	}
}
