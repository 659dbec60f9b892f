package formats

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/millrace-dev/millrace/internal/data/storage"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// storedReader remembers an error of the storage. A decoder might report that error as bad content, which is never retried.
type storedReader struct {
	// It has a stream, or else readRange.
	stream    io.ReadCloser
	readRange func(p []byte, offset int64) error
	err       atomic.Pointer[error]
}

// inOrder opens a file at start, for a caller that reads little further than end.
func (r reading) inOrder(ctx context.Context, f storage.File, start, end int64) (*storedReader, error) {
	return asStored(r.storage.Source(f.Location).Open(ctx, f, start, end))
}

func asStored(stream io.ReadCloser, err error) (*storedReader, error) {
	if err != nil {
		return nil, err
	}
	return &storedReader{stream: stream}, nil
}

// byRanges opens a file for ReadAt.
func (r reading) byRanges(ctx context.Context, f storage.File) *storedReader {
	return &storedReader{readRange: func(p []byte, offset int64) error { return r.storage.Source(f.Location).ReadRange(ctx, f, p, offset) }}
}

func (s *storedReader) Read(p []byte) (int, error) {
	n, err := s.stream.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		s.err.Store(new(err))
	}
	return n, err
}

// ReadAt must be asked only for bytes that the file has.
func (s *storedReader) ReadAt(p []byte, offset int64) (int, error) {
	if err := s.readRange(p, offset); err != nil {
		s.err.Store(&err)
		return 0, err
	}
	return len(p), nil
}

func (s *storedReader) Close() error {
	if s.stream == nil {
		return nil
	}
	return s.stream.Close()
}

// explain attributes a failed read of an unchanged file to the storage, if the storage has failed, and else to the content.
func (s *storedReader) explain(f storage.File, err error) error {
	if failed := s.err.Load(); failed != nil {
		return fmt.Errorf("reading %s: %w", f, *failed)
	}
	if explained, ok := errors.AsType[explainedError](err); ok {
		return explained.error
	}
	return wire.Fatalf(wire.ReasonBadInput, "%s: %v", f, err)
}

// explainedError comes from a second look at a file, which has found the cause already.
type explainedError struct{ error }
