package storage

import (
	"context"
	"io"
	"time"

	"github.com/zeebo/xxh3"
	"golang.org/x/sys/unix"

	"github.com/millrace-dev/millrace/internal/data/writers"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const (
	// chunkBytes lets several cores and requests work on one large file. Cache keys depend on it.
	chunkBytes = 64 << 20
	// clockTick is the longest that Linux gives one change time to all writes.
	clockTick = 10 * time.Millisecond
)

// A chunk is the bytes [start, end) of the file of the piece with this index.
type chunk struct {
	piece      int
	start, end int64
}

// chunksOf covers all that is read of those pieces that lie on volumes.
func chunksOf(pieces []Piece) []chunk {
	chunks := make([]chunk, 0, len(pieces))
	for i, p := range pieces {
		for start := Origin(p.Start); start < p.End && !p.InBucket(); start += chunkBytes {
			chunks = append(chunks, chunk{i, start, min(start+chunkBytes, p.End)})
		}
	}
	return chunks
}

// Hash reads the pieces that lie on volumes, and sets their Hash. An object needs none, since its version changes with
// its content. `failed` gets the index of a piece that cannot be read, and returns nil to have Hash go on.
func (v Volumes) Hash(ctx context.Context, pieces []Piece, failed func(i int, err error) error) error {
	var newest int64
	for i := range pieces {
		newest = max(newest, pieces[i].Touched)
	}
	// A write that comes too late for the hash must also come late enough to move the change time.
	time.Sleep(min(time.Until(time.Unix(0, newest).Add(clockTick)), clockTick))

	chunks := chunksOf(pieces)
	hashes := make([]uint64, len(chunks))
	err := InParallel(ctx, RequestsAtOnce, len(chunks), func(ctx context.Context, i int) (err error) {
		if hashes[i], err = v.hashChunk(ctx, pieces[chunks[i].piece].File, chunks[i]); err != nil {
			return failed(chunks[i].piece, err)
		}
		return nil
	})
	for i := range pieces {
		n := 0
		for n < len(chunks) && chunks[n].piece == i {
			n++
		}
		if !pieces[i].InBucket() {
			pieces[i].Hash = max(hashNumbers(hashes[:n]), 1)
		}
		chunks, hashes = chunks[n:], hashes[n:]
	}
	return err
}

// hashChunk makes three system calls for a small file, which is fewer than package os would.
func (v Volumes) hashChunk(ctx context.Context, f File, c chunk) (sum uint64, err error) {
	fd, err := uninterrupted(func() (int, error) { return unix.Open(v.Path(f.Location), unix.O_RDONLY|unix.O_CLOEXEC, 0) })
	if err == nil {
		sum, err = hashRange(ctx, fd, c.start, c.end)
		_ = unix.Close(fd) // Nothing was written.
	}
	if err == nil {
		return sum, nil
	}
	if changed := v.Verify(ctx, f); wire.IsFatal(changed) {
		return 0, changed
	}
	return 0, readError(f.Location, err)
}

func hashRange(ctx context.Context, fd int, start, end int64) (uint64, error) {
	buffer, giveBack := writers.Borrow()
	defer giveBack()
	var hash *xxh3.Hasher
	for start < end && ctx.Err() == nil {
		n, err := uninterrupted(func() (int, error) { return unix.Pread(fd, buffer[:min(int64(len(buffer)), end-start)], start) })
		switch start += int64(n); {
		case err != nil:
			return 0, err
		case n == 0:
			return 0, io.ErrUnexpectedEOF
		case hash == nil && start == end:
			return xxh3.Hash(buffer[:n]), nil
		case hash == nil:
			hash = xxh3.New()
		}
		_, _ = hash.Write(buffer[:n]) // Writing to a hash never fails.
	}
	if start < end {
		return 0, ctx.Err()
	}
	return hash.Sum64(), nil
}

// VerifyRead fails if a piece that has just been read is not as it was surveyed. If the piece has a hash and its file
// has been touched, it hashes the piece again, and no more of the file.
func (s *Storage) VerifyRead(ctx context.Context, p Piece) error {
	if p.Hash == 0 {
		return s.Source(p.Location).Verify(ctx, p.File)
	}
	if touched, err := s.Volumes.touchedSince(p.File); !touched {
		return err
	}
	now := []Piece{p}
	if err := s.Volumes.Hash(ctx, now, func(_ int, err error) error { return err }); err != nil {
		return err
	}
	if now[0].Hash != p.Hash {
		return p.errChanged()
	}
	return nil
}
