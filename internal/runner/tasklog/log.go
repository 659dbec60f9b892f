// Package tasklog sends what tasks print to two places: the pod's standard output, with each line marked
// by its task, and the journal of the task's store, which outlives the pod. Its entry point is [New].
package tasklog

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/millrace-dev/millrace/internal/protocol/storeapi"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const (
	// MaxLineBytes is where a longer line is broken.
	MaxLineBytes = 16 << 10
	// recentBytes is about how much of the end of each step's log, in a failed attempt, goes to the journal of failures.
	recentBytes = 16 << 10
)

// Logger is shared by all the tasks of a pod.
type Logger struct {
	shipper *shipper

	mu      sync.Mutex
	console io.Writer
	marked  []byte
}

// Journal takes log records to a store.
type Journal interface {
	AppendLogs(ctx context.Context, store *wire.Store, scope string, records []storeapi.LogRecord) error
}

// New returns a logger that prints to console and ships to journal.
func New(console io.Writer, journal Journal) *Logger {
	return &Logger{console: console, shipper: &shipper{journal: journal, queues: map[destination]*queue{}}}
}

// Flush ships all that has been logged. The context ends the wait, not the shipping.
func (l *Logger) Flush(ctx context.Context) {
	shipped := make(chan struct{})
	go func() {
		defer close(shipped)
		l.shipper.ship()
	}()
	select {
	case <-shipped:
	case <-ctx.Done():
	}
}

func (l *Logger) print(step string, index uint32, lines []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	mark := fmt.Sprintf("[%s %d] ", step, index)
	for line := range bytes.Lines(lines) {
		l.marked = append(append(l.marked, mark...), line...)
		if lines = lines[len(line):]; len(lines) == 0 || len(l.marked) >= 64<<10 {
			_, _ = l.console.Write(l.marked) // A broken log is no reason to fail a task.
			l.marked = l.marked[:0]
		}
	}
}

// Task is the log of one attempt.
type Task struct {
	logger *Logger
	work   *wire.Work
	task   *wire.Task
	store  func() *wire.Store

	mu sync.Mutex
	// recent is by step, so that one that prints much cannot push out the last words of the one that failed.
	recent map[string]*logEnd
}

// logEnd is the last records of one step.
type logEnd struct {
	records []storeapi.LogRecord
	size    int
}

func (e *logEnd) add(record storeapi.LogRecord) {
	e.records, e.size = append(e.records, record), e.size+len(record.Text)
	for e.size-len(e.records[0].Text) >= recentBytes {
		e.records, e.size = e.records[1:], e.size-len(e.records[0].Text)
	}
}

// Task returns an attempt's log. store says where to ship it, or returns nil for nowhere.
func (l *Logger) Task(work *wire.Work, task *wire.Task, store func() *wire.Store) *Task {
	return &Task{logger: l, work: work, task: task, store: store, recent: map[string]*logEnd{}}
}

// Stdout returns a writer for a step's standard output. Close ends its last line.
func (t *Task) Stdout(step string) io.WriteCloser {
	return &lineWriter{task: t, step: step, stream: storeapi.Stdout}
}

// Stderr returns a writer for a step's standard error. Close ends its last line.
func (t *Task) Stderr(step string) io.WriteCloser {
	return &lineWriter{task: t, step: step, stream: storeapi.Stderr}
}

// Note adds a remark of the runner's own.
func (t *Task) Note(step, text string) {
	stream := t.Stderr(step)
	_, _ = io.WriteString(stream, "millrace: "+text)
	_ = stream.Close()
}

// MarkFailed ships the end of the log again, this time to the journal of failures.
func (t *Task) MarkFailed() {
	t.mu.Lock()
	defer t.mu.Unlock()
	var records []storeapi.LogRecord
	for _, end := range t.recent {
		records = append(records, end.records...)
	}
	slices.SortStableFunc(records, func(a, b storeapi.LogRecord) int { return a.Time.Compare(b.Time) })
	for _, record := range records {
		record.Failed = true
		t.logger.shipper.add(t.store(), t.work.GetJobUid(), record)
	}
}

// emit prints and ships whole lines. It keeps the slice, so the caller must not reuse it.
func (t *Task) emit(step, stream string, lines []byte) {
	t.logger.print(step, t.task.GetIndex(), lines)
	if t.store() == nil {
		return
	}
	record := storeapi.LogRecord{
		Stage: t.work.GetStage(), Step: step, Index: t.task.GetIndex(), Attempt: t.task.GetAttempt(),
		Stream: stream, Time: time.Now(), Text: lines,
	}
	t.logger.shipper.add(t.store(), t.work.GetJobUid(), record)

	t.mu.Lock()
	defer t.mu.Unlock()
	if t.recent[step] == nil {
		t.recent[step] = &logEnd{}
	}
	t.recent[step].add(record)
}

// lineWriter cuts a stream into batches of whole lines of bounded length.
type lineWriter struct {
	task         *Task
	step, stream string
	partial      []byte
}

func (w *lineWriter) Write(b []byte) (int, error) {
	text := append(w.partial, b...)
	var batch []byte
	for {
		end := bytes.IndexByte(text[:min(len(text), MaxLineBytes+1)], '\n')
		next := end + 1
		if end < 0 && len(text) > MaxLineBytes {
			for end = MaxLineBytes; end > MaxLineBytes-utf8.UTFMax && !utf8.RuneStart(text[end]); {
				end--
			}
			next = end
		}
		if end >= 0 {
			batch = append(append(batch, text[:end]...), '\n')
			text = text[next:]
		}
		if len(batch) >= recentBytes || end < 0 && len(batch) > 0 {
			w.task.emit(w.step, w.stream, batch)
			batch = nil
		}
		if end < 0 {
			w.partial = append(w.partial[:0], text...)
			return len(b), nil
		}
	}
}

func (w *lineWriter) Close() error {
	if len(w.partial) > 0 {
		w.task.emit(w.step, w.stream, append(w.partial, '\n'))
		w.partial = nil
	}
	return nil
}
