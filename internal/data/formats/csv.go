package formats

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/millrace-dev/millrace/internal/data/storage"
	"github.com/millrace-dev/millrace/internal/data/table"
)

// csvSampleBytes is how much of a file's start its dialect and its width are judged by.
const csvSampleBytes = 64 << 10

// csvReader gives the records that the parser finds, once each has been checked. Each field is escaped.
//
// Unlike encoding/csv it bounds a record's memory, ends records at a lone CR, takes any quote and escape, and allows
// a quote inside an unquoted field while still refusing one that is never closed.
type csvReader struct {
	*parser
	shapes shapeChecker
	// strict makes each record of another width a bad one, for the reads that must know which field is which.
	// named is how many fields it must then have.
	strict bool
	named  int
	bad    *table.BadRecords

	rows  csvRows
	plain plainRecords
}

// csvRowsOf reads a piece of a CSV file. A piece of a cut file has whole records, and takes the rest from the file's start.
func csvRowsOf(ctx context.Context, r reading, p storage.Piece, content io.Reader, o options) (table.Reader, error) {
	if p.IsWhole() {
		return openCSV(content, nil, o)
	}
	var head *csvReader
	var sample []byte
	err := r.look(ctx, p.File, 0, csvSampleBytes, func(in io.Reader) (err error) {
		if head, sample, err = newCSVReader(in, nil, o); err == nil && p.Start > 0 {
			head.setOrigin(origin{}) // The header's lines need no counting.
			err = head.readHeader(o)
		}
		return err
	})
	if err != nil {
		return nil, explainedError{err}
	}
	content = io.LimitReader(content, p.End-storage.Origin(p.Start))
	if p.Start == 0 {
		return openCSV(content, sample, o)
	}
	if _, err := io.ReadFull(content, make([]byte, 1)); err != nil { // The byte at the origin ends the piece before.
		return nil, err
	}
	if content, err = decoded(content, o.Encoding, p.Start); err != nil {
		return nil, err
	}
	head.in, head.line = &window{from: content}, 1
	head.setOrigin(o.Origin)
	head.shapes.resume()
	return head, nil
}

func openCSV(content io.Reader, sample []byte, o options) (table.Reader, error) {
	c, _, err := newCSVReader(content, sample, o)
	if err != nil {
		return nil, err
	}
	return c, c.readHeader(o)
}

// newCSVReader starts at the beginning of a file. It takes a sample from there, unless it is given one.
func newCSVReader(r io.Reader, sample []byte, o options) (_ *csvReader, _ []byte, err error) {
	in := &window{}
	if in.from, err = text(r, lineBufferSize, o); err != nil {
		return nil, nil, err
	}
	own, err := in.peek(csvSampleBytes)
	if err != nil {
		return nil, nil, err
	}
	if sample == nil {
		sample = own
	}
	d, declared, err := chooseDialect(sample, o)
	if err != nil {
		return nil, nil, err
	}
	start := func(in *window) *parser {
		p := newParser(in, d, o.MaxBytes)
		if declared > 0 {
			in.advance(declared)
			if p.readRecord() == nil { // This is the end of the declaration's line.
				p.accept()
			}
		}
		return p
	}
	shapes := firstShapes(start(&window{unread: sample, ended: true}), len(sample) < csvSampleBytes)
	c := &csvReader{parser: start(in), shapes: newShapeChecker(d, shapes, o), strict: o.Columns != nil || o.Bad != nil, bad: o.Bad}
	c.named, c.plain = c.shapes.width, newPlainRecords(d)
	c.setOrigin(o.Origin)
	return c, sample, nil
}

func (c *csvReader) setOrigin(o origin) {
	c.origin, c.shapes.origin = o, o
	c.rows.batch.Place = func(row int) table.Place { return o.place(c.rows.lines[row]) }
}

