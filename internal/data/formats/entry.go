package formats

import (
	"encoding/binary"
	"fmt"

	"github.com/zeebo/xxh3"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/millrace-dev/millrace/internal/data/storage"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// Entry is what a Survey says of one task, as far as that can be told without opening a file.
type Entry struct {
	// Names has the address of each file, with the byte range of a piece. It is empty for a task whose files have
	// all been removed since an earlier Survey, which must not run.
	Names []string
	// Content is a hash that differs if the task would read other bytes under these names.
	Content uint64
}

// ParseEntry reads one of the entries that Survey returned.
func ParseEntry(entry []byte) (Entry, error) {
	split, err := decodeEntry(entry)
	if len(split) == 0 {
		return Entry{}, err
	}
	parsed, basis := Entry{Names: make([]string, len(split))}, make([]byte, 0, 64)
	for i, p := range split {
		if parsed.Names[i] = p.String(); !p.IsWhole() {
			parsed.Names[i] += fmt.Sprintf(" (bytes %d to %d)", p.Start, p.End)
		}
		if p.Hash != 0 {
			p.Size, p.Version = 0, ""
		}
		for _, n := range []uint64{uint64(p.Start), uint64(p.End), uint64(p.Size), p.Hash} {
			basis = binary.AppendUvarint(basis, n)
		}
		if p.Context != 0 {
			basis = binary.AppendUvarint(basis, p.Context)
		}
		// A file can turn bad without changing, when most others get another header. Its old output is then no use.
		basis = protowire.AppendString(protowire.AppendString(basis, p.Version), p.Fault.Reason)
	}
	parsed.Content = xxh3.Hash(basis)
	return parsed, nil
}

// Parts returns what names the task's input: its group, if the read has groups, and then its files.
func (e Entry) Parts(read *wire.Read) []string {
	if read.GetGroupBy() != "" && len(e.Names) > 0 {
		if group, err := groupItem(read, e.Names[0]); err == nil { // Survey has refused a file with no group.
			return append([]string{*group}, e.Names...)
		}
	}
	return e.Names
}

// decodeEntry also accepts the entry of a task that has no files left.
func decodeEntry(entry []byte) (storage.Split, error) {
	if len(entry) == 0 {
		return nil, nil
	}
	return storage.DecodeSplit(entry)
}
