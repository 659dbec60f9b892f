package tasklog

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/millrace-dev/millrace/internal/protocol/storeapi"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const (
	// A batch is shipped batchDelay after its first record, or as soon as it has batchBytes.
	batchDelay = 200 * time.Millisecond
	batchBytes = 512 << 10
	// maxQueuedBytes is how far a store may fall behind before lines are left out of its journal.
	maxQueuedBytes = 4 << 20
	// recordOverhead is about what a record costs beside its text.
	recordOverhead = 128
	shipTimeout    = 5 * time.Second
)

// shipper queues records so that no task ever waits for a store.
type shipper struct {
	journal Journal
	// shipMu is held while shipping, which keeps batches in order.
	shipMu sync.Mutex

	mu     sync.Mutex
	queues map[destination]*queue
	queued int
	timer  *time.Timer
}

type destination struct{ storeID, scope string }

type queue struct {
	store   *wire.Store
	records []storeapi.LogRecord
	// dropped counts the bytes that did not fit. Each origin gets a notice, so that no filter hides the loss.
	dropped map[origin]int
}

type origin struct {
	stage          int32
	step           string
	index, attempt uint32
	failed         bool
}

func (s *shipper) add(store *wire.Store, scope string, record storeapi.LogRecord) {
	s.mu.Lock()
	defer s.mu.Unlock()
	to := destination{store.GetId(), scope}
	q := s.queues[to]
	if q == nil {
		q = &queue{store: store, dropped: map[origin]int{}}
		s.queues[to] = q
	}
	// The ends of failed attempts matter most, so they have room of their own.
	if s.queued >= maxQueuedBytes && (!record.Failed || s.queued >= 2*maxQueuedBytes) {
		q.dropped[origin{record.Stage, record.Step, record.Index, record.Attempt, record.Failed}] += len(record.Text)
		return
	}
	q.records = append(q.records, record)
	before := s.queued
	s.queued += len(record.Text) + recordOverhead
	if s.timer == nil {
		s.timer = time.AfterFunc(batchDelay, s.ship)
	}
	if before < batchBytes && s.queued >= batchBytes && s.timer.Stop() {
		s.timer.Reset(0)
	}
}

// ship sends what is queued. No caller can cut it short, since a batch holds other tasks' lines too.
func (s *shipper) ship() {
	s.shipMu.Lock()
	defer s.shipMu.Unlock()
	s.mu.Lock()
	queues := s.queues
	if s.timer != nil {
		s.timer.Stop()
	}
	s.queues, s.queued, s.timer = map[destination]*queue{}, 0, nil
	s.mu.Unlock()

	ctx, cancel := context.WithTimeout(context.Background(), shipTimeout)
	defer cancel()
	var shipping sync.WaitGroup
	for to, q := range queues {
		for from, size := range q.dropped {
			q.records = append(q.records, storeapi.LogRecord{
				Stage: from.stage, Step: from.step, Index: from.index, Attempt: from.attempt, Failed: from.failed, Stream: storeapi.Stderr, Time: time.Now(),
				Text: fmt.Appendf(nil, "millrace: %d bytes came too fast to keep; they are in the pod's own log\n", size),
			})
		}
		// The pod's own log has these lines too, so a batch that fails is not retried.
		shipping.Go(func() { _ = s.journal.AppendLogs(ctx, q.store, to.scope, q.records) })
	}
	shipping.Wait()
}
