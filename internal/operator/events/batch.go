package events

import (
	"cmp"
	"fmt"
	"iter"
	"time"

	"github.com/klauspost/compress/zstd"
	"google.golang.org/protobuf/proto"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// maxDecodedBytes is more than any batch that a Recorder makes. The bound is needed because a Job's own
// tasks can write to its journals too.
const maxDecodedBytes = 4 * maxBatchBytes

// The constructors fail only on bad options, and allocate nothing large before the first use.
var (
	compressor, _   = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(maxBatchBytes))
	decompressor, _ = zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxDecodedBytes), zstd.WithDecoderConcurrency(1))
)

func encode(batch *wire.EventBatch) ([]byte, error) {
	plain, err := proto.Marshal(batch)
	return compressor.EncodeAll(plain, nil), err
}

// Decode reads a record of a journal of events.
func Decode(record []byte) (*wire.EventBatch, error) {
	plain, err := decompressor.DecodeAll(record, nil)
	if err != nil {
		return nil, err
	}
	batch := &wire.EventBatch{}
	return batch, wire.Unmarshal(plain, batch)
}

// Compare orders batches as they were made.
func Compare(a, b *wire.EventBatch) int {
	return cmp.Or(cmp.Compare(a.GetEpoch(), b.GetEpoch()), cmp.Compare(a.GetFirst(), b.GetFirst()))
}

// Sequencer yields each of a Job's events once, from sorted batches that may repeat or have gaps.
// The zero value is ready to use.
type Sequencer struct {
	epoch, next uint64
}

// Take yields a batch's new events, after a Missed event for any that should have come before them.
func (s *Sequencer) Take(batch *wire.EventBatch) iter.Seq[Event] {
	return func(yield func(Event) bool) {
		if batch.GetEpoch() < s.epoch || len(batch.GetEvents()) == 0 {
			return
		}
		for _, missed := range s.skipTo(batch) {
			if !yield(missed) {
				return
			}
		}
		for i, event := range batch.GetEvents() {
			if number := batch.GetFirst() + uint64(i); number >= s.next {
				if s.next = number + 1; !yield(fromWire(event)) {
					return
				}
			}
		}
	}
}

// skipTo returns a Missed event for each gap before a batch.
func (s *Sequencer) skipTo(batch *wire.EventBatch) (gaps []Event) {
	first := batch.GetEvents()[0]
	missed := func(count uint64, reason, message string) {
		gaps = append(gaps, Event{
			Type: Missed, Time: time.UnixMilli(first.GetUnixMillis()).UTC(), Namespace: first.GetNamespace(), Job: first.GetJob(),
			Count: count, Reason: reason, Message: message,
		})
	}
	if batch.GetEpoch() > s.epoch {
		if s.epoch > 0 {
			missed(0, "NewLeader", "the operator was restarted, and events from around that time may be missing")
		}
		s.epoch, s.next = batch.GetEpoch(), 0
	}
	if batch.GetFirst() > s.next {
		count := batch.GetFirst() - s.next
		missed(count, "NotKept", fmt.Sprintf("%d events are not in the stores", count))
	}
	return gaps
}
