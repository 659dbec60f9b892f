package formats

import (
	"bytes"

	"github.com/millrace-dev/millrace/internal/data/table"
)

// maxBatchWidth is the most fields that are kept apart. A wider record, which no table has, stays one line.
const maxBatchWidth = 4096

// csvRows gathers records into a batch. Unless columns are chosen, a batch has only records of one width.
type csvRows struct {
	// choice is nil if every field is wanted.
	choice []chosen[int]
	// fields has, for each of a record's fields, that field of every row. It is nil for a field that is not in wanted.
	fields      [][][]byte
	wanted      []int
	width       int
	lines       []int
	count, most int
	// spare holds the fields that are not pieces of the window.
	spare []byte
	batch table.Batch
}

func (r *csvRows) choose(choice []chosen[int], width int) {
	r.choice, r.width, r.most, r.fields = choice, width, table.RowsPerBatch(len(choice)), make([][][]byte, width)
	r.lines, r.batch.Columns = make([]int, r.most), make([]table.Column, len(choice))
	for _, column := range choice {
		if column.folder == nil {
			r.fields[column.own], r.wanted = make([][]byte, r.most), append(r.wanted, column.own)
		}
	}
}

func (r *csvRows) reset()     { r.count, r.spare = 0, r.spare[:0] }
func (r *csvRows) full() bool { return r.count > 0 && r.count == r.most }

// fit makes room for records of this width, and reports whether they can join the batch.
func (r *csvRows) fit(width int) bool {
	switch {
	case r.choice != nil || width == r.width:
		return width > 0
	case r.count > 0 || width == 0 || width > maxBatchWidth:
		return false
	}
	r.width, r.most, r.wanted = width, table.RowsPerBatch(width), r.wanted[:0]
	for i := range width {
		if r.wanted = append(r.wanted, i); i == len(r.fields) {
			r.fields = append(r.fields, nil)
		}
		if len(r.fields[i]) < r.most {
			r.fields[i] = make([][]byte, r.most)
		}
	}
	if len(r.lines) < r.most {
		r.lines = make([]int, r.most)
	}
	return true
}

// add copies a record that the parser has made a line of. Any fields that it lacks are null.
func (r *csvRows) add(record []byte, width, line int) {
	start := len(r.spare)
	r.spare = append(r.spare, record...)
	rest, more := r.spare[start:len(r.spare)-1], true
	if !r.fit(width) {
		r.fit(1)
		r.fields[0][r.count], r.lines[r.count], r.count = rest, line, r.count+1
		return
	}
	for _, column := range r.fields[:r.width] {
		field := table.Null
		if more {
			field, rest, more = bytes.Cut(rest, []byte{'\t'})
		}
		if column != nil {
			column[r.count] = field
		}
	}
	r.lines[r.count], r.count = line, r.count+1
}

func (r *csvRows) finish() *table.Batch {
	if r.batch.Rows = r.count; r.choice == nil {
		r.batch.Columns = r.batch.Columns[:0]
		for _, fields := range r.fields[:r.width] {
			r.batch.Columns = append(r.batch.Columns, table.Column{Text: fields[:r.count]})
		}
	}
	for i := range r.choice {
		if column := &r.choice[i]; column.folder != nil {
			r.batch.Columns[i].Text = column.repeated(r.count)
		} else {
			r.batch.Columns[i].Text = r.fields[column.own][:r.count]
		}
	}
	return &r.batch
}
