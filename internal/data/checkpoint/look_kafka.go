package checkpoint

import (
	"context"
	"fmt"
	"math/bits"
	"reflect"
	"slices"

	"github.com/millrace-dev/millrace/internal/data/kafka"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

func (s *search) findRecords(ctx context.Context, source *wire.Look_Source) error {
	topic, name := s.outside.Topic(source.GetKafka()), nameOf(source)
	now, err := topic.Extent(ctx)
	if err != nil {
		return err
	}
	var unread kafka.Extent
	if at, known := s.Topics[name]; known {
		unread, err = s.unreadOffsets(source, at, now)
	} else {
		unread, err = topic.FromStartAt(ctx, now)
	}
	if err != nil {
		return err
	}
	hasRecords := false
	for i := 0; s.taking && !hasRecords && i < len(unread.Ranges); i++ {
		// Offsets may hold nothing but the markers of transactions, or what was aborted or compacted. That makes no batch.
		if r := &unread.Ranges[i]; r.Start < r.End {
			if r.Start, err = topic.FirstRecord(ctx, unread.ID, *r); err != nil {
				return err
			}
			hasRecords = r.Start < r.End
		}
	}
	// Offsets that are given up count as read only with the batch that lists them.
	if at := startsOf(unread); !s.look.GetSkip() && !reflect.DeepEqual(at, s.Topics[name]) {
		put(&s.change.Topics, name, at)
	}
	if s.lag += size(unread); s.taking {
		taken := s.chooseOffsets(source, unread)
		put(&s.batch.Topics, name, taken)
		s.hasInput, s.lag = s.hasInput || size(taken) > 0, s.lag-size(taken)
	}
	return nil
}

// unreadOffsets compares a topic with how far it has been read. A partition that is new is read from its start.
func (s *search) unreadOffsets(source *wire.Look_Source, at position, now kafka.Extent) (kafka.Extent, error) {
	step, topic := source.GetStep(), source.GetKafka().GetTopic()
	if (at.ID != "" && now.ID != "" && at.ID != now.ID) || len(now.Ranges) < len(at.Next) {
		return now, s.giveUp(step, "kafka://"+topic, wire.ReasonTopicReplaced, "the topic was made anew, and what the old one had unread is gone")
	}
	unread := kafka.Extent{ID: now.ID, Ranges: slices.Clone(now.Ranges)}
	for i := range unread.Ranges {
		var err error
		r := &unread.Ranges[i]
		switch partition, next := fmt.Sprintf("kafka://%s/%d", topic, r.Partition), at.Next[r.Partition]; {
		case next < r.Start:
			err = s.giveUp(step, fmt.Sprintf("%s (offsets %d to %d)", partition, next, r.Start-1), wire.ReasonOffsetsLost, "they were removed before they were read")
		case next > r.End:
			err = s.giveUp(step, partition, wire.ReasonTopicReplaced,
				fmt.Sprintf("it ends before offset %d, up to which it has been read, so it was made anew or cut back", next))
			if at.ID != "" { // The topic is known to be the same, so what it still has was read.
				r.Start = r.End
			}
		default:
			r.Start = next
		}
		if err != nil {
			return unread, err
		}
	}
	return unread, nil
}

// chooseOffsets keeps to the unfinished batch, if there is one. Otherwise it shares maxRecordsPerBatch among the
// partitions by how much each has waiting.
func (s *search) chooseOffsets(source *wire.Look_Source, unread kafka.Extent) kafka.Extent {
	taken := kafka.Extent{ID: unread.ID, Ranges: slices.Clone(unread.Ranges)}
	total, most := size(unread), source.GetKafka().GetMaxRecordsPerBatch()
	var waiting, given int64
	for i := range taken.Ranges {
		r := &taken.Ranges[i]
		if waiting += r.End - r.Start; most > 0 && total > most {
			high, low := bits.Mul64(uint64(waiting), uint64(most))
			share, _ := bits.Div64(high, low, uint64(total))
			r.End, given = r.Start+int64(share)-given, int64(share)
		}
	}
	if s.again == nil {
		return taken
	}
	before := s.again.Topics[nameOf(source)]
	for i := range taken.Ranges {
		r := &taken.Ranges[i]
		if r.End = r.Start; i < len(before.Ranges) && before.ID == taken.ID {
			r.End = max(r.Start, min(before.Ranges[i].End, unread.Ranges[i].End))
		}
	}
	return taken
}

func startsOf(e kafka.Extent) position {
	at := position{ID: e.ID, Next: map[int32]int64{}}
	for _, r := range e.Ranges {
		at.Next[r.Partition] = r.Start
	}
	return at
}

func size(e kafka.Extent) (offsets int64) {
	for _, r := range e.Ranges {
		offsets += r.End - r.Start
	}
	return offsets
}
