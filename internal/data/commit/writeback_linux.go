package commit

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteback starts to flush a range of the file, and does not wait. The sync that follows reports any error.
func startWriteback(f *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(f.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE)
}
