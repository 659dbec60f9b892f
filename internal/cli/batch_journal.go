package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli/inspect"
)

const (
	// lateBatchLogWait replaces lateLogWait for a batch, whose Job may be deleted stream.KeepJobsFor after its end.
	lateBatchLogWait = time.Second
	// batchesAhead is how many Jobs are read while an earlier one is printed. One at a time, a reader that is far from
	// the cluster would fall behind quick batches. The operator answers 16 requests at once.
	batchesAhead = 6
	// recordsAhead bounds what is held of each of them.
	recordsAhead = 4096
)

// batchJournal prints the logs or events of a Stream's Jobs, one Job after another.
type batchJournal[T any] struct {
	*inspector
	feed *batchFeed
	// what is the records' name in messages.
	what string
	open func(context.Context, *v1alpha1.Job) (inspect.Reader[T], error)
	// onlyEnded is set if open must not be called for a Job that will go on.
	onlyEnded bool
	write     func(*v1alpha1.Job, T) error
	out       *bufio.Writer
	// ended, if it is set, is called after the records of each Job that has ended. The records are then a side show, and a
	// failure to read them is only a warning.
	ended func(*v1alpha1.Job) error

	// next is the serial that should follow, and complaint the last failure that was warned of.
	next      int64
	complaint string
	seen      bool
}

// reading is one Job's records on their way. err is set before records is closed.
type reading[T any] struct {
	*batch
	records chan T
	err     error
}

// print returns when the feed is complete and all of it is printed.
func (j *batchJournal[T]) print(parent context.Context) error {
	ctx, cancel := context.WithCancelCause(parent)
	var workers sync.WaitGroup
	defer workers.Wait()
	defer cancel(nil)
	workers.Go(func() { cancel(j.feed.run(ctx, j.warn)) })
	readings := make(chan *reading[T], batchesAhead)
	workers.Go(func() {
		defer close(readings)
		for b := j.nextBatch(ctx); b != nil; b = j.nextBatch(ctx) {
			r := &reading[T]{batch: b, records: make(chan T, recordsAhead)}
			readings <- r
			workers.Go(func() { j.read(ctx, r) })
		}
	})

	j.next = j.feed.from
	var failure error
	for r := range readings { // It is drained even after a failure, so that the workers end.
		if failure == nil {
			if failure = j.printJob(ctx, r); failure != nil {
				cancel(failure)
			}
		}
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if !j.seen && j.ended == nil {
		j.notef("The stores have no %s of stream %s.", j.what, j.feed.stream.Name)
	}
	return nil
}

// nextBatch returns nil at the end. After Ctrl-C it still returns what is queued, so that no result is left unprinted.
func (j *batchJournal[T]) nextBatch(ctx context.Context) *batch {
	select {
	case b := <-j.feed.queue:
		return b
	case <-ctx.Done():
	}
	if len(j.feed.queue) == 0 {
		return nil
	}
	return <-j.feed.queue
}

func (j *batchJournal[T]) read(ctx context.Context, r *reading[T]) {
	defer close(r.records)
	var read inspect.Reader[T]
	r.err = j.readRepeatedly(ctx, func() bool { return j.awaitTurn(ctx, r.batch) }, func() (err error) {
		if read == nil {
			if read, err = j.open(ctx, r.job.Load()); err != nil || read == nil {
				return err
			}
		}
		return read(ctx, func(record T) error {
			select {
			case r.records <- record:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
	})
	// A Job's journals go before the Job does, and an empty answer looks like that of a silent Job.
	if r.err == nil && r.deleted.Load() {
		r.err = inspect.ErrGone
	}
}

// awaitTurn waits until a Job is to be read again, and reports whether that is the last time. A quick one is read only once.
func (j *batchJournal[T]) awaitTurn(ctx context.Context, b *batch) (last bool) {
	if j.feed.until == nil {
		return true
	}
	again := time.After(pollInterval)
	if j.onlyEnded {
		again = nil
	}
	select {
	case <-again:
		return false
	case <-b.ended:
	case <-j.feed.complete:
	case <-ctx.Done():
	}
	if b.hasEnded() {
		pause(ctx, time.Until(b.endedAt.Add(lateBatchLogWait)))
	}
	return true
}

func (j *batchJournal[T]) printJob(ctx context.Context, r *reading[T]) error {
	job := r.job.Load()
	serial := job.Spec.Batch.Serial
	if missed := serial - j.next; missed > 0 {
		j.warn(fmt.Sprintf("the %s of %s before %s had been deleted before they could be read; %s", j.what, count(int(missed), "job"), job.Name, historyHint))
	}
	j.next = max(j.next, serial+1)
	for record := range r.records {
		j.seen = true
		err := j.write(job, record)
		if len(r.records) == 0 {
			err = cmp.Or(err, j.out.Flush())
		}
		if err != nil {
			return err
		}
	}
	if err := j.tolerate(ctx, job, r.err); err != nil || j.ended == nil {
		return err
	}
	select { // The reading may have failed early.
	case <-r.ended:
	case <-j.feed.complete:
	case <-ctx.Done():
	}
	if !r.hasEnded() {
		return nil
	}
	return j.ended(r.job.Load())
}

// tolerate turns a failure to read one Job into a warning, if there is a point in going on to the next.
func (j *batchJournal[T]) tolerate(ctx context.Context, job *v1alpha1.Job, err error) error {
	switch {
	case err == nil || ctx.Err() != nil:
		j.complaint = ""
	case errors.Is(err, inspect.ErrGone):
		j.warn(fmt.Sprintf("%s of job %s may be missing: it was deleted before they were read to their end; %s", j.what, job.Name, historyHint))
	case j.ended == nil && (j.feed.until == nil || !errors.Is(err, inspect.ErrUnavailable)):
		return err
	case err.Error() != j.complaint:
		j.complaint = err.Error()
		j.warn(fmt.Sprintf("%s are missing from job %s on, for as long as this lasts: %v", j.what, job.Name, err))
	}
	return nil
}

// feedOf returns the feed of `logs` and `events`: the Jobs that are kept and, if live is set, all until the Stream is deleted.
func (in *inspector) feedOf(stream *v1alpha1.Stream, live bool) *batchFeed {
	if !live {
		return newBatchFeed(in.client, stream, 1, nil)
	}
	stall := ""
	return newBatchFeed(in.client, stream, 1, func(current *v1alpha1.Stream) bool {
		if current == nil {
			in.notef("Stream %s has been deleted.", stream.Name)
		} else if status := current.Status; status.Phase != v1alpha1.PhaseStalled {
			stall = ""
		} else if stall != status.Message {
			stall = status.Message
			in.warn(describeStall(current))
		}
		return current == nil
	})
}

func describeStall(stream *v1alpha1.Stream) string {
	return fmt.Sprintf("stream %s has stalled: %s: %s", stream.Name, stream.Status.Reason, stream.Status.Message)
}
