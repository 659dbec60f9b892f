package files

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"

	"github.com/millrace-dev/millrace/internal/protocol/location"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const (
	// hashedPieceBytes lets several cores and requests work on one large file. Cache keys depend on it.
	hashedPieceBytes = 64 << 20
	hashBufferBytes  = 128 << 10
)

// Listing is the input of a stage, as its cache key sees it.
type Listing struct {
	// Fingerprint hashes the path, size and modification time or ETag of each file.
	Fingerprint uint64
	// Touched hashes the change times of the files on volumes, and is 0 if there are none. While it stays
	// the same, so does their content. The converse fails: a mount with fsGroup changes every one.
	Touched uint64

	volumes   volumes
	onVolumes []file
}

// Probe lists the files that read matches, and opens none.
func (s *Storage) Probe(ctx context.Context, read *wire.Read) (Listing, error) {
	listed, err := s.list(ctx, read)
	if err != nil {
		return Listing{}, err
	}
	l := Listing{Fingerprint: fingerprintOf(listed), volumes: s.volumes}
	l.onVolumes = slices.DeleteFunc(listed, func(f file) bool { return f.Scheme == location.S3 }) // An ETag follows the content.
	l.Touched, err = hashEach(ctx, l.onVolumes, func(_ context.Context, f file) (uint64, error) {
		var info unix.Stat_t
		if err := unix.Stat(s.volumes.path(f.Location), &info); absent(err) {
			return 0, f.changed()
		} else if err != nil {
			return 0, readError(f.Location, err)
		}
		return uint64(info.Ctim.Nano()), nil
	})
	return l, err
}

func fingerprintOf(listed []file) uint64 {
	hash := xxh3.New()
	for _, f := range listed {
		_, _ = hash.Write(split{whole(f)}.encode()) // A hash takes every write.
	}
	return hash.Sum64()
}

var hashBuffers = sync.Pool{New: func() any { return new([hashBufferBytes]byte) }}

// Content reads and hashes the files on volumes, since a copy can keep a file's size and time. It is 0 if there are none.
func (l Listing) Content(ctx context.Context) (uint64, error) {
	var pieces []piece
	for _, f := range l.onVolumes {
		for start := int64(0); start < f.size; start += hashedPieceBytes {
			pieces = append(pieces, piece{file: f, start: start, end: min(start+hashedPieceBytes, f.size)})
		}
	}
	return hashEach(ctx, pieces, func(ctx context.Context, p piece) (uint64, error) {
		from, err := l.volumes.open(ctx, p.file, p.start, p.end)
		if err != nil {
			return 0, err
		}
		defer closeReader(from)
		hash, buffer := xxh3.New(), hashBuffers.Get().(*[hashBufferBytes]byte)
		defer hashBuffers.Put(buffer)
		if _, err := io.CopyBuffer(hash, io.LimitReader(from, p.end-p.start), buffer[:]); err != nil {
			return 0, fmt.Errorf("reading %s: %w", p.file, err)
		}
		return hash.Sum64(), nil
	})
}

// hashEach hashes, in order, numbers that it finds in parallel. It returns 0 for none.
func hashEach[T file | piece](ctx context.Context, all []T, number func(context.Context, T) (uint64, error)) (uint64, error) {
	if len(all) == 0 {
		return 0, nil
	}
	numbers := make([]byte, 8*len(all))
	err := inParallel(ctx, requestsAtOnce, len(all), func(ctx context.Context, i int) error {
		n, err := number(ctx, all[i])
		binary.BigEndian.PutUint64(numbers[8*i:], n)
		return err
	})
	return xxh3.Hash(numbers), err
}
