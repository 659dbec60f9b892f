package storage

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// identityOf needs the time of birth too, since a new file often gets the inode of one that was just deleted.
func identityOf(path string) string {
	const wanted = unix.STATX_INO | unix.STATX_BTIME
	var info unix.Statx_t
	_, err := uninterrupted(func() (int, error) {
		return 0, unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, wanted, &info)
	})
	if err != nil || info.Mask&wanted != wanted || info.Btime.Sec == 0 {
		return ""
	}
	return fmt.Sprintf("%x-%x", info.Ino, info.Btime.Sec*1e9+int64(info.Btime.Nsec))
}
