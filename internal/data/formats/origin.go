package formats

import (
	"bytes"
	"context"
	"io"
	"sync"

	"github.com/millrace-dev/millrace/internal/data/storage"
	"github.com/millrace-dev/millrace/internal/data/table"
	"github.com/millrace-dev/millrace/internal/data/writers"
)

// The lines before a piece are counted if that takes little beside reading the piece.
const alwaysCountedBytes, countedPerByte = 64 << 20, 32

// An origin turns the numbers of a piece's lines into those of its file. The zero value is for a whole file.
// Only a bad record needs its number, so the lines before the piece are counted when one is found.
type origin struct {
	input string
	// before returns how many lines come before the piece, or else the offset from which lines count.
	before func() (lines, from int64)
}

func (o origin) place(line int) table.Place {
	at := table.Place{Input: o.input, Unit: "line", Number: int64(line)}
	if o.before != nil {
		lines, from := o.before()
		at.Number, at.From = at.Number+lines, from
	}
	return at
}

func (o origin) number(line int) int64 { return o.place(line).Number }

func (r reading) originOf(ctx context.Context, p storage.Piece) origin {
	o := origin{input: p.String()}
	if p.Start == 0 {
		return o
	}
	o.before = sync.OnceValues(func() (lines, from int64) {
		if p.Start > max(alwaysCountedBytes, countedPerByte*(p.End-p.Start)) {
			return 0, p.Start
		}
		// The piece's first line follows the first LF from its origin on.
		err := r.look(ctx, p.File, 0, p.Start, func(in io.Reader) error {
			_, err := writers.Copy(writers.Cancellable(ctx, writers.Func(func(text []byte) (int, error) {
				lines += int64(bytes.Count(text, []byte{'\n'}))
				return len(text), nil
			})), io.LimitReader(in, storage.Origin(p.Start)))
			return err
		})
		if err != nil {
			return 0, p.Start
		}
		return lines + 1, 0
	})
	return o
}
