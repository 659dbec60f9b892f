package parts

import (
	"errors"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/millrace-dev/millrace/internal/data/shuffle"
	"github.com/millrace-dev/millrace/internal/data/storage"
	"github.com/millrace-dev/millrace/internal/data/table"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

var errLongFolder = errors.New("would make the name of its partition's folder longer than 255 bytes")

// A partitioner writes one file for each partition. It sorts the rows by folder first, so that only one file is open
// at a time, however many partitions there are.
type partitioner struct {
	// file has the columns that stay in the files, and kept their positions among all. by has those of the folders.
	file     options
	all      []*wire.Column
	by, kept []int
	spellers []table.Speller
	create   Create
	sorter   shuffle.Sorter

	line, value, spare []byte
	fields             [][][]byte
}

func newPartitioner(o options, by []string, create Create) *partitioner {
	o.budget.Memory /= 2
	p := &partitioner{file: o, all: o.columns, create: create, sorter: shuffle.NewSorter(o.budget)}
	for _, name := range by {
		p.by = append(p.by, slices.IndexFunc(p.all, func(column *wire.Column) bool { return column.GetName() == name }))
	}
	p.file.columns = nil
	for i, column := range p.all {
		if p.spellers = append(p.spellers, table.SpellerOf(column)); !slices.Contains(p.by, i) {
			column = proto.CloneOf(column)
			column.Field = uint32(len(p.kept) + 1)
			p.kept, p.file.columns = append(p.kept, i), append(p.file.columns, column)
		}
	}
	return p
}

// WriteBatch checks every value, since only now is its place known.
func (p *partitioner) WriteBatch(b *table.Batch) error {
	p.fields = b.Fields(p.fields)
	for row := range b.Rows {
		if i, err := p.makeLine(row); err != nil {
			return table.BadRow(b.Place(row), table.Misfit(p.all[i], p.fields[i][row], err))
		}
		if err := p.sorter.Add(p.line); err != nil {
			return err
		}
	}
	return nil
}

// makeLine puts a row's folder before its other fields. If it fails, it says at which column.
func (p *partitioner) makeLine(row int) (column int, err error) {
	line := p.line[:0]
	for _, i := range p.by {
		if p.value, _, err = p.spellers[i](p.value[:0], p.fields[i][row]); err != nil {
			return i, err
		}
		start := len(line)
		p.spare = p.spare[:0]
		if line = table.AppendFolder(line, p.all[i].GetName(), table.Unescape(p.value, &p.spare)); len(line)-start > storage.MaxNameBytes {
			return i, errLongFolder
		}
		line = append(line, '/')
	}
	line = line[:len(line)-1]
	for _, i := range p.kept {
		var null bool
		if line, null, err = p.spellers[i](append(line, '\t'), p.fields[i][row]); err != nil {
			return i, err
		} else if null {
			line = append(line, table.Null...)
		}
	}
	p.line = append(line, '\n')
	return 0, nil
}

// Close writes the files.
func (p *partitioner) Close() error {
	var open *partition
	err := p.sorter.Drain(func(folder, line []byte) (err error) {
		if open == nil || string(folder) != open.folder {
			if open, err = p.next(open, string(folder)); err != nil {
				return err
			}
		}
		return open.add(line)
	})
	if err != nil || open == nil {
		return err
	}
	return open.close()
}

// A partition is the file that is being written.
type partition struct {
	folder string
	file   encoder
	lines  *table.LineParser
	// pending gathers lines, so that they make full batches.
	pending []byte
}

// next finishes a partition, unless that is nil, and starts another in its memory.
func (p *partitioner) next(open *partition, folder string) (_ *partition, err error) {
	if open == nil {
		open = &partition{}
		open.lines = table.NewLineParser(open, len(p.kept))
	} else if err := open.close(); err != nil {
		return nil, err
	}
	open.folder = folder
	open.file, err = p.file.createTable(p.create, folder)
	return open, err
}

func (f *partition) WriteBatch(b *table.Batch) error { return f.file.WriteBatch(b) }

func (f *partition) add(line []byte) error {
	if f.pending = append(f.pending, line...); len(f.pending) < flushBytes {
		return nil
	}
	return f.flush()
}

func (f *partition) flush() error {
	_, err := f.lines.Write(f.pending)
	f.pending = f.pending[:0]
	return err
}

func (f *partition) close() error {
	if err := f.flush(); err != nil {
		return err
	}
	return f.file.Close()
}
