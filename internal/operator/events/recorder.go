// Package events carries what happens to a Job's tasks from the scheduler to any number of readers.
//
// A [Recorder] numbers each Job's events and copies them to the journals of two stores. Readers read
// those journals, so no reader can delay scheduling. A [Sequencer] tells a reader what it has missed.
package events

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const (
	// copies is how many stores get each event, so that a Job's events survive the loss of a node.
	copies        = 2
	flushInterval = 200 * time.Millisecond
	pruneInterval = time.Minute
	appendTimeout = 2 * time.Second
	// skipFailedFor is how long a store is passed over after a failed append, so that it does not slow every flush.
	skipFailedFor = 30 * time.Second
	jobsAtATime   = 16

	// maxQueuedBytes is about six seconds of the busiest scheduler's events.
	maxQueuedBytes = 48 << 20
	maxBatchBytes  = 512 << 10
	// eventBytes is about what an event takes in memory, besides its texts.
	eventBytes = 400
)

// Config is fixed for a leader's term. Of its functions, Record calls only Dropped.
type Config struct {
	Epoch uint64
	// Stores lists the stores that are connected.
	Stores func() []*wire.Store
	// Append adds records to a Job's journal of events on one store.
	Append func(ctx context.Context, store *wire.Store, jobUID string, records [][]byte) error
	// Exists reports whether a Job still exists, and so may have more events.
	Exists func(ctx context.Context, namespace, name, uid string) bool
	// Dropped is called for each event that the queue has no room for. It must not block.
	Dropped func()
}

// Recorder queues events, up to a bound, until stores have taken them.
type Recorder struct {
	config Config
	// lastStores is the last list of stores that was not empty, and only Start's goroutine uses it. When
	// a term ends the stores are disconnected, but they still accept its last events.
	lastStores []*wire.Store

	mu          sync.Mutex
	jobs        map[string]*queue
	queuedBytes int
	failedAt    map[string]time.Time
}

// queue holds one Job's events.
type queue struct {
	namespace, name string
	seen            uint64
	batches         []*batch
	// writing keeps the batches in order on each store.
	writing sync.Mutex
}

type batch struct {
	wire.EventBatch
	bytes int
}

// NewRecorder returns a recorder that writes nothing until it is started or flushed.
func NewRecorder(config Config) *Recorder {
	return &Recorder{config: config, jobs: map[string]*queue{}, failedAt: map[string]time.Time{}}
}

// Record queues events, and never waits for I/O. A dropped event still uses up its number, so readers see the gap.
func (r *Recorder) Record(events []*wire.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, event := range events {
		q := r.jobs[event.GetJobUid()]
		if q == nil {
			q = &queue{namespace: event.GetNamespace(), name: event.GetJob()}
			r.jobs[event.GetJobUid()] = q
		}
		if size := eventBytes + len(event.GetMessage()) + len(event.GetInput()) + len(event.GetInputParts()); size <= maxBatchBytes && r.queuedBytes+size <= maxQueuedBytes {
			b := q.batchFor(r.config.Epoch, size)
			b.Events, b.bytes = append(b.Events, event), b.bytes+size
			r.queuedBytes += size
		} else {
			r.config.Dropped()
		}
		q.seen++
	}
}

func (q *queue) batchFor(epoch uint64, size int) *batch {
	if n := len(q.batches); n > 0 {
		if last := q.batches[n-1]; last.First+uint64(len(last.Events)) == q.seen && last.bytes+size <= maxBatchBytes {
			return last
		}
	}
	q.batches = append(q.batches, &batch{EventBatch: wire.EventBatch{Epoch: epoch, First: q.seen}})
	return q.batches[len(q.batches)-1]
}

// Start writes events until ctx ends. It then flushes once more, since the next leader does not get the queue.
func (r *Recorder) Start(ctx context.Context) error {
	flush, prune := time.NewTicker(flushInterval), time.NewTicker(pruneInterval)
	defer flush.Stop()
	defer prune.Stop()
	for {
		select {
		case <-flush.C:
			r.flushAll(ctx)
		case <-prune.C:
			r.prune(ctx)
		case <-ctx.Done():
			last, cancel := context.WithTimeout(context.WithoutCancel(ctx), appendTimeout)
			defer cancel()
			r.flushAll(last)
			return nil
		}
	}
}

