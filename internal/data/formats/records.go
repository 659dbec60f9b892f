package formats

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
)

// wholeRecords passes decoded lines on, and fails at their end unless they make whole records of read.linesPerRecord.
// Blank lines after the last record, too few to make another, are dropped.
func (r reading) wholeRecords(lines io.Reader) io.Reader {
	if r.read.GetLinesPerRecord() <= 1 {
		return lines
	}
	return &recordReader{in: bufio.NewReaderSize(lines, 32<<10), perRecord: int(r.read.GetLinesPerRecord())}
}

type recordReader struct {
	in               *bufio.Reader
	perRecord, lines int
	// held counts the LFs after the last text, which wait until it is known whether more text follows.
	// due counts those that have been released and not yet read.
	held, due int
	hasText   bool
	err       error
}

func (r *recordReader) Read(p []byte) (int, error) {
	for r.due == 0 && r.err == nil {
		if _, r.err = r.in.Peek(1); errors.Is(r.err, io.EOF) {
			r.finish()
		}
		chunk, _ := r.in.Peek(r.in.Buffered()) // Neither peeking nor discarding buffered bytes can fail.
		switch text := bytes.TrimRight(chunk, "\n"); {
		case len(text) == 0:
			r.held, r.lines = r.held+len(chunk), r.lines+len(chunk)
			_, _ = r.in.Discard(len(chunk))
		case r.held > 0:
			r.due, r.held = r.held, 0
		default:
			n, _ := r.in.Discard(copy(p, text))
			r.lines, r.hasText = r.lines+bytes.Count(p[:n], []byte("\n")), true
			return n, nil
		}
	}
	if r.due == 0 {
		return 0, r.err
	}
	n := min(r.due, len(p))
	for i := range n {
		p[i] = '\n'
	}
	r.due -= n
	return n, nil
}

func (r *recordReader) finish() {
	blank, extra := r.held, r.lines%r.perRecord
	if r.hasText {
		blank-- // The first LF ends the last line of text.
	}
	if extra <= blank {
		r.due = r.held - extra
		return
	}
	r.err = fmt.Errorf("its last record has %d of the %d lines of read.linesPerRecord; "+
		"the file is truncated, or has lost or gained a line, such as a header that read.skipHeader would drop", extra, r.perRecord)
}
