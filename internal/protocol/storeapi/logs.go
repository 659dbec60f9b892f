package storeapi

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// The streams of a LogRecord.
const (
	Stdout = "stdout"
	Stderr = "stderr"
)

// A LogRecord is some of what one step of one attempt printed.
type LogRecord struct {
	Stage   int32     `json:"stage"`
	Step    string    `json:"step"`
	Index   uint32    `json:"index"`
	Attempt uint32    `json:"attempt"`
	Stream  string    `json:"stream"`
	Time    time.Time `json:"time"`
	// Failed marks the end of the output of an attempt that failed.
	Failed bool `json:"failed,omitempty"`
	// Text is one or more lines, and at most 512 KiB.
	Text []byte `json:"text"`
}

// Encode returns the record as a journal keeps it.
func (r LogRecord) Encode() ([]byte, error) {
	return proto.Marshal(&wire.LogRecord{
		Stage: r.Stage, Step: r.Step, Index: r.Index, Attempt: r.Attempt, Stream: r.Stream,
		UnixSeconds: r.Time.Unix(), Nanos: int32(r.Time.Nanosecond()), Failed: r.Failed, Text: r.Text,
	})
}

// decodeLog uses scratch, which spares each record an allocation.
func decodeLog(encoded []byte, scratch *wire.LogRecord) (r LogRecord, err error) {
	if bytes.HasPrefix(encoded, []byte("{")) { // Earlier releases stored records as JSON.
		old := &LogRecord{}
		err = json.Unmarshal(encoded, old)
		return *old, err
	}
	err = wire.Unmarshal(encoded, scratch)
	return LogRecord{
		Stage: scratch.GetStage(), Step: scratch.GetStep(), Index: scratch.GetIndex(), Attempt: scratch.GetAttempt(), Stream: scratch.GetStream(),
		Time: time.Unix(scratch.GetUnixSeconds(), int64(scratch.GetNanos())).UTC(), Failed: scratch.GetFailed(), Text: scratch.GetText(),
	}, err
}

// DecodeLogs returns the records of a page of logs, and how many bytes before or among them are lost.
func DecodeLogs(page *wire.JournalPage) (records []LogRecord, dropped int64) {
	records, dropped = make([]LogRecord, 0, len(page.GetRecords())), page.GetDropped()
	var scratch wire.LogRecord
	for _, encoded := range page.GetRecords() {
		// Any task of the job can append, and one bad record must not hide the rest.
		if record, err := decodeLog(encoded, &scratch); err != nil {
			dropped += int64(len(encoded))
		} else {
			records = append(records, record)
		}
	}
	return records, dropped
}

// LogFilter chooses log records. The zero value chooses all that tasks printed.
type LogFilter struct {
	Step  string
	Index *uint32
	// Failed reads JournalFailures instead of JournalLogs. Cursors of the two are not interchangeable.
	Failed bool
}

func (f LogFilter) matches(r LogRecord) bool {
	return (f.Step == "" || f.Step == r.Step) && (f.Index == nil || *f.Index == r.Index)
}

func logJournal(failed bool) string {
	if failed {
		return JournalFailures
	}
	return JournalLogs
}

// AppendLogs adds each record to JournalFailures if it is marked Failed, and to JournalLogs if not.
func (c *Client) AppendLogs(ctx context.Context, store *wire.Store, scope string, records []LogRecord) error {
	encoded := map[bool][][]byte{}
	for _, record := range records {
		text, err := record.Encode()
		if err != nil {
			return err
		}
		encoded[record.Failed] = append(encoded[record.Failed], text)
	}
	for _, failed := range []bool{true, false} {
		if err := c.Append(ctx, store, scope, logJournal(failed), encoded[failed]); err != nil {
			return err
		}
	}
	return nil
}

// ReadLogs returns the next page, for DecodeLogs, without the records that do not match a filter. That may leave none.
func (c *Client) ReadLogs(ctx context.Context, store *wire.Store, scope string, filter LogFilter, cursor int64) (*wire.JournalPage, error) {
	page, err := c.ReadJournal(ctx, store, scope, logJournal(filter.Failed), cursor)
	if filter.Step != "" || filter.Index != nil {
		var scratch wire.LogRecord
		page.Records = slices.DeleteFunc(page.GetRecords(), func(encoded []byte) bool {
			record, err := decodeLog(encoded, &scratch)
			return err == nil && !filter.matches(record)
		})
	}
	return page, err
}
