package formats

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"unicode"
	"unicode/utf8"
)

var escapes = [256]string{'\t': `\t`, '\n': `\n`, '\r': `\r`, '\\': `\\`}

// A token is what ends a run of plain text.
type token uint8

const (
	// noToken is the end of the buffer.
	noToken token = iota
	// otherToken is a special byte that turned out to be plain text. It is already in the record.
	otherToken
	delimiterToken
	quoteToken
	escapeToken
	endOfFile
	// The line ends come last.
	lf
	crlf
	cr
	tokenKinds
)

type spelling struct {
	text  string
	token token
}

// shape describes how a record was laid out in its file.
type shape struct {
	// line is the number of the record's first line, and lines is how many it spans.
	line, lines int
	fields      int
	blank       bool
	end         token
	// literalDelimiters counts the delimiters that a quote or an escape turned into plain text.
	literalDelimiters int
	// linesLookLikeRecords holds if a later line has as many delimiters as the first.
	linesLookLikeRecords bool
	// backslashQuote holds if a field closes with a backslash and a quote, and a later one has a loose quote.
	backslashQuote bool
}

// parser cuts a file into records, each a line of tab-separated, escaped fields.
type parser struct {
	dialect
	in       *bufio.Reader
	maxBytes int
	// spellings is ordered so that, of two that begin alike, the longer is tried first.
	spellings []spelling
	// special marks the bytes that end a run of plain text, and oneByte those that are a token by themselves.
	special [256]bool
	oneByte [256]token
	// texts is what each token adds to a field in which it is plain text.
	texts [tokenKinds]string

	line   int
	record []byte
	shape  shape
	// firstDelimiters counts the delimiters of the record's first line, and earlierDelimiters those of all its finished lines.
	firstDelimiters, earlierDelimiters int
}

func newParser(in *bufio.Reader, d dialect, maxBytes int) *parser {
	p := &parser{dialect: d, in: in, maxBytes: maxBytes, line: 1}
	// Python on Windows ends lines in CR CR LF unless it is told not to.
	for _, s := range []spelling{{"\r\n", crlf}, {"\n", lf}, {"\r\r\n", crlf}, {"\r", cr}, {d.delimiter, delimiterToken}, {d.quote, quoteToken}, {d.escape, escapeToken}} {
		if s.text == "" {
			continue
		}
		first := s.text[0]
		if len(s.text) == 1 && !p.special[first] {
			p.oneByte[first] = s.token
		}
		p.spellings, p.special[first], p.texts[s.token] = append(p.spellings, s), true, cmp.Or(escapes[first], s.text)
	}
	p.texts[crlf] = p.texts[lf]
	p.special['\t'], p.special['\\'] = true, true
	return p
}

// fieldState is how far the parser has got in a field.
type fieldState int

const (
	unquoted fieldState = iota
	quoted
	afterQuotes
)

// readRecord leaves the next record or blank line in p.record and p.shape.
func (p *parser) readRecord() error {
	p.record, p.shape, p.earlierDelimiters = p.record[:0], shape{line: p.line, lines: 1, fields: 1}, 0
	state, fieldLine, fieldStart := unquoted, p.line, 0
	closedAfterBackslash := false
	for {
		before := len(p.record)
		t, err := p.nextToken()
		if err != nil {
			return err
		}
		if len(p.record) > p.maxBytes {
			return fmt.Errorf("line %d: the record is longer than the limit of %d bytes; is a quote not closed? If so, %s", fieldLine, p.maxBytes, quotingRemedy)
		}
		if state == afterQuotes && (len(p.record) > before || t == escapeToken) {
			return fmt.Errorf("line %d: text follows the quote that closes a field begun on line %d; write a quote inside a field twice, set read.delimiter if it is not %q, %s",
				p.line, fieldLine, p.delimiter, quotingRemedy)
		}

		switch {
		case t == delimiterToken && state != quoted:
			state, p.record = unquoted, append(p.record, '\t')
			fieldStart = len(p.record)
			p.shape.fields++
		case t <= otherToken:
		case t == escapeToken:
			if err := p.readEscaped(); err != nil {
				return err
			}
		case t == quoteToken && state == quoted:
			state = afterQuotes
			closedAfterBackslash = closedAfterBackslash || bytes.HasSuffix(p.record[fieldStart:], []byte(`\\`))
		case t == quoteToken && state == afterQuotes:
			state = quoted
			p.appendToken(t)
		case t == quoteToken && len(bytes.TrimRight(p.record[fieldStart:], " ")) == 0:
			// People who type CSV put a space between the delimiter and the quote.
			state, fieldLine, p.record = quoted, p.line, p.record[:fieldStart]
		case t == quoteToken:
			p.shape.backslashQuote = closedAfterBackslash
			p.appendToken(t)
		case state == quoted && t == endOfFile:
			return fmt.Errorf("line %d: a quote is never closed; close it, %s", fieldLine, quotingRemedy)
		case state == quoted:
			p.appendToken(t)
		default:
			return p.endRecord(t, state == unquoted && len(p.record) == 0)
		}
	}
}

