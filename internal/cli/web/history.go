package web

import (
	"context"
	"sync"
	"time"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli/diagnosis"
	"github.com/millrace-dev/millrace/internal/cli/inspect"
	"github.com/millrace-dev/millrace/internal/operator/events"
)

const (
	// eventsWait is how long a poll waits for new events. It then answers with those that it has.
	eventsWait = time.Second
	// longestRead ends a read that nobody may be waiting for any more. The next one goes on from there.
	longestRead = time.Minute
)

// history is what a Job's events have said so far. They are read in the background, so that neither a long history
// nor a silent operator holds up the Job's status.
type history struct {
	mu       sync.Mutex
	attempts diagnosis.History
	tasks    diagnosis.Tasks
	count    int
	// unread says what the last read could not get.
	unread []string
	// reading is closed when the read that began at readingSince ends. It is nil between reads.
	reading      chan struct{}
	readingSince time.Time
}

func (v *viewer) historyOf(job *v1alpha1.Job) *watch[events.Event, history] {
	return v.histories.get(string(job.UID), func(warn func(string)) inspect.Reader[events.Event] { return v.source.Events(job, warn) })
}

// refresh starts a read unless one is under way, and waits a little for its end.
func refresh(ctx context.Context, w *watch[events.Event, history]) {
	h := &w.state
	h.mu.Lock()
	if h.reading == nil {
		h.reading, h.readingSince = make(chan struct{}), time.Now()
		go func() {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), longestRead)
			defer cancel()
			h.endRead(w.catchUp(ctx, h.add))
		}()
	}
	done := h.reading
	h.mu.Unlock()
	select {
	case <-done:
	case <-time.After(eventsWait):
	}
}

func (h *history) add(event events.Event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.attempts.Add(event)
	h.tasks.Add(event)
	h.count++
}

func (h *history) endRead(unread []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	close(h.reading)
	h.reading, h.unread = nil, unread
}
