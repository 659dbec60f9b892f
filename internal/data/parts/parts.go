// Package parts turns a task's output into the files of a `write`: it checks rows against their columns, puts them
// in the write's format and compression, and divides them among partitions. [NewWriter] is the entry point. Package
// commit names the files, and stages them.
//
// To add a format, write an [encoder] and add it to [formats]. Its name also goes in api/v1alpha1/write_types.go,
// in protocol/wire/write.proto, and in the table between those two in control/coordinator/work_write.go.
package parts

import (
	"io"
	"path"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/millrace-dev/millrace/internal/data/parquet"
	"github.com/millrace-dev/millrace/internal/data/shuffle"
	"github.com/millrace-dev/millrace/internal/data/table"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// Create starts a file in a folder of the output, or at its top for "". Its name is to end in this extension.
// A Writer closes each file before it creates the next.
type Create func(folder, extension string) (io.WriteCloser, error)

// An encoder writes rows to one file.
type encoder interface {
	table.Writer
	io.Closer
}

type format struct {
	extension string
	// packsItself holds if the compression goes inside the file.
	packsItself bool
	start       func(to io.Writer, o options) encoder
}

// options says how to write one file.
type options struct {
	format      wire.Write_Format
	compression wire.Write_Compression
	columns     []*wire.Column
	budget      shuffle.Budget
}

var formats = map[wire.Write_Format]format{
	wire.Write_FORMAT_LINES: {start: startLines},
	wire.Write_FORMAT_CSV:   {extension: ".csv", start: startCSV},
	wire.Write_FORMAT_JSON:  {extension: ".jsonl", start: startJSON},
	wire.Write_FORMAT_PARQUET: {extension: ".parquet", packsItself: true, start: func(to io.Writer, o options) encoder {
		return parquet.NewWriter(to, o.columns, o.compression, o.budget.Memory/2)
	}},
}

// MayHaveFormat reports whether a file can be of a format, as far as its name shows.
func MayHaveFormat(name string, wanted wire.Write_Format) bool {
	extension := path.Ext(strings.TrimSuffix(strings.TrimSuffix(name, ".gz"), ".zst"))
	for other, f := range formats {
		if f.extension != "" && f.extension == extension {
			return other == wanted
		}
	}
	return true
}

// A Writer takes one task's output: as text, or as batches if TakesRows. It ends with Close, or else with Abort.
type Writer struct {
	// Text goes to raw if the write has no columns, and otherwise through lines to rows.
	raw   io.WriteCloser
	lines *table.LineParser
	rows  encoder
	width int
	free  func()
}

// NewWriter starts a task's files. Without partitionBy there is one, even if it gets no rows.
func NewWriter(write *wire.Write, budget shuffle.Budget, create Create) (w *Writer, err error) {
	o := options{format: write.GetFormat(), compression: write.GetCompression(), columns: write.GetColumns(), budget: budget}
	w = &Writer{width: len(o.columns), free: func() {}}
	switch {
	case w.width == 0:
		w.raw, err = o.createStream(create, "")
		return w, err
	case len(write.GetPartitionBy()) > 0:
		partitions := newPartitioner(o, write.GetPartitionBy(), create)
		w.rows, w.free = partitions, partitions.sorter.Close
	default:
		w.rows, err = o.createTable(create, "")
	}
	w.lines = table.NewLineParser(w.rows, w.width)
	return w, err
}

func (w *Writer) Write(p []byte) (int, error) {
	if w.raw != nil {
		return w.raw.Write(p)
	}
	return w.lines.Write(p)
}

// TakesRows reports whether the output may come through WriteBatch, in place of Write.
func (w *Writer) TakesRows() bool { return w.rows != nil }

// WriteBatch implements table.Writer.
func (w *Writer) WriteBatch(b *table.Batch) error {
	if len(b.Columns) != w.width {
		return table.WrongWidth(b.Place(0), len(b.Columns), w.width)
	}
	return w.rows.WriteBatch(b)
}

// Close finishes the files.
func (w *Writer) Close() error {
	defer w.free()
	if w.raw != nil {
		return w.raw.Close()
	}
	if err := w.lines.Close(); err != nil {
		return err
	}
	return w.rows.Close()
}

// Abort frees the memory and the scratch space. It leaves the open file to whoever created it.
func (w *Writer) Abort() { w.free() }

// createStream starts a file, and packs what is written to it.
func (o options) createStream(create Create, folder string) (io.WriteCloser, error) {
	f := formats[o.format]
	switch {
	case f.packsItself || o.compression == wire.Write_COMPRESSION_NONE:
		return create(folder, f.extension)
	case o.compression == wire.Write_COMPRESSION_GZIP:
		file, err := create(folder, f.extension+".gz")
		return packedFile{gzip.NewWriter(file), file}, err
	}
	file, err := create(folder, f.extension+".zst")
	if err != nil {
		return nil, err
	}
	packer, err := zstd.NewWriter(file, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(2<<20), zstd.WithZeroFrames(true))
	return packedFile{packer, file}, err
}

func (o options) createTable(create Create, folder string) (encoder, error) {
	file, err := o.createStream(create, folder)
	if err != nil {
		return nil, err
	}
	return tableFile{formats[o.format].start(file, o), file}, nil
}

type packedFile struct {
	io.WriteCloser
	file io.Closer
}

func (p packedFile) Close() error { return closeInTurn(p.WriteCloser, p.file) }

type tableFile struct {
	encoder
	file io.Closer
}

func (t tableFile) Close() error { return closeInTurn(t.encoder, t.file) }

func closeInTurn(content, file io.Closer) error {
	if err := content.Close(); err != nil {
		return err
	}
	return file.Close()
}
