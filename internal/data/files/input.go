package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync"

	"github.com/millrace-dev/millrace/internal/data/formats"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// Input is a task's standard input.
//
// Any error from Read but io.EOF means that the input is incomplete. Close comes after the commands have
// ended and may interrupt a Read; it fails if a file that they were still using has changed.
type Input struct {
	io.ReadCloser
	// Size is the task's share of its files, in bytes as they are stored.
	Size int64
	// Item is the task's item, if HasItem.
	Item    string
	HasItem bool
}

// Open returns the input of the task that List described by entry.
// Objects that a command must open by path are copied under scratch, which the caller removes.
func (s *Storage) Open(ctx context.Context, read *wire.Read, entry []byte, scratch string) (*Input, error) {
	pieces, err := decodeSplit(entry)
	if err != nil {
		return nil, err
	}
	in := &Input{}
	for _, p := range pieces {
		in.Size += p.end - p.start
	}
	if read.GetFormat() != wire.Read_FORMAT_PATHS {
		reading, interrupt := context.WithCancel(ctx)
		in.ReadCloser = &splitReader{storage: s, read: read, task: ctx, reading: reading, interrupt: interrupt, pieces: pieces}
		return in, nil
	}

	paths := make([]string, len(pieces))
	err = inParallel(ctx, requestsAtOnce, len(pieces), func(ctx context.Context, i int) (err error) {
		paths[i], err = s.source(pieces[i].Location).localPath(ctx, pieces[i].file, scratch)
		return err
	})
	if err != nil {
		return nil, err
	}
	if read.GetSplitSize() == 0 {
		in.Item, in.HasItem = paths[0], true
	}
	in.ReadCloser = pathList{strings.NewReader(strings.Join(paths, "\n") + "\n"), func() error {
		return inParallel(ctx, requestsAtOnce, len(pieces), func(ctx context.Context, i int) error {
			return s.source(pieces[i].Location).verify(ctx, pieces[i].file)
		})
	}}
	return in, nil
}

type pathList struct {
	io.Reader
	verify func() error
}

func (p pathList) Close() error { return p.verify() }

// splitReader reads pieces one after another, with one file open at a time.
type splitReader struct {
	storage       *Storage
	read          *wire.Read
	task, reading context.Context
	interrupt     context.CancelFunc

	mu sync.Mutex
	// pieces starts with the one being read, which is open if stored is set.
	pieces   split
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
	if err := r.reading.Err(); err != nil {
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
		return 0, r.blame(err)
	}
}

func (r *splitReader) open(p piece) error {
	stored, err := r.storage.source(p.Location).open(r.reading, p.file, formats.RangeOrigin(p.start), p.end)
	if err != nil {
		return err
	}
	r.stored = &storedReader{ReadCloser: stored}
	if r.content, err = r.decode(p); err != nil {
		return r.blame(err)
	}
	return nil
}

func (r *splitReader) decode(p piece) (io.Reader, error) {
	var content io.Reader = r.stored
	if r.read.GetFormat() == wire.Read_FORMAT_BYTES || p.size == 0 {
		return content, nil
	}
	if formats.IsCompressed(p.Path) && p == whole(p.file) {
		unpacked, err := formats.Unpack(p.Path, content)
		if err != nil {
			return nil, err
		}
		r.unpacked, content = unpacked, unpacked
	}
	options := recordOptions(r.read, p.file)
	switch {
	case r.read.GetFormat() == wire.Read_FORMAT_CSV:
		return formats.CSV(content, options)
	case p == whole(p.file):
		return formats.Lines(content, options)
	default:
		return formats.LinesBetween(content, p.start, p.end, options)
	}
}

func recordOptions(read *wire.Read, f file) formats.Options {
	return formats.Options{
		Name: f.Path, Encoding: read.GetEncoding(), SkipHeader: read.GetSkipHeader(), MaxBytes: wire.MaxRecordBytes,
		Delimiter: read.GetDelimiter(), Quote: read.Quote, Escape: read.Escape, AllowRagged: read.GetAllowRagged(),
	}
}

// blame finds the cause of a failed read: a change of the file, the storage, or else its content.
func (r *splitReader) blame(err error) error {
	f, stored := r.pieces[0].file, r.stored
	if changed := r.finish(); changed != nil {
		return changed
	}
	return stored.blame(f, err)
}

// finish closes the open piece, and makes sure that what was read came from the listed file.
func (r *splitReader) finish() error {
	if r.unpacked != nil {
		closeReader(r.unpacked)
	}
	closeReader(r.stored)
	f := r.pieces[0].file
	r.pieces, r.stored, r.unpacked, r.content = r.pieces[1:], nil, nil, nil
	return r.storage.source(f.Location).verify(r.task, f)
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

// storedReader remembers an error of the storage, which a decoder might pass off as bad content.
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

// blame puts a failed read of an unchanged file down to the storage, if that has failed, and else to the content.
func (s *storedReader) blame(f file, err error) error {
	if s.err != nil {
		return fmt.Errorf("reading %s: %w", f, s.err)
	}
	return wire.Fatalf(wire.ReasonBadInput, "%s: %v", f, err)
}
