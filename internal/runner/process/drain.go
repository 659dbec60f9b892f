package process

import (
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
	"time"
)

// A Drain reads what a command writes to a pipe. It ends when told to, even if some process still
// holds the pipe open.
type Drain struct {
	fd int
	// open registers the descriptor with Go's poller, the first time that it is called.
	open    func() *os.File
	consume func(io.Reader)
	timer   *time.Timer
	done    chan struct{}
}

// Drain hands the read end to consume, which is called at most once. Finish or Abort must follow.
// Reading starts after readAfter. A command that ends sooner costs no goroutine, and if it wrote
// nothing, no read either.
func (p *Pipe) Drain(readAfter time.Duration, consume func(io.Reader)) *Drain {
	d := &Drain{fd: p.handOver(ReadEnd), consume: consume, done: make(chan struct{})}
	d.open = sync.OnceValue(func() *os.File { return polled(d.fd) })
	d.timer = time.AfterFunc(readAfter, d.read)
	return d
}

func (d *Drain) read() {
	defer close(d.done)
	d.consume(finishingReader{d.open()})
}

// Finish returns once all that is in the pipe has been consumed.
func (d *Drain) Finish() {
	early := d.timer.Stop()
	if early {
		if data, _ := peek(d.fd, 0); !data {
			_ = syscall.Close(d.fd) // A pipe has nothing to flush.
			return
		}
	}
	_ = d.open().SetReadDeadline(time.Unix(1, 0))
	if early {
		d.read()
	}
	<-d.done
	_ = d.open().Close()
}

// Abort makes reading fail, and waits for consume to return.
func (d *Drain) Abort() {
	started := !d.timer.Stop()
	if _ = d.open().Close(); started {
		<-d.done
	}
}

// A finishingReader reads a pipe. Once the file's deadline has passed, it returns what is still in the
// pipe and then io.EOF, instead of waiting for more.
type finishingReader struct{ file *os.File }

func (r finishingReader) Read(b []byte) (int, error) {
	n, err := r.file.Read(b)
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		return n, err
	}
	raw, err := r.file.SyscallConn()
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
