package files

import (
	"context"
	"io"
	"sync"

	"github.com/millrace-dev/millrace/internal/data/formats"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// lookAtStart gives `look` a file of which it will read little, and finds the cause if it fails.
func (s *Storage) lookAtStart(ctx context.Context, f file, look func(io.Reader) error) error {
	from := s.source(f.Location)
	opened, err := from.open(ctx, f, 0, formats.HeadBytes)
	if err != nil {
		return err
	}
	defer closeReader(opened)
	stored := &storedReader{ReadCloser: opened}
	if err = look(stored); err == nil {
		return nil
	}
	if changed := from.verify(ctx, f); changed != nil {
		return changed
	}
	return stored.blame(f, err)
}

func (s *Storage) canCut(ctx context.Context, read *wire.Read, f file) (can bool, err error) {
	err = s.lookAtStart(ctx, f, func(r io.Reader) (err error) {
		can, err = formats.CanCut(r, recordOptions(read, f))
		return err
	})
	return can, err
}

// compareHeaders refuses files whose skipped headers name different columns. No task could tell: it may see only one.
func (s *Storage) compareHeaders(ctx context.Context, read *wire.Read, listed []file) (err error) {
	if !read.GetSkipHeader() {
		return nil
	}
	var longWindow sync.Mutex
	var first file
	var want *formats.Header
	for ; want == nil && len(listed) > 1; listed = listed[1:] {
		first = listed[0]
		if want, err = s.header(ctx, read, first, &longWindow); err != nil {
			return err
		}
	}
	if want == nil {
		return nil
	}
	return inParallel(ctx, requestsAtOnce, len(listed), func(ctx context.Context, i int) error {
		got, err := s.header(ctx, read, listed[i], &longWindow)
		if err != nil || got == nil || got.Agrees(want) {
			return err
		}
		gotText, wantText := got.Contrast(want)
		return wire.Fatalf(wire.ReasonBadInput, "%s has the header %q, but %s has %q, so read.skipHeader would mix their columns; "+
			"read them in separate steps, or give them one header", listed[i], gotText, first, wantText)
	})
}

// header returns nil for a file with no records. Files that take much memory to unpack take turns by longWindow.
func (s *Storage) header(ctx context.Context, read *wire.Read, f file, longWindow *sync.Mutex) (header *formats.Header, err error) {
	if f.size == 0 {
		return nil, nil
	}
	readHeader := formats.LinesHeader
	if read.GetFormat() == wire.Read_FORMAT_CSV {
		readHeader = formats.CSVHeader
	}
	err = s.lookAtStart(ctx, f, func(r io.Reader) (err error) {
		if formats.IsCompressed(f.Path) {
			unpacked, err := formats.Unpack(f.Path, r)
			if err != nil {
				return err
			}
			if unpacked.LongWindow {
				longWindow.Lock()
				defer longWindow.Unlock()
			}
			defer closeReader(unpacked)
			r = unpacked
		}
		header, err = readHeader(r, recordOptions(read, f))
		return err
	})
	return header, err
}
