package process

import (
	"errors"
	"os"
	"syscall"
	"time"
)

// A shorter pause than minPause is more than Go's timers can keep.
const minPause, maxPause = time.Millisecond, 64 * time.Millisecond

// Inlet writes a command's input.
//
// A full pipe wakes its writer for every page that is read, which takes the processor from a slow
// command thousands of times a second. So an Inlet sleeps for as long as half a pipeful has been taking.
type Inlet struct {
	file     *os.File
	capacity int

	pause time.Duration
	// passed is what has been written since.
	passed int
	since  time.Time
}

// Inlet hands over the write end.
func (p *Pipe) Inlet() *Inlet {
	return &Inlet{file: polled(p.handOver(WriteEnd)), capacity: p.capacity, since: time.Now()}
}

func (in *Inlet) Write(b []byte) (written int, err error) {
	raw, err := in.file.SyscallConn()
	for err == nil && written < len(b) {
		var n int
		var writeErr error
		err = raw.Write(func(fd uintptr) bool {
			n, writeErr = syscall.Write(int(fd), b[written:])
			return !errors.Is(writeErr, syscall.EAGAIN)
		})
		if err == nil && !errors.Is(writeErr, syscall.EINTR) {
			err = os.NewSyscallError("write", writeErr)
		}
		in.pace(max(n, 0), time.Now())
		if written += max(n, 0); written < len(b) {
			time.Sleep(in.pause)
		}
	}
	return written, err
}

func (in *Inlet) pace(n int, now time.Time) {
	if in.passed += n; in.capacity == 0 || in.passed < in.capacity {
		return
	}
	half := now.Sub(in.since) / time.Duration(2*in.passed/in.capacity)
	// It grows in steps, since a command that was slow to start may be quick to read.
	if in.pause = min(half, 2*max(in.pause, minPause), maxPause); in.pause < minPause {
		in.pause = 0
	}
	in.passed, in.since = 0, now
}

// Close ends the input, and any write.
func (in *Inlet) Close() { _ = in.file.Close() }
