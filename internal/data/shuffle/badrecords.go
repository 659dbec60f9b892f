package shuffle

import "github.com/zeebo/xxh3"

// BadRecords is the list of the records that a task has left out. Its block holds the list as a layout.
type BadRecords struct {
	lines spool
	hash  xxh3.Hasher
	err   error
}

// NewBadRecords starts a list, which must be closed. It spills to scratch.
func NewBadRecords(scratch string) *BadRecords {
	return &BadRecords{lines: spool{budget: Budget{Memory: indexMemory, Scratch: scratch}}}
}

// Write adds lines. An error is also returned by the writing of the block.
func (b *BadRecords) Write(p []byte) (n int, err error) {
	if b.err == nil {
		_, _ = b.hash.Write(p) // A hash never fails.
		n, b.err = b.lines.Write(p)
	}
	return n, b.err
}

func (b *BadRecords) writeSection(w *blockWriter) error {
	if b.err != nil {
		return b.err
	}
	return w.section(0, false, func() error { return b.lines.copyTo(w) })
}

// Close frees the memory and the scratch space.
func (b *BadRecords) Close() { b.lines.reset() }
