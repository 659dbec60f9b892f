package formats

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/millrace-dev/millrace/internal/data/storage"
	"github.com/millrace-dev/millrace/internal/data/table"
)

const jsonRemedy = "a file must have one object on each line, or be one array of objects"

// jsonRowsOf reads a piece of a file of JSON Lines, or the whole of a file that is one array.
func jsonRowsOf(_ context.Context, _ reading, p storage.Piece, content io.Reader, o options) (table.Reader, error) {
	return newJSONReader(content, p, o)
}

func newJSONReader(content io.Reader, p storage.Piece, o options) (*jsonReader, error) {
	r := &jsonReader{picker: table.NewJSONPicker(o.Columns), bad: o.Bad, most: table.RowsPerBatch(len(o.Columns))}
	for i, name := range o.Columns {
		if field := folderField(table.FoldersOf(o.Name), name); field != nil {
			r.picker.Missing[i] = field
		}
	}
	r.batch = table.Batch{Columns: make([]table.Column, len(r.picker.Fields)), Place: func(row int) table.Place { return r.records.place(r.numbers[row]) }}
	if !p.IsWhole() {
		lines, err := decodeLinesBetween(content, p.Start, p.End, o)
		r.records = &jsonLines{origin: o.Origin, in: window{from: lines}}
		return r, err
	}
	in, err := text(content, lineBufferSize, o)
	if err != nil {
		return nil, err
	}
	head, err := peek(in, lineBufferSize)
	if spansLines.Match(head) {
		return nil, errors.New("its first object spans several lines; " + jsonRemedy + ", as `jq -c` writes them")
	}
	if opensArray(head) {
		r.records = newJSONArray(in, o)
	} else {
		r.records = &jsonLines{origin: o.Origin, in: window{from: &lineReader{in: in, maxBytes: o.MaxBytes}}}
	}
	return r, err
}

// spansLines matches the start of a file that is laid out for people. Some of its lines would pass for records.
var spansLines = regexp.MustCompile(`^\s*\{[ \t\r]*\n\s*"`)

func opensArray(head []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(head), []byte{'['}) }

// canCutJSON reports whether the file that r reads is JSON Lines that can be read from the middle.
func canCutJSON(r io.Reader, o options) (bool, error) {
	head, err := io.ReadAll(io.LimitReader(r, headBytes))
	if err != nil || !bytes.HasPrefix(bytes.TrimSpace(bytes.TrimPrefix(head, []byte(utf8Mark))), []byte{'{'}) ||
		spansLines.Match(bytes.TrimPrefix(head, []byte(utf8Mark))) {
		return false, err
	}
	return canCutLines(bytes.NewReader(head), o)
}

// jsonRecords cuts a file into records, which it numbers from 1.
type jsonRecords interface {
	// next returns errShort if going on would overwrite earlier records, and that is not allowed.
	next(mayOverwrite bool) (record []byte, number int, err error)
	place(number int) table.Place
}

type jsonReader struct {
	records jsonRecords
	picker  *table.JSONPicker
	bad     *table.BadRecords
	// numbers are those of the batch's records. last is the latest record that was an object.
	numbers []int
	last    []byte
	most    int
	batch   table.Batch
}

// Next implements table.Reader.
func (r *jsonReader) Next() (*table.Batch, error) {
	r.picker.Reset()
	for r.numbers = r.numbers[:0]; len(r.numbers) < r.most; {
		record, number, err := r.records.next(len(r.numbers) == 0)
		if len(r.numbers) > 0 && (errors.Is(err, errShort) || errors.Is(err, io.EOF)) {
			break
		} else if err != nil {
			return nil, err
		}
		if err = r.picker.Add(record); err == nil {
			r.numbers, r.last = append(r.numbers, number), record
			continue
		}
		at := r.records.place(number)
		if err := r.bad.SetAside(at, record, fmt.Errorf("%s %w; %s", at.Within(), err, jsonRemedy)); err != nil {
			return nil, err
		}
	}
	r.batch.Rows = len(r.numbers)
	for i, fields := range r.picker.Fields {
		r.batch.Columns[i].Text = fields
	}
	return &r.batch, nil
}

// jsonLines reads lines that each end in an LF, and passes over blank ones.
type jsonLines struct {
	origin
	in   window
	line int
}

func (l *jsonLines) next(mayOverwrite bool) ([]byte, int, error) {
	for {
		switch length := bytes.IndexByte(l.in.unread, '\n'); {
		case length >= 0:
			record := bytes.TrimSpace(l.in.unread[:length])
			l.in.advance(length + 1)
			if l.line++; len(record) > 0 {
				return record, l.line, nil
			}
		case l.in.ended:
			return nil, 0, io.EOF
		case !mayOverwrite:
			return nil, 0, errShort
		default:
			if err := l.in.fill(); err != nil {
				return nil, 0, err
			}
		}
	}
}

// jsonArray reads the elements of an array, one at a time. It cannot find its way again after a fault of syntax.
type jsonArray struct {
	input   string
	decoder *json.Decoder
	count   int
	ended   bool
	// held counts the bytes of the records since the last one that could overwrite others.
	held int
	// budget is how much more the decoder may read for one record.
	budget, maxBytes int
}

func newJSONArray(in *bufio.Reader, o options) *jsonArray {
	a := &jsonArray{input: o.Origin.input, maxBytes: o.MaxBytes}
	a.decoder = json.NewDecoder(readerFunc(func(p []byte) (int, error) {
		if a.budget <= 0 {
			return 0, fmt.Errorf("it is longer than the limit of %d bytes", a.maxBytes)
		}
		n, err := in.Read(p[:min(len(p), a.budget)])
		a.budget -= n
		return n, err
	}))
	return a
}

func (a *jsonArray) place(number int) table.Place {
	return table.Place{Input: a.input, Unit: "record", Number: int64(number)}
}

func (a *jsonArray) next(mayOverwrite bool) (_ []byte, _ int, err error) {
	if mayOverwrite {
		a.held = 0
	}
	switch a.budget = a.maxBytes; {
	case a.ended:
		return nil, 0, io.EOF
	case a.held > usualWindowBytes:
		return nil, 0, errShort
	case a.count == 0:
		_, err = a.decoder.Token()
	}
	var record json.RawMessage
	if a.count++; err == nil && a.decoder.More() {
		err = a.decoder.Decode(&record)
	} else if err == nil {
		if _, err = a.decoder.Token(); err == nil {
			return nil, 0, a.end()
		}
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return nil, 0, fmt.Errorf("record %d of the array, near byte %d, is not JSON: %w", a.count, a.decoder.InputOffset(), err)
	}
	a.held += len(record)
	return record, a.count, nil
}

// end follows the closing bracket.
func (a *jsonArray) end() error {
	if _, err := a.decoder.Token(); !errors.Is(err, io.EOF) {
		return fmt.Errorf("more follows the array, near byte %d; %s", a.decoder.InputOffset(), jsonRemedy)
	}
	a.ended = true
	return io.EOF
}
