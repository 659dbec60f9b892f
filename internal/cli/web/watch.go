package web

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"
	"time"

	"github.com/millrace-dev/millrace/internal/cli/inspect"
)

const (
	// maxWatches is how many histories, and how many logs, are kept between requests.
	maxWatches  = 4
	maxWarnings = 5
	// slowRead is how long a read lasts before the page is told that it lags behind.
	slowRead = 3 * time.Second
	// longestRead ends a read that nobody may be waiting for any more. The next one goes on from there.
	longestRead = time.Minute
)

// watch is a Reader and the state that has been built from its records. It reads in the background, so that neither a
// long journal nor a silent operator holds up the page. The state therefore needs a lock of its own.
type watch[Record, State any] struct {
	key, id string
	read    inspect.Reader[Record]
	state   State
	// warnings belongs to the read that is under way.
	warnings []string

	mu sync.Mutex
	// reading is closed when the current read ends. It is nil between reads.
	reading      chan struct{}
	began, ended time.Time
	unread       []string
}

// pace says how a watch is refreshed.
type pace struct {
	// rest is the least time between two reads.
	rest time.Duration
	// wait is how long after the start of a read a request still waits for its end.
	wait time.Duration
}

// progress is how far a watch has got.
type progress struct {
	// loaded is set once the first read has ended.
	loaded bool
	// slow is set while a read has lasted longer than slowRead.
	slow bool
	// unread says what the last read could not get.
	unread []string
}

// refresh starts a read if one is due, and waits a little for its end.
func (w *watch[Record, State]) refresh(ctx context.Context, pace pace, add func(Record)) progress {
	w.mu.Lock()
	if w.reading == nil && time.Since(w.ended) >= pace.rest {
		w.reading, w.began = make(chan struct{}), time.Now()
		go w.catchUp(context.WithoutCancel(ctx), add)
	}
	done, deadline := w.reading, w.began.Add(pace.wait)
	w.mu.Unlock()
	if done != nil {
		select {
		case <-done:
		case <-time.After(time.Until(deadline)):
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return progress{loaded: !w.ended.IsZero(), slow: w.reading != nil && time.Since(w.began) > slowRead, unread: slices.Clone(w.unread)}
}

// catchUp reads the new records. It keeps failures as messages, so that the page still shows the rest.
func (w *watch[Record, State]) catchUp(ctx context.Context, add func(Record)) {
	ctx, cancel := context.WithTimeout(ctx, longestRead)
	defer cancel()
	err := w.read(ctx, func(record Record) error {
		add(record)
		return nil
	})
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.unread = slices.Clone(w.warnings); err != nil {
		w.unread = append(w.unread, err.Error())
	}
	close(w.reading)
	w.reading, w.ended = nil, time.Now()
}

// watches keeps the maxWatches watches that were used most recently.
type watches[Record, State any] struct {
	mu     sync.Mutex
	recent []*watch[Record, State]
}

func (all *watches[Record, State]) get(key string, open func(warn func(string)) inspect.Reader[Record]) *watch[Record, State] {
	all.mu.Lock()
	defer all.mu.Unlock()
	var w *watch[Record, State]
	if i := slices.IndexFunc(all.recent, func(w *watch[Record, State]) bool { return w.key == key }); i >= 0 {
		w = all.recent[i]
		all.recent = slices.Delete(all.recent, i, i+1)
	} else {
		w = &watch[Record, State]{key: key, id: rand.Text()}
		w.read = open(func(warning string) { w.warnings = append(w.warnings[max(len(w.warnings)+1-maxWarnings, 0):], warning) })
	}
	all.recent = append(slices.Delete(all.recent, 0, max(len(all.recent)+1-maxWatches, 0)), w)
	return w
}
