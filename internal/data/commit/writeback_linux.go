package commit

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteback starts to flush a range of the file, and does not wait. The sync that follows reports any error.
func startWriteback(f *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(f.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE)
}

// dropFromCache frees the memory of a file's start, as far as that is on disk. Later output then reuses those pages,
// and does not push input or blocks out of the cache. It is advice, which a kernel may refuse.
func dropFromCache(f *os.File, length int64) {
	_ = unix.Fadvise(int(f.Fd()), 0, length, unix.FADV_DONTNEED)
}
