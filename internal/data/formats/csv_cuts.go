package formats

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/millrace-dev/millrace/internal/data/storage"
)

// A line of a CSV file either starts a record, or goes on with a field in quotes. To cut a file exactly, the Survey
// follows both readings from the first line after each cut. The second mostly ends in a fault at the next quote. If it
// does not, the two soon agree on the start of some later record, and the cut goes there. If they do not agree before
// the next cut, this one is given up. So a file is read little where it has quotes, and at most twice.

// maxFaultsNearCut bounds the search for a cut among records that cannot be parsed.
const maxFaultsNearCut = 100

// canCutCSV reports whether the file that r reads can be parsed from the middle.
func canCutCSV(r io.Reader, o options) (bool, error) {
	head, err := io.ReadAll(io.LimitReader(r, headBytes))
	if _, wide := byteOrderMark(head); err != nil || wide != nil || o.Encoding != "" && !strings.EqualFold(o.Encoding, "UTF-8") {
		return false, err
	}
	c, _, err := newCSVReader(io.MultiReader(bytes.NewReader(head), r), nil, o)
	return err == nil && c.shapes.end != cr, err
}

// csvCuts finds the cuts of one file.
type csvCuts struct {
	*survey
	file storage.File
	dialect
	// A cut falls between two records of this width, unless it is 0. A reader's checks are then as they would be with no cut.
	width int
	// rowsStart is not before the header's end.
	rowsStart int64
	cuts      []csvCut
}

type csvCut struct {
	// line is where the search starts, and until where the next one does. line is 0 if no line starts in the piece.
	line, until int64
	// at is the cut, or 0 if none was found.
	at int64
	// If the line is inside quotes, their record ends at quotedEnd. That is 0 if it cannot be inside quotes, and
	// stillOpen holds if that depends on the next cut.
	quotedEnd int64
	stillOpen bool
}

func alignCSV(ctx context.Context, s *survey, all []*alignment) error {
	searches := map[*alignment]*csvCuts{}
	for _, a := range all {
		searches[a] = &csvCuts{survey: s, file: s.files[a.file], cuts: make([]csvCut, len(a.starts))}
	}
	phases := []func(ctx context.Context, a *alignment, piece int) error{
		func(ctx context.Context, a *alignment, piece int) error { return searches[a].readHead(ctx, piece) },
		func(ctx context.Context, a *alignment, piece int) error {
			return searches[a].findLine(ctx, a.starts, piece)
		},
		func(ctx context.Context, a *alignment, piece int) error { return searches[a].findCut(ctx, piece) },
	}
	for _, phase := range phases {
		if err := s.eachPiece(ctx, all, phase); err != nil {
			return err
		}
		for _, c := range searches {
			c.setBounds()
		}
	}
	for a, c := range searches {
		c.settle(a.starts)
	}
	return nil
}

func (c *csvCuts) readHead(ctx context.Context, piece int) error {
	if piece > 0 {
		return nil
	}
	c.rowsStart = c.file.Size // A file whose start is bad gets no cut.
	return c.look(ctx, c.file, 0, csvSampleBytes, func(in io.Reader) error {
		o := c.options(c.file)
		head, _, err := newCSVReader(in, nil, o)
		if err == nil {
			err = head.readHeader(o)
		}
		if err != nil {
			return err
		}
		if c.dialect, c.rowsStart = head.dialect, head.in.offset+int64(len(utf8Mark)); !o.AllowRagged {
			c.width = head.shapes.width
		}
		return nil
	})
}

// findLine finds the first line of a piece whose line end, before it, is surely not escaped.
func (c *csvCuts) findLine(ctx context.Context, starts []int64, piece int) error {
	from, end := max(starts[piece], c.rowsStart), c.file.Size
	if piece+1 < len(starts) {
		end = starts[piece+1]
	}
	if piece == 0 || from >= end {
		return nil
	}
	return c.look(ctx, c.file, from, from+1, func(stored io.Reader) error {
		in, last := &window{from: io.LimitReader(stored, end-from), offset: from}, byte(0)
		for known := c.escape == ""; !in.ended; in.advance(len(in.unread)) {
			if err := errors.Join(in.fill(), ctx.Err()); err != nil {
				return err
			}
			for i, b := range in.unread {
				if b == '\n' && known && (c.escape == "" || last != c.escape[len(c.escape)-1]) {
					c.cuts[piece].line = in.offset + int64(i) + 1
					return nil
				}
				if b != '\r' {
					last, known = b, true
				}
			}
		}
		return nil
	})
}

