package process

import (
	"errors"
	"os"
	"syscall"
	"time"
)

// Go's timers cannot sleep for less than minPause.
const minPause, maxPause = time.Millisecond, 64 * time.Millisecond

// A Writer writes a command's input to a pipe.
//
// The kernel wakes a writer that is blocked on a full pipe for every page that is read, which takes
// the processor from a slow command thousands of times a second. So when the pipe is full, a Writer
// sleeps for as long as the command has been taking to read half of it.
type Writer struct {
	file     *os.File
	capacity int

	pause time.Duration
	// passed counts the bytes written after the time since.
	passed int
	since  time.Time
}

// Writer takes over the write end.
func (p *Pipe) Writer() *Writer {
	return &Writer{file: polled(p.handOver(WriteEnd)), capacity: p.capacity, since: time.Now()}
}

func (w *Writer) Write(b []byte) (written int, err error) {
	raw, err := w.file.SyscallConn()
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
		w.pace(max(n, 0), time.Now())
		if written += max(n, 0); written < len(b) {
			time.Sleep(w.pause)
		}
	}
	return written, err
}

func (w *Writer) pace(n int, now time.Time) {
	if w.passed += n; w.capacity == 0 || w.passed < w.capacity {
		return
	}
	half := now.Sub(w.since) / time.Duration(2*w.passed/w.capacity)
	// The pause at most doubles each time, since a command that was slow to start may be quick to read.
	if w.pause = min(half, 2*max(w.pause, minPause), maxPause); w.pause < minPause {
		w.pause = 0
	}
	w.passed, w.since = 0, now
}

// Close ends the input, and interrupts a Write in progress.
func (w *Writer) Close() { _ = w.file.Close() }
