package kafka

import "time"

// tailConfirmations is how often a broker must show that its log ends early.
const tailConfirmations = 2

// A tailSearch finds out why a fetch below the log's end gave nothing.
//
// Mostly the broker is throttling, catching up or loading old records, and must be asked again. But if compaction has
// removed the very last records of a log, every answer is empty until more are written. So the search steps back to
// the last batch that is left. Only a broker that serves that one, and nothing after it, shows that there is no more.
type tailSearch struct {
	// from is the offset to fetch next, and stride is how far to step back from there.
	from, stride int64
	// served is set if the last answer had batches, which ended at from.
	served        bool
	confirmations int
}

func newTailSearch(from int64) tailSearch { return tailSearch{from: from, stride: 1} }

// wait is nothing while stepping back, since those empty answers prove nothing anyway.
func (t *tailSearch) wait() time.Duration {
	if t.stride > 1 {
		return 0
	}
	return fetchWait
}

// searchTail takes an answer that did not move Start, whose batches end at reached. It either says where to fetch
// next, moves Start to End, or returns a hindrance.
func (s *scan) searchTail(broker *conn, t *tailSearch, f fetched, reached int64) error {
	stalled := unavailable("broker %s gives no records of %s from offset %d", broker.address, s.partitionName(s.Partition), s.Start)
	switch logStart := max(f.logStart, 0); {
	case reached > t.from:
		t.from, t.stride, t.served = reached, 1, true
	case f.throttle > 0:
		s.sleep(min(f.throttle, answerTimeout))
		*t = newTailSearch(s.Start)
	case len(f.batches) > 0 || f.stableEnd < s.End:
		return stalled
	case t.served:
		if t.confirmations++; t.confirmations == tailConfirmations {
			s.Start = s.End
		}
		t.from, t.served = t.from-1, false
	case t.from > logStart:
		t.from, t.stride, t.confirmations = max(t.from-t.stride, logStart), 2*t.stride, 0
	default: // No batch is left at all, if the log's index of times agrees.
		first, err := s.askOffsets(broker, 0, s.Partition)
		if err != nil {
			return err
		}
		if offset := first[s.Partition]; offset != noOffset && offset < s.End {
			return stalled
		}
		s.Start = s.End
	}
	return nil
}
