package files

import (
	"context"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/millrace-dev/millrace/internal/protocol/location"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// List divides the files that read matches into tasks, and returns for each the entry that Open takes.
// The same files always give the same entries. The fingerprint is that of this very listing.
func (s *Storage) List(ctx context.Context, read *wire.Read, parallelism int) (entries [][]byte, fingerprint uint64, err error) {
	listed, err := s.list(ctx, read)
	if err != nil {
		return nil, 0, err
	}
	entries, err = s.entriesOf(ctx, read, listed, parallelism)
	return entries, fingerprintOf(listed), err
}

func (s *Storage) entriesOf(ctx context.Context, read *wire.Read, listed []file, parallelism int) ([][]byte, error) {
	if err := checkPathsAreLines(read, listed); err != nil {
		return nil, err
	}
	if err := s.compareHeaders(ctx, read, listed); err != nil {
		return nil, err
	}
	rules := newSplitRules(read, listed, parallelism)
	cut := make([]bool, len(listed))
	err := inParallel(ctx, requestsAtOnce, len(listed), func(ctx context.Context, i int) (err error) {
		if rules.wantsCut(listed[i]) {
			cut[i], err = s.canCut(ctx, read, listed[i])
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	splits, err := rules.divide(listed, cut)
	if err != nil {
		return nil, err
	}
	entries := make([][]byte, len(splits))
	for i, sp := range splits {
		entries[i] = sp.encode()
	}
	return entries, nil
}

// checkPathsAreLines refuses a file whose path a command would take for two.
func checkPathsAreLines(read *wire.Read, listed []file) error {
	if read.GetFormat() != wire.Read_FORMAT_PATHS {
		return nil
	}
	for _, f := range listed {
		given := f.Path
		if f.Scheme == location.S3 {
			given = path.Base(given)
		}
		if strings.ContainsAny(given, "\r\n") {
			return wire.Fatalf(wire.ReasonBadInput, "%q has a line break in its name, so its path cannot be given as a line; rename it, or use format Bytes", f)
		}
	}
	return nil
}

// matchedFile is a file that a pattern matches.
type matchedFile struct {
	file
	// doubted holds if it may be unfinished or a spare copy, and the pattern does not ask for such files.
	doubted bool
}

// list returns each matching file once, in byte order of path.
func (s *Storage) list(ctx context.Context, read *wire.Read) ([]file, error) {
	byPath := map[string]matchedFile{}
	for _, pattern := range read.GetPaths() {
		matched, err := s.match(ctx, pattern)
		if err != nil {
			return nil, err
		}
		if len(matched) == 0 && !read.GetAllowEmpty() {
			return nil, noInput(pattern)
		}
		for _, f := range matched {
			name := f.String()
			if earlier, found := byPath[name]; !found || earlier.doubted {
				byPath[name] = f
			}
		}
	}
	listed := make([]file, 0, len(byPath))
	for _, name := range slices.Sorted(maps.Keys(byPath)) {
		f := byPath[name]
		if f.doubted {
			return nil, wire.Fatalf(wire.ReasonBadInput, "%s is named like an unfinished file or a spare copy; "+
				"remove it or narrow read.paths, or, if it is data, add a path that spells out the end of its name", name)
		}
		listed = append(listed, f.file)
	}
	for _, replaced := range read.GetReplaced() {
		if err := s.volumes.checkOutside(replaced, listed); err != nil {
			return nil, err
		}
	}
	return listed, nil
}

func (s *Storage) match(ctx context.Context, pattern string) ([]matchedFile, error) {
	l, err := location.Parse(pattern)
	if err != nil {
		return nil, wire.Fatalf(wire.ReasonBadInput, "%v", err)
	}
	globs, err := location.Compile(l.Path)
	if err != nil {
		return nil, wire.Fatalf(wire.ReasonBadInput, "path %q: %v", pattern, err)
	}
	l.Path = ""
	var matched []matchedFile
	for _, glob := range globs {
		more, err := s.source(l).match(ctx, l, glob)
		if err != nil {
			return nil, err
		}
		for _, f := range more {
			matched = append(matched, matchedFile{f, glob.Doubts(path.Base(f.Path))})
		}
	}
	return matched, nil
}

func noInput(pattern string) error {
	hint := "set read.allowEmpty if that is expected"
	if strings.ContainsAny(pattern, "[{") {
		hint = `write \ before a [ or { that is part of a name, or ` + hint
	}
	return wire.Fatalf(wire.ReasonNoInput, "no file matches %s; %s", pattern, hint)
}

// closeReader closes what was only read, so that an error can lose nothing.
func closeReader(c io.Closer) { _ = c.Close() }
