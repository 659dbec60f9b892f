package store

import (
	"cmp"
	"io/fs"
	"os"
	"slices"
	"syscall"
)

// pageBytes is the least that common file systems can free.
const pageBytes = 4 << 10

// A hole is the place in a pack of blocks that were dropped.
type hole struct{ offset, length int64 }

// punch gives the room of holes back to the file system, as far as it can, and returns how much that was. The other
// blocks keep their offsets, so readers need no lock.
func punch(pack string, holes []hole) (freed int64) {
	if len(holes) == 0 {
		return 0
	}
	file, err := os.OpenFile(pack, os.O_WRONLY, 0)
	if err != nil {
		return 0
	}
	defer func() { _ = file.Close() }() // No data was written.
	before, err := file.Stat()
	if err != nil {
		return 0
	}
	// A file system frees only whole pages, so neighbours are joined first.
	slices.SortFunc(holes, func(a, b hole) int { return cmp.Compare(a.offset, b.offset) })
	for len(holes) > 0 {
		joined := hole{offset: holes[0].offset}
		for ; len(holes) > 0 && holes[0].offset == joined.offset+joined.length; holes = holes[1:] {
			joined.length += holes[0].length
		}
		// A smaller hole would cost a write under the store's lock, and free nothing.
		if joined.length >= pageBytes {
			deallocate(file, joined)
		}
	}
	after, err := file.Stat()
	if err != nil {
		return 0
	}
	return roomOf(before) - roomOf(after)
}

// roomOf is the room that a file with holes takes.
func roomOf(info fs.FileInfo) int64 {
	const unit = 512
	return min(info.Size(), info.Sys().(*syscall.Stat_t).Blocks*unit)
}
