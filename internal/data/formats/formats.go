// Package formats turns a step's input files into its tasks' standard input. [Survey] divides the files into
// splits, one for each task, and [Open] reads one split. A [divider] decides which files are cut and which share
// a task: split.go has the one for a fresh Survey, and resume.go the one that keeps to an earlier Survey.
//
// To add a format, write its functions in a file of its own, as csv.go does, and add one entry to the table
// [formats] below. Its name also goes in api/v1alpha1/read_types.go, in protocol/wire/read.proto, and in the table
// between those two in control/coordinator/work_read.go. To add a kind of compression, add one entry to [fileTypes].
// The tests in the folder above read every format from every kind of storage.
//
// An error that no retry can mend is a fatal *wire.Failure. Any other is worth another attempt.
package formats

import (
	"context"
	"io"

	"github.com/millrace-dev/millrace/internal/data/storage"
	"github.com/millrace-dev/millrace/internal/data/table"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// formats has an entry for each value of read.format.
var formats = map[wire.Read_Format]format{
	wire.Read_FORMAT_LINES: {
		decode: decodeLines, header: linesHeader, packs: true, alone: isCSV,
		canCut: canCutLines, decodeRange: decodeLinesBetween,
	},
	wire.Read_FORMAT_CSV:  {rows: csvRowsOf, header: csvHeader, packs: true, canCut: canCutCSV},
	wire.Read_FORMAT_JSON: {rows: jsonRowsOf, packs: true, canCut: canCutJSON},
	wire.Read_FORMAT_PARQUET: {
		rowsByRanges: parquetRowsOf, packs: true, canCut: func(io.Reader, options) (bool, error) { return true, nil },
	},
	wire.Read_FORMAT_BYTES: {},
	wire.Read_FORMAT_STATE: {decode: decodeState, packs: true},
	wire.Read_FORMAT_PATHS: {byPath: true, packs: true},
}

// unnamedCSVSplitBytes is the least automatic split size of CSV files that are read by position.
const unnamedCSVSplitBytes = 32 << 20

// formatOf returns a read's format, as its other settings leave it.
func formatOf(read *wire.Read) format {
	f := formats[read.GetFormat()]
	if read.GetFormat() != wire.Read_FORMAT_CSV || read.GetColumns() != nil {
		return f
	}
	// A command may count on having one file, and without skipHeader on having its header first.
	if f.packs, f.leastSplit = false, unnamedCSVSplitBytes; !read.GetSkipHeader() && read.GetSplitSize() == 0 {
		f.canCut = nil
	}
	return f
}

// A format says how files are divided among tasks, and what a command gets of them.
// The zero format makes each file a task, and passes its bytes on as they are stored.
type format struct {
	// decode turns a whole file, already unpacked, into lines that each end in a single LF.
	decode func(io.Reader, options) (io.Reader, error)
	// A table has rows in place of decode. It gets a whole file, already unpacked, or else the stored bytes of a piece
	// from its origin on. One that has rowsByRanges reads the stored file in any order, and has a footer for a header.
	rows         func(ctx context.Context, r reading, p storage.Piece, content io.Reader, o options) (table.Reader, error)
	rowsByRanges func(ctx context.Context, stored io.ReaderAt, p storage.Piece, o options) (table.Reader, error)
	// header returns what read.skipHeader drops from a file, or nil if the file has no records.
	header func(io.Reader, options) (*header, error)
	// byPath gives the command the paths of the files instead of their content.
	byPath bool

	// packs lets files share a task. alone, if set, names the files that are neither packed nor cut.
	packs bool
	alone func(name string) bool
	// canCut, if set, tells from a file's start whether it can be read in pieces.
	// Such a format gets an automatic split size by default, which is at least leastSplit.
	canCut     func(io.Reader, options) (bool, error)
	leastSplit int64
	// decodeRange gives the records that begin in the bytes [start, end). Its reader starts at storage.Origin(start).
	decodeRange func(r io.Reader, start, end int64, o options) (io.Reader, error)
}

// options says how to decode one file.
type options struct {
	// Name is the file's name or path.
	Name string
	// Encoding is the encoding of a file without a byte-order mark. If it is empty, bytes pass unchanged.
	Encoding string
	// SkipHeader drops the first line or record.
	SkipHeader bool
	// Delimiter separates CSV fields. Empty means a comma, and refuses a file that seems to use another delimiter.
	Delimiter string
	// Quote and Escape are those of a CSV file, and empty if it has none. Nil means a double quote and no escape,
	// and refuses a file that seems to be written otherwise.
	Quote, Escape *string
	// AllowRagged lets CSV records have any number of fields.
	AllowRagged bool
	// MaxBytes bounds a line, not counting its end.
	MaxBytes int
	// Columns are the fields of a table's rows. If there are none, each row has all of its file's.
	Columns []string
	// Origin names the places of records, and Bad takes those that are left out.
	Origin origin
	Bad    *table.BadRecords
}

func (f format) isTable() bool { return f.rows != nil || f.rowsByRanges != nil }

// unpacks reports whether a file is compressed as a whole. A Parquet file never is, whatever its name.
func (f format) unpacks(name string) bool { return f.rowsByRanges == nil && isCompressed(name) }

// reading is a step's `read`, with its format and the storage that holds its files.
type reading struct {
	format
	read    *wire.Read
	storage *storage.Storage
}

func (r reading) options(f storage.File) options {
	return options{
		Name: f.Path, Encoding: r.read.GetEncoding(), SkipHeader: r.read.GetSkipHeader(), MaxBytes: wire.MaxRecordBytes,
		Delimiter: r.read.GetDelimiter(), Quote: r.read.Quote, Escape: r.read.Escape, AllowRagged: r.read.GetAllowRagged(),
		Columns: r.read.GetColumns(),
	}
}

func newReading(s *storage.Storage, read *wire.Read) reading {
	return reading{format: formatOf(read), read: read, storage: s}
}
