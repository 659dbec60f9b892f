package kafka

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// How much a scan's first fetch asks for. Each later one asks for twice as much, up to maxFetchBytes.
const glanceBytes, bulkBytes = 4 << 10, 512 << 10

// A scan visits each committed record of a range once, in order, however often it has to connect again.
type scan struct {
	*call
	// Range is what is left to read.
	Range
	fetchBytes int32
	visit      func(*kgo.Record) error
	// topicID and leader are those of the current try.
	topicID [16]byte
	leader  leader
}

// scan ends with the first error that visit returns.
func (c *call) scan(id string, r Range, firstFetchBytes int32, visit func(*kgo.Record) error) error {
	if r.length() == 0 {
		return nil
	}
	s := &scan{call: c, Range: r, fetchBytes: firstFetchBytes, visit: visit}
	return c.retry(id, func(l layout) (err error) {
		if s.leader, err = c.leaderOf(l, r.Partition); err != nil {
			return err
		}
		s.topicID = l.id
		return s.read(firstFetchBytes >= bulkBytes)
	})
}

// read with ahead has the broker work on the next answer while this one is visited. A glance is likely to need no other.
func (s *scan) read(ahead bool) error {
	ctx, cancel := context.WithCancel(s.ctx)
	var inFlight <-chan fetched
	defer func() {
		if cancel(); inFlight != nil {
			<-inFlight // The client's next user must find it quiet.
		}
	}()
	for search := newTailSearch(s.Start); s.Start < s.End; {
		if inFlight == nil {
			inFlight = s.sendFetch(ctx, search.from, search.wait())
		}
		f, err := s.receiveFetch(inFlight)
		if inFlight = nil; err != nil {
			return err
		}
		d, err := s.decode(&f, search.from)
		if err != nil {
			return err
		}
		if d.next <= s.Start {
			if err := s.searchTail(&search, f, d); err != nil {
				return err
			}
			continue
		}
		if ahead && d.next < s.End && !d.large {
			inFlight = s.sendFetch(ctx, d.next, fetchWait)
		}
		s.progressed()
		for _, r := range d.records {
			if r.Offset >= s.Start && r.Offset < s.End && !r.Attrs.IsControl() {
				if err := s.visit(r); err != nil {
					return err
				}
			}
		}
		s.Start, search = d.next, newTailSearch(d.next)
	}
	return nil
}

// check tells offsets that are gone from trouble that will pass.
func (s *scan) check(f fetched) error {
	if f.ErrorCode == kerr.OffsetOutOfRange.Code { // This answer does not say where the log starts.
		starts, err := s.askOffsets(s.leader.broker, timeOfStart, s.Partition)
		if err != nil {
			return err
		}
		ends, err := s.askOffsets(s.leader.broker, timeOfEnd, s.Partition)
		if err != nil {
			return err
		}
		if f.LogStartOffset = starts[s.Partition]; ends[s.Partition] < s.Start {
			return s.lost(s.End, fmt.Sprintf("the log now ends at offset %d", ends[s.Partition]))
		}
	} else if f.ErrorCode != 0 {
		f.LogStartOffset = -1
	}
	if f.LogStartOffset > s.Start {
		return s.lost(min(f.LogStartOffset, s.End), fmt.Sprintf("the log now starts at offset %d", f.LogStartOffset))
	}
	return codeTrouble(s.leader.address, s.partitionName(s.Partition), f.ErrorCode)
}

func (s *scan) lost(end int64, why string) error {
	return wire.Fatalf(wire.ReasonOffsetsLost, "offsets %d to %d of %s were removed before they were read: %s",
		s.Start, end-1, s.partitionName(s.Partition), why)
}