// Flush writes a Job's queued events now. They stay queued if no store accepts them.
func (r *Recorder) Flush(ctx context.Context, jobUID string) { r.flush(ctx, jobUID, r.config.Stores()) }

func (r *Recorder) flushAll(ctx context.Context) {
	var due []string
	r.mu.Lock()
	for uid, q := range r.jobs {
		if len(q.batches) > 0 {
			due = append(due, uid)
		}
	}
	r.mu.Unlock()
	if len(due) == 0 {
		return
	}
	if stores := r.config.Stores(); len(stores) > 0 {
		r.lastStores = stores
	}
	var group errgroup.Group
	group.SetLimit(jobsAtATime)
	for _, uid := range due {
		group.Go(func() error {
			r.flush(ctx, uid, r.lastStores)
			return nil
		})
	}
	_ = group.Wait() // What was not written is still queued.
}

func (r *Recorder) flush(ctx context.Context, uid string, stores []*wire.Store) {
	r.mu.Lock()
	q := r.jobs[uid]
	r.mu.Unlock()
	if q == nil || len(stores) == 0 {
		return
	}
	q.writing.Lock()
	defer q.writing.Unlock()
	r.mu.Lock()
	taken := q.batches
	q.batches = nil
	r.mu.Unlock()

	written := len(taken) == 0 || r.write(ctx, uid, taken, stores)
	r.mu.Lock()
	defer r.mu.Unlock()
	if written {
		r.release(taken)
	} else {
		q.batches = append(taken, q.batches...)
	}
}

func (r *Recorder) release(batches []*batch) {
	for _, b := range batches {
		r.queuedBytes -= b.bytes
	}
}

// write reports whether any store has taken the batches.
func (r *Recorder) write(ctx context.Context, uid string, batches []*batch, stores []*wire.Store) bool {
	var records [][]byte
	for _, b := range batches {
		// Readers see a batch that cannot be encoded as a gap.
		if record, err := encode(&b.EventBatch); err == nil {
			records = append(records, record)
		}
	}
	written := 0
	for _, store := range r.rank(uid, stores) {
		attempt, cancel := context.WithTimeout(ctx, appendTimeout)
		err := r.config.Append(attempt, store, uid, records)
		cancel()
		if err == nil {
			written++
		} else if ctx.Err() == nil {
			r.mu.Lock()
			r.failedAt[store.GetId()] = time.Now()
			r.mu.Unlock()
		}
		if written == copies {
			break
		}
	}
	return written > 0
}

// rank returns the stores to try for a Job, in an order that is the same for every leader. It leaves out
// stores that failed recently, unless all did.
func (r *Recorder) rank(uid string, stores []*wire.Store) []*wire.Store {
	r.mu.Lock()
	ranked := slices.DeleteFunc(slices.Clone(stores), func(s *wire.Store) bool { return time.Since(r.failedAt[s.GetId()]) < skipFailedFor })
	r.mu.Unlock()
	if len(ranked) == 0 {
		ranked = slices.Clone(stores)
	}
	seed := xxh3.HashString(uid)
	slices.SortFunc(ranked, func(a, b *wire.Store) int {
		return cmp.Compare(xxh3.HashStringSeed(a.GetId(), seed), xxh3.HashStringSeed(b.GetId(), seed))
	})
	return ranked[:min(len(ranked), 2*copies)]
}

// prune forgets the Jobs that are gone, and old failures.
func (r *Recorder) prune(ctx context.Context) {
	r.mu.Lock()
	jobs := maps.Clone(r.jobs)
	maps.DeleteFunc(r.failedAt, func(_ string, at time.Time) bool { return time.Since(at) > skipFailedFor })
	r.mu.Unlock()
	for uid, q := range jobs {
		if r.config.Exists(ctx, q.namespace, q.name, uid) {
			continue
		}
		q.writing.Lock()
		r.mu.Lock()
		r.release(q.batches)
		q.batches = nil
		delete(r.jobs, uid)
		r.mu.Unlock()
		q.writing.Unlock()
	}
}
