package storeapi

import (
	"encoding/binary"

	"github.com/millrace-dev/millrace/internal/data/shuffle"
)

const (
	// MaxRecordBytes bounds one record of a journal.
	MaxRecordBytes = 1 << 20
	// MaxAppendBytes bounds the encoded records of one request.
	MaxAppendBytes = 2 << 20
	// RecordHeaderBytes is what AppendRecord adds to a record.
	RecordHeaderBytes = 8
)

// A Page is some consecutive records of a journal. It has none only at the journal's end.
type Page struct {
	Records [][]byte `json:"records"`
	// Next is the cursor to go on from.
	Next int64 `json:"next"`
	// Dropped is how many bytes between the given cursor and these records are no longer kept.
	Dropped int64 `json:"dropped"`
}

// AppendRecord encodes a record as it is sent and stored: a checksum of the rest, its length, and itself.
func AppendRecord(p, record []byte) []byte {
	start := len(p)
	p = append(binary.LittleEndian.AppendUint32(append(p, 0, 0, 0, 0), uint32(len(record))), record...)
	binary.LittleEndian.PutUint32(p[start:], shuffle.Checksum(p[start+4:]))
	return p
}

// ParseRecords returns the whole, sound records at the start of p, and their encoded length.
func ParseRecords(p []byte) (records [][]byte, length int) {
	for rest := p; len(rest) >= RecordHeaderBytes; rest = p[length:] {
		size := binary.LittleEndian.Uint32(rest[4:])
		end := RecordHeaderBytes + int(size)
		if size > MaxRecordBytes || end > len(rest) || shuffle.Checksum(rest[4:end]) != binary.LittleEndian.Uint32(rest) {
			break
		}
		records, length = append(records, rest[RecordHeaderBytes:end]), length+end
	}
	return records, length
}
