package shuffle

import (
	"encoding/binary"
	"io"

	"github.com/zeebo/xxh3"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// WriteEntries writes a block whose only layout has one segment for each entry that list adds.
// EntrySpan selects some.
func WriteEntries(to io.Writer, scratch string, list func(add func(entry []byte) error) error) error {
	return writeBlock(to, scratch, nil, func(w *blockWriter) (Summary, error) {
		var summary Summary
		var hash xxh3.Hasher
		add := func(entry []byte) error {
			if summary.Records == wire.MaxTasks {
				return TooManyTasks()
			}
			// The length keeps entries apart in the digest, and gives an empty one a segment.
			length := binary.LittleEndian.AppendUint32(nil, uint32(len(entry)))
			for _, p := range [][]byte{length, entry} {
				_, _ = hash.Write(p) // A hash never fails.
				if _, err := w.Write(p); err != nil {
					return err
				}
			}
			summary.Bytes += int64(len(entry))
			summary.Records++
			return w.endSegment(OrdinalLabel(summary.Records - 1))
		}
		err := w.section(ordinalBytes, false, func() error { return list(add) })
		summary.Digest = hash.Sum64()
		return summary, err
	})
}

// ParseEntries returns the entries in the payload of some segments of a block that WriteEntries wrote.
func ParseEntries(payload []byte) (entries [][]byte, err error) {
	for len(payload) > 0 {
		if len(payload) < 4 || int(binary.LittleEndian.Uint32(payload)) > len(payload)-4 {
			return nil, damaged("an entry is cut short")
		}
		end := 4 + int(binary.LittleEndian.Uint32(payload))
		entries, payload = append(entries, payload[4:end:end]), payload[end:]
	}
	return entries, nil
}

// TooManyTasks is the failure of a stage that would have more than wire.MaxTasks.
func TooManyTasks() error {
	return wire.Fatalf(wire.ReasonLimitExceeded, "the input would make more than %d tasks, the limit for one step", wire.MaxTasks)
}