func (c *csvCuts) setBounds() {
	until := c.file.Size
	for i := len(c.cuts) - 1; i > 0; i-- {
		if c.cuts[i].until = until; c.cuts[i].line > 0 {
			until = c.cuts[i].line
		}
	}
}

func (c *csvCuts) parseAt(ctx context.Context, offset int64, use func(*parser) error) error {
	return c.look(ctx, c.file, offset, offset+1, func(in io.Reader) error {
		cancellable := readerFunc(func(p []byte) (int, error) {
			n, err := in.Read(p)
			return n, errors.Join(err, ctx.Err())
		})
		return use(newParser(&window{from: cancellable, offset: offset}, c.dialect, c.options(c.file).MaxBytes))
	})
}

func (c *csvCuts) findCut(ctx context.Context, piece int) error {
	cut := &c.cuts[piece]
	if cut.line == 0 {
		return nil
	}
	return c.parseAt(ctx, cut.line, func(inQuotes *parser) error {
		if err := c.followQuoted(inQuotes, cut); err != nil {
			return err
		}
		err := c.parseAt(ctx, cut.line, func(atRecord *parser) error {
			if cut.quotedEnd == 0 {
				inQuotes = atRecord
			}
			return c.findAgreement(atRecord, inQuotes, cut)
		})
		if err != nil {
			return explainedError{err}
		}
		return nil
	})
}

// followQuoted takes the cut's line to be inside quotes, and moves p to the end of their record.
func (c *csvCuts) followQuoted(p *parser, cut *csvCut) error {
	if c.quote == "" {
		return nil
	}
	longest := cut.line + int64(p.maxStoredBytes())
	closed, err := p.skipQuoted(min(cut.until, longest))
	if err != nil || !closed {
		cut.stillOpen = cut.until < min(longest, c.file.Size)
		return err
	}
	for {
		switch err := p.parse(afterQuotes); {
		case err == nil:
			p.accept()
			cut.quotedEnd = p.in.offset
			return nil
		case !errors.Is(err, errShort):
			return nil // A record that cannot be parsed ends with its first line, so the cut's line is not in one.
		}
		if err := p.in.fill(); err != nil {
			return err
		}
	}
}

// findAgreement moves the parser that is behind, until both are at one record, and then on to a fit place for a cut.
func (c *csvCuts) findAgreement(one, other *parser, cut *csvCut) error {
	for faults, lastFits := 0, false; faults < maxFaultsNearCut; {
		if other.in.offset < one.in.offset {
			one, other = other, one
		}
		if one.in.offset == other.in.offset {
			other = one
		}
		if other.in.offset >= cut.until {
			return nil
		}
		err := one.readRecord()
		fits := one == other && err == nil && !one.shape.blank && (c.width == 0 || one.shape.fields == c.width)
		switch {
		case errors.Is(err, errShort):
			if err := one.in.fill(); err != nil {
				return err
			}
			continue
		case fits && lastFits:
			cut.at = one.in.offset
			return nil
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			line, err := one.firstLine()
			if err != nil {
				return err
			}
			one.in.advance(len(line))
			faults++
		default:
			one.accept()
		}
		lastFits = fits && one.shape.end != cr // A piece starts after an LF.
	}
	return nil
}

// settle keeps the cuts that are certain, from the last to the first. The piece of any other is left empty.
func (c *csvCuts) settle(starts []int64) {
	next, quotedEnd := c.file.Size, int64(0)
	for i := len(c.cuts) - 1; i > 0; i-- {
		switch cut := c.cuts[i]; {
		case cut.line == 0:
		case cut.stillOpen && quotedEnd > 0:
		default:
			if quotedEnd = cut.quotedEnd; cut.at > 0 {
				next = cut.at
			}
		}
		starts[i] = next
	}
}
