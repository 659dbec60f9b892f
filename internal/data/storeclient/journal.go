package storeclient

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/millrace-dev/millrace/internal/data/storeapi"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// The journals of a Job, on each store.
const (
	// JournalLogs has what tasks print.
	JournalLogs = "logs"
	// JournalFailures has the last words of attempts that failed, where chatter cannot push them out.
	JournalFailures = "failures"
	// JournalEvents has the operator's events.
	JournalEvents = "events"
)

// A Page is some consecutive records of a journal. It has none only at the journal's end.
type Page = storeapi.Page

// Append adds records, each of at most 1 MiB, to a journal. The journal forgets its oldest to make room.
func (c *Client) Append(ctx context.Context, store *wire.Store, scope, name string, records [][]byte) error {
	for _, record := range records {
		if len(record) > storeapi.MaxRecordBytes {
			return fmt.Errorf("a record of %d bytes is over a journal's limit of %d", len(record), storeapi.MaxRecordBytes)
		}
	}
	for len(records) > 0 {
		var body []byte
		for len(records) > 0 && len(body)+storeapi.RecordHeaderBytes+len(records[0]) <= storeapi.MaxAppendBytes {
			body, records = storeapi.AppendRecord(body, records[0]), records[1:]
		}
		if _, err := c.exchange(ctx, store, http.MethodPost, storeapi.JournalPath(scope, name), body); err != nil {
			return err
		}
	}
	return nil
}

// ReadJournal returns the records that follow a cursor. The first cursor is 0.
// To follow a journal, ask again with the page's Next.
func (c *Client) ReadJournal(ctx context.Context, store *wire.Store, scope, name string, cursor int64) (Page, error) {
	target := storeapi.JournalPath(scope, name) + "?cursor=" + strconv.FormatInt(cursor, 10)
	var page Page
	text, err := c.exchange(ctx, store, http.MethodGet, target, nil)
	if err == nil {
		err = json.Unmarshal(text, &page)
	}
	return page, err
}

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

// LogFilter chooses log records. The zero value chooses all that tasks printed.
type LogFilter struct {
	Step  string
	Index *uint32
	// Failed chooses the ends of failed attempts instead. It has cursors of its own.
	Failed bool
}

func (f LogFilter) matches(r LogRecord) bool {
	return (f.Step == "" || f.Step == r.Step) && (f.Index == nil || *f.Index == r.Index)
}

// Logs is a Page of log records. It is the last if Next is the cursor that was asked for.
type Logs struct {
	Records []LogRecord
	Next    int64
	Dropped int64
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
		text, err := json.Marshal(record)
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

// ReadLogs returns the records of the next page that match a filter, which may be none.
func (c *Client) ReadLogs(ctx context.Context, store *wire.Store, scope string, filter LogFilter, cursor int64) (Logs, error) {
	page, err := c.ReadJournal(ctx, store, scope, logJournal(filter.Failed), cursor)
	if err != nil {
		return Logs{}, err
	}
	logs := Logs{Next: page.Next, Dropped: page.Dropped}
	for _, text := range page.Records {
		var record LogRecord
		// Any task of the job can append, and one bad record must not hide the rest.
		if json.Unmarshal(text, &record) != nil {
			logs.Dropped += int64(len(text))
		} else if filter.matches(record) {
			logs.Records = append(logs.Records, record)
		}
	}
	return logs, nil
}
