package kafka

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"iter"

	"github.com/twmb/franz-go/pkg/kbin"
)

// The layout of a batch's header.
const (
	lengthEnd, magicAt, checksumEnd, headerBytes = 12, 16, 21, 61

	currentMagic = 2

	codecBits        = 0b111
	appendTimeBit    = 1 << 3
	transactionalBit = 1 << 4
	controlBit       = 1 << 5
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)

	errChecksum  = errors.New("its checksum is wrong")
	errMalformed = errors.New("it is malformed")
	errOldFormat = errors.New("it has the message format of Kafka 0.10 or older, which is not supported")
)

// A batch is records that were written together. It keeps its offsets [start, end) when compaction removes some.
type batch struct {
	start, end             int64
	checksum               uint32
	attributes             int16
	firstMillis, maxMillis int64
	producer               int64
	count                  int32
	// held is the batch with its header, except for unheld bytes that are still in the connection.
	held   []byte
	unheld int
	// err is set if the header cannot be read.
	err error
}

// all gives the answer's whole batches. A broker cuts the last one short where the answer is full.
func (f fetched) all() iter.Seq[batch] {
	return func(yield func(batch) bool) {
		for rest := f.batches; len(rest) > magicAt; {
			size := lengthEnd + int(binary.BigEndian.Uint32(rest[lengthEnd-4:]))
			if size > len(rest)+f.unheld || f.unheld > 0 && len(rest) < headerBytes {
				return
			}
			held := min(size, len(rest))
			b := decodeHeader(rest[:held])
			if b.unheld, rest = size-held, rest[held:]; !yield(b) || b.err != nil {
				return
			}
		}
	}
}

func decodeHeader(held []byte) batch {
	r := kbin.Reader{Src: held}
	b := batch{start: r.Int64(), held: held}
	r.Span(magicAt - 8) // The length and the leader's epoch.
	if magic := r.Int8(); r.Ok() && magic < currentMagic {
		b.err = errOldFormat
		return b
	}
	b.checksum, b.attributes = r.Uint32(), r.Int16()
	b.end = b.start + int64(r.Int32()) + 1
	b.firstMillis, b.maxMillis, b.producer = r.Int64(), r.Int64(), r.Int64()
	r.Span(6) // The producer's epoch and sequence number.
	if b.count = r.Int32(); !r.Ok() || b.count < 0 || held[magicAt] != currentMagic {
		b.err = errMalformed
	}
	return b
}

// decode visits the batch's records until visit returns false. rest is the connection.
// A batch that is not all in memory can be verified only after its records have been visited.
func (d *decoder) decode(b *batch, rest io.Reader, visit func(*record) bool) error {
	if b.unheld == 0 {
		if crc32.Checksum(b.held[checksumEnd:], castagnoli) != b.checksum {
			return errChecksum
		}
		return d.visitRecords(b, b.held[headerBytes:], nil, visit)
	}
	checksum := crc32.New(castagnoli)
	_, _ = checksum.Write(b.held[checksumEnd:]) // A hash never fails.
	rest = io.TeeReader(io.LimitReader(rest, int64(b.unheld)), checksum)
	if err := d.visitRecords(b, nil, io.MultiReader(bytes.NewReader(b.held[headerBytes:]), rest), visit); err != nil {
		return err
	}
	if _, err := io.Copy(io.Discard, rest); err != nil {
		return err
	}
	if checksum.Sum32() != b.checksum {
		return errChecksum
	}
	return nil
}

// aborts follows which producers are inside an aborted transaction, through the batches of one answer.
type aborts struct {
	ahead  []transaction
	inside map[int64]bool
}

// covers must see every batch, in order.
func (a *aborts) covers(b *batch) bool {
	for ; len(a.ahead) > 0 && a.ahead[0].firstOffset < b.end; a.ahead = a.ahead[1:] {
		if a.inside == nil {
			a.inside = map[int64]bool{}
		}
		a.inside[a.ahead[0].producer] = true
	}
	return b.attributes&transactionalBit != 0 && a.inside[b.producer]
}

// isAbortMarker tells from a control record's key, which is a version and a type.
func isAbortMarker(r *record) bool { return len(r.key) >= 4 && binary.BigEndian.Uint16(r.key[2:]) == 0 }
