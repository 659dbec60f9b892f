package formats

import (
	"context"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/millrace-dev/millrace/internal/data/storage"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// ComparesHeaders reports whether a read takes fields by position from files that name them, so that the names must agree.
func ComparesHeaders(read *wire.Read) bool {
	f := formatOf(read)
	return read.GetColumns() == nil && (f.header != nil && read.GetSkipHeader() || f.rowsByRanges != nil)
}

// compareHeaders refuses files whose headers name different columns. A task cannot do this, since it may see only one file.
func (s *survey) compareHeaders(ctx context.Context) error {
	if !ComparesHeaders(s.read) || (len(s.files) < 2 && s.required == nil) {
		return nil
	}
	headers, err := s.readHeaders(ctx)
	if err != nil {
		return err
	}
	want, whose, remedy := s.required, "the stream's input", "give it that header, or edit the job to suit the new one"
	if model := s.model(headers); want == nil && model >= 0 {
		want, whose, remedy = headers[model], s.files[model].String(), "read them in separate steps, or give them one header"
	}
	byPosition := "read.skipHeader"
	if s.rowsByRanges != nil {
		byPosition = "reading them whole"
	}
	if s.isTable() {
		remedy += ", or name the columns in read.columns"
	}
	for i, got := range headers {
		if got == nil || got == want || got.agrees(want) {
			continue
		}
		gotText, wantText := got.contrast(want)
		err := wire.Fatalf(wire.ReasonBadInput, "%s has the header %q, but %s has %q, so %s would mix their columns; %s",
			s.files[i], gotText, whose, wantText, byPosition, remedy)
		if err := s.blame(i, err); err != nil {
			return err
		}
	}
	return nil
}

// model returns the index of the header that the others must agree with, or -1 if there is none.
func (s *survey) model(headers []*header) int {
	if s.read.DefersFaults() {
		return commonest(headers)
	}
	return slices.IndexFunc(headers, func(h *header) bool { return h != nil })
}

// readHeaders returns each file's header, or nil if it has none or is bad. Equal headers are one pointer.
func (s *survey) readHeaders(ctx context.Context) ([]*header, error) {
	type identity struct {
		text    string
		columns int
	}
	var longWindow, mu sync.Mutex
	headers, seen := make([]*header, len(s.files)), map[identity]*header{}
	return headers, storage.InParallel(ctx, storage.RequestsAtOnce, len(s.files), func(ctx context.Context, i int) error {
		h, err := s.headerOf(ctx, s.files[i], &longWindow)
		if h == nil || err != nil {
			return s.blame(i, err)
		}
		mu.Lock()
		defer mu.Unlock()
		id := identity{h.text, len(h.columns)}
		if seen[id] == nil {
			seen[id] = h
		}
		headers[i] = seen[id]
		return nil
	})
}

// commonest returns the index of a header that names the columns that most do, in their commonest spelling.
// The earlier one wins a tie. It returns -1 if there is no header.
func commonest(headers []*header) int {
	spellings := map[*header]int{}
	for _, h := range headers {
		if h != nil {
			spellings[h]++
		}
	}
	tableOf, tables := map[*header]string{}, map[string]int{}
	for h, files := range spellings {
		tableOf[h] = h.separator + strings.ToLower(strings.Join(h.columns, "\n"))
		tables[tableOf[h]] += files
	}
	best, most := -1, []int{0, 0}
	for i, h := range headers {
		if votes := []int{tables[tableOf[h]], spellings[h]}; h != nil && slices.Compare(votes, most) > 0 {
			best, most = i, votes
		}
	}
	return best
}

// headerOf returns nil for a file with no records.
func (r reading) headerOf(ctx context.Context, f storage.File, longWindow *sync.Mutex) (h *header, err error) {
	if r.rowsByRanges != nil && f.Size > 0 {
		return parquetHeader(ctx, r, f)
	}
	err = r.lookInside(ctx, f, longWindow, func(in io.Reader) (err error) {
		h, err = r.header(in, r.options(f))
		return err
	})
	return h, err
}

// lookInside is look at the start of a file's content, unless the file is empty. longWindow lets only one file at a
// time take much memory to unpack.
func (r reading) lookInside(ctx context.Context, f storage.File, longWindow *sync.Mutex, at func(io.Reader) error) error {
	if f.Size == 0 {
		return nil
	}
	return r.look(ctx, f, 0, headBytes, func(in io.Reader) error {
		if !isCompressed(f.Path) {
			return at(in)
		}
		unpacked, err := unpack(f.Path, in)
		if err != nil {
			return err
		}
		if unpacked.longWindow {
			longWindow.Lock()
			defer longWindow.Unlock()
		}
		defer func() { _ = unpacked.Close() }()
		return at(unpacked)
	})
}
