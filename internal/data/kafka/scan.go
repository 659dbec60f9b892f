package kafka

import (
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// How much a scan's first fetch asks for. Each later one asks for twice as much, up to maxFetchBytes.
const glanceBytes, bulkBytes = 4 << 10, 512 << 10

// scratch is the memory that a scan needs. A stream runs many short scans, so it is kept between them.
type scratch struct {
	decoder
	answer []byte
}

var scratches sync.Pool

// A scan visits each committed record of a range once, in order, however often it has to connect again.
type scan struct {
	*call
	*scratch
	// Range is what is left to read.
	Range
	fetchBytes int32
	visit      func(*record) error
}

// scan ends with the first error that visit returns.
func (c *call) scan(id string, r Range, firstFetchBytes int32, visit func(*record) error) error {
	if r.length() == 0 {
		return nil
	}
	memory, ok := scratches.Get().(*scratch)
	if !ok {
		memory = new(scratch)
	}
	memory.needsKeys = c.source.GetFormat() == wire.Kafka_FORMAT_ENVELOPE
	defer func() {
		if cap(memory.largeKey)+cap(memory.largeValue)+cap(memory.snappy.block) <= heldBytes {
			scratches.Put(memory)
		}
	}()
	s := &scan{call: c, scratch: memory, Range: r, fetchBytes: firstFetchBytes, visit: visit}
	return c.retry(func() error {
		l, err := c.layout(id)
		if err != nil {
			return err
		}
		if id == "" { // The topic must at least stay the same one from here on.
			id = l.hexID()
		}
		leader, err := c.leaderOf(l, r.Partition)
		if err != nil {
			return err
		}
		return c.withConn(leader.address, func(broker *conn) error { return s.readFrom(broker, l) })
	})
}

func (s *scan) readFrom(broker *conn, l layout) (err error) {
	var inFlight *kmsg.FetchRequest
	for search := newTailSearch(s.Start); s.Start < s.End; {
		if inFlight == nil {
			if inFlight, err = s.sendFetch(broker, l, s.Partition, search.from, s.fetchBytes, search.wait()); err != nil {
				return err
			}
		}
		f, err := receiveFetch(broker, inFlight, &s.answer)
		if err != nil {
			return err
		}
		if err := s.check(broker, f); err != nil {
			return err
		}
		before, last := s.Start, batch{}
		for b := range f.all() {
			last = b
		}
		// The broker works on the next answer while this one is visited. A glance is likely to need no other.
		inFlight = nil
		if s.fetchBytes >= bulkBytes && last.end > s.Start && last.end < s.End && broker.unread == 0 {
			if inFlight, err = s.sendFetch(broker, l, s.Partition, last.end, s.fetchBytes, fetchWait); err != nil {
				return err
			}
		}
		s.fetchBytes = min(2*s.fetchBytes, maxFetchBytes)
		if err := s.visitBatches(broker, f); err != nil {
			return err
		}
		if s.Start > before {
			s.progressed()
			search = newTailSearch(s.Start)
		} else if err := s.searchTail(broker, &search, f, last); err != nil {
			return err
		}
	}
	return nil
}

// check tells offsets that are gone from trouble that will pass.
func (s *scan) check(broker *conn, f fetched) error {
	if f.code == kerr.OffsetOutOfRange.Code { // This answer does not say where the log starts.
		starts, err := s.askOffsets(broker, timeOfStart, s.Partition)
		if err != nil {
			return err
		}
		ends, err := s.askOffsets(broker, timeOfEnd, s.Partition)
		if err != nil {
			return err
		}
		if f.logStart = starts[s.Partition]; ends[s.Partition] < s.Start {
			return s.lost(s.End, fmt.Sprintf("the log now ends at offset %d", ends[s.Partition]))
		}
	} else if f.code != 0 {
		f.logStart = -1
	}
	if f.logStart > s.Start {
		return s.lost(min(f.logStart, s.End), fmt.Sprintf("the log now starts at offset %d", f.logStart))
	}
	return codeTrouble(broker.address, s.partitionName(s.Partition), f.code)
}

func (s *scan) lost(end int64, why string) error {
	return wire.Fatalf(wire.ReasonOffsetsLost, "offsets %d to %d of %s were removed before they were read: %s",
		s.Start, end-1, s.partitionName(s.Partition), why)
}

// visitBatches moves Start past all that the answer holds, and leaves nothing of it in the connection.
func (s *scan) visitBatches(broker *conn, f fetched) error {
	aborts := aborts{ahead: f.aborted}
	var visitErr error
	visit := func(r *record) bool {
		if r.offset >= s.Start && r.offset < s.End {
			s.Start, visitErr = r.offset+1, s.visit(r)
		}
		return visitErr == nil && r.offset < s.End-1
	}
	for b := range f.all() {
		err := b.err
		switch aborted := aborts.covers(&b); {
		case err != nil || b.start >= s.End:
		case aborted && b.attributes&controlBit != 0:
			err = s.decode(&b, broker, func(r *record) bool {
				aborts.inside[b.producer] = !isAbortMarker(r)
				return false
			})
		case !aborted && b.attributes&controlBit == 0 && b.end > s.Start:
			err = s.decode(&b, broker, visit)
		}
		switch {
		case visitErr != nil:
			return visitErr
		case err != nil && broker.broken != nil:
			return broker.broken
		case err != nil:
			return s.unreadable(b, err)
		}
		if s.Start = max(s.Start, b.end); s.Start >= s.End {
			break
		}
	}
	_, err := io.Copy(io.Discard, broker)
	return err
}

func (s *scan) unreadable(b batch, cause error) error {
	err := fmt.Errorf("the batch at offset %d of %s cannot be read: %w", b.start, s.partitionName(s.Partition), cause)
	if errors.Is(cause, errOldFormat) {
		return wire.Fatalf(wire.ReasonBadInput, "%v", err)
	}
	return err // It may have been damaged on its way.
}
