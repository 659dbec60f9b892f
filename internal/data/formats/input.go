package formats

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"sync"

	"github.com/millrace-dev/millrace/internal/data/storage"
	"github.com/millrace-dev/millrace/internal/data/table"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// Input is a task's standard input.
//
// Any error from Read but io.EOF means that the input is incomplete. Call Close after the commands have
// ended. Close may interrupt a Read, and fails if a file that the commands were still using has changed.
type Input struct {
	io.ReadCloser
	// Rows is set for a table. It gives the same input as batches, and may be used in place of Read.
	Rows table.Reader
	// SameWidth holds if all those rows have the same number of fields.
	SameWidth bool
	// Size is the task's share of its files, in bytes as they are stored.
	Size int64
	// Item is the task's item, if it has one.
	Item *string
}

// Open returns the input of the task that Survey described by entry.
// Objects that a command must open by path are copied under scratch, which the caller removes.
// bad, which may be nil, takes the records of a table that are left out.
func Open(ctx context.Context, s *storage.Storage, read *wire.Read, entry []byte, scratch string, bad *table.BadRecords) (*Input, error) {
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
	split := &splitReader{reading: r, task: ctx, untilClosed: untilClosed, interrupt: interrupt, pieces: pieces, queue: s.Queue(untilClosed, pieces), bad: bad}
	if in.ReadCloser = split; r.isTable() {
		in.Rows, in.SameWidth = split, read.GetColumns() != nil || r.rowsByRanges != nil
		in.ReadCloser = struct {
			io.Reader
			io.Closer
		}{table.ToLines(split), split}
	}
	return in, nil
}

// splitReader reads pieces one after another, with one file open at a time.
type splitReader struct {
	reading
	task, untilClosed context.Context
	interrupt         context.CancelFunc
	bad               *table.BadRecords

	mu sync.Mutex
	// pieces are those not yet finished. The first is open if stored is set.
	pieces   storage.Split
	queue    *storage.Queue
	stored   *storedReader
	unpacked io.ReadCloser
	// The open piece has rows if it is a table, and otherwise content.
	content io.Reader
	rows    table.Reader
	err     error
}

func (r *splitReader) Read(p []byte) (n int, err error) {
	err = r.advance(func() (progressed bool, err error) {
		n, err = r.content.Read(p)
		return n > 0 || len(p) == 0, err
	})
	if err != nil {
		return 0, err
	}
	return n, nil
}

// Next implements table.Reader.
func (r *splitReader) Next() (batch *table.Batch, err error) {
	err = r.advance(func() (progressed bool, err error) {
		batch, err = r.rows.Next()
		return err == nil, err
	})
	return batch, err
}

// advance opens and finishes pieces until read has got something from one.
func (r *splitReader) advance(read func() (progressed bool, err error)) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.err == nil {
		if len(r.pieces) == 0 {
			return io.EOF
		}
		if r.err = r.untilClosed.Err(); r.err != nil {
			break
		}
		if r.stored == nil {
			r.err = r.open(r.pieces[0])
			continue
		}
		progressed, err := read()
		if errors.Is(err, io.EOF) {
			r.err = r.finish()
		} else if err != nil {
			r.err, progressed = r.explain(err), false
		}
		if progressed {
			return nil
		}
	}
	return r.err
}

func (r *splitReader) open(p storage.Piece) (err error) {
	if r.rowsByRanges != nil {
		r.stored = r.byRanges(r.untilClosed, p.File)
	} else if r.stored, err = asStored(r.queue.Next()); err != nil {
		return err
	}
	if r.isTable() {
		r.rows, err = r.rowsOf(p)
		r.rows = r.bad.Filter(r.rows)
	} else {
		r.content, err = r.decodePiece(p)
		r.content = r.wholeRecords(r.content)
	}
	if err != nil {
		return r.explain(err)
	}
	return nil
}

func (r *splitReader) decodePiece(p storage.Piece) (io.Reader, error) {
	switch {
	case r.decode == nil || p.Size == 0:
		return r.stored, nil
	case !p.IsWhole():
		return r.decodeRange(r.stored, p.Start, p.End, r.options(p.File))
	}
	content, err := r.contentOf(p)
	if err != nil {
		return nil, err
	}
	return r.decode(content, r.options(p.File))
}

func (r *splitReader) rowsOf(p storage.Piece) (table.Reader, error) {
	o := r.options(p.File)
	switch o.Bad, o.Origin = r.bad, r.originOf(r.untilClosed, p); {
	case p.Size == 0:
		return noRows{}, nil
	case r.rowsByRanges != nil:
		return r.rowsByRanges(r.untilClosed, r.stored, p, o)
	}
	content, err := r.contentOf(p)
	if err != nil {
		return nil, err
	}
	return r.format.rows(r.untilClosed, r.reading, p, content, o)
}

type noRows struct{}

func (noRows) Next() (*table.Batch, error) { return nil, io.EOF }

func (r *splitReader) contentOf(p storage.Piece) (io.Reader, error) {
	if !isCompressed(p.Path) {
		return r.stored, nil
	}
	unpacked, err := unpack(p.Path, r.stored)
	if err != nil {
		return nil, err
	}
	r.unpacked = unpacked
	return unpacked, nil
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
	r.pieces, r.stored, r.unpacked, r.content, r.rows = r.pieces[1:], nil, nil, nil, nil
	return r.queue.Verify(r.task, p)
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
