package formats

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/millrace-dev/millrace/internal/data/storage"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// A task usually finds the first line of its piece by itself, and reads past the piece's end to finish its last. That
// will not do for records of several lines, which only counting can tell apart, nor for a piece that is hashed, which
// must hold all that its task reads, nor for CSV and Parquet. The Survey moves such cuts forward to where records start.

// alignment moves the cuts of one file.
type alignment struct {
	file   int
	starts []int64
	// lineEnds[i] counts the LFs before the origin of piece i, and its last element all of the file's. Where every line
	// is a record, only the first LF after each origin counts, so that little is read.
	lineEnds []int64
	// wanted[i] is the number of the LF that piece i is to follow, and its last element that of the LF that ends the
	// last whole record. found has the offset after each.
	wanted, found []int64
}

// alignCuts changes starts in place.
func (s *survey) alignCuts(ctx context.Context, starts [][]int64, by divider) error {
	var all []*alignment
	for i, cuts := range starts {
		if cuts != nil && (!s.isTable() || !by.aligned(s.files[i])) {
			all = append(all, &alignment{file: i, starts: cuts})
		}
	}
	switch s.read.GetFormat() {
	case wire.Read_FORMAT_CSV:
		return alignCSV(ctx, s, all)
	case wire.Read_FORMAT_PARQUET:
		return alignParquet(ctx, s, all)
	}
	return s.alignLines(ctx, all)
}

// alignLines reads each byte at most three times, and all pieces in parallel.
func (s *survey) alignLines(ctx context.Context, all []*alignment) error {
	perRecord := int64(max(s.read.GetLinesPerRecord(), 1))
	all = slices.DeleteFunc(all, func(a *alignment) bool { return perRecord == 1 && (!s.read.GetByInput() || s.files[a.file].InBucket()) })
	for _, a := range all {
		a.lineEnds, a.found = make([]int64, len(a.starts)+1), make([]int64, len(a.starts)+1)
	}
	err := s.eachPiece(ctx, all, func(ctx context.Context, a *alignment, i int) (err error) {
		most := s.files[a.file].Size
		if perRecord == 1 {
			most = 1
		}
		a.lineEnds[i+1], _, err = s.countLineEnds(ctx, a, i, most)
		return err
	})
	if err != nil {
		return err
	}
	for _, a := range all {
		a.chooseLineEnds(perRecord, s.read.GetSkipHeader())
	}
	err = s.eachPiece(ctx, all, func(ctx context.Context, a *alignment, i int) (err error) {
		if a.found[i+1], err = s.findLineEnd(ctx, a, i+1); err == nil && i+1 == len(a.starts) && perRecord > 1 {
			err = s.checkTail(ctx, s.files[a.file], a.found[i+1])
		}
		return err
	})
	for _, a := range all {
		for i := 1; i < len(a.starts); i++ {
			a.starts[i] = max(a.found[i], a.starts[i-1])
			if perRecord > 1 && a.wanted[i] >= a.wanted[len(a.starts)] {
				a.starts[i] = s.files[a.file].Size // What follows may be only blank lines, which would leave a task with no input.
			}
		}
	}
	return err
}

func (s *survey) eachPiece(ctx context.Context, all []*alignment, do func(ctx context.Context, a *alignment, piece int) error) error {
	var owners []*alignment
	var pieces []int
	for _, a := range all {
		for i := range a.starts {
			owners, pieces = append(owners, a), append(pieces, i)
		}
	}
	return storage.InParallel(ctx, storage.RequestsAtOnce, len(pieces), func(ctx context.Context, i int) error {
		return s.blame(owners[i].file, do(ctx, owners[i], pieces[i]))
	})
}

// chooseLineEnds sums the counts of each piece, and sets wanted.
func (a *alignment) chooseLineEnds(perRecord int64, skipHeader bool) {
	var header int64
	if skipHeader && perRecord > 1 {
		header = 1
	}
	last := len(a.starts)
	a.wanted = make([]int64, last+1)
	for i := 1; i <= last; i++ {
		a.lineEnds[i] += a.lineEnds[i-1]
		a.wanted[i] = header + (max(a.lineEnds[i]-header, 0)/perRecord+1)*perRecord
	}
	if a.wanted[last] -= perRecord; a.wanted[last] == header {
		a.wanted[last] = 0
	}
}

// findLineEnd returns the offset after the LF wanted[i], or the file's size if it has no such LF.
// It returns 0 for a cut that wants the same LF as the one before, so that no LF is sought many times.
func (s *survey) findLineEnd(ctx context.Context, a *alignment, i int) (int64, error) {
	if a.wanted[i] == 0 || i < len(a.starts) && a.wanted[i] == a.wanted[i-1] {
		return 0, nil
	}
	next, _ := slices.BinarySearch(a.lineEnds, a.wanted[i])
	if next == len(a.lineEnds) {
		return s.files[a.file].Size, nil
	}
	_, offset, err := s.countLineEnds(ctx, a, next-1, a.wanted[i]-a.lineEnds[next-1])
	return offset, err
}

// countLineEnds counts the LFs from the origin of a piece to that of the next, but stops after `most`.
// It also returns the offset at which it stopped.
func (s *survey) countLineEnds(ctx context.Context, a *alignment, piece int, most int64) (count, offset int64, err error) {
	f := s.files[a.file]
	offset, end := storage.Origin(a.starts[piece]), f.Size
	if piece+1 < len(a.starts) {
		end = storage.Origin(a.starts[piece+1])
	}
	// The LFs that are sought are mostly near, so a bucket is asked for little at first.
	err = s.look(ctx, f, offset, offset+min(end-offset, most), func(in io.Reader) error {
		buffer := make([]byte, min(end-offset, 64<<10))
		for offset < end && count < most {
			n, err := io.ReadFull(in, buffer[:min(int64(len(buffer)), end-offset)])
			if err = errors.Join(err, ctx.Err()); err != nil {
				return err
			}
			chunk := buffer[:n]
			if here := int64(bytes.Count(chunk, []byte("\n"))); count+here < most {
				count, offset = count+here, offset+int64(n)
				continue
			}
			for ; count < most; count++ {
				length := bytes.IndexByte(chunk, '\n') + 1
				chunk, offset = chunk[length:], offset+int64(length)
			}
		}
		return nil
	})
	return count, offset, err
}

// checkTail refuses a file with an incomplete record from this offset on. Its last task would too, but the others
// might meanwhile pass on records that a lost line has shifted.
func (s *survey) checkTail(ctx context.Context, f storage.File, start int64) error {
	return s.look(ctx, f, storage.Origin(start), f.Size, func(in io.Reader) error {
		lines, err := s.decodeRange(in, start, f.Size, s.options(f))
		if err == nil {
			_, err = io.Copy(io.Discard, s.wholeRecords(lines))
		}
		return err
	})
}
