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
	"io"

	"github.com/millrace-dev/millrace/internal/data/storage"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// formats has an entry for each value of read.format.
var formats = map[wire.Read_Format]format{
	wire.Read_FORMAT_LINES: {
		decode: decodeLines, header: linesHeader, packs: true, alone: isCSV,
		canCut: canCutLines, decodeRange: decodeLinesBetween,
	},
	wire.Read_FORMAT_CSV:   {decode: decodeCSV, header: csvHeader},
	wire.Read_FORMAT_BYTES: {},
	wire.Read_FORMAT_STATE: {decode: decodeState, packs: true},
	wire.Read_FORMAT_PATHS: {byPath: true, packs: true},
}

// A format says how files are divided among tasks, and what a command gets of them.
// The zero format makes each file a task, and passes its bytes on as they are stored.
type format struct {
	// decode turns a whole file, already unpacked, into lines that each end in a single LF.
	decode func(io.Reader, options) (io.Reader, error)
	// header returns what read.skipHeader drops from a file, or nil if the file has no records.
	header func(io.Reader, options) (*header, error)
	// byPath gives the command the paths of the files instead of their content.
	byPath bool

	// packs lets files share a task. alone, if set, names the files that are neither packed nor cut.
	packs bool
	alone func(name string) bool
	// canCut, if set, tells from a file's first headBytes whether decodeRange can read it in pieces.
	// Such a format gets an automatic split size by default.
	canCut func(io.Reader, options) (bool, error)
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
}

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
	}
}

func newReading(s *storage.Storage, read *wire.Read) reading {
	return reading{format: formats[read.GetFormat()], read: read, storage: s}
}
