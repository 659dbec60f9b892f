package kafka

import (
	"context"
	"errors"
	"io"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// Stats may be read while Copy runs.
type Stats struct {
	// Records and Bytes count the lines written, with their ends. WaitedNanos is the time spent blocked on brokers.
	Records, Bytes, WaitedNanos atomic.Int64
}

// Copy writes the lines of one of Survey's entries. If it fails, what it has written must be thrown away.
func (t *Topic) Copy(ctx context.Context, w io.Writer, entry []byte, stats *Stats) error {
	task, err := decodeEntry(entry)
	if err != nil {
		return err
	}
	c, format := t.newCall(ctx), lineFormats[t.source.GetFormat()]
	c.waited = &stats.WaitedNanos
	out := &output{w: w, stats: stats}
	for _, part := range task.Ranges {
		err := c.scan(task.ID, part, bulkBytes, func(r *kgo.Record) error {
			if !format.givesLine(r) {
				return nil
			}
			if flaw := format.flaw(part.Partition, r); flaw != "" {
				return wire.Fatalf(wire.ReasonBadInput, "the record at offset %d of %s %s", r.Offset, t.partitionName(part.Partition), flaw)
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

var errFound = errors.New("a record was found")

// FirstRecord returns the offset of the first committed record in r that would give a line or an error,
// or r.End if there is none. id is that of the Extent which r comes from.
func (t *Topic) FirstRecord(ctx context.Context, id string, r Range) (int64, error) {
	first, format := r.End, lineFormats[t.source.GetFormat()]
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
