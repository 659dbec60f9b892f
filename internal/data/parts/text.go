package parts

import (
	"io"

	"github.com/millrace-dev/millrace/internal/data/table"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// flushBytes is how much text is gathered for one write.
const flushBytes = 128 << 10

// A textEncoder writes each row as a line, with every value in the usual spelling of its type.
type textEncoder struct {
	to       io.Writer
	columns  []*wire.Column
	spellers []table.Speller
	// before has what precedes each value, and end what follows the last. null stands for a missing one.
	before    [][]byte
	end, null string
	// quote is given a line whose last value, from start on, is one that the format may have to put in quotes.
	quote func(line []byte, start int, column *wire.Column) []byte

	text, spare []byte
	fields      [][][]byte
}

func newTextEncoder(to io.Writer, columns []*wire.Column, separator string) *textEncoder {
	e := &textEncoder{to: to, columns: columns, end: "\n", before: make([][]byte, len(columns))}
	for i, column := range columns {
		if e.spellers = append(e.spellers, table.SpellerOf(column)); i > 0 {
			e.before[i] = []byte(separator)
		}
	}
	return e
}

func startLines(to io.Writer, o options) encoder {
	e := newTextEncoder(to, o.columns, "\t")
	e.null, e.quote = string(table.Null), func(line []byte, _ int, _ *wire.Column) []byte { return line }
	return e
}

// startCSV follows RFC 4180 and PostgreSQL: null is an empty field, and empty text is in quotes.
func startCSV(to io.Writer, o options) encoder {
	e := newTextEncoder(to, o.columns, ",")
	e.quote = func(line []byte, start int, column *wire.Column) []byte {
		if column.GetType() != wire.Column_TYPE_STRING || isPlainCSV(line[start:]) {
			return line
		}
		return appendCSV(line[:start], e.unescaped(line[start:]))
	}
	for i, column := range o.columns {
		e.text = appendCSV(append(e.text, e.before[i]...), []byte(column.GetName()))
	}
	e.text = append(e.text, '\n')
	return e
}

// needsCSVQuotes has the backslash and the tab too, which some readers take for an escape and for a delimiter.
var needsCSVQuotes = [256]bool{',': true, '"': true, '\n': true, '\r': true, '\\': true, '\t': true}

func isPlainCSV(text []byte) bool {
	for _, b := range text {
		if needsCSVQuotes[b] {
			return false
		}
	}
	return len(text) > 0 && text[0] != ' ' && text[len(text)-1] != ' '
}

func appendCSV(line, text []byte) []byte {
	if isPlainCSV(text) {
		return append(line, text...)
	}
	line = append(line, '"')
	for _, b := range text {
		if line = append(line, b); b == '"' {
			line = append(line, b)
		}
	}
	return append(line, '"')
}

func startJSON(to io.Writer, o options) encoder {
	e := newTextEncoder(to, o.columns, ",")
	e.before[0], e.end, e.null = []byte("{"), "}\n", "null"
	for i, column := range o.columns {
		e.before[i] = append(table.AppendJSONString(e.before[i], []byte(column.GetName())), ':')
	}
	e.quote = func(line []byte, start int, column *wire.Column) []byte {
		switch column.GetType() {
		case wire.Column_TYPE_INT, wire.Column_TYPE_DECIMAL, wire.Column_TYPE_BOOL:
			return line
		case wire.Column_TYPE_FLOAT:
			if !table.IsNotFinite(line[start:]) {
				return line
			}
		}
		return table.AppendJSONString(line[:start], e.unescaped(line[start:]))
	}
	return e
}

// unescaped returns the text of a field, in memory of its own.
func (e *textEncoder) unescaped(field []byte) []byte {
	e.spare = append(e.spare[:0], field...)
	return table.Unescape(e.spare, &e.spare)
}

// WriteBatch implements table.Writer.
func (e *textEncoder) WriteBatch(b *table.Batch) error {
	e.fields = b.Fields(e.fields)
	for row := range b.Rows {
		line := e.text
		for i, column := range e.columns {
			line = append(line, e.before[i]...)
			spelt, null, err := e.spellers[i](line, e.fields[i][row])
			switch {
			case err != nil:
				return table.BadRow(b.Place(row), table.Misfit(column, e.fields[i][row], err))
			case null:
				line = append(line, e.null...)
			default:
				line = e.quote(spelt, len(line), column)
			}
		}
		if e.text = append(line, e.end...); len(e.text) >= flushBytes {
			if err := e.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *textEncoder) flush() error {
	_, err := e.to.Write(e.text)
	e.text = e.text[:0]
	return err
}

func (e *textEncoder) Close() error { return e.flush() }
