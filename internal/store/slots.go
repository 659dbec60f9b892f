package store

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/millrace-dev/millrace/internal/data/shuffle"
)

// A dataset's folder holds a table with a slot for each task index, a pack of all its small blocks,
// and a file for each large one. So a million tiny blocks cost two files and no memory.
const (
	slotsFile = "slots"
	packFile  = "pack"
	slotBytes = 48
	// Blocks under packLimit bytes go into the pack, where reading a little of each needs no opening of files.
	packLimit = 1 << 20
	// ownFile is the offset of a block that is not in the pack.
	ownFile = -1
)

// A slot says where one block is and what it holds.
type slot struct {
	index uint32
	shuffle.Summary
	offset, length int64
}

// fileName includes the digest, so that a reader never opens a block that has replaced the one it wants.
func (s slot) fileName() string { return fmt.Sprintf("%d-%016x", s.index, s.Digest) }

// samePlace reports whether two slots of one index lead to the same bytes.
func (s slot) samePlace(other slot) bool {
	return s.offset == other.offset && s.length == other.length && (s.offset != ownFile || s.Digest == other.Digest)
}

func (s slot) encode() []byte {
	p := make([]byte, 0, slotBytes)
	for _, n := range []uint64{s.Digest, uint64(s.Bytes), uint64(s.Records), uint64(s.offset), uint64(s.length)} {
		p = binary.LittleEndian.AppendUint64(p, n)
	}
	p = binary.LittleEndian.AppendUint32(p, s.index)
	return binary.LittleEndian.AppendUint32(p, shuffle.Checksum(p))
}

// decodeSlot reports false for a slot that is empty or torn.
func decodeSlot(p []byte) (slot, bool) {
	word := func(i int) int64 { return int64(binary.LittleEndian.Uint64(p[8*i:])) }
	return slot{
		index:   binary.LittleEndian.Uint32(p[40:]),
		Summary: shuffle.Summary{Digest: uint64(word(0)), Bytes: word(1), Records: word(2)},
		offset:  word(3), length: word(4),
	}, shuffle.Checksum(p[:44]) == binary.LittleEndian.Uint32(p[44:])
}

func writeSlot(dir string, index uint32, encoded []byte) error {
	return writeAt(filepath.Join(dir, slotsFile), encoded, int64(index)*slotBytes)
}

func clearSlot(dir string, index uint32) error { return writeSlot(dir, index, make([]byte, slotBytes)) }

// A slotWriter writes many slots, each run of consecutive ones at once.
type slotWriter struct {
	dir   string
	slots []numberedSlot
}

type numberedSlot struct {
	index   uint32
	encoded []byte
}

func (w *slotWriter) put(index uint32, encoded []byte) {
	w.slots = append(w.slots, numberedSlot{index, encoded})
}

func (w *slotWriter) flush() (err error) {
	if len(w.slots) == 0 {
		return nil
	}
	file, err := os.OpenFile(filepath.Join(w.dir, slotsFile), os.O_WRONLY|os.O_CREATE|syscall.O_NONBLOCK, 0o600)
	if err != nil {
		return err
	}
	slices.SortFunc(w.slots, func(a, b numberedSlot) int { return cmp.Compare(a.index, b.index) })
	var run []byte
	for i, s := range w.slots {
		if run = append(run, s.encoded...); err == nil && (i+1 == len(w.slots) || w.slots[i+1].index != s.index+1) {
			_, err = file.WriteAt(run, int64(s.index+1)*slotBytes-int64(len(run)))
			run = run[:0]
		}
	}
	return errors.Join(err, file.Close())
}

func writeAt(name string, p []byte, offset int64) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|syscall.O_NONBLOCK, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(p, offset)
	return errors.Join(err, file.Close())
}

// A datasetReader reads the folder of one dataset, and needs no lock to do so. A missing file reads as empty.
type datasetReader struct {
	dir string
	// The pack stays open, so that its offsets keep their meaning if the dataset is removed and made again.
	slots, pack *os.File
	// large is the file of the block that was opened last.
	large *os.File

	// If maps is set, the pack is mapped once enough of its blocks have been opened.
	maps        *packMaps
	giveBackMap func()
	opened      int
	packed      packedBlock

	window      []byte
	windowFirst uint32
}

func openDataset(dir string) (*datasetReader, error) {
	r := &datasetReader{dir: dir}
	var slotsErr, packErr error
	r.slots, slotsErr = openIfPresent(filepath.Join(dir, slotsFile))
	r.pack, packErr = openIfPresent(filepath.Join(dir, packFile))
	if err := errors.Join(slotsErr, packErr); err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

func openIfPresent(name string) (*os.File, error) {
	// O_NONBLOCK has no effect on a regular file, but saves the system calls with which Go would set and clear it.
	file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return file, err
}

// slot returns false for a slot that is empty or cannot be read. It is quickest when indexes rise.
func (r *datasetReader) slot(index uint32) (slot, bool) {
	at := (int64(index) - int64(r.windowFirst)) * slotBytes
	if at < 0 || at+slotBytes > int64(len(r.window)) {
		if r.window == nil {
			r.window = make([]byte, 64*slotBytes)
		}
		n, _ := r.slots.ReadAt(r.window[:cap(r.window)], int64(index)*slotBytes)
		r.window, r.windowFirst, at = r.window[:n], index, 0
		if n < slotBytes {
			return slot{}, false
		}
	}
	found, ok := decodeSlot(r.window[at:])
	return found, ok && found.index == index
}

// bytes returns the bytes of a block, which can be read until the next call.
func (r *datasetReader) bytes(at slot) (io.ReaderAt, error) {
	if at.offset != ownFile {
		if r.opened++; r.opened == mapAfterBlocks && r.maps != nil {
			r.packed.mapped, r.giveBackMap = r.maps.borrow(r.pack)
		}
		r.packed.pack, r.packed.offset, r.packed.length = r.pack, at.offset, at.length
		return &r.packed, nil
	}
	_ = r.large.Close()
	var err error
	r.large, err = openIfPresent(filepath.Join(r.dir, at.fileName()))
	return r.large, err
}

// open reads the footer of a block, and checks that it is the one that the slot describes.
func (r *datasetReader) open(block *shuffle.Block, at slot) error {
	bytes, err := r.bytes(at)
	if err != nil {
		return err
	}
	block.CheapReads = at.offset != ownFile && r.packed.mapped != nil
	if err := block.Open(bytes, at.length); err != nil {
		return err
	}
	if block.Summary != at.Summary {
		return fmt.Errorf("%w: it is not the block that was stored", shuffle.ErrDamaged)
	}
	return nil
}

func (r *datasetReader) close() {
	if r.giveBackMap != nil {
		r.giveBackMap()
	}
	for _, file := range []*os.File{r.slots, r.pack, r.large} {
		_ = file.Close() // It was only read, and may be nil.
	}
}
