package blockio

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/millrace-dev/millrace/internal/data/blockquery"
	"github.com/millrace-dev/millrace/internal/data/shuffle"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// planAroundHotKeys divides the other keys into ranges, and then each hot key into shares.
func (t *Task) planAroundHotKeys(ctx context.Context, inputs []*wire.Input) ([]shuffle.Partition, error) {
	how, parallelism, from := t.Work.GetShuffle(), t.Work.GetParallelism(), t.inputsWithRole(wire.Input_ROLE_FROM)
	sizes, err := t.count(ctx, inputs)
	if err != nil {
		return nil, err
	}
	step := shuffle.SampleStep(sizes.bytes, shuffle.RangeCount(how, sizes.bytes, parallelism))
	samples, err := t.sample(ctx, from, step)
	if err != nil {
		return nil, err
	}
	joined, err := t.sample(ctx, inputs[len(from):], step)
	if err != nil {
		return nil, err
	}
	hot, rest := shuffle.HotLabels(samples, sizes.bytes, parallelism), sizes.bytes
	for label, weight := range joined {
		samples[label] += weight
	}
	for label := range hot {
		rest -= samples[label]
		delete(samples, label)
	}
	partitions := shuffle.PlanRange(how, samples, shuffle.RangeCount(how, max(rest, 0), parallelism))
	for _, label := range slices.Sorted(maps.Keys(hot)) {
		var at int
		partitions, at = shuffle.Isolate(partitions, []byte(label))
		measured, err := t.measure(ctx, from, partitions[at].Span)
		if err != nil {
			return nil, err
		}
		partitions = slices.Replace(partitions, at, at+1, shuffle.PlanShares(partitions[at].Span, measured, hot[label])...)
	}
	return partitions, nil
}

// measure returns how many bytes a span selects from each block of each input.
func (t *Task) measure(ctx context.Context, inputs []*wire.Input, span shuffle.Span) (sizes [][]int64, err error) {
	for _, input := range inputs {
		replies, err := t.askAll(ctx, input, blockquery.Measure, blockquery.Query{Span: span})
		if err != nil {
			return nil, err
		}
		ofBlocks := make([]int64, input.GetTasks())
		for _, r := range replies {
			if uint64(len(r.answer.Sizes)) != r.held.GetCardinality() {
				return nil, r.call.Fail(errors.New("it measured other blocks than it was asked to"))
			}
			for i, index := range r.held.ToArray() {
				ofBlocks[index] = r.answer.Sizes[i]
			}
		}
		sizes = append(sizes, ofBlocks)
	}
	return sizes, nil
}
