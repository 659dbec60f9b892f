package coordinator

import (
	"cmp"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

var wireShuffles = map[v1alpha1.ShuffleBy]wire.Shuffle_By{
	v1alpha1.ByHash: wire.Shuffle_BY_HASH, v1alpha1.ByRange: wire.Shuffle_BY_RANGE, v1alpha1.ByRoundRobin: wire.Shuffle_BY_ROUND_ROBIN,
	v1alpha1.BySingle: wire.Shuffle_BY_SINGLE, v1alpha1.ByEach: wire.Shuffle_BY_EACH,
}

var wireOps = map[v1alpha1.AggregateOp]wire.Aggregate_Op{
	v1alpha1.OpCount: wire.Aggregate_OP_COUNT, v1alpha1.OpSum: wire.Aggregate_OP_SUM, v1alpha1.OpMin: wire.Aggregate_OP_MIN, v1alpha1.OpMax: wire.Aggregate_OP_MAX,
}

func wireLayouts(job *v1alpha1.Job, stages []v1alpha1.Stage, stage *v1alpha1.StageSpec) (layouts []*wire.Shuffle) {
	for i, layout := range stage.Layouts {
		layouts = append(layouts, wireShuffle(layout.Shuffle))
		layouts[i].BadRecords = layout.BadRecords
	}
	for i := range stages {
		for _, input := range stages[i].Spec.Inputs {
			if input.Stage == stage.ID && joinsByDefaultSeparator(job, &stages[i].Spec) {
				layouts[input.Layout].CheckSeparator = true
			}
		}
	}
	return layouts
}

func joinsByDefaultSeparator(job *v1alpha1.Job, stage *v1alpha1.StageSpec) bool {
	first := job.Spec.Step(stage.Steps[0])
	return !stage.Relay && len(first.Join) > 0 && first.Shuffle.Separator == ""
}

func wireShuffle(shuffle *v1alpha1.Shuffle) *wire.Shuffle {
	if shuffle == nil {
		return &wire.Shuffle{By: wire.Shuffle_BY_NONE}
	}
	out := &wire.Shuffle{
		By: wireShuffles[shuffle.By], Partitions: uint32(shuffle.Partitions), Separator: cmp.Or(shuffle.Separator, "\t"),
		Key: convert[uint32](shuffle.KeyFields()), Unsorted: shuffle.Unsorted, JoinKeys: map[string]*wire.JoinKey{}, SplitHotKeys: shuffle.SplitHotKeys,
	}
	for _, result := range shuffle.Aggregate {
		out.Aggregate = append(out.Aggregate, &wire.Aggregate{Op: wireOps[result.Op], Field: uint32(result.Field)})
	}
	for step, key := range shuffle.JoinKeys {
		out.JoinKeys[string(step)] = &wire.JoinKey{Fields: convert[uint32](key)}
	}
	// The blocks of a Hash shuffle do not depend on the sort order, because their reader does the sorting.
	if shuffle.By != v1alpha1.ByHash {
		out.OrderVersion = shuffle.OrderVersion()
	}
	for _, field := range shuffle.SortBy {
		out.SortBy = append(out.SortBy, &wire.SortField{Field: uint32(field.Field), Numeric: field.Numeric, Descending: field.Descending})
	}
	return out
}
