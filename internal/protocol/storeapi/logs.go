package storeapi

import (
	"context"
	"encoding/json"
	"time"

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
func (c *Client) ReadLogs(ctx context.Context, store *wire.Store, scope string, filter LogFilter, cursor int64) (Page[LogRecord], error) {
	page, err := c.ReadJournal(ctx, store, scope, logJournal(filter.Failed), cursor)
	if err != nil {
		return Page[LogRecord]{}, err
	}
	logs := Page[LogRecord]{Next: page.Next, Dropped: page.Dropped}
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
