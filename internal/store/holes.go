package store

import (
	"cmp"
	"io/fs"
	"os"
	"slices"
	"syscall"
)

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
	joined := holes[0]
	for _, next := range holes[1:] {
		if next.offset != joined.offset+joined.length {
			deallocate(file, joined)
			joined = hole{offset: next.offset}
		}
		joined.length += next.length
	}
	deallocate(file, joined)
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
