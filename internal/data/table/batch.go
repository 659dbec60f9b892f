// Package table has what all of a table's readers and writers share: a row's text, the types of its fields, and the
// [Batch] in which rows pass from a reader to an aggregate or a writer.
//
// A row is a line in the text format of PostgreSQL's COPY. A Batch holds the very fields of those lines, so a step
// gives the same result whether its rows went through a command's pipe or not. [ToLines] and [NewLineParser] convert
// between the two.
package table

import (
	"fmt"
	"strconv"
)

// A Batch is some rows, column by column. It belongs to whoever made it, and is valid until that makes the next.
type Batch struct {
	Rows    int
	Columns []Column
	// Place says where a row comes from.
	Place func(row int) Place
}

// A Column is one field of each row of a batch.
type Column struct {
	// Ints, if not nil, stands in for Text. It spares whole numbers the way through their digits.
	Ints []int64
	// Text has each field as it is in its line, with escapes. The field of a line that is too short is nil.
	Text [][]byte

	digits []byte
	spelt  [][]byte
}

// Fields returns the column as text.
func (c *Column) Fields() [][]byte {
	if c.Ints == nil {
		return c.Text
	}
	c.digits, c.spelt = c.digits[:0], c.spelt[:0]
	for _, n := range c.Ints {
		start := len(c.digits)
		c.digits = strconv.AppendInt(c.digits, n, 10)
		c.spelt = append(c.spelt, c.digits[start:])
	}
	return c.spelt
}

// Fields returns every column as text. It reuses the memory of an earlier result.
func (b *Batch) Fields(earlier [][][]byte) [][][]byte {
	columns := earlier[:0]
	for i := range b.Columns {
		columns = append(columns, b.Columns[i].Fields())
	}
	return columns
}

// MaxBatchRows bounds the rows of every batch.
const MaxBatchRows = 512

// RowsPerBatch returns how many rows of so many columns stay in the processor's nearer caches.
func RowsPerBatch(columns int) int { return min(max(4096/max(columns, 1), 16), MaxBatchRows) }

// A Reader gives batches that are not empty, and then io.EOF.
type Reader interface {
	Next() (*Batch, error)
}

// A Writer takes batches. It keeps nothing of one after the call.
type Writer interface {
	WriteBatch(*Batch) error
}

// A Place is where a record is.
type Place struct {
	// Input is a file or a Kafka partition. It is empty for a step's output.
	Input string
	// Unit is "line", "record", "row" or "offset".
	Unit   string
	Number int64
	// From, if not 0, is the byte of the file at which the lines begin to count.
	From int64
}

// Within describes the place without its input.
func (p Place) Within() string {
	if p.From > 0 {
		return fmt.Sprintf("%s %d after byte %d", p.Unit, p.Number, p.From)
	}
	return fmt.Sprintf("%s %d", p.Unit, p.Number)
}

func (p Place) String() string {
	if p.Input == "" {
		return p.Within()
	}
	return p.Input + ": " + p.Within()
}

// excerptBytes bounds what a message shows of a value.
const excerptBytes = 120

// Quote shows a value in a message.
func Quote(value []byte) string {
	if len(value) > excerptBytes {
		return strconv.Quote(string(value[:excerptBytes])) + "..."
	}
	return strconv.Quote(string(value))
}
