package shuffle

import (
	"maps"
	"slices"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// A task of a shuffle aims at an even share of the input, held between these sizes.
const (
	minPartitionBytes = 1 << 20
	maxPartitionBytes = 64 << 20
)

// Range bounds come from about samplesPerRange keys for each range, held between these counts.
const (
	samplesPerRange = 100
	minSamples      = 4096
	maxSamples      = 200_000
)

// A Partition is what one task of a surveyed shuffle reads.
type Partition struct {
	// Empty is set for a task that has no input.
	Empty bool `json:"empty,omitempty"`
	// Span is what the task reads of every block, unless it has a Slice.
	Span  Span   `json:"span,omitzero"`
	Slice *Slice `json:"slice,omitempty"`
	// Share, if set, is the task's part of what Span selects from the steps in `from`.
	Share *Share `json:"share,omitempty"`
	// Blocks, if set, are the first and the last block that the task reads. No survey has them.
	Blocks *[2]uint32 `json:"-"`
}

// A Slice is the records from First to Last, both included, of all inputs laid end to end.
type Slice struct {
	First Position `json:"first"`
	Last  Position `json:"last"`
}

// A Position names one record. All three numbers count from 0.
type Position struct {
	Input  int    `json:"input"`
	Block  uint32 `json:"block"`
	Record int64  `json:"record"`
}

// Weights is how many bytes each label stands for, summed over all blocks that are read together.
type Weights map[string]int64

// Labels returns the labels in order.
func (w Weights) Labels() []string { return slices.Sorted(maps.Keys(w)) }

func (w Weights) total() (total int64) {
	for _, weight := range w {
		total += weight
	}
	return total
}

func divideUp(a, b int64) int64 { return (a + b - 1) / b }

func targetBytes(total int64, parallelism uint32) int64 {
	return min(max(divideUp(total, int64(max(parallelism, 1))), minPartitionBytes), maxPartitionBytes)
}

// PlanHash joins neighbouring buckets into partitions. There is always at least one.
func PlanHash(buckets Weights, parallelism uint32) []Partition {
	labels := buckets.Labels()
	sizes := make([]int64, len(labels))
	for i, label := range labels {
		sizes[i] = buckets[label]
	}
	var bounds []string
	for _, end := range coalesce(sizes, targetBytes(buckets.total(), parallelism), minPartitionBytes) {
		if end < len(labels) {
			bounds = append(bounds, labels[end-1])
		}
	}
	return between(bounds)
}

// coalesce groups neighbours greedily up to target, joins each group that is under minimum to its
// smaller neighbour, and returns where the groups end.
func coalesce(sizes []int64, target, minimum int64) (ends []int) {
	var totals []int64
	for i, size := range sizes {
		last := len(totals) - 1
		if last >= 0 && (totals[last]+size <= target || totals[last] == 0 || size == 0) {
			totals[last], ends[last] = totals[last]+size, i+1
		} else {
			totals, ends = append(totals, size), append(ends, i+1)
		}
	}
	for i := 0; i < len(totals) && len(totals) > 1; {
		if totals[i] >= minimum {
			i++
			continue
		}
		if i == len(totals)-1 || (i > 0 && totals[i-1] < totals[i+1]) {
			i--
		}
		totals[i+1] += totals[i]
		totals, ends = slices.Delete(totals, i, i+1), slices.Delete(ends, i, i+1)
	}
	return ends
}

// RangeCount returns how many ranges to aim at.
func RangeCount(how *wire.Shuffle, total int64, parallelism uint32) int {
	if fixed := how.GetPartitions(); fixed > 0 {
		return int(fixed)
	}
	target := targetBytes(total, parallelism)
	if target == minPartitionBytes {
		return int(max(total/target, 1))
	}
	return int(min(divideUp(total, target), wire.MaxTasks))
}

// SampleStep returns how many bytes of input one sampled key should stand for.
func SampleStep(total int64, ranges int) int64 {
	return max(total/int64(min(max(samplesPerRange*ranges, minSamples), maxSamples)), 1)
}

// PlanRange divides the sampled keys into ranges of about equal weight. A key that equals a bound
// goes to the lower range. Too few distinct keys give fewer ranges, or empty ones if the count is fixed.
func PlanRange(how *wire.Shuffle, samples Weights, ranges int) []Partition {
	labels := samples.Labels()
	var bounds []string
	// The share is recomputed after each bound, so that a heavy key does not leave later ranges empty.
	left, weight := samples.total(), int64(0)
	for i, label := range labels {
		rangesLeft := int64(ranges - len(bounds))
		if rangesLeft == 1 || i == len(labels)-1 {
			break
		}
		weight += samples[label]
		if share := divideUp(left, rangesLeft); weight+samples[labels[i+1]]/2 >= share {
			bounds, left, weight = append(bounds, label), left-weight, 0
		}
	}
	partitions := between(bounds)
	for len(partitions) < int(how.GetPartitions()) {
		partitions = append(partitions, Partition{Empty: true})
	}
	return partitions
}

// between returns the partitions that end with each bound, and the one after the last.
func between(bounds []string) []Partition {
	partitions := make([]Partition, len(bounds)+1)
	for i, bound := range bounds {
		after := successor([]byte(bound))
		partitions[i].Span.High, partitions[i+1].Span.Low = after, after
	}
	return partitions
}

// PlanRoundRobin cuts the input into slices whose numbers of records differ by one at most.
// It is given the number of records in each block of each input, and the size of them all.
func PlanRoundRobin(how *wire.Shuffle, records [][]int64, size int64, parallelism uint32) []Partition {
	var total int64
	for _, blocks := range records {
		for _, n := range blocks {
			total += n
		}
	}
	count := int64(how.GetPartitions())
	if count == 0 {
		count = max(min(max(int64(parallelism), divideUp(size, maxPartitionBytes)), total, wire.MaxTasks), 1)
	}

	var at Position
	// advance moves on by n records. The record that it reaches must exist.
	advance := func(n int64) Position {
		for at.Record += n; ; {
			switch blocks := records[at.Input]; {
			case int(at.Block) == len(blocks):
				at.Input, at.Block = at.Input+1, 0
			case at.Record >= blocks[at.Block]:
				at.Record, at.Block = at.Record-blocks[at.Block], at.Block+1
			default:
				return at
			}
		}
	}
	partitions := make([]Partition, count)
	for i := range count {
		share := total / count
		if i < total%count {
			share++
		}
		if share == 0 {
			partitions[i].Empty = true
			continue
		}
		first := advance(min(i, 1))
		partitions[i].Slice = &Slice{First: first, Last: advance(share - 1)}
	}
	return partitions
}
