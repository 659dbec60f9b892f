package cli

import (
	"context"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

// maxQueuedBatches is more than a Stream's longest history. A reader that is further behind is told of a gap.
const maxQueuedBatches = 2048

// batch is one of a Stream's Jobs, which a batchFeed keeps up to date.
type batch struct {
	job     atomic.Pointer[v1alpha1.Job]
	deleted atomic.Bool
	// ended is closed when the Job has finished or is gone. endedAt is set before that.
	ended   chan struct{}
	endedAt time.Time
}

func (b *batch) end(at time.Time) {
	if b.endedAt.IsZero() {
		b.endedAt = at
		close(b.ended)
	}
}

func (b *batch) hasEnded() bool { return isClosed(b.ended) }

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// batchFeed queues a Stream's Jobs in order. It watches them, since a Job may last only seconds.
type batchFeed struct {
	client client.WithWatch
	stream *v1alpha1.Stream
	// from is the serial of the first Job that is wanted.
	from int64
	// until is shown the Stream now and then, or nil once it is gone, and reports whether to stop. If until itself is nil,
	// only the Jobs that exist at the start are queued.
	until func(*v1alpha1.Stream) bool

	queue chan *batch
	// complete is closed, like the queue, when no more will be queued.
	complete chan struct{}
	known    map[types.UID]*batch
}

func newBatchFeed(c client.WithWatch, stream *v1alpha1.Stream, from int64, until func(*v1alpha1.Stream) bool) *batchFeed {
	return &batchFeed{
		client: c, stream: stream, from: from, until: until,
		queue: make(chan *batch, maxQueuedBatches), complete: make(chan struct{}), known: map[types.UID]*batch{},
	}
}

// run goes on after the feed is complete, so that those who are still reading learn of deletions.
func (f *batchFeed) run(ctx context.Context, warn func(string)) error {
	warned := false
	return outlastOutages(ctx, func() (bool, error) {
		err := f.watch(ctx)
		warned = warned && err != nil
		return false, err
	}, func(err error) {
		if !warned {
			warn("waiting for the API server: " + oneLine(err.Error()))
		}
		warned = true
	})
}

func (f *batchFeed) watch(ctx context.Context) error {
	version, err := f.list(ctx)
	if err == nil {
		err = f.check(ctx)
	}
	if err != nil {
		return err
	}
	changes, err := f.client.Watch(ctx, &v1alpha1.JobList{}, append(batchesOf(f.stream), sinceVersion(version))...)
	if err != nil {
		return err
	}
	defer changes.Stop()
	refresh := time.NewTicker(pollInterval)
	defer refresh.Stop()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-refresh.C:
			if err := f.check(ctx); err != nil {
				return err
			}
		case change := <-changes.ResultChan():
			job, ok := change.Object.(*v1alpha1.Job)
			if !ok {
				return nil
			}
			if f.take(job, time.Now()); change.Type == watch.Deleted {
				f.forget(job.UID)
			}
		}
	}
}

func (f *batchFeed) list(ctx context.Context) (version string, err error) {
	jobs, err := listBatches(ctx, f.client, f.stream)
	if err != nil {
		return "", err
	}
	listed := map[types.UID]bool{}
	for i := range jobs.Items {
		job := &jobs.Items[i]
		f.take(job, latestEnd(job))
		listed[job.UID] = true
	}
	for uid := range f.known {
		if !listed[uid] {
			f.forget(uid)
		}
	}
	return jobs.ResourceVersion, nil
}

// check completes the feed if it is time to.
func (f *batchFeed) check(ctx context.Context) error {
	if isClosed(f.complete) {
		return nil
	}
	if f.until != nil {
		stream, err := currentStream(ctx, f.client, f.stream)
		if err != nil || !f.until(stream) {
			return err
		}
		if _, err := f.list(ctx); err != nil { // The watch may be behind the Stream's status.
			return err
		}
	}
	close(f.complete)
	close(f.queue)
	return nil
}

// take notes a Job's state. If the Job has finished, it did so by endedAt.
func (f *batchFeed) take(job *v1alpha1.Job, endedAt time.Time) {
	b, known := f.known[job.UID]
	if !known {
		if job.Spec.Batch == nil || job.Spec.Batch.Serial < f.from || isClosed(f.complete) {
			return
		}
		b = &batch{ended: make(chan struct{})}
		f.known[job.UID] = b
	}
	if b.endedAt.IsZero() { // After a list, the watch may bring older states.
		b.job.Store(job)
	}
	if job.DeletionTimestamp != nil {
		b.deleted.Store(true)
	}
	if job.Status.Phase.Finished() {
		b.end(endedAt)
	}
	if !known && len(f.queue) < cap(f.queue) {
		f.queue <- b
	}
}

func (f *batchFeed) forget(uid types.UID) {
	if b := f.known[uid]; b != nil {
		b.deleted.Store(true)
		b.end(time.Now().Add(-lateBatchLogWait)) // No more logs will come.
		delete(f.known, uid)
	}
}

// currentStream returns nil if the Stream is gone, or another has taken its name.
func currentStream(ctx context.Context, c client.Reader, earlier *v1alpha1.Stream) (*v1alpha1.Stream, error) {
	stream := &v1alpha1.Stream{}
	err := c.Get(ctx, client.ObjectKeyFromObject(earlier), stream)
	if apierrors.IsNotFound(err) || (err == nil && stream.UID != earlier.UID) {
		return nil, nil
	}
	return stream, err
}
