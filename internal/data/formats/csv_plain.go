package formats

import (
	"unicode/utf8"

	"github.com/millrace-dev/millrace/internal/data/table"
)

// Most records are plain: they have the table's width and one line, and each field is already the text that it stands
// for, perhaps between two quotes. Such a record needs neither the parser nor a copy. Any other is left to the parser.

// plainRecords knows where the special bytes are in the next part of the window.
type plainRecords struct {
	// marker is nil for a dialect that has no plain records.
	marker           *table.Marker
	delimiter, quote byte
	// text starts at this offset of the window. marks are those that have not been passed.
	text   []byte
	offset int64
	marks  []uint16
}

func newPlainRecords(d dialect) plainRecords {
	if len(d.delimiter) > 1 || d.delimiter == `\` || len(d.quote) > 1 || d.quote >= "@" || d.quote == "\t" {
		return plainRecords{}
	}
	p := plainRecords{delimiter: d.delimiter[0], quote: (d.quote + d.delimiter)[0]}
	p.marker = table.NewMarker(append([]byte{'\n', '\r', '\t', '\\', p.delimiter, p.quote}, d.escape...)...)
	if d.quote == "" {
		p.quote = 0 // No mark is this byte, unless it is the delimiter or the escape.
		if d.delimiter == "\x00" || d.escape == "\x00" {
			return plainRecords{}
		}
	}
	return p
}

// forget must be called when the window moves.
func (p *plainRecords) forget() { p.text, p.marks = nil, nil }

// takePlainRecords adds records to the batch until it is full, or one is not plain.
func (c *csvReader) takePlainRecords() {
	p := &c.plain
	for p.marker != nil && !c.rows.full() {
		start := int(c.in.offset - p.offset)
		fresh := start >= len(p.text)
		if fresh {
			p.text, p.offset, start = c.in.unread[:min(len(c.in.unread), table.MaxMarkedBytes)], c.in.offset, 0
			p.marks = p.marker.Find(p.text)
		}
		for len(p.marks) > 0 && int(p.marks[0]) < start {
			p.marks = p.marks[1:]
		}
		first := c.rows.count
		end, ranOut := p.take(&c.rows, start, c.line)
		if taken := c.rows.count - first; taken > 0 {
			c.shapes.passPlain(end-start > 1 && p.text[end-2] == '\r')
			c.in.advance(end - start)
			c.line += taken
		} else if fresh {
			return
		}
		if !ranOut {
			return
		}
		p.forget()
	}
}

// take adds the plain records from start on, and returns where they end. ranOut holds if the marks ended first.
func (p *plainRecords) take(rows *csvRows, start, line int) (end int, ranOut bool) {
	text, marks, fields := p.text, p.marks, rows.fields[:rows.width]
	delimiter, quote := p.delimiter, p.quote
	// A delimiter such as | may be the second byte of a character, which is for the parser to judge.
	mayBeHalf := delimiter >= '@'
	next := 0
	for row := rows.count; row < rows.most; row++ {
		if after := next + len(fields); after+1 < len(marks) && !mayBeHalf {
			if end, used := p.takeBare(rows, start, marks[next:after+1]); used > 0 {
				rows.lines[row], rows.count = line, row+1
				start, line, next = end, line+1, next+used
				continue
			}
		}
		from, first := start, next
		for field := 0; ; field++ {
			if next+2 >= len(marks) {
				p.marks = marks[first:]
				return start, true
			}
			to := int(marks[next])
			value, ending := text[from:to], text[to]
			if next++; ending == quote && to == from {
				if value, next = p.quoted(next); value == nil {
					p.marks = marks[first:]
					return start, next+2 >= len(marks)
				}
				to = int(marks[next-1])
				ending = text[to]
			}
			if column := fields[field]; column != nil {
				column[row] = value
			}
			if from = to + 1; ending == delimiter && field+1 < len(fields) && (!mayBeHalf || endsInWholeCharacter(value)) {
				continue
			}
			if ending == '\r' && text[from] == '\n' {
				from, next, ending = from+1, next+1, '\n'
			}
			if ending != '\n' || field+1 != len(fields) || to == start {
				p.marks = marks[first:]
				return start, false
			}
			break
		}
		rows.lines[row], rows.count = line, row+1
		start, line = from, line+1
	}
	p.marks = marks[next:]
	return start, false
}

// takeBare adds a record that has no quotes, if that is what comes next. Such a record can be checked without a branch
// for each field, and then only the wanted fields cost anything. marks has one more than the record has fields.
// It returns the record's end and how many marks it had, or 0 if it is of another kind.
func (p *plainRecords) takeBare(rows *csvRows, start int, marks []uint16) (end, used int) {
	text, last := p.text, len(marks)-2
	var odd byte
	for _, mark := range marks[:last] {
		odd |= text[mark] ^ p.delimiter
	}
	end, used = int(marks[last]), last+1
	if odd != 0 || end == start {
		return 0, 0
	}
	if text[end] == '\r' {
		end, used = end+1, used+1
	}
	if text[end] != '\n' {
		return 0, 0
	}
	for _, field := range rows.wanted {
		from := start
		if field > 0 {
			from = int(marks[field-1]) + 1
		}
		rows.fields[field][rows.count] = text[from:marks[field]]
	}
	return end + 1, used
}

// quoted follows an opening quote, which is the mark before next. It returns the text up to the closing one, and the
// mark after the one that follows that at once. The text is nil if the field is not plain, or the marks run out.
func (p *plainRecords) quoted(next int) (value []byte, after int) {
	from := int(p.marks[next-1]) + 1
	for p.delimiter < '@' && p.delimiter != '\t' && next+2 < len(p.marks) && p.text[p.marks[next]] == p.delimiter {
		next++
	}
	if next+2 >= len(p.marks) || p.text[p.marks[next]] != p.quote || p.marks[next+1] != p.marks[next]+1 {
		return nil, next
	}
	return p.text[from:p.marks[next]], next + 2
}

func endsInWholeCharacter(text []byte) bool {
	last, size := utf8.DecodeLastRune(text)
	return last != utf8.RuneError || size != 1
}
