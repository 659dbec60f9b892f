package process

import (
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
	"time"
)

// Outlet passes on what a command writes. It ends when told to, whoever still holds the pipe open.
type Outlet struct {
	fd int
	// open puts the descriptor in the poller.
	open    func() *os.File
	consume func(io.Reader)
	timer   *time.Timer
	done    chan struct{}
}

// Outlet hands the read end to consume, which is called at most once. Finish or Abort must follow.
// A command that ends within readAfter costs no goroutine, and if it was silent, no reading at all.
func (p *Pipe) Outlet(readAfter time.Duration, consume func(io.Reader)) *Outlet {
	o := &Outlet{fd: p.handOver(ReadEnd), consume: consume, done: make(chan struct{})}
	o.open = sync.OnceValue(func() *os.File { return polled(o.fd) })
	o.timer = time.AfterFunc(readAfter, o.pass)
	return o
}

func (o *Outlet) pass() {
	defer close(o.done)
	o.consume(drainer{o.open()})
}

// Finish returns once all that is in the pipe has been consumed.
func (o *Outlet) Finish() {
	early := o.timer.Stop()
	if early {
		if data, _ := peek(o.fd, 0); !data {
			_ = syscall.Close(o.fd) // A pipe has nothing to flush.
			return
		}
	}
	_ = o.open().SetReadDeadline(time.Unix(1, 0))
	if early {
		o.pass()
	}
	<-o.done
	_ = o.open().Close()
}

// Abort makes reading fail, and returns once the consumer has.
func (o *Outlet) Abort() {
	started := !o.timer.Stop()
	if _ = o.open().Close(); started {
		<-o.done
	}
}

// A drainer takes a deadline to mean that the pipe ends once it is empty.
type drainer struct{ file *os.File }

func (d drainer) Read(b []byte) (int, error) {
	n, err := d.file.Read(b)
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		return n, err
	}
	raw, err := d.file.SyscallConn()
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
