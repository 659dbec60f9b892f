package store

import (
	"os"

	"golang.org/x/sys/unix"
)

// deallocate ignores a file system that cannot do this. The room is then freed with the whole dataset.
func deallocate(file *os.File, h hole) {
	_ = unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, h.offset, h.length)
}
