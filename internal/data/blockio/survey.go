package blockio

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/millrace-dev/millrace/internal/data/blockquery"
	"github.com/millrace-dev/millrace/internal/data/shuffle"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// fileOverhead is about what a file costs in a block beyond its contents.
const fileOverhead = 64

// PutSurvey stores a survey whose entry i says what task i reads.
func (t *Task) PutSurvey(ctx context.Context, entries [][]byte) (*wire.Block, error) {
	if len(entries) > wire.MaxTasks {
		return nil, shuffle.TooManyTasks()
	}
	return t.putEntries(ctx, func(add func([]byte) error) error {
		for _, entry := range entries {
			if err := add(entry); err != nil {
				return err
			}
		}
		return nil
	})
}

func (t *Task) putEntries(ctx context.Context, list func(add func([]byte) error) error) (*wire.Block, error) {
	return t.upload(ctx, 0, func(to io.Writer) error { return shuffle.WriteEntries(to, t.Scratch, list) })
}

// SurveyShuffle divides the stage's shuffled inputs among tasks, and stores the survey.
func (t *Task) SurveyShuffle(ctx context.Context) (*wire.Block, error) {
	from, err := t.fromInputs()
	if err != nil {
		return nil, err
	}
	if t.Work.GetShuffle().GetBy() == wire.Shuffle_BY_EACH && !from[0].GetFiles() {
		return t.surveyItems(ctx, from)
	}
	partitions, err := t.plan(ctx, append(from, t.inputsWithRole(wire.Input_ROLE_JOIN)...))
	if err != nil {
		return nil, err
	}
	return t.putEntries(ctx, func(add func([]byte) error) error {
		for _, partition := range partitions {
			entry, err := json.Marshal(partition)
			if err != nil {
				return err
			}
			if err := add(entry); err != nil {
				return err
			}
		}
		return nil
	})
}

// surveyItems makes each record an entry, so that a task of Each needs no other block.
func (t *Task) surveyItems(ctx context.Context, from []*wire.Input) (*wire.Block, error) {
	sizes, err := t.count(ctx, from)
	if err != nil {
		return nil, err
	}
	if sizes.allRecords > wire.MaxTasks {
		return nil, shuffle.TooManyTasks()
	}
	in, err := t.open(ctx, from, nil, shuffle.Partition{})
	if err != nil {
		return nil, err
	}
	defer in.Close()
	return t.putEntries(ctx, func(add func([]byte) error) error {
		return in.EachLine(func(_ uint32, line []byte) error { return add(line) })
	})
}

func (t *Task) plan(ctx context.Context, inputs []*wire.Input) ([]shuffle.Partition, error) {
	how, parallelism := t.Work.GetShuffle(), t.Work.GetParallelism()
	if how.GetSplitHotKeys() {
		return t.planAroundHotKeys(ctx, inputs)
	}
	switch how.GetBy() {
	case wire.Shuffle_BY_HASH:
		buckets, err := t.sample(ctx, inputs, 1)
		return shuffle.PlanHash(buckets, parallelism), err

	case wire.Shuffle_BY_RANGE:
		sizes, err := t.count(ctx, inputs)
		if err != nil {
			return nil, err
		}
		ranges := shuffle.RangeCount(how, sizes.bytes, parallelism)
		samples, err := t.sample(ctx, inputs, shuffle.SampleStep(sizes.bytes, ranges))
		return shuffle.PlanRange(how, samples, ranges), err

	case wire.Shuffle_BY_ROUND_ROBIN:
		sizes, err := t.count(ctx, inputs)
		return shuffle.PlanRoundRobin(how, sizes.records, sizes.bytes, parallelism), err

	case wire.Shuffle_BY_EACH:
		keys, err := t.sample(ctx, inputs, 1)
		if len(keys) > wire.MaxTasks {
			return nil, shuffle.TooManyTasks()
		}
		var partitions []shuffle.Partition
		for _, key := range keys.Labels() {
			partitions = append(partitions, shuffle.Partition{Span: shuffle.KeySpan([]byte(key))})
		}
		return partitions, err

	default:
		return nil, fmt.Errorf("a shuffle %s has no survey", how.GetBy())
	}
}

// askAll sends a query to every store that holds some of an input.
func (t *Task) askAll(ctx context.Context, input *wire.Input, operation blockquery.Operation, query blockquery.Query) ([]*reply, error) {
	s, err := newSource(input, 0, shuffle.Partition{})
	if err != nil {
		return nil, err
	}
	for _, r := range s.replies {
		r.query = query
	}
	defer closeReplies(s.replies)
	return s.replies, t.ask(ctx, operation, s.replies)
}

type inputSizes struct {
	bytes, allRecords int64
	// records is by input and block.
	records [][]int64
}

func (t *Task) count(ctx context.Context, inputs []*wire.Input) (inputSizes, error) {
	var sizes inputSizes
	for _, input := range inputs {
		replies, err := t.askAll(ctx, input, blockquery.Count, blockquery.Query{})
		if err != nil {
			return inputSizes{}, err
		}
		records := make([]int64, input.GetTasks())
		for _, r := range replies {
			if uint64(len(r.answer.Records)) != r.held.GetCardinality() {
				return inputSizes{}, r.call.Fail(errors.New("it counted other blocks than it was asked to"))
			}
			sizes.bytes += r.answer.Bytes
			for i, index := range r.held.ToArray() {
				records[index] = r.answer.Records[i]
				sizes.allRecords += records[index]
				if input.GetFiles() {
					sizes.bytes += fileOverhead * records[index]
				}
			}
		}
		sizes.records = append(sizes.records, records)
	}
	return sizes, nil
}

func (t *Task) sample(ctx context.Context, inputs []*wire.Input, step int64) (shuffle.Weights, error) {
	weights := shuffle.Weights{}
	for _, input := range inputs {
		replies, err := t.askAll(ctx, input, blockquery.Sample, blockquery.Query{Step: step})
		if err != nil {
			return nil, err
		}
		for _, r := range replies {
			for _, sample := range r.answer.Samples {
				weights[string(sample.Label)] += sample.Bytes
			}
		}
	}
	return weights, nil
}
