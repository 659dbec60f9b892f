package inspect

import (
	"strconv"
	"time"

	"github.com/millrace-dev/millrace/internal/protocol/readable"
)

// LogLine is one line that a task printed, without the line ending.
type LogLine struct {
	Time    time.Time `json:"time"`
	Stage   int32     `json:"stage"`
	Step    string    `json:"step"`
	Index   uint32    `json:"index"`
	Attempt uint32    `json:"attempt"`
	Stream  string    `json:"stream"`
	Text    string    `json:"text"`
	// Job and Batch are set by those who put together the logs of a Stream.
	Job   string `json:"job,omitempty"`
	Batch *int64 `json:"batch,omitempty"`
}

// AppendPrefix appends where the line is from, as "[JOB STEP/TASK#ATTEMPT] ". A first attempt has no number.
func (l LogLine) AppendPrefix(text []byte) []byte {
	if text = append(text, '['); l.Job != "" {
		text = append(append(text, l.Job...), ' ')
	}
	text = strconv.AppendUint(append(append(text, readable.Text(l.Step)...), '/'), uint64(l.Index), 10)
	if l.Attempt > 1 {
		text = strconv.AppendUint(append(text, '#'), uint64(l.Attempt), 10)
	}
	return append(text, "] "...)
}

// AppendReadable appends the line's text in a form that is safe to show, and a line feed.
func (l LogLine) AppendReadable(text []byte) []byte {
	return append(append(text, readable.Output(l.Text)...), '\n')
}
