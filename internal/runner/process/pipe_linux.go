package process

import "golang.org/x/sys/unix"

// widePipeBytes is well under the most that a pipe may hold. All pipes of one user on a node share
// 64 MiB, and once that is used up, new pipes get only two pages.
const widePipeBytes = 256 << 10

func openPipe(fds []int) error { return unix.Pipe2(fds, unix.O_CLOEXEC) }

// Widen enlarges the pipe for bulk data, if the kernel allows it.
func (p *Pipe) Widen() { p.resize(widePipeBytes) }

func (p *Pipe) resize(bytes int) {
	if capacity, err := unix.FcntlInt(p.Fd(WriteEnd), unix.F_SETPIPE_SZ, bytes); err == nil {
		p.capacity = capacity
	}
}