// readHeader passes the header, if there is one, and finds the columns in it.
func (c *csvReader) readHeader(o options) error {
	if !o.SkipHeader && o.Columns == nil {
		return nil
	}
	if err := c.nextNonBlank(); err != nil || o.Columns == nil {
		return unlessEOF(err)
	}
	names := strings.Split(strings.TrimSuffix(string(c.record), "\n"), "\t")
	for i, name := range names {
		names[i] = strings.TrimSpace(string(table.Unescape([]byte(name), new([]byte))))
	}
	tableWidth := c.shapes.width
	c.shapes.width, c.named = len(names), len(names)
	for c.named > 1 && names[c.named-1] == "" {
		c.named--
	}
	choice, err := chooseColumns(o, names[:c.named], func(name string) (int, bool, error) { return findName(names, name) })
	if err == nil {
		c.rows.choose(choice, len(names))
	} else if c.named == 1 && tableWidth > 1 {
		err = fmt.Errorf("%w, or remove the title above the header", err)
	}
	return err
}

// findName returns the position of a name in a header. Case counts only if the header has the very same name.
func findName(header []string, name string) (position int, found bool, err error) {
	for _, same := range []func(a, b string) bool{func(a, b string) bool { return a == b }, sameName} {
		matches := func(other string) bool { return same(other, name) }
		if position = slices.IndexFunc(header, matches); position < 0 {
			continue
		}
		if slices.ContainsFunc(header[position+1:], matches) {
			return 0, false, fmt.Errorf("its header has the column %q more than once; rename one of them", name)
		}
		return position, true, nil
	}
	return 0, false, nil
}

// nextNonBlank leaves a record in c.record, and moves past it.
func (c *csvReader) nextNonBlank() error {
	for {
		err := c.readWholeRecord()
		if err == nil {
			err = c.shapes.check(&c.shape, c.record)
		}
		if err != nil {
			return err
		}
		if c.accept(); !c.shape.blank {
			return nil
		}
	}
}

// Next implements table.Reader. A batch ends before whatever would disturb it, such as a new window.
func (c *csvReader) Next() (*table.Batch, error) {
	for c.rows.reset(); ; {
		if width := c.shapes.width; c.shapes.previous.fields == width && c.rows.fit(width) {
			c.takePlainRecords()
		}
		if c.rows.full() {
			return c.rows.finish(), nil
		}
		err := c.readRecord()
		if c.rows.count > 0 && (err != nil || !c.shape.blank && !c.rows.fit(c.shape.fields)) {
			return c.rows.finish(), nil
		}
		switch {
		case errors.Is(err, io.EOF):
			return nil, err
		case errors.Is(err, errShort):
			c.plain.forget()
			err = c.in.fill()
		case err != nil:
			err = c.skipFirstLine(err)
		default:
			if err = c.check(); err == nil {
				c.takeRecord()
			} else if c.bad != nil && c.rows.count > 0 {
				return c.rows.finish(), nil // Bad records are then listed in order, with those that later checks find.
			} else if err = c.setAside(c.in.unread[:c.length], err); err == nil {
				c.accept()
			}
		}
		if err != nil {
			return nil, err
		}
	}
}

func (c *csvReader) check() error {
	if !c.strict {
		return c.shapes.check(&c.shape, c.record)
	}
	return c.shapes.checkStrictly(&c.shape, c.record, c.named)
}

func (c *csvReader) takeRecord() {
	// Where there is one column, a blank line is a row whose field is empty.
	blank := c.shape.blank || c.strict && c.shape.fields == 1 && len(bytes.TrimSpace(c.record)) == 0
	if !blank || c.shapes.width == 1 {
		c.rows.add(c.record, c.shape.fields, c.line)
	}
	c.accept()
}

// skipFirstLine sets aside only the first line of a record that cannot be parsed. A stray quote may have joined it
// to lines that are good.
func (c *csvReader) skipFirstLine(why error) error {
	if c.bad == nil {
		return c.setAside(nil, why)
	}
	c.plain.forget()
	line, err := c.firstLine()
	if err == nil {
		err = c.setAside(line, why)
	}
	c.in.advance(len(line))
	c.line++
	return err
}

func (c *csvReader) setAside(record []byte, why error) error {
	at := c.origin.place(c.line)
	if at.From > 0 {
		why = fmt.Errorf("counting lines from byte %d, %w", at.From, why)
	}
	return c.bad.SetAside(at, record, why)
}