func (p *parser) endRecord(end token, blank bool) error {
	if blank && end == endOfFile {
		return io.EOF
	}
	if p.shape.lines > 1 {
		p.countLine()
	}
	p.line++
	p.shape.end, p.shape.blank, p.record = end, blank, append(p.record, '\n')
	return nil
}

// appendToken takes a token as plain text.
func (p *parser) appendToken(t token) {
	p.record = append(p.record, p.texts[t]...)
	switch t {
	case delimiterToken:
		p.shape.literalDelimiters++
	case lf, crlf, cr:
		p.countLine()
		p.shape.lines++
		p.line++
	}
}

// countLine compares the delimiters of a line that has ended with those of the record's first.
func (p *parser) countLine() {
	delimiters := p.shape.fields - 1 + p.shape.literalDelimiters - p.earlierDelimiters
	p.earlierDelimiters += delimiters
	if p.shape.lines == 1 {
		p.firstDelimiters = delimiters
	} else if delimiters == p.firstDelimiters && delimiters > 0 {
		p.shape.linesLookLikeRecords = true
	}
}

// readEscaped takes the token after an escape as plain text. If no token follows, the escape itself is plain text.
func (p *parser) readEscaped() error {
	t, err := p.acceptToken()
	if t == noToken {
		t = escapeToken
	}
	p.appendToken(t)
	return err
}

// nextToken appends buffered plain text to the record, and returns the token after it.
func (p *parser) nextToken() (token, error) {
	if p.in.Buffered() == 0 {
		if _, err := p.in.Peek(1); errors.Is(err, io.EOF) {
			return endOfFile, nil
		} else if err != nil {
			return noToken, err
		}
	}
	window, _ := p.in.Peek(p.in.Buffered()) // Buffered bytes are peeked and discarded without fail.
	n := 0
	for n < len(window) && !p.special[window[n]] {
		n++
	}
	p.record = append(p.record, window[:n]...)
	if n == len(window) {
		_, err := p.in.Discard(n)
		return noToken, err
	}
	b := window[n]
	if b >= '@' && b < utf8.RuneSelf && endsInHalfACharacter(p.record) {
		return noToken, fmt.Errorf("line %d is not UTF-8, so a %q in it may be the second byte of a character; set read.encoding", p.line, b)
	}
	if t := p.oneByte[b]; t != noToken {
		_, err := p.in.Discard(n + 1)
		return t, err
	}
	_, _ = p.in.Discard(n)
	if t, err := p.acceptToken(); t != noToken || err != nil {
		return t, err
	}
	if escape := escapes[b]; escape != "" {
		p.record = append(p.record, escape...)
	} else {
		p.record = append(p.record, b)
	}
	_, err := p.in.Discard(1)
	return otherToken, err
}

// endsInHalfACharacter reports whether text may end in the first byte of a character of Shift_JIS, GBK or Big5,
// whose second byte can be any from @ on. It lets a Latin word end in an accented letter, as José does in Latin-1.
func endsInHalfACharacter(text []byte) bool {
	n := len(text)
	if last, size := utf8.DecodeLastRune(text); last != utf8.RuneError || size != 1 {
		return false
	}
	return n == 1 || text[n-1] < 'À' || text[n-2] >= utf8.RuneSelf || !unicode.IsLetter(rune(text[n-2]))
}

// acceptToken consumes the token that comes next, if one does.
func (p *parser) acceptToken() (token, error) {
	next, err := peek(p.in, utf8.UTFMax)
	for _, s := range p.spellings {
		if len(next) >= len(s.text) && string(next[:len(s.text)]) == s.text {
			_, _ = p.in.Discard(len(s.text)) // Discarding peeked bytes cannot fail.
			return s.token, err
		}
	}
	return noToken, err
}
