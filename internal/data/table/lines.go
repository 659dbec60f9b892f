package table

import (
	"bytes"
	"io"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// ToLines returns the rows as lines.
func ToLines(rows Reader) io.Reader { return &lineReader{rows: rows} }

type lineReader struct {
	rows Reader
	// columns are those of the latest batch, whose rows from next up to end have yet to be written.
	columns   [][][]byte
	next, end int
	// unread is the rest of a line that did not fit the caller's buffer.
	unread []byte
}

func (l *lineReader) Read(p []byte) (int, error) {
	text := p[:0:len(p)]
	if len(l.unread) > 0 {
		text = l.unread
	}
	for len(text) < len(p) && len(l.unread) == 0 {
		if l.next == l.end {
			batch, err := l.rows.Next()
			if err != nil {
				return copy(p, text), err
			}
			l.columns, l.next, l.end = batch.Fields(l.columns), 0, batch.Rows
		}
		if text, l.next = AppendLine(text, l.columns, l.next), l.next+1; len(p)-len(text) < len(p)/16 {
			break // The next line might not fit, and appending it would then copy all that is here.
		}
	}
	n := copy(p, text)
	l.unread = nil
	if n < len(text) {
		l.unread = text[n:]
	}
	return n, nil
}

// AppendLine appends one row of some columns, with its newline.
func AppendLine(line []byte, columns [][][]byte, row int) []byte {
	for _, column := range columns {
		line = append(append(line, column[row]...), '\t')
	}
	line[len(line)-1] = '\n'
	return line
}

// A LineParser turns the lines that are written to it into batches.
type LineParser struct {
	to        Writer
	separator []byte
	marker    *Marker
	// exact refuses a line that has other than one field for each column.
	exact bool

	batch Batch
	// fields has the memory of each column, or nil for one that is not wanted.
	fields [][][]byte
	// lines counts those of earlier batches.
	lines   int64
	partial []byte
}

// NewLineParser returns a parser for lines of exactly so many tab-separated fields.
func NewLineParser(to Writer, width int) *LineParser {
	all := make([]uint32, width)
	for i := range all {
		all[i] = uint32(i + 1)
	}
	p := NewFieldPicker(to, "\t", all)
	p.exact = true
	return p
}

// NewFieldPicker returns a parser that fills in only the columns of some fields, which count from 1.
func NewFieldPicker(to Writer, separator string, wanted []uint32) *LineParser {
	p := &LineParser{to: to, separator: []byte(separator), marker: NewMarker('\n', separator[0])}
	for _, field := range wanted {
		for len(p.fields) < int(field) {
			p.fields = append(p.fields, nil)
		}
		p.fields[field-1] = make([][]byte, RowsPerBatch(len(wanted)))
	}
	if len(wanted) == 0 {
		p.fields = [][][]byte{make([][]byte, RowsPerBatch(1))}
	}
	p.batch.Columns = make([]Column, len(p.fields))
	p.batch.Place = func(row int) Place { return Place{Unit: "line", Number: p.lines + int64(row) + 1} }
	return p
}

// Write implements io.Writer.
func (p *LineParser) Write(text []byte) (int, error) {
	first, last := bytes.IndexByte(text, '\n'), bytes.LastIndexByte(text, '\n')
	whole := text[:last+1]
	if len(p.partial) > 0 && first >= 0 {
		if err := p.hold(text[:first]); err != nil {
			return 0, err
		}
		if err := p.parse(append(p.partial, '\n')); err != nil {
			return 0, err
		}
		p.partial, whole = p.partial[:0], whole[first+1:]
	}
	if err := p.parse(whole); err != nil {
		return 0, err
	}
	return len(text), p.hold(text[last+1:])
}

func (p *LineParser) hold(text []byte) error {
	if len(p.partial)+len(text) > wire.MaxRecordBytes {
		return wire.Fatalf(wire.ReasonLimitExceeded, "line %d of the output is longer than %d MiB, the limit for a row", p.lines+1, wire.MaxRecordBytes>>20)
	}
	p.partial = append(p.partial, text...)
	return nil
}

// Close passes on a last line that lacks its newline.
func (p *LineParser) Close() (err error) {
	if len(p.partial) > 0 {
		_, err = p.Write([]byte{'\n'})
	}
	return err
}

// parse takes whole lines.
func (p *LineParser) parse(text []byte) error {
	const markedBytes = 8 << 10
	fields, separatorBytes := p.fields, len(p.separator)
	most := len(fields[len(fields)-1])
	start, field, rows := 0, 0, 0
	for base := 0; base < len(text); base += markedBytes {
		for marks := p.marker.Find(text[base:min(base+markedBytes, len(text))]); len(marks) > 0; marks = marks[1:] {
			if len(fields) == 1 && field == 0 && !p.exact {
				// One mark and one row are left for the code below, which ends the batch.
				var taken int
				taken, start = takeWords(fields[0][rows:most-1], text, start, base, marks[:len(marks)-1])
				rows, marks = rows+taken, marks[taken:]
			}
			end := base + int(marks[0])
			endsLine := text[end] == '\n'
			if !endsLine && separatorBytes > 1 && !bytes.HasPrefix(text[end:], p.separator) {
				continue
			}
			if field < len(fields) && fields[field] != nil {
				fields[field][rows] = text[start:end]
			}
			if field++; !endsLine {
				start = end + separatorBytes
				continue
			}
			if field != len(fields) || p.exact {
				if err := p.endLine(rows, field); err != nil {
					return err
				}
			}
			if start, field, rows = end+1, 0, rows+1; rows == most {
				if err := p.flush(rows); err != nil {
					return err
				}
				rows = 0
			}
		}
	}
	return p.flush(rows)
}

// takeWords fills a column with the lines from start on that have only one field. Their ends are at base plus each mark.
// It returns how many it took, and where the next line starts.
func takeWords(column [][]byte, text []byte, start, base int, marks []uint16) (taken, next int) {
	marks = marks[:min(len(marks), len(column))]
	for i, mark := range marks {
		end := base + int(mark)
		if text[end] != '\n' {
			return i, start
		}
		column[i], start = text[start:end], end+1
	}
	return len(marks), start
}

// endLine completes a row whose line has so many fields.
func (p *LineParser) endLine(row, width int) error {
	if p.exact && width != len(p.fields) {
		if err := p.flush(row); err != nil { // An earlier line's fault comes first.
			return err
		}
		return WrongWidth(p.batch.Place(0), width, len(p.fields))
	}
	if p.exact { // A field's own CR is escaped, so this one is part of a CRLF.
		last := &p.fields[width-1][row]
		*last = bytes.TrimSuffix(*last, []byte{'\r'})
	}
	for _, lacking := range p.fields[min(width, len(p.fields)):] {
		if lacking != nil {
			lacking[row] = nil
		}
	}
	return nil
}

// WrongWidth is the failure of a row that does not have one field for each of write.columns.
func WrongWidth(at Place, fields, columns int) error {
	return wire.Fatalf(wire.ReasonBadInput, `%s has %d tab-separated fields, but write.columns has %d; inside a field, write a tab as \t and a line break as \n`,
		at, fields, columns)
}

func (p *LineParser) flush(rows int) error {
	if rows == 0 {
		return nil
	}
	for i, column := range p.fields {
		if column != nil {
			p.batch.Columns[i].Text = column[:rows]
		}
	}
	p.batch.Rows = rows
	err := p.to.WriteBatch(&p.batch)
	p.lines += int64(rows)
	return err
}
