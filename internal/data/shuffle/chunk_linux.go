package shuffle

import "golang.org/x/sys/unix"

// preferHugePages is advice, which a kernel may refuse.
func preferHugePages(memory []byte) { _ = unix.Madvise(memory, unix.MADV_HUGEPAGE) }
