package formats

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
)

const csvBufferSize = 64 << 10

// decodeCSV returns each record of the file that r reads as one line of tab-separated, escaped fields.
//
// Unlike encoding/csv it bounds a record's memory, ends records at a lone CR, takes any quote and escape, and allows
// a quote inside an unquoted field while still refusing one that is never closed.
func decodeCSV(r io.Reader, o options) (io.Reader, error) {
	c, err := newCSVReader(r, o)
	if err == nil && o.SkipHeader {
		err = unlessEOF(c.nextNonBlank())
	}
	return c, err
}

// csvReader gives the records that the parser finds, after the table has checked each.
type csvReader struct {
	*parser
	table  table
	unread []byte
	err    error
}

func newCSVReader(r io.Reader, o options) (*csvReader, error) {
	in, err := text(r, csvBufferSize, o)
	if err != nil {
		return nil, err
	}
	sample, err := peek(in, csvBufferSize)
	if err != nil {
		return nil, err
	}
	d, declared, err := chooseDialect(sample, o)
	if err != nil {
		return nil, err
	}
	start := func(in *bufio.Reader) *parser {
		p := newParser(in, d, o.MaxBytes)
		if declared > 0 {
			_, _ = in.Discard(declared) // The declaration and the end of its line have been peeked, so neither call can fail.
			_ = p.readRecord()
		}
		return p
	}
	shapes := firstShapes(start(bufio.NewReader(bytes.NewReader(sample))), len(sample) < csvBufferSize)
	return &csvReader{parser: start(in), table: newTable(d, shapes, o)}, nil
}

func (c *csvReader) Read(p []byte) (n int, err error) {
	for n < len(p) && c.err == nil {
		if len(c.unread) == 0 {
			// Where there is one column, a blank line is a row whose field is empty.
			if c.err = c.next(); c.err != nil || c.shape.blank && c.table.width != 1 {
				continue
			}
			c.unread = c.record
		}
		copied := copy(p[n:], c.unread)
		c.unread = c.unread[copied:]
		n += copied
	}
	if n > 0 {
		return n, nil
	}
	return 0, c.err
}

func (c *csvReader) next() error {
	if err := c.readRecord(); err != nil {
		return err
	}
	return c.table.check(&c.shape, c.record)
}

func (c *csvReader) nextNonBlank() error {
	for {
		if err := c.next(); err != nil || !c.shape.blank {
			return err
		}
	}
}

// dialect is how a file writes its fields. It may have no quote, and no escape.
type dialect struct {
	delimiter, quote, escape string
	// quoteAssumed and escapeAssumed hold if the user has not set them. A file that contradicts the default is then refused.
	quoteAssumed, escapeAssumed bool
}

// standard reports whether the dialect is RFC 4180's or Excel's, whose quotes are hardly ever plain text.
func (d dialect) standard() bool {
	return (d.delimiter == "," || d.delimiter == ";") && d.escape == ""
}

// chooseDialect takes the delimiter that the file's first line declares, as Excel does, else the user's, else a comma.
// It also returns the length of that declaration.
func chooseDialect(sample []byte, o options) (d dialect, declared int, err error) {
	d = dialect{delimiter: cmp.Or(o.Delimiter, ","), quote: `"`, quoteAssumed: o.Quote == nil, escapeAssumed: o.Escape == nil}
	if o.Quote != nil {
		d.quote = *o.Quote
	}
	if o.Escape != nil && *o.Escape != d.quote {
		d.escape = *o.Escape
	}
	first := sample
	if end := bytes.IndexAny(sample, "\r\n"); end >= 0 {
		first = sample[:end]
	}
	if bytes.IndexByte(first, 0) >= 0 {
		return d, 0, errors.New("line 1 holds NUL bytes, so it is not text; save it as CSV in UTF-8, or set read.encoding if it is UTF-16")
	}
	if own, declares := strings.CutPrefix(strings.ToLower(strings.Trim(string(first), `"`)), "sep="); declares && len([]rune(own)) == 1 {
		d.delimiter, declared = own, len(first)
	} else if o.Delimiter == "" {
		if other := likelierDelimiter(sample, d.quote); other != "" {
			return d, 0, fmt.Errorf(`its fields seem to be separated by %q, not by commas; set read.delimiter to %q, or to "," if commas are right`, other, other)
		}
	}
	if d.delimiter == d.quote || d.delimiter == d.escape {
		return d, 0, fmt.Errorf("%q cannot be both the delimiter and the quote or the escape", d.delimiter)
	}
	return d, declared, nil
}
