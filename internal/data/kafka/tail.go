package kafka

import "time"

// tailConfirmations is how often a broker must show that its log ends early.
const tailConfirmations = 2

// A tailSearch finds out why a fetch below the log's end gave nothing.
//
// Mostly the broker is throttling, catching up or loading old records, and must be asked again. But if compaction has
// removed the very last records of a log, every answer is empty until more are written. So the search steps back to
// the last batch that is left. There is no more only if the broker keeps serving that one and nothing after it,
// and the log's index of times knows of no later record either.
type tailSearch struct {
	// from is the offset to fetch next, and stride is how far to step back from there.
	from, stride int64
	// served is set if the last answer had batches, which ended at from.
	served        bool
	confirmations int
	// laterMillis is just after the times of the last records served.
	laterMillis int64
}

func newTailSearch(from int64) tailSearch { return tailSearch{from: from, stride: 1} }

// wait is nothing while stepping back, since those empty answers prove nothing anyway.
func (t *tailSearch) wait() time.Duration {
	if t.stride > 1 {
		return 0
	}
	return fetchWait
}

// searchTail takes an answer that did not move Start.
// It either says where to fetch next, moves Start to End, or returns a hindrance.
func (s *scan) searchTail(t *tailSearch, f fetched, d decoded) error {
	switch logStart := max(f.LogStartOffset, 0); {
	case d.next > t.from:
		t.from, t.stride, t.served = d.next, 1, true
		for _, r := range d.records {
			t.laterMillis = max(t.laterMillis, r.Timestamp.UnixMilli()+1)
		}
	case f.throttle > 0:
		s.sleep(min(f.throttle, answerTimeout))
		*t = newTailSearch(s.Start)
	case len(f.RecordBatches) > 0 || f.LastStableOffset < s.End:
		return s.stalled()
	case t.served:
		if t.confirmations++; t.confirmations == tailConfirmations {
			return s.endUnlessIndexed(t.laterMillis, s.Start)
		}
		t.from, t.served = t.from-1, false
	case t.from > logStart:
		t.from, t.stride, t.confirmations = max(t.from-t.stride, logStart), 2*t.stride, 0
	default: // It seems that no batch is left at all.
		return s.endUnlessIndexed(0, 0)
	}
	return nil
}

// endUnlessIndexed ends the scan, unless the first record since millis is between from and End.
func (s *scan) endUnlessIndexed(millis, from int64) error {
	offsets, err := s.askOffsets(s.leader.broker, millis, s.Partition)
	if err != nil {
		return err
	}
	if offset := offsets[s.Partition]; offset >= from && offset < s.End {
		return s.stalled()
	}
	s.Start = s.End
	return nil
}

func (s *scan) stalled() error {
	return unavailable("broker %s gives no records of %s from offset %d", s.leader.address, s.partitionName(s.Partition), s.Start)
}
