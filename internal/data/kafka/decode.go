package kafka

import (
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// unpackBytes is how much of an answer is decompressed, give or take a batch. The rest is fetched again.
const unpackBytes = 4 << 20

var errEnough = errors.New("enough has been decompressed")

// An unpacker stops at unpackBytes, since kgo holds all of an answer's records at once, however well they were packed.
type unpacker struct {
	kgo.Decompressor
	packed, unpacked int
}

func (u *unpacker) Decompress(packed []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	if u.unpacked >= unpackBytes {
		return nil, errEnough
	}
	unpacked, err := u.Decompressor.Decompress(packed, codec)
	u.packed, u.unpacked = u.packed+len(packed), u.unpacked+len(unpacked)
	return unpacked, err
}

// decoded has the committed records and the markers of the offsets before next.
type decoded struct {
	records []*kgo.Record
	next    int64
	// large is set if they take so much memory that no other answer should be held with them.
	large bool
}

// decode takes the answer to a fetch from the given offset, and sets the size of the next fetch.
func (s *scan) decode(f *fetched, from int64) (decoded, error) {
	u := unpacker{Decompressor: s.client.OptValue(kgo.WithDecompressor).(kgo.Decompressor)} // Only this one has a limit.
	options := kgo.ProcessFetchPartitionOpts{Offset: from, IsolationLevel: kgo.ReadCommitted(), KeepControlRecords: true}
	p, next := kgo.ProcessFetchPartition(options, &f.FetchResponseTopicPartition, &u, nil)
	if s.fetchBytes = min(2*s.fetchBytes, maxFetchBytes); u.unpacked >= unpackBytes {
		s.fetchBytes = int32(min(u.packed, maxFetchBytes))
	}
	_, tooLarge := errors.AsType[*kgo.ErrDecompressTooLarge](p.Err)
	switch {
	case p.Err == nil || errors.Is(p.Err, errEnough):
	case len(p.Records) > 0: // kgo may have stepped over the bad batch. The next fetch meets it, if the range does.
		next = p.Records[len(p.Records)-1].Offset + 1
	case tooLarge:
		return decoded{}, s.batchTooLarge(next)
	default: // It may have been damaged on its way.
		return decoded{}, fmt.Errorf("the batch at offset %d of %s cannot be read: %w", from, s.partitionName(s.Partition), p.Err)
	}
	return decoded{p.Records, next, len(f.RecordBatches)+u.unpacked > 4*unpackBytes}, nil
}

func (s *scan) batchTooLarge(offset int64) error {
	return wire.Fatalf(wire.ReasonBadInput, "the batch at offset %d of %s has more than 256 MiB, and a line may have 64 MiB",
		offset, s.partitionName(s.Partition))
}
