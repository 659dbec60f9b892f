// Package files lists, splits and reads a step's input files, and stages and publishes its output,
// on volumes and in S3.
//
// An error that no retry can mend is a fatal *wire.Failure. Any other is worth another attempt.
package files

import (
	"context"
	"io"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-dev/millrace/internal/data/files/bucket"
	"github.com/millrace-dev/millrace/internal/protocol/location"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// Storage reaches the files that a pod can see. It is safe for concurrent use.
type Storage struct {
	volumes volumes
	buckets buckets
}

// New returns the Storage of a pod whose claims are mounted under claimsDir.
// S3 is set up on first use, from the AWS_* variables of the process.
func New(claimsDir string) *Storage {
	return &Storage{
		volumes: volumes{claimsDir: claimsDir},
		buckets: buckets{client: sync.OnceValues(bucket.NewClient)},
	}
}

// file is an input file as it was listed.
type file struct {
	location.Location
	size int64
	// version is the modification time, or the ETag.
	version string
}

func (f file) changed() error {
	return wire.Fatalf(wire.ReasonInputChanged, "%s was changed or removed after the job listed it", f)
}

// source is a kind of storage, as reading sees it.
type source interface {
	// match returns the files under the root of a location that a glob matches, in any order.
	match(ctx context.Context, root location.Location, glob location.Glob) ([]file, error)
	// open reads a file from start to its listed size. The caller expects to stop soon after end.
	open(ctx context.Context, f file, start, end int64) (io.ReadCloser, error)
	// verify fails if the file is no longer as it was listed.
	verify(ctx context.Context, f file) error
	// localPath returns a path at which a command can open the file. It may make a copy under scratch.
	localPath(ctx context.Context, f file, scratch string) (string, error)
}

func (s *Storage) source(l location.Location) source {
	if l.Scheme == location.S3 {
		return s.buckets
	}
	return s.volumes
}

const (
	// requestsAtOnce hides the latency of small requests to a bucket or a network file system.
	requestsAtOnce = 16
	// transfersAtOnce is lower, since each transfer holds buffers.
	transfersAtOnce = 4
)

// inParallel calls do for 0 to n-1, `limit` at a time, and stops at the first error.
func inParallel(ctx context.Context, limit, n int, do func(ctx context.Context, i int) error) error {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for i := 0; i < n && running.Err() == nil; i++ {
		group.Go(func() error { return do(running, i) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}
