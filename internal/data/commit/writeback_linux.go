package commit

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteback starts to flush a range of the file, and does not wait. The sync that follows reports any error.
func startWriteback(f *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(f.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE)
}

// dropFromCache frees the memory of a file that is on disk. The next task's output then reuses those pages, and does
// not push input or blocks out of the cache. It is advice, which a kernel may refuse.
func dropFromCache(f *os.File) { _ = unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED) }
