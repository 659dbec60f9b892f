package parquet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"github.com/millrace-dev/millrace/internal/data/storage"
	"github.com/millrace-dev/millrace/internal/data/table"
)

// All the leaves of a reader share readAheadBytes, each within these bounds. In a bucket, each read is a request.
const readAheadBytes, minReadBytes, maxReadBytes = 16 << 20, 32 << 10, 4 << 20

// batchBytes is about the most text that one column adds to a batch, beyond what its page holds.
const batchBytes = 256 << 10

// A Column is one of a file's columns, or a field of a struct.
type Column struct{ node *node }

// Column finds a column by its name or dotted path. Case counts only if some name has the very same.
func (f *File) Column(path string) (c Column, found bool) {
	if c.node = f.root.find(path, func(a, b string) bool { return a == b }); c.node == nil {
		c.node = f.root.find(path, strings.EqualFold)
	}
	return c, c.node != nil
}

// Columns returns all of them.
func (f *File) Columns() (all []Column) {
	for _, child := range f.root.children {
		all = append(all, Column{child})
	}
	return all
}

// rowReader gives batches that end where a page of some flat column does, so that fields can point into the pages.
type rowReader struct {
	ctx     context.Context
	file    *File
	columns []columnReader
	leaves  []*leafReader
	// The row groups that start in [start, end) are read. group is the next to look at.
	start, end int64
	group      int
	// first counts the file's rows before the batch, and left those of the open group that follow it.
	first, left int64
	batch       table.Batch
}

type leafReader struct {
	pages
	spelling
}

// A columnReader makes one column of each batch.
type columnReader interface {
	// ready returns how many of so many rows it can give at once. That is at least one.
	ready(rows int) (int, error)
	read(rows int, into *table.Column)
}

// Rows reads these columns of the row groups that start in the bytes [start, end). It reads nothing of other columns.
// input names the file in each row's place.
func (f *File) Rows(ctx context.Context, input string, columns []Column, start, end int64) (_ table.Reader, err error) {
	defer damageAsError(&err)
	r := &rowReader{ctx: ctx, file: f, start: start, end: end}
	for _, column := range columns {
		var leaves []*leafReader
		for _, leaf := range column.node.leaves() {
			leaves = append(leaves, &leafReader{pages{leaf: leaf}, spellingOf(leaf)})
		}
		if r.leaves = append(r.leaves, leaves...); column.node.isLeaf() && !column.node.isRepeated() {
			r.columns = append(r.columns, &flatReader{leafReader: leaves[0]})
		} else {
			r.columns = append(r.columns, &nestedReader{top: column.node, leaves: leaves})
		}
	}
	r.batch.Columns = make([]table.Column, len(columns))
	r.batch.Place = func(row int) table.Place {
		return table.Place{Input: input, Unit: "row", Number: r.first + int64(row) + 1}
	}
	return r, nil
}

// Next implements table.Reader.
func (r *rowReader) Next() (_ *table.Batch, err error) {
	defer damageAsError(&err)
	r.first, r.batch.Rows = r.first+int64(r.batch.Rows), 0
	for ; r.left <= 0; r.group++ {
		if r.group == len(r.file.groups) {
			return nil, io.EOF
		}
		group := &r.file.groups[r.group]
		if at := r.file.startOf(group); at < r.start || at >= r.end || group.NumRows == 0 {
			r.first += group.NumRows
		} else if err := r.open(group); err != nil {
			return nil, err
		}
	}
	rows := int(min(r.left, int64(table.RowsPerBatch(len(r.columns)))))
	for _, column := range r.columns {
		if rows, err = column.ready(rows); err != nil {
			return nil, err
		}
	}
	for i, column := range r.columns {
		column.read(rows, &r.batch.Columns[i])
	}
	r.batch.Rows, r.left = rows, r.left-int64(rows)
	return &r.batch, nil
}

func (r *rowReader) open(group *format.RowGroup) error {
	if r.left = group.NumRows; r.left < 0 || len(group.Columns) != r.file.root.endLeaf {
		return damaged(errors.New("a row group does not match the schema"))
	}
	readBytes := min(max(readAheadBytes/max(len(r.leaves), 1), minReadBytes), maxReadBytes)
	for _, leaf := range r.leaves {
		if err := leaf.open(r.file, &group.Columns[leaf.leaf.firstLeaf], readBytes); err != nil {
			return err
		}
	}
	return storage.InParallel(r.ctx, storage.RequestsAtOnce, len(r.leaves), func(_ context.Context, i int) error {
		if _, err := r.leaves[i].in.Peek(1); err != nil {
			return damaged(err)
		}
		return nil
	})
}

// require is fill for a leaf that must have another value.
func (l *leafReader) require() error {
	more, err := l.fill()
	if err == nil && !more {
		return damaged(fmt.Errorf("column %q has too few values", l.leaf.Name))
	}
	return err
}

// flatReader reads a column with one value, or null, in each row.
type flatReader struct {
	*leafReader
	ints   []int64
	fields [][]byte
	// text holds the fields that are not pieces of the page.
	text []byte
}

func (r *flatReader) ready(rows int) (int, error) {
	err := r.require()
	if r.of == &r.dictionary { // Every row may repeat its longest entry, and be copied on its way.
		rows = min(rows, 1+batchBytes/(1+r.longestEntry))
	}
	return min(rows, r.levels), err
}

func (r *flatReader) read(rows int, into *table.Column) {
	r.fields, into.Ints, into.Text = slices.Grow(r.fields[:0], rows)[:rows], nil, nil
	switch of, whole := r.of, len(r.definitions) == 0; {
	case whole && r.kind == asInt && of == &r.plain:
		into.Ints = of.numbers[r.next:][:rows]
	case whole && r.kind == asInt:
		r.ints = r.ints[:0]
		for _, i := range r.indexes[r.next:][:rows] {
			r.ints = append(r.ints, of.numbers[i])
		}
		into.Ints = r.ints
	case whole && r.kind == asBytes && of.plainText && of == &r.plain:
		for row := range r.fields {
			r.fields[row] = of.bytes(r.next + row)
		}
		into.Text = r.fields
	default:
		r.spellFields()
		into.Text = r.fields
		return
	}
	r.next, r.levels = r.next+rows, r.levels-rows
}

func (r *flatReader) spellFields() {
	text := slices.Grow(r.text[:0], 1)
	for row := range r.fields {
		switch i, start := r.take(), len(text); {
		case i < 0:
			r.fields[row] = table.Null
		case r.kind == asBytes && (r.of.plainText || !table.NeedsEscapes(r.of.bytes(i))):
			r.fields[row] = r.of.bytes(i)
		case r.kind == asBytes:
			text = table.AppendEscaped(text, r.of.bytes(i))
			r.fields[row] = text[start:]
		default:
			text = r.spell(text, r.of, i)
			r.fields[row] = text[start:]
		}
	}
	r.text = text
}
