package files

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteback does not wait for the disk. Any error comes again from the sync that follows.
func startWriteback(f *os.File, offset, length int64) {
	_ = unix.SyncFileRange(int(f.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE)
}
