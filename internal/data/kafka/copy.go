package kafka

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-dev/millrace/internal/data/table"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// Stats may be read while Copy runs.
type Stats struct {
	// Records and Bytes count the lines written, with their ends. WaitedNanos is the time spent blocked on brokers.
	Records, Bytes, WaitedNanos atomic.Int64
}

// Copy writes the lines of one of Survey's entries. If it fails, what it has written must be thrown away.
// bad, which may be nil, takes the records that are left out.
func (t *Topic) Copy(ctx context.Context, w io.Writer, entry []byte, stats *Stats, bad *table.BadRecords) error {
	task, err := decodeEntry(entry)
	if err != nil {
		return err
	}
	c, format := t.newCall(ctx), t.lineFormat(bad)
	c.waited = &stats.WaitedNanos
	out := &output{w: w, stats: stats}
	for _, part := range task.Ranges {
		err := c.scan(task.ID, part, bulkBytes, func(r *kgo.Record) error {
			if !format.givesLine(r) {
				return nil
			}
			if flaw := format.flaw(part.Partition, r); flaw != "" {
				return t.setAside(bad, part.Partition, r, flaw)
			}
			format.write(out, part.Partition, r)
			out.endLine()
			return out.err
		})
		if err != nil {
			return err
		}
	}
	out.flush()
	return out.err
}

func (t *Topic) setAside(bad *table.BadRecords, partition int32, r *kgo.Record, flaw string) error {
	at := table.Place{Input: t.partitionName(partition), Unit: "offset", Number: r.Offset}
	if err := bad.SetAside(at, r.Value, fmt.Errorf("the record at %s of %s %s", at.Within(), at.Input, flaw)); err != nil {
		return wire.Fatalf(wire.ReasonBadInput, "%v", err)
	}
	return nil
}

var errFound = errors.New("a record was found")

// FirstRecord returns the offset of the first committed record in r that would give a line or an error,
// or r.End if there is none. id is that of the Extent which r comes from.
func (t *Topic) FirstRecord(ctx context.Context, id string, r Range) (int64, error) {
	first, format := r.End, t.lineFormat(nil)
	err := t.newCall(ctx).scan(id, r, glanceBytes, func(found *kgo.Record) error {
		if !format.givesLine(found) {
			return nil
		}
		first = found.Offset
		return errFound
	})
	if err != nil && !errors.Is(err, errFound) {
		return 0, err
	}
	return first, nil
}
