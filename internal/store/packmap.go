package store

import (
	"io"
	"os"
	"runtime/debug"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// A wide shuffle reads a few bytes at several places in every block, for every reader. A system call for each would be
// most of its cost, so such reads come from a memory map of the pack.
const (
	// A query that opens fewer blocks than mapAfterBlocks does not repay a map.
	mapAfterBlocks = 16
	// Longer reads than maxMappedRead go to the file, where waiting for the disk holds up no other goroutine.
	maxMappedRead = 4 << 10
	// mapLinger is how long a map waits for the next query. Until then it keeps a deleted pack's room.
	mapLinger = time.Second
)

// packMaps shares maps among queries, since a new map must fault in every page again. The zero value is ready to use.
type packMaps struct {
	mu     sync.Mutex
	byFile map[packVersion]*packMap
}

// A packVersion names a pack at one length. The inode is not reused while it is mapped.
type packVersion struct {
	inode  uint64
	length int64
}

type packMap struct {
	bytes  []byte
	users  int
	expiry *time.Timer
}

// borrow returns the bytes of a pack, or none if it cannot be mapped.
func (all *packMaps) borrow(pack *os.File) (bytes []byte, giveBack func()) {
	var stat unix.Stat_t
	if unix.Fstat(int(pack.Fd()), &stat) != nil {
		return nil, func() {}
	}
	version := packVersion{stat.Ino, stat.Size}
	all.mu.Lock()
	defer all.mu.Unlock()
	m := all.byFile[version]
	if m == nil {
		bytes, err := unix.Mmap(int(pack.Fd()), 0, int(stat.Size), unix.PROT_READ, unix.MAP_SHARED)
		if err != nil {
			return nil, func() {}
		}
		_ = unix.Madvise(bytes, unix.MADV_RANDOM) // It only spares the disk reading ahead.
		m = &packMap{bytes: bytes}
		m.expiry = time.AfterFunc(mapLinger, func() { all.unmapIfUnused(version, m) })
		if all.byFile == nil {
			all.byFile = map[packVersion]*packMap{}
		}
		all.byFile[version] = m
	}
	m.users++
	return m.bytes, func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		m.users--
		m.expiry.Reset(mapLinger)
	}
}

func (all *packMaps) unmapIfUnused(version packVersion, m *packMap) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if m.users == 0 && all.byFile[version] == m {
		delete(all.byFile, version)
		_ = unix.Munmap(m.bytes) // It fails only for memory that is not mapped.
	}
}

// A packedBlock reads one block of a pack.
type packedBlock struct {
	pack *os.File
	// mapped is the start of the pack, or none of it.
	mapped         []byte
	offset, length int64
}

func (b *packedBlock) ReadAt(p []byte, offset int64) (int, error) {
	start, size := b.offset+offset, int64(len(p))
	if size <= maxMappedRead && offset >= 0 && offset <= b.length-size && start+size <= int64(len(b.mapped)) && copyMapped(p, b.mapped[start:]) {
		return len(p), nil
	}
	return io.NewSectionReader(b.pack, b.offset, b.length).ReadAt(p, offset)
}

// copyMapped reports false if the disk fails or the file has shrunk. Reading the file then gives the cause.
func copyMapped(to, mapped []byte) (copied bool) {
	panicked := debug.SetPanicOnFault(true)
	defer func() {
		if debug.SetPanicOnFault(panicked); !copied {
			_ = recover()
		}
	}()
	copy(to, mapped)
	return true
}
