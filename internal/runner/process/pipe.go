package process

import (
	"errors"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// End is one end of a pipe.
type End int

// The ends of a pipe.
const (
	ReadEnd End = iota
	WriteEnd
)

// Pipe is an OS pipe. Unlike the ends of os.Pipe, its ends stay blocking, as commands expect, and
// stay out of Go's poller until a Writer or Drain takes one over. Each end is for one goroutine at a time.
type Pipe struct {
	fds [2]int
	// capacity is known only if the pipe has been widened.
	capacity int
}

// NewPipe returns a pipe that no command inherits unless it is given an end.
func NewPipe() (*Pipe, error) {
	p := &Pipe{}
	if err := openPipe(p.fds[:]); err != nil {
		return nil, os.NewSyscallError("pipe", err)
	}
	return p, nil
}

// Fd returns an end for a command to inherit.
func (p *Pipe) Fd(end End) uintptr { return uintptr(p.fds[end]) }

// PipeID is the same for both ends of a pipe, in every process.
type PipeID uint64

// ID identifies the pipe. The given end must be open.
func (p *Pipe) ID(end End) PipeID {
	var stat unix.Stat_t
	_ = unix.Fstat(p.fds[end], &stat) // It fails only for a closed descriptor.
	return PipeID(stat.Ino)
}

// Full reports whether a writer would have to wait.
func (p *Pipe) Full() bool { return poll(p.fds[WriteEnd], unix.POLLOUT, 0) == 0 }

// handOver returns an end that no command uses, and makes the caller responsible for closing it.
func (p *Pipe) handOver(end End) int {
	fd := p.fds[end]
	p.fds[end] = -1
	return fd
}

// polled returns a file whose reads and writes are interrupted by closing it.
func polled(fd int) *os.File {
	_ = syscall.SetNonblock(fd, true) // It fails only for a closed descriptor.
	return os.NewFile(uintptr(fd), "pipe")
}

// CloseEnd closes an end, unless it has been closed or handed over.
func (p *Pipe) CloseEnd(end End) {
	if p.fds[end] >= 0 {
		_ = syscall.Close(p.fds[end]) // A pipe has nothing to flush.
		p.fds[end] = -1
	}
}

// Close closes the ends that are left.
func (p *Pipe) Close() {
	p.CloseEnd(ReadEnd)
	p.CloseEnd(WriteEnd)
}

// Peek waits up to timeout for the pipe to hold data or lose its last writer, and reads nothing.
func (p *Pipe) Peek(timeout time.Duration) (data, ended bool) { return peek(p.fds[ReadEnd], timeout) }

func peek(fd int, timeout time.Duration) (data, ended bool) {
	events := poll(fd, unix.POLLIN, timeout)
	return events&unix.POLLIN != 0, events&unix.POLLHUP != 0
}

func poll(fd int, events int16, timeout time.Duration) int16 {
	fds := []unix.PollFd{{Fd: int32(fd), Events: events}}
	pollAll(fds, timeout)
	return fds[0].Revents
}

func pollAll(fds []unix.PollFd, timeout time.Duration) {
	for wait := int(timeout.Milliseconds()); ; wait = 0 {
		if _, err := unix.Poll(fds, wait); !errors.Is(err, unix.EINTR) {
			return
		}
	}
}
