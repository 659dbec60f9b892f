package formats

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"unicode"
	"unicode/utf8"

	"github.com/millrace-dev/millrace/internal/data/table"
)

// A token is what ends a run of plain text.
type token uint8

const (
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
	in       *window
	origin   origin
	maxBytes int
	// spellings is ordered so that, of two that begin alike, the longer is tried first.
	spellings []spelling
	// special marks the bytes that end a run of plain text, and oneByte those that are a token by themselves.
	special [256]bool
	oneByte [256]token
	// texts is what each token adds to a field in which it is plain text.
	texts [tokenKinds]string

	// line is the number of the window's first line. The record there takes up so many of its bytes.
	line, length int
	record       []byte
	shape        shape
	// firstDelimiters counts the delimiters of the record's first line, and earlierDelimiters those of all its finished lines.
	firstDelimiters, earlierDelimiters int
}

func newParser(in *window, d dialect, maxBytes int) *parser {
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
		p.spellings, p.special[first], p.texts[s.token] = append(p.spellings, s), true, cmp.Or(table.Escapes[first], s.text)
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

// readRecord leaves the window's first record or blank line in p.record and p.shape. It gives the same again until
// accept is called. Any error but errShort and io.EOF is a fault of the record.
func (p *parser) readRecord() error { return p.parse(unquoted) }

func (p *parser) accept() {
	p.in.advance(p.length)
	p.line += p.shape.lines
}

// readWholeRecord fills the window as often as readRecord needs.
func (p *parser) readWholeRecord() error {
	for {
		if err := p.readRecord(); !errors.Is(err, errShort) {
			return err
		}
		if err := p.in.fill(); err != nil {
			return err
		}
	}
}

// maxStoredBytes bounds a record as its file has it. The slack is for the quotes of one that is at the limit.
func (p *parser) maxStoredBytes() int { return p.maxBytes + csvSampleBytes }

// parse starts in some state of a record's field.
func (p *parser) parse(state fieldState) error {
	p.record, p.shape, p.length, p.earlierDelimiters = p.record[:0], shape{line: p.line, lines: 1, fields: 1}, 0, 0
	fieldLine, fieldStart := p.line, 0
	closedAfterBackslash := false
	for {
		before := len(p.record)
		t, err := p.nextToken()
		if err != nil {
			return err
		}
		if len(p.record) > p.maxBytes || p.length > p.maxStoredBytes() {
			return fmt.Errorf("line %d: the record is longer than the limit of %d bytes; is a quote not closed? If so, %s",
				p.origin.number(fieldLine), p.maxBytes, quotingRemedy)
		}
		if state == afterQuotes && (len(p.record) > before || t == escapeToken) {
			return fmt.Errorf("line %d: text follows the quote that closes a field begun on line %d; write a quote inside a field twice, set read.delimiter if it is not %q, %s",
				p.origin.number(p.lastLine()), p.origin.number(fieldLine), p.delimiter, quotingRemedy)
		}

		switch {
		case t == delimiterToken && state != quoted:
			state, p.record = unquoted, append(p.record, '\t')
			fieldStart = len(p.record)
			p.shape.fields++
		case t == otherToken:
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
			state, fieldLine, p.record = quoted, p.lastLine(), p.record[:fieldStart]
		case t == quoteToken:
			p.shape.backslashQuote = closedAfterBackslash
			p.appendToken(t)
		case state == quoted && t == endOfFile:
			return fmt.Errorf("line %d: a quote is never closed; close it, %s", p.origin.number(fieldLine), quotingRemedy)
		case state == quoted:
			p.appendToken(t)
		default:
			return p.endRecord(t, state == unquoted && len(p.record) == 0)
		}
	}
}

// lastLine is the number of the line that the parser has reached.
func (p *parser) lastLine() int { return p.line + p.shape.lines - 1 }

func (p *parser) endRecord(end token, blank bool) error {
	if blank && end == endOfFile {
		return io.EOF
	}
	if p.shape.lines > 1 {
		p.countLine()
	}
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

// nextToken appends plain text to the record, and returns the token after it.
func (p *parser) nextToken() (token, error) {
	rest := p.in.unread[p.length:]
	n := 0
	for n < len(rest) && !p.special[rest[n]] {
		n++
	}
	p.record, p.length = append(p.record, rest[:n]...), p.length+n
	switch {
	case n < len(rest):
	case n > 0:
		return otherToken, nil
	case p.in.ended:
		return endOfFile, nil
	default:
		return noToken, errShort
	}
	b := rest[n]
	if b >= '@' && b < utf8.RuneSelf && endsInHalfACharacter(p.record) {
		return noToken, fmt.Errorf("line %d is not UTF-8, so a %q in it may be the second byte of a character; set read.encoding", p.origin.number(p.lastLine()), b)
	}
	if t := p.oneByte[b]; t != noToken {
		p.length++
		return t, nil
	}
	if t, err := p.acceptToken(); t != noToken || err != nil {
		return t, err
	}
	p.record, p.length = table.AppendEscaped(p.record, rest[n:n+1]), p.length+1
	return otherToken, nil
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
	next := p.in.unread[p.length:]
	if len(next) < utf8.UTFMax && !p.in.ended {
		return noToken, errShort
	}
	for _, s := range p.spellings {
		if len(next) >= len(s.text) && string(next[:len(s.text)]) == s.text {
			p.length += len(s.text)
			return s.token, nil
		}
	}
	return noToken, nil
}

// firstLine returns the window's first line, with its end.
func (p *parser) firstLine() ([]byte, error) {
	for {
		if p.length = bytes.IndexAny(p.in.unread, "\r\n"); p.length >= 0 {
			if _, err := p.acceptToken(); err == nil {
				return p.in.unread[:p.length], nil
			}
		} else if p.in.ended {
			return p.in.unread, nil
		} else if len(p.in.unread) > p.maxStoredBytes() {
			return nil, fmt.Errorf("line %d is longer than the limit of %d bytes", p.origin.number(p.line), p.maxBytes)
		}
		if err := p.in.fill(); err != nil {
			return nil, err
		}
	}
}

// skipQuoted takes the window to start inside quotes, and moves it past the quote that closes them. It keeps no text,
// and reports false if there is no such quote before this offset.
func (p *parser) skipQuoted(until int64) (closed bool, err error) {
	quote := []byte(p.quote)
	for p.in.offset < until {
		text := p.in.unread
		at := bytes.Index(text, quote)
		switch {
		case at < 0 && p.in.ended, at >= 0 && p.in.offset+int64(at) >= until:
			return false, nil
		case at < 0 || at+2*len(quote) > len(text) && !p.in.ended:
			// What is kept may be the start of a quote, and an escape before it.
			safe := max(len(text)-3*utf8.UTFMax, 0)
			for len(p.escape) > 1 && safe > 0 && !utf8.RuneStart(text[safe]) {
				safe--
			}
			if p.endsInEscape(text[:safe]) {
				safe -= len(p.escape)
			}
			if p.in.advance(safe); p.in.offset < until {
				err = p.in.fill()
			}
		case p.endsInEscape(text[:at]):
			p.in.advance(at + len(quote))
		case bytes.HasPrefix(text[at+len(quote):], quote):
			p.in.advance(at + 2*len(quote))
		default:
			p.in.advance(at + len(quote))
			return true, nil
		}
		if err != nil {
			return false, err
		}
	}
	return false, nil
}

// endsInEscape reports whether text ends in an escape that is not itself escaped.
func (p *parser) endsInEscape(text []byte) (odd bool) {
	for p.escape != "" && len(text) >= len(p.escape) && string(text[len(text)-len(p.escape):]) == p.escape {
		text, odd = text[:len(text)-len(p.escape)], !odd
	}
	return odd
}
