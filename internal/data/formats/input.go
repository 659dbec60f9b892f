package formats

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"

	"github.com/millrace-dev/millrace/internal/data/storage"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// Input is a task's standard input.
//
// Any error from Read but io.EOF means that the input is incomplete. Call Close after the commands have
// ended. Close may interrupt a Read, and fails if a file that the commands were still using has changed.
type Input struct {
	io.ReadCloser
	// Size is the task's share of its files, in bytes as they are stored.
	Size int64
	// Item is the task's item, if it has one.
	Item *string
}

// Open returns the input of the task that Survey described by entry.
// Objects that a command must open by path are copied under scratch, which the caller removes.
func Open(ctx context.Context, s *storage.Storage, read *wire.Read, entry []byte, scratch string) (*Input, error) {
	if len(entry) == 0 {
		return nil, errors.New("the task's files have all been removed, so it has nothing to read")
	}
	pieces, err := storage.DecodeSplit(entry)
	if err != nil {
		return nil, err
	}
	r, in := newReading(s, read), &Input{}
	for _, p := range pieces {
		if err := p.Fault.Err(); err != nil {
			return nil, err
		}
		in.Size += p.End - p.Start
	}
	if r.byPath {
		return in, r.openPaths(ctx, in, pieces, scratch)
	}
	if len(pieces) == 1 {
		in.Item = new(pieces[0].String())
	}
	untilClosed, interrupt := context.WithCancel(ctx)
	in.ReadCloser = &splitReader{reading: r, task: ctx, untilClosed: untilClosed, interrupt: interrupt, pieces: pieces}
	return in, nil
}

// splitReader reads pieces one after another, with one file open at a time.
type splitReader struct {
	reading
	task, untilClosed context.Context
	interrupt         context.CancelFunc

	mu sync.Mutex
	// pieces are those not yet finished. The first is open if stored is set.
	pieces   storage.Split
	stored   *storedReader
	unpacked io.ReadCloser
	content  io.Reader
	err      error
}

func (r *splitReader) Read(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	n := 0
	for n == 0 && len(p) > 0 && r.err == nil {
		n, r.err = r.advance(p)
	}
	if n > 0 {
		return n, nil
	}
	return 0, r.err
}

// advance takes one step: it opens a piece, reads from it or finishes it.
func (r *splitReader) advance(p []byte) (int, error) {
	if len(r.pieces) == 0 {
		return 0, io.EOF
	}
	if err := r.untilClosed.Err(); err != nil {
		return 0, err
	}
	if r.stored == nil {
		return 0, r.open(r.pieces[0])
	}
	n, err := r.content.Read(p)
	switch {
	case err == nil:
		return n, nil
	case errors.Is(err, io.EOF):
		return n, r.finish()
	default:
		return 0, r.explain(err)
	}
}

func (r *splitReader) open(p storage.Piece) error {
	stored, err := r.storage.Source(p.Location).Open(r.untilClosed, p.File, storage.Origin(p.Start), p.End)
	if err != nil {
		return err
	}
	r.stored = &storedReader{ReadCloser: stored}
	if r.content, err = r.decodePiece(p); err != nil {
		return r.explain(err)
	}
	r.content = r.wholeRecords(r.content)
	return nil
}

func (r *splitReader) decodePiece(p storage.Piece) (io.Reader, error) {
	switch {
	case r.decode == nil || p.Size == 0:
		return r.stored, nil
	case !p.IsWhole():
		return r.decodeRange(r.stored, p.Start, p.End, r.options(p.File))
	case !isCompressed(p.Path):
		return r.decode(r.stored, r.options(p.File))
	}
	unpacked, err := unpack(p.Path, r.stored)
	if err != nil {
		return nil, err
	}
	r.unpacked = unpacked
	return r.decode(unpacked, r.options(p.File))
}

// explain finds the cause of a failed read: a change of the file, the storage, or else the file's content.
func (r *splitReader) explain(err error) error {
	f, stored := r.pieces[0].File, r.stored
	if changed := r.finish(); changed != nil {
		return changed
	}
	return stored.explain(f, err)
}

// finish closes the open piece, and makes sure that what was read came from the listed file.
func (r *splitReader) finish() error {
	if r.unpacked != nil {
		_ = r.unpacked.Close()
	}
	_ = r.stored.Close()
	p := r.pieces[0]
	r.pieces, r.stored, r.unpacked, r.content = r.pieces[1:], nil, nil, nil
	return r.storage.VerifyRead(r.task, p)
}

func (r *splitReader) Close() error {
	r.interrupt()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.err = fs.ErrClosed
	if r.stored == nil {
		return nil
	}
	return r.finish()
}

// storedReader remembers an error of the storage. A decoder might report that error as bad content, which is never retried.
type storedReader struct {
	io.ReadCloser
	err error
}

func (s *storedReader) Read(p []byte) (int, error) {
	n, err := s.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		s.err = err
	}
	return n, err
}

// explain attributes a failed read of an unchanged file to the storage, if the storage has failed, and else to the content.
func (s *storedReader) explain(f storage.File, err error) error {
	if s.err != nil {
		return fmt.Errorf("reading %s: %w", f, s.err)
	}
	return wire.Fatalf(wire.ReasonBadInput, "%s: %v", f, err)
}
