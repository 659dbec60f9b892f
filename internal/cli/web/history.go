package web

import (
	"sync"
	"time"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli/diagnosis"
	"github.com/millrace-dev/millrace/internal/cli/inspect"
	"github.com/millrace-dev/millrace/internal/operator/events"
)

// eventsPace lets a poll wait for new events, so that a Job's tasks seldom lag behind its status.
var eventsPace = pace{wait: time.Second}

// history is what a Job's events have said so far.
type history struct {
	mu       sync.Mutex
	attempts diagnosis.History
	tasks    diagnosis.Tasks
	count    int
}

func (v *viewer) historyOf(job *v1alpha1.Job) *watch[events.Event, history] {
	return v.histories.get(string(job.UID), func(warn func(string)) inspect.Reader[events.Event] { return v.source.Events(job, warn) })
}

func (h *history) add(event events.Event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.attempts.Add(event)
	h.tasks.Add(event)
	h.count++
}
