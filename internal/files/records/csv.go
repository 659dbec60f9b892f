package records

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
)

const csvBufferSize = 64 << 10

var escapes = [256]string{'\t': `\t`, '\n': `\n`, '\r': `\r`, '\\': `\\`}

// CSV returns each record of the file that r reads as one line of tab-separated, escaped fields.
//
// Unlike encoding/csv it bounds a record's memory, ends records at a lone CR, and allows a quote
// inside an unquoted field while still refusing one that is never closed.
func CSV(r io.Reader, o Options) (io.Reader, error) {
	in, err := text(r, csvBufferSize)
	if err != nil {
		return nil, err
	}
	c := &csvReader{in: in, maxBytes: o.MaxBytes, line: 1}
	if err := c.chooseDelimiter(o.Delimiter); err != nil {
		return nil, err
	}
	for _, b := range []byte{'\t', '\n', '\r', '\\', '"', c.delimiter[0]} {
		c.special[b] = true
	}
	if o.SkipHeader {
		if err := c.readRecord(); err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
	}
	return c, nil
}

type csvReader struct {
	in        *bufio.Reader
	delimiter string
	special   [256]bool
	maxBytes  int

	line           int
	record, unread []byte
	err            error
}

func (c *csvReader) Read(p []byte) (n int, err error) {
	for n < len(p) && c.err == nil {
		if len(c.unread) == 0 {
			if c.err = c.readRecord(); c.err != nil {
				break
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

// fieldState is how far the reader has got in a field.
type fieldState int

const (
	atStart fieldState = iota
	unquoted
	quoted
	afterQuotes
)

// readRecord leaves the next record in c.record. Blank lines are no records.
func (c *csvReader) readRecord() error {
	c.record = c.record[:0]
	state, fieldLine, fieldStart := atStart, c.line, 0
	for {
		before := len(c.record)
		token, err := c.nextToken()
		atEnd := errors.Is(err, io.EOF)
		if err != nil && !atEnd {
			return err
		}
		if len(c.record) > c.maxBytes {
			return fmt.Errorf("line %d: the record is longer than the limit of %d bytes; is a quote not closed?", fieldLine, c.maxBytes)
		}
		if len(c.record) > before {
			if state == afterQuotes {
				return c.textAfterQuotes(fieldLine)
			}
			state = max(state, unquoted)
		}

		switch {
		case atEnd && state == quoted:
			return fmt.Errorf("line %d: a quote is never closed", fieldLine)
		case token == "" && !atEnd:
		case token == `"` && state <= unquoted && len(bytes.TrimRight(c.record[fieldStart:], " ")) == 0:
			// People who type CSV put a space between the delimiter and the quote.
			state, fieldLine, c.record = quoted, c.line, c.record[:fieldStart]
		case token == `"` && state == quoted:
			state = afterQuotes
		case token == `"` && state == afterQuotes:
			state, c.record = quoted, append(c.record, '"')
		case state == quoted:
			c.appendEscaped(token)
		case token == c.delimiter:
			state, c.record = atStart, append(c.record, '\t')
			fieldStart = len(c.record)
		case atEnd || token == "\n" || token == "\r":
			if token == "\r" {
				c.line++
			}
			if state != atStart || len(c.record) > 0 {
				c.record = append(c.record, '\n')
				return nil
			}
			if atEnd {
				return io.EOF
			}
			fieldLine = c.line
		case state == afterQuotes:
			return c.textAfterQuotes(fieldLine)
		default:
			state = unquoted
			c.appendEscaped(token)
		}
	}
}

func (c *csvReader) textAfterQuotes(opened int) error {
	return fmt.Errorf(`line %d: text follows the quote that closes a field begun on line %d; write a quote inside a field as "", or set read.delimiter if it is not %q`,
		c.line, opened, c.delimiter)
}

func (c *csvReader) appendEscaped(token string) {
	if escape := escapes[token[0]]; escape != "" {
		token = escape
	}
	c.record = append(c.record, token...)
}

// nextToken appends buffered plain text to the record, and returns the special character after it,
// or "" if the buffer ends first. CRLF is "\n".
func (c *csvReader) nextToken() (string, error) {
	if _, err := c.in.Peek(1); err != nil {
		return "", err
	}
	window, _ := c.in.Peek(c.in.Buffered()) // Buffered bytes are peeked and discarded without fail.
	n := 0
	for n < len(window) && !c.special[window[n]] {
		n++
	}
	c.record = append(c.record, window[:n]...)
	if n == len(window) {
		_, err := c.in.Discard(n)
		return "", err
	}
	b := window[n]
	_, _ = c.in.Discard(n + 1)

	switch b {
	case c.delimiter[0]:
		if whole, err := accept(c.in, c.delimiter[1:]); whole || err != nil {
			return c.delimiter, err
		}
	case '\r':
		if crlf, err := accept(c.in, "\n"); !crlf {
			return "\r", err
		}
		fallthrough
	case '\n':
		c.line++
		return "\n", nil
	}
	return string([]byte{b}), nil
}

// chooseDelimiter takes the one that the file's first line declares, as Excel does, else the user's, else a comma.
func (c *csvReader) chooseDelimiter(given string) error {
	sample, err := peek(c.in, csvBufferSize)
	if err != nil {
		return err
	}
	first := sample
	if end := bytes.IndexAny(sample, "\r\n"); end >= 0 {
		first = sample[:end]
	}
	if bytes.IndexByte(first, 0) >= 0 {
		return errors.New("line 1 holds NUL bytes, so it is not text; save it as CSV in UTF-8")
	}
	declared, declares := strings.CutPrefix(strings.ToLower(strings.Trim(string(first), `"`)), "sep=")
	switch {
	case declares && len([]rune(declared)) == 1:
		c.delimiter = declared
		_, err = c.in.Discard(len(first))
	case given != "":
		c.delimiter = given
	default:
		c.delimiter = ","
		if other := likelierDelimiter(sample); other != "" {
			return fmt.Errorf(`its fields seem to be separated by %q, not by commas; set read.delimiter to %q, or to "," if commas are right`, other, other)
		}
	}
	if strings.ContainsAny(c.delimiter, "\"\r\n") {
		return fmt.Errorf("%q cannot be a delimiter", c.delimiter)
	}
	return err
}
