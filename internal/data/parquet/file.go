// Package parquet reads and writes Parquet files as tables. [Open] reads a file's footer, [File.Rows] its rows, and
// [NewWriter] writes one. The library parquet-go has the encodings, the codecs and the writer. The reader walks the
// pages itself, so that values reach a table.Batch without a copy, and so that it can read Hadoop's LZ4.
package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go/format"
)

const (
	magic = "PAR1"
	// tailBytes is how much of a file's end is read at first. It holds most footers.
	tailBytes = 64 << 10
	// maxFooterBytes and maxPageBytes bound the memory that a damaged length can ask for.
	maxFooterBytes = 256 << 20
	maxPageBytes   = 1 << 30
)

var errEncrypted = errors.New("it is encrypted, and Millrace has no key")

// A File is a Parquet file whose footer has been read.
type File struct {
	from   io.ReaderAt
	size   int64
	groups []format.RowGroup
	root   *node
}

// Open reads the footer.
func Open(from io.ReaderAt, size int64) (f *File, err error) {
	defer damageAsError(&err)
	footer, err := readFooter(from, size)
	if err != nil {
		return nil, err
	}
	meta, _, err := new(format.FooterDecoder).Decode(footer)
	if err != nil {
		return nil, damaged(err)
	}
	root, err := parseSchema(meta.Schema)
	return &File{from: from, size: size, groups: meta.RowGroups, root: root}, err
}

func readFooter(from io.ReaderAt, size int64) ([]byte, error) {
	const trailerBytes = 8
	tail := make([]byte, min(size, tailBytes))
	if _, err := from.ReadAt(tail, size-int64(len(tail))); err != nil {
		return nil, err
	}
	switch ending := string(tail[max(len(tail)-len(magic), 0):]); {
	case ending == "PARE":
		return nil, errEncrypted
	case ending != magic || size < int64(len(magic)+trailerBytes):
		return nil, errors.New("it does not end as a Parquet file does; it is of another format, truncated, or still being written")
	}
	tail, length := tail[:len(tail)-trailerBytes], int64(binary.LittleEndian.Uint32(tail[len(tail)-trailerBytes:]))
	switch {
	case length > min(size-trailerBytes, maxFooterBytes):
		return nil, damaged(fmt.Errorf("its footer claims %d bytes", length))
	case length <= int64(len(tail)):
		return tail[int64(len(tail))-length:], nil
	}
	footer := make([]byte, length)
	lacking := len(footer) - len(tail)
	copy(footer[lacking:], tail)
	_, err := from.ReadAt(footer[:lacking], size-trailerBytes-length)
	return footer, err
}

// Names returns the names of the file's columns.
func (f *File) Names() (names []string) {
	for _, column := range f.root.children {
		names = append(names, column.Name)
	}
	return names
}

// GroupStarts returns the offset of each row group that has rows. A piece of a file has the groups that start in it.
func (f *File) GroupStarts() (starts []int64) {
	for i := range f.groups {
		if f.groups[i].NumRows > 0 {
			starts = append(starts, f.startOf(&f.groups[i]))
		}
	}
	return starts
}

// startOf is inside the file even if the footer is wrong, so that some piece has the group and reports that.
func (f *File) startOf(group *format.RowGroup) int64 {
	if len(group.Columns) == 0 {
		return 0
	}
	return min(max(chunkStart(&group.Columns[0].MetaData), 0), f.size-1)
}

// chunkStart allows for the writers that give 0, or a later page, as the place of a dictionary.
func chunkStart(chunk *format.ColumnMetaData) int64 {
	if at := chunk.DictionaryPageOffset; at > 0 && (at < chunk.DataPageOffset || chunk.DataPageOffset == 0) {
		return at
	}
	return chunk.DataPageOffset
}

func damaged(cause error) error {
	// The cause may be io.EOF, which must not be taken for the end of the rows.
	return fmt.Errorf("the Parquet file is damaged: %s", cause.Error())
}

// damageAsError is deferred by whatever decodes a file. Offsets, lengths and indexes all come from the file, and Go
// checks each as it is used.
func damageAsError(err *error) {
	if cause := recover(); cause != nil {
		*err = damaged(fmt.Errorf("%v", cause))
	}
}
