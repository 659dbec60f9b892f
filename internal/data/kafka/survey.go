package kafka

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// The bounds of a task's size, in offsets. A task is smaller only if there is nothing to pack it with.
const minTaskOffsets, maxTaskOffsets = 10_000, 1_000_000

// Survey divides the ranges among tasks, in order of partition and offset, and returns one entry for each.
// With isolateBad it reads them, and gives each record that cannot be a line a task of its own.
func (t *Topic) Survey(ctx context.Context, e Extent, parallelism int, isolateBad bool) (entries [][]byte, err error) {
	tasks, err := t.divide(e.Ranges, parallelism)
	if err == nil && isolateBad {
		tasks, err = t.newCall(ctx).isolateBad(e.ID, tasks)
	}
	if err != nil {
		return nil, err
	}
	entries = make([][]byte, len(tasks))
	for i, ranges := range tasks {
		if entries[i], err = json.Marshal(taskInput{t.source.GetTopic(), Extent{e.ID, ranges}}); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

func divideUp(a, b int64) int64 { return (a + b - 1) / b }

// divide cuts each range evenly into pieces of about one task's size, and packs those that are much smaller.
func (t *Topic) divide(ranges []Range, parallelism int) (tasks [][]Range, err error) {
	ranges = slices.DeleteFunc(slices.Clone(ranges), func(r Range) bool { return r.length() == 0 })
	slices.SortFunc(ranges, func(a, b Range) int {
		return cmp.Or(cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Start, b.Start))
	})
	var total, packed int64
	for _, r := range ranges {
		total += r.length()
	}
	size := min(max(divideUp(total, int64(max(parallelism, 1))), minTaskOffsets), maxTaskOffsets)
	for _, r := range ranges {
		nearest := min((r.length()+size/2)/size, r.length()/minTaskOffsets)
		for pieces := max(nearest, divideUp(r.length(), maxTaskOffsets)); pieces > 0; pieces-- {
			n := r.length() / pieces
			hasRoom := packed+n <= maxTaskOffsets && (packed < minTaskOffsets || packed+n/2 <= size)
			if len(tasks) == 0 || t.source.GetAllowsGaps() || !hasRoom {
				if len(tasks) == wire.MaxTasks {
					return nil, t.tooManyTasks()
				}
				tasks, packed = append(tasks, nil), 0
			}
			tasks[len(tasks)-1] = append(tasks[len(tasks)-1], Range{r.Partition, r.Start, r.Start + n})
			r.Start, packed = r.Start+n, packed+n
		}
	}
	return tasks, nil
}

// isolateBad cuts tasks before and after each bad record.
func (c *call) isolateBad(id string, tasks [][]Range) (cut [][]Range, err error) {
	format := c.lineFormat(nil)
	var open []Range
	add := func(r Range) {
		if r.length() > 0 {
			open = append(open, r)
		}
	}
	endTask := func() error {
		if len(open) > 0 {
			cut, open = append(cut, open), nil
		}
		if len(cut) > wire.MaxTasks {
			return c.tooManyTasks()
		}
		return nil
	}
	for _, task := range tasks {
		for _, rest := range task {
			err := c.scan(id, rest, bulkBytes, func(r *kgo.Record) error {
				if !format.givesLine(r) || format.flaw(rest.Partition, r) == "" {
					return nil
				}
				add(Range{rest.Partition, rest.Start, r.Offset})
				if err := endTask(); err != nil {
					return err
				}
				rest.Start = r.Offset + 1
				add(Range{rest.Partition, r.Offset, rest.Start})
				return endTask()
			})
			if err != nil {
				return nil, err
			}
			add(rest)
		}
		if err := endTask(); err != nil {
			return nil, err
		}
	}
	return cut, nil
}

func (t *Topic) tooManyTasks() error {
	return wire.Fatalf(wire.ReasonLimitExceeded,
		"topic %s makes more than %d tasks; set kafka.maxRecordsPerBatch or a later kafka.startAt", t.source.GetTopic(), wire.MaxTasks)
}
