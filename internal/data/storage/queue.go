package storage

import (
	"bytes"
	"context"
	"io"
)

// maxAheadBytes is the largest object that is fetched ahead of its turn. A Queue holds up to RequestsAtOnce of them.
const maxAheadBytes = 1 << 20

// A Queue opens the pieces of a split in turn. It fetches small objects ahead, since each request would otherwise
// keep the command waiting. It is not safe for concurrent use.
type Queue struct {
	ctx     context.Context
	storage *Storage
	// pieces have yet to be opened. ahead has an element for each of the first few, which is nil unless it is being fetched.
	pieces Split
	ahead  []chan fetched
	// proven holds if all of the latest piece has come from the listed version.
	proven bool
}

type fetched struct {
	content []byte
	err     error
}

// Queue makes no request until the first Next. All its requests end with ctx.
func (s *Storage) Queue(ctx context.Context, split Split) *Queue {
	return &Queue{ctx: ctx, storage: s, pieces: split, ahead: []chan fetched{nil}}
}

// Next opens the next piece, from its Origin.
func (q *Queue) Next() (io.ReadCloser, error) {
	p, arrival := q.pieces[0], q.ahead[0]
	q.proven, q.pieces, q.ahead = arrival != nil, q.pieces[1:], q.ahead[1:]
	for len(q.ahead) < min(RequestsAtOnce, len(q.pieces)) {
		q.ahead = append(q.ahead, q.fetch(q.pieces[len(q.ahead)]))
	}
	if arrival == nil {
		return q.read(p)
	}
	got := <-arrival
	return io.NopCloser(bytes.NewReader(got.content)), got.err
}

// Verify is VerifyRead for the latest piece.
func (q *Queue) Verify(ctx context.Context, p Piece) error {
	if q.proven {
		return nil
	}
	return q.storage.VerifyRead(ctx, p)
}

func (q *Queue) read(p Piece) (io.ReadCloser, error) {
	return q.storage.Source(p.Location).Open(q.ctx, p.File, Origin(p.Start), p.End)
}

// fetch returns nil for a piece that is to be read in its turn. An empty object takes no request that would show a change.
func (q *Queue) fetch(p Piece) chan fetched {
	if !p.InBucket() || !p.IsWhole() || p.Size == 0 || p.Size > maxAheadBytes {
		return nil
	}
	arrival := make(chan fetched, 1)
	go func() {
		content := make([]byte, p.Size)
		from, err := q.read(p)
		if err == nil {
			err = readAndClose(from, content)
		}
		arrival <- fetched{content, err}
	}()
	return arrival
}
