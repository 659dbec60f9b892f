package process

import (
	"errors"
	"io"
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

// Pipe is an OS pipe. Unlike those of os.Pipe, its ends stay blocking, as commands expect, and
// stay out of Go's poller until File claims one. Each end is for one goroutine at a time.
type Pipe struct{ fds [2]int }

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

// File hands over an end that no command uses. Closing the file interrupts its reads and writes.
func (p *Pipe) File(end End) *os.File {
	fd := p.fds[end]
	p.fds[end] = -1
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
func (p *Pipe) Peek(timeout time.Duration) (data, ended bool) {
	fds := []unix.PollFd{{Fd: int32(p.fds[ReadEnd]), Events: unix.POLLIN}}
	_, _ = unix.Poll(fds, int(timeout.Milliseconds())) // An interrupted wait is a short one.
	return fds[0].Revents&unix.POLLIN != 0, fds[0].Revents&unix.POLLHUP != 0
}

// Outlet reads what a command writes. It ends when told to, whoever still holds the pipe open.
type Outlet struct{ file *os.File }

// Outlet hands over the read end.
func (p *Pipe) Outlet() Outlet { return Outlet{p.File(ReadEnd)} }

func (o Outlet) Read(b []byte) (int, error) {
	n, err := o.file.Read(b)
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		return n, err
	}
	raw, err := o.file.SyscallConn()
	if err != nil {
		return 0, err
	}
	var readErr error
	if err := raw.Control(func(fd uintptr) { n, readErr = syscall.Read(int(fd), b) }); err != nil {
		return 0, err
	}
	switch {
	case n > 0:
		return n, nil
	case readErr == nil, errors.Is(readErr, syscall.EAGAIN):
		return 0, io.EOF
	default:
		return 0, readErr
	}
}

// Finish makes Read return io.EOF once the pipe is empty.
func (o Outlet) Finish() { _ = o.file.SetReadDeadline(time.Unix(1, 0)) }

// Close makes Read fail at once.
func (o Outlet) Close() { _ = o.file.Close() }
