package formats

import (
	"fmt"

	"github.com/zeebo/xxh3"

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
func ParseEntry(_ *wire.Read, entry []byte) (Entry, error) {
	split, err := storage.DecodeSplit(entry)
	parsed := Entry{Content: xxh3.Hash(entry)}
	for _, p := range split {
		if p == p.Whole() {
			parsed.Names = append(parsed.Names, p.File.String())
		} else {
			parsed.Names = append(parsed.Names, fmt.Sprintf("%s (bytes %d to %d)", p.File, p.Start, p.End))
		}
	}
	return parsed, err
}
