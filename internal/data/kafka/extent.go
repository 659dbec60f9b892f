package kafka

import (
	"context"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const (
	readCommitted = 1
	// The times that stand for the two ends of a log.
	timeOfStart, timeOfEnd = -2, -1
	// noOffset is the answer for a time that no record has reached.
	noOffset = -1
)

// Range is the offsets [Start, End) of one partition.
type Range struct {
	Partition int32 `json:"partition"`
	Start     int64 `json:"start"`
	End       int64 `json:"end"`
}

func (r Range) length() int64 { return max(r.End-r.Start, 0) }

// Extent is some offsets of a topic.
type Extent struct {
	// ID is the topic's id in hex, or empty if the broker gives none.
	ID string `json:"id,omitempty"`
	// Ranges are sorted by partition.
	Ranges []Range `json:"ranges"`
}

// Extent returns every partition that the topic has now, from the log's start to its last stable offset.
func (t *Topic) Extent(ctx context.Context) (Extent, error) {
	var e Extent
	c := t.newCall(ctx)
	err := c.retry("", func(l layout) error {
		partitions := slices.Sorted(maps.Keys(l.leaders))
		starts, err := c.offsetsAt(l, partitions, timeOfStart)
		if err != nil {
			return err
		}
		ends, err := c.offsetsAt(l, partitions, timeOfEnd)
		if err != nil {
			return err
		}
		e.ID = l.hexID()
		for _, p := range partitions {
			e.Ranges = append(e.Ranges, Range{p, starts[p], max(starts[p], ends[p])})
		}
		return nil
	})
	return e, err
}

// FromStartAt returns e with each Start moved up to the source's startAt, and at most to its End.
func (t *Topic) FromStartAt(ctx context.Context, e Extent) (Extent, error) {
	e.Ranges = slices.Clone(e.Ranges)
	if t.source.GetStart() == wire.Kafka_START_EARLIEST {
		return e, nil
	}
	var starts map[int32]int64
	if t.source.GetStart() == wire.Kafka_START_TIME {
		partitions := make([]int32, len(e.Ranges))
		for i, r := range e.Ranges {
			partitions[i] = r.Partition
		}
		c := t.newCall(ctx)
		err := c.retry(e.ID, func(l layout) (err error) {
			// Negative times have meanings of their own.
			starts, err = c.offsetsAt(l, slices.Compact(partitions), max(t.source.GetStartMillis(), 0))
			return err
		})
		if err != nil {
			return Extent{}, err
		}
	}
	for i, r := range e.Ranges {
		e.Ranges[i].Start = r.End
		if start, ok := starts[r.Partition]; ok && start != noOffset {
			e.Ranges[i].Start = min(max(start, r.Start), r.End)
		}
	}
	return e, nil
}

// offsetsAt returns for each partition the first offset whose time is not before millis.
func (c *call) offsetsAt(l layout, partitions []int32, millis int64) (map[int32]int64, error) {
	led := map[string][]int32{}
	for _, p := range partitions {
		leader, err := c.leaderOf(l, p)
		if err != nil {
			return nil, err
		}
		led[leader.address] = append(led[leader.address], p)
	}
	offsets := make(map[int32]int64, len(partitions))
	for _, address := range slices.Sorted(maps.Keys(led)) { // In order, so that each try meets the same trouble first.
		found, err := c.askOffsets(l.leaders[led[address][0]].broker, millis, led[address]...)
		if err != nil {
			return nil, err
		}
		maps.Copy(offsets, found)
	}
	return offsets, nil
}

func (c *call) askOffsets(broker broker, millis int64, partitions ...int32) (map[int32]int64, error) {
	topic := kmsg.ListOffsetsRequestTopic{Topic: c.source.GetTopic()}
	for _, p := range partitions {
		topic.Partitions = append(topic.Partitions, kmsg.ListOffsetsRequestTopicPartition{Partition: p, CurrentLeaderEpoch: -1, Timestamp: millis})
	}
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel, request.Topics = readCommitted, []kmsg.ListOffsetsRequestTopic{topic}
	var answer *kmsg.ListOffsetsResponse
	var err error
	if c.await(broker.address, func() { answer, err = request.RequestWith(c.ctx, broker) }); err != nil {
		return nil, c.client.explain(broker.address, err)
	}
	offsets, codes := map[int32]int64{}, map[int32]int16{}
	for _, topic := range answer.Topics {
		for _, p := range topic.Partitions {
			offsets[p.Partition], codes[p.Partition] = p.Offset, p.ErrorCode
		}
	}
	for _, p := range partitions {
		if codes[p] != 0 {
			return nil, codeTrouble(broker.address, c.partitionName(p), codes[p])
		}
		if offset, ok := offsets[p]; !ok || offset < 0 && millis < 0 {
			return nil, unavailable("broker %s gives no offset for %s", broker.address, c.partitionName(p))
		}
	}
	return offsets, nil
}
