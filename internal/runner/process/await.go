package process

import (
	"errors"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A Watch is one end of a pipe that [Await] waits for.
type Watch struct {
	// Pipe is nil for a watch that is switched off.
	Pipe *Pipe
	End  End
	// Ready is set by Await: a read or a write would not have to wait.
	Ready bool
}

// Await waits up to timeout for any watch to be ready, and looks at them in order. It lets one goroutine talk to a
// command over several pipes, at far less cost than a goroutine for each.
func Await(timeout time.Duration, watches []Watch) {
	fds := make([]unix.PollFd, 0, 4)
	for _, watch := range watches {
		fd := unix.PollFd{Fd: -1, Events: [...]int16{ReadEnd: unix.POLLIN, WriteEnd: unix.POLLOUT}[watch.End]}
		if watch.Pipe != nil {
			fd.Fd = int32(watch.Pipe.fds[watch.End])
		}
		fds = append(fds, fd)
	}
	pollAll(fds, timeout)
	for i, fd := range fds {
		watches[i].Ready = fd.Revents != 0
	}
}

// ReadReady reads from a pipe that Await has found ready. It returns nothing once the pipe has no writer left.
func (p *Pipe) ReadReady(buffer []byte) []byte {
	for {
		if n, err := syscall.Read(p.fds[ReadEnd], buffer); !errors.Is(err, syscall.EINTR) {
			return buffer[:max(n, 0)]
		}
	}
}

// Narrow prepares a pipe for WriteSome. Where the kernel allows it, the write end is then ready only while the
// pipe is empty, so Await can wait for the reader to take all that was written.
func (p *Pipe) Narrow() {
	_ = syscall.SetNonblock(p.fds[WriteEnd], true) // It fails only for a closed descriptor.
	p.resize(os.Getpagesize())
}

// WriteSome writes what fits in a narrow pipe, and returns the rest.
func (p *Pipe) WriteSome(b []byte) (rest []byte) {
	n, _ := syscall.Write(p.fds[WriteEnd], b) // While the read end is open, it fails only if there is no room.
	return b[max(n, 0):]
}
