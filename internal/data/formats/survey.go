package formats

import (
	"context"
	"io"
	"sync"

	"github.com/millrace-dev/millrace/internal/data/storage"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// Survey divides the files that read matches into splits, and returns for each the entry that Open takes.
// The same files always give the same entries. The fingerprint is that of the files that were divided.
func Survey(ctx context.Context, s *storage.Storage, read *wire.Read, parallelism int) (entries [][]byte, fingerprint uint64, err error) {
	r := newReading(s, read)
	listed, err := s.List(ctx, read)
	if err == nil && r.byPath {
		err = checkPathsAreLines(listed)
	}
	if err == nil {
		err = r.compareHeaders(ctx, listed)
	}
	if err != nil {
		return nil, 0, err
	}
	rules, cut := newSplitRules(read, listed, parallelism), make([]bool, len(listed))
	err = storage.InParallel(ctx, storage.RequestsAtOnce, len(listed), func(ctx context.Context, i int) error {
		if !rules.wantsCut(listed[i]) {
			return nil
		}
		return r.readStart(ctx, listed[i], func(in io.Reader) (err error) {
			cut[i], err = r.canCut(in, r.options(listed[i]))
			return err
		})
	})
	if err != nil {
		return nil, 0, err
	}
	splits, err := rules.divide(listed, cut)
	for _, split := range splits {
		entries = append(entries, split.Encode())
	}
	return entries, storage.Fingerprint(listed), err
}

// readStart opens a file for `look`, which reads only the start of it. If look fails, readStart finds the cause.
func (r reading) readStart(ctx context.Context, f storage.File, look func(io.Reader) error) error {
	from := r.storage.Source(f.Location)
	opened, err := from.Open(ctx, f, 0, headBytes)
	if err != nil {
		return err
	}
	defer func() { _ = opened.Close() }()
	stored := &storedReader{ReadCloser: opened}
	if err = look(stored); err == nil {
		return nil
	}
	if changed := from.Verify(ctx, f); changed != nil {
		return changed
	}
	return stored.explain(f, err)
}

// compareHeaders refuses files whose skipped headers name different columns. A task cannot do this, since it may see only one file.
func (r reading) compareHeaders(ctx context.Context, listed []storage.File) (err error) {
	if !r.read.GetSkipHeader() || r.header == nil {
		return nil
	}
	var longWindow sync.Mutex
	var first storage.File
	var want *header
	for ; want == nil && len(listed) > 1; listed = listed[1:] {
		first = listed[0]
		if want, err = r.headerOf(ctx, first, &longWindow); err != nil {
			return err
		}
	}
	if want == nil {
		return nil
	}
	return storage.InParallel(ctx, storage.RequestsAtOnce, len(listed), func(ctx context.Context, i int) error {
		got, err := r.headerOf(ctx, listed[i], &longWindow)
		if err != nil || got == nil || got.agrees(want) {
			return err
		}
		gotText, wantText := got.contrast(want)
		return wire.Fatalf(wire.ReasonBadInput, "%s has the header %q, but %s has %q, so read.skipHeader would mix their columns; "+
			"read them in separate steps, or give them one header", listed[i], gotText, first, wantText)
	})
}

// headerOf returns nil for a file with no records. longWindow lets only one file at a time take much memory to unpack.
func (r reading) headerOf(ctx context.Context, f storage.File, longWindow *sync.Mutex) (h *header, err error) {
	if f.Size == 0 {
		return nil, nil
	}
	err = r.readStart(ctx, f, func(in io.Reader) (err error) {
		if isCompressed(f.Path) {
			unpacked, err := unpack(f.Path, in)
			if err != nil {
				return err
			}
			if unpacked.longWindow {
				longWindow.Lock()
				defer longWindow.Unlock()
			}
			defer func() { _ = unpacked.Close() }()
			in = unpacked
		}
		h, err = r.header(in, r.options(f))
		return err
	})
	return h, err
}
