package shuffle

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// preferHugePages is advice, which a kernel may refuse.
func preferHugePages[T element](memory []T) {
	_ = unix.Madvise(unsafe.Slice((*byte)(unsafe.Pointer(&memory[0])), len(memory)*int(unsafe.Sizeof(memory[0]))), unix.MADV_HUGEPAGE)
}
