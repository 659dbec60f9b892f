package formats

import (
	"context"
	"io"
	"slices"
	"sync"

	"github.com/millrace-dev/millrace/internal/data/storage"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// Survey divides the files that read matches into splits, and returns for each the entry that Open takes.
// The same files always give the same entries, except that a read by input also records when they were last touched.
// The fingerprint is that of the files that were divided.
//
// earlier is nil, or the entries of a Survey of the same read. Unless a file has been added since, or files may
// no longer be packed, every file then stays in the tasks that it had, and a task that is left with nothing gets an empty entry.
func Survey(ctx context.Context, s *storage.Storage, read *wire.Read, parallelism int, earlier [][]byte) (entries [][]byte, fingerprint uint64, err error) {
	listed, err := s.List(ctx, read, read.GetListedBefore() && len(earlier) > 0)
	if err != nil {
		return nil, 0, err
	}
	var by divider = newSplitRules(read, listed, parallelism)
	if len(earlier) > 0 {
		before, err := parseEarlier(earlier)
		if err != nil {
			return nil, 0, err
		}
		if !slices.ContainsFunc(listed, before.lacks) && !before.packsUnasked(read) {
			by = resumedRules{before, newSplitRules(read, listed, parallelism)}
		}
	}
	entries, err = newSurvey(s, read, listed).entries(ctx, by)
	return entries, storage.Fingerprint(listed), err
}

// Divide is Survey for the files of a Stream's batch, which have been listed already. They must have the header, if there is one.
func Divide(ctx context.Context, s *storage.Storage, read *wire.Read, listed []storage.File, parallelism int, header *Header) ([][]byte, error) {
	survey := newSurvey(s, read, listed)
	survey.required = header.parsed()
	return survey.entries(ctx, newSplitRules(read, listed, parallelism))
}

func newSurvey(s *storage.Storage, read *wire.Read, files []storage.File) *survey {
	return &survey{reading: newReading(s, read), files: files, faults: map[int]storage.Fault{}}
}

func (s *survey) entries(ctx context.Context, by divider) (entries [][]byte, err error) {
	splits, err := s.run(ctx, by)
	if err != nil {
		return nil, err
	}
	entries = make([][]byte, len(splits))
	for i, split := range splits {
		entries[i] = split.Encode()
	}
	return entries, nil
}

// A divider decides how files are cut, and which pieces share a task.
type divider interface {
	// pieces is the most pieces that a file may be cut into, if its content allows. starts says where they should begin.
	pieces(f storage.File) int64
	starts(f storage.File) []int64
	// aligned reports whether those starts are already where the file's records begin.
	aligned(f storage.File) bool
	// divide makes tasks of the pieces of each file. A piece of a cut file may be empty.
	divide(files [][]storage.Piece) ([]storage.Split, error)
}

// survey is one run of Survey.
type survey struct {
	reading
	files []storage.File
	// required is the header of a Stream's files, or nil.
	required *header

	mu sync.Mutex
	// faults has, by index, the files that have been found bad.
	faults map[int]storage.Fault
}

func (s *survey) run(ctx context.Context, by divider) ([]storage.Split, error) {
	for i := 0; s.byPath && i < len(s.files); i++ {
		if err := s.blame(i, checkPathIsALine(s.files[i])); err != nil {
			return nil, err
		}
	}
	if err := s.compareHeaders(ctx); err != nil {
		return nil, err
	}
	if err := s.findJSONColumns(ctx); err != nil {
		return nil, err
	}
	starts, err := s.chooseCuts(ctx, by)
	if err == nil {
		err = s.alignCuts(ctx, starts, by)
	}
	if err != nil {
		return nil, err
	}
	pieces, fileOf := s.cut(starts)
	if s.read.GetByInput() {
		if err := s.storage.Volumes.Hash(ctx, pieces, func(i int, err error) error { return s.blame(fileOf[i], err) }); err != nil {
			return nil, err
		}
	}
	byFile := make([][]storage.Piece, len(s.files))
	for i, f := range s.files {
		n := max(len(starts[i]), 1)
		byFile[i], pieces = pieces[:n:n], pieces[n:]
		s.addContext(byFile[i])
		if fault, bad := s.faults[i]; bad {
			f.Fault = fault
			byFile[i] = []storage.Piece{f.Whole()}
		}
	}
	return by.divide(byFile)
}

// addContext gives each hashed piece of a file a hash of what else its rows depend on: the header of a CSV file, or
// all of a Parquet file, whose row groups may reach past their piece.
func (s *survey) addContext(pieces []storage.Piece) {
	var context uint64
	for i, p := range pieces {
		if len(pieces) > 1 && p.Hash != 0 && (s.rowsByRanges != nil || i == 0 && s.read.GetFormat() == wire.Read_FORMAT_CSV) {
			context += wire.DigestTerm(uint32(i), p.Hash)
		}
	}
	for i := range pieces {
		pieces[i].Context = context
	}
}

// blame keeps a file's fatal error for the file's own task, if the read defers faults. It returns any other error.
func (s *survey) blame(file int, err error) error {
	if !s.read.DefersFaults() || !wire.IsFatal(err) {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, known := s.faults[file]; !known {
		s.faults[file] = storage.Fault{Reason: wire.FailureOf(err).GetReason(), Message: wire.FailureOf(err).GetMessage()}
	}
	return nil
}

// chooseCuts returns where the pieces of each file start, or nil for a file that stays whole.
func (s *survey) chooseCuts(ctx context.Context, by divider) ([][]int64, error) {
	var large []int
	for i, f := range s.files {
		if _, bad := s.faults[i]; !bad && s.canCut != nil && f.Size > 0 && by.pieces(f) > 1 {
			large = append(large, i)
		}
	}
	allowed := make([]bool, len(large))
	err := storage.InParallel(ctx, storage.RequestsAtOnce, len(large), func(ctx context.Context, i int) error {
		f := s.files[large[i]]
		return s.blame(large[i], s.look(ctx, f, 0, headBytes, func(in io.Reader) (err error) {
			allowed[i], err = s.canCut(in, s.options(f))
			return err
		}))
	})
	if err != nil {
		return nil, err
	}
	starts, tasks := make([][]int64, len(s.files)), int64(0)
	for i, file := range large {
		if f := s.files[file]; allowed[i] {
			if tasks += by.pieces(f); tasks > wire.MaxTasks {
				return nil, tooManyTasks(f)
			}
			starts[file] = by.starts(f)
		}
	}
	return starts, nil
}

// cut returns the pieces of all files in order, and the index of each piece's file.
func (s *survey) cut(starts [][]int64) (pieces []storage.Piece, fileOf []int) {
	pieces = make([]storage.Piece, 0, len(s.files))
	for i, f := range s.files {
		pieces, fileOf = append(pieces, f.Whole()), append(fileOf, i)
		for n := 1; n < len(starts[i]); n++ {
			pieces[len(pieces)-1].End = starts[i][n]
			pieces, fileOf = append(pieces, storage.Piece{File: f, Start: starts[i][n], End: f.Size}), append(fileOf, i)
		}
	}
	return pieces, fileOf
}

// look opens a file at start for `at`, which reads little further than end. If that fails, look finds the cause.
func (r reading) look(ctx context.Context, f storage.File, start, end int64, at func(io.Reader) error) error {
	stored, err := r.inOrder(ctx, f, start, end)
	if err != nil {
		return err
	}
	defer func() { _ = stored.Close() }()
	if err = at(stored); err == nil {
		return nil
	}
	return r.explainLook(ctx, f, stored, err)
}

func (r reading) explainLook(ctx context.Context, f storage.File, stored *storedReader, err error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if changed := r.storage.Source(f.Location).Verify(ctx, f); changed != nil {
		return changed
	}
	return stored.explain(f, err)
}
