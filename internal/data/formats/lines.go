package formats

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"

	"github.com/millrace-dev/millrace/internal/data/storage"
)

// lineBufferSize is small because larger reads bypass the buffer, so that clean text is never copied.
const lineBufferSize = 4 << 10

// decodeLines returns all the lines of the file that r reads.
func decodeLines(r io.Reader, o options) (io.Reader, error) {
	in, err := text(r, lineBufferSize, o)
	if err != nil {
		return nil, err
	}
	head, err := peek(in, lineBufferSize)
	if err != nil {
		return nil, err
	}
	if endsLinesWithCR(head) {
		return nil, errors.New(`its lines end in CR alone, so it would be read as one line; save it with LF or CRLF, or use format CSV, or Bytes and tr '\r' '\n'`)
	}
	l := &lineReader{in: in, maxBytes: o.MaxBytes}
	if o.SkipHeader {
		if blankThenText.Match(head) {
			return nil, errors.New("its first line is blank, so read.skipHeader would leave the header among the data; remove the line, or use format CSV")
		}
		// Without a limit on the header, a file with no LF would be dropped whole, unnoticed.
		if l.offset, err = skipLine(in, math.MaxInt64); l.offset > int64(o.MaxBytes+len("\r\n")) {
			return nil, l.tooLong(0)
		}
	}
	return l, err
}

var blankThenText = regexp.MustCompile(`^\r?\n\s*\S`)

// endsLinesWithCR recognises the start of a file that classic Mac OS or Excel's "CSV (Macintosh)" saved.
func endsLinesWithCR(head []byte) bool {
	return bytes.IndexByte(head, '\n') < 0 && bytes.IndexByte(bytes.TrimRight(head, "\r"), '\r') >= 0
}

// decodeLinesBetween returns the lines that begin in the bytes [start, end) of a file, which r reads from
// storage.Origin(start). So ranges that tile a file give each of its lines once.
func decodeLinesBetween(r io.Reader, start, end int64, o options) (io.Reader, error) {
	if start == 0 {
		return decodeLines(&throughLineEnd{in: r, left: end}, o)
	}
	offset := storage.Origin(start)
	in := bufio.NewReaderSize(r, lineBufferSize)
	skipped, err := skipLine(in, end-offset)
	if offset += skipped; err != nil || offset >= end {
		return bytes.NewReader(nil), err
	}
	lines, err := decoded(&throughLineEnd{in: in, left: end - offset}, o.Encoding, offset)
	if err != nil {
		return nil, err
	}
	return &lineReader{in: bufio.NewReaderSize(lines, lineBufferSize), offset: offset, maxBytes: o.MaxBytes}, nil
}

// throughLineEnd reads up to the end of the line that holds the last of the next `left` bytes.
type throughLineEnd struct {
	in   io.Reader
	left int64
	done bool
}

func (t *throughLineEnd) Read(p []byte) (int, error) {
	if t.done {
		return 0, io.EOF
	}
	n, err := t.in.Read(p)
	if t.left <= int64(n) {
		from := int(max(t.left-1, 0))
		if i := bytes.IndexByte(p[from:n], '\n'); i >= 0 {
			t.done = true
			return from + i + 1, nil
		}
	}
	t.left -= int64(n)
	return n, err
}

// lineReader makes every line end in a single LF, working in the caller's buffer.
type lineReader struct {
	in       *bufio.Reader
	maxBytes int
	// offset counts the bytes consumed, and lineStart is its value where the unfinished line began.
	offset, lineStart int64
	// length is the length of the unfinished line. inLine holds if there is such a line, even an empty one.
	length int
	inLine bool
}

func (l *lineReader) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	// With chunks no longer than the limit, only a line that spans chunks needs its length checked.
	p = p[:min(len(p), l.maxBytes)]
	for {
		n, err := l.in.Read(p)
		if err != nil && !errors.Is(err, io.EOF) {
			return 0, err
		}
		if n > 0 {
			if n, err = l.normalize(p[:n]); n > 0 || err != nil {
				return n, err
			}
		} else if err != nil {
			if !l.inLine {
				return 0, io.EOF
			}
			l.inLine = false
			return copy(p, "\n"), nil
		}
	}
}

// normalize drops the CRs that end lines, checks the limit and returns the chunk's new length.
func (l *lineReader) normalize(chunk []byte) (int, error) {
	if !l.inLine {
		l.lineStart = l.offset
	}
	began := l.lineStart
	if last := bytes.LastIndexByte(chunk, '\n'); last >= 0 {
		l.lineStart = l.offset + int64(last) + 1
	}
	l.offset += int64(len(chunk))
	l.inLine = l.lineStart < l.offset

	chunk = dropCRBeforeLF(chunk)
	if chunk[len(chunk)-1] == '\r' {
		next, err := peek(l.in, 1)
		if err != nil {
			return 0, err
		}
		if len(next) == 0 || next[0] == '\n' {
			chunk = chunk[:len(chunk)-1]
		}
	}

	rest, _, ended := bytes.Cut(chunk, []byte("\n"))
	if l.length += len(rest); l.length > l.maxBytes {
		return 0, l.tooLong(began)
	}
	if ended {
		l.length = len(chunk) - bytes.LastIndexByte(chunk, '\n') - 1
	}
	return len(chunk), nil
}

func (l *lineReader) tooLong(offset int64) error {
	return fmt.Errorf("the line at byte %d is longer than the limit of %d bytes; use format Bytes for a file that is not text", offset, l.maxBytes)
}

func dropCRBeforeLF(chunk []byte) []byte {
	// The first `kept` bytes are in place. The bytes from `from` on have yet to move.
	kept, from := 0, 0
	for at := 0; ; {
		i := bytes.IndexByte(chunk[at:], '\r')
		if i < 0 {
			break
		}
		if at += i + 1; at < len(chunk) && chunk[at] == '\n' {
			kept += copy(chunk[kept:], chunk[from:at-1])
			from = at
		}
	}
	if from == 0 {
		return chunk
	}
	return chunk[:kept+copy(chunk[kept:], chunk[from:])]
}
