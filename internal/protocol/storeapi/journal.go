package storeapi

import (
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"net/http"
	"strconv"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// The journals of a Job, on each store.
const (
	// JournalLogs has what tasks print.
	JournalLogs = "logs"
	// JournalFailures has the end of each failed attempt's output. It is separate so that the
	// output of other tasks cannot push those records out.
	JournalFailures = "failures"
	// JournalEvents has the operator's events.
	JournalEvents = "events"
)

// Journals lists them.
var Journals = []string{JournalEvents, JournalFailures, JournalLogs}

const (
	// MaxRecordBytes bounds one record of a journal.
	MaxRecordBytes = 1 << 20
	// MaxAppendBytes bounds the encoded records of one request.
	MaxAppendBytes = 2 << 20
	// recordHeaderBytes is what AppendRecord adds to a record.
	recordHeaderBytes = 8
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// journalPath is the path of a journal. Records are POSTed to it, and a GET with ?cursor=N returns a wire.JournalPage.
func journalPath(scope, name string) string { return "/v1/journals/" + scope + "/" + name }

// AppendRecord encodes a record as it is sent and stored: a checksum, a length and the record's bytes.
// The checksum covers the length too.
func AppendRecord(p, record []byte) []byte {
	start := len(p)
	p = append(binary.LittleEndian.AppendUint32(append(p, 0, 0, 0, 0), uint32(len(record))), record...)
	binary.LittleEndian.PutUint32(p[start:], crc32.Checksum(p[start+4:], castagnoli))
	return p
}

// ParseRecords returns the complete, undamaged records at the start of p, and their encoded length.
func ParseRecords(p []byte) (records [][]byte, length int) {
	for rest := p; len(rest) >= recordHeaderBytes; rest = p[length:] {
		size := binary.LittleEndian.Uint32(rest[4:])
		end := recordHeaderBytes + int(size)
		if size > MaxRecordBytes || end > len(rest) || crc32.Checksum(rest[4:end], castagnoli) != binary.LittleEndian.Uint32(rest) {
			break
		}
		records, length = append(records, rest[recordHeaderBytes:end]), length+end
	}
	return records, length
}

// Append adds records, each of at most 1 MiB, to a journal. A full journal drops its oldest records.
func (c *Client) Append(ctx context.Context, store *wire.Store, scope, name string, records [][]byte) error {
	for _, record := range records {
		if len(record) > MaxRecordBytes {
			return fmt.Errorf("a record of %d bytes is over a journal's limit of %d", len(record), MaxRecordBytes)
		}
	}
	for len(records) > 0 {
		var body []byte
		for len(records) > 0 && len(body)+recordHeaderBytes+len(records[0]) <= MaxAppendBytes {
			body, records = AppendRecord(body, records[0]), records[1:]
		}
		if _, err := c.exchange(ctx, store, http.MethodPost, journalPath(scope, name), body); err != nil {
			return err
		}
	}
	return nil
}

// ReadJournal returns the records that follow a cursor. The first cursor is 0.
// A page is empty only at the journal's end. To follow a journal, ask again with the page's Next.
func (c *Client) ReadJournal(ctx context.Context, store *wire.Store, scope, name string, cursor int64) (*wire.JournalPage, error) {
	page := &wire.JournalPage{}
	encoded, err := c.exchange(ctx, store, http.MethodGet, journalPath(scope, name)+"?cursor="+strconv.FormatInt(cursor, 10), nil)
	if err != nil {
		return page, err
	}
	return page, wire.Unmarshal(encoded, page)
}
