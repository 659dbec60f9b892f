// Package writers has the wrappers and pooled buffers that a task's data is written through; see [Copy] and [Pool].
// The buffers are pooled because allocating them would be much of the cost of a short task.
package writers

import (
	"bufio"
	"context"
	"io"
	"sync"
	"sync/atomic"
)

// Func makes a function an io.Writer.
type Func func(p []byte) (int, error)

func (f Func) Write(p []byte) (int, error) { return f(p) }

// Cancellable returns a writer that fails once ctx ends.
func Cancellable(ctx context.Context, to io.Writer) io.Writer {
	return Func(func(p []byte) (int, error) {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		return to.Write(p)
	})
}

// Counting returns a writer that adds to count the bytes that it has written.
func Counting(to io.Writer, count *atomic.Int64) io.Writer {
	return Func(func(p []byte) (int, error) {
		n, err := to.Write(p)
		count.Add(int64(n))
		return n, err
	})
}

var copyBuffers = sync.Pool{New: func() any { return new([256 << 10]byte) }}

// Borrow lends one of the buffers that Copy uses.
func Borrow() (buffer []byte, giveBack func()) {
	pooled := copyBuffers.Get().(*[256 << 10]byte)
	return pooled[:], func() { copyBuffers.Put(pooled) }
}

// Copy is io.Copy with a pooled buffer that fills a pipe in one write.
func Copy(to io.Writer, from io.Reader) (int64, error) {
	buffer, giveBack := Borrow()
	defer giveBack()
	// The wrappers hide os.File's own ways of copying, which use a small buffer.
	return io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, buffer)
}

// A Pool lends buffered writers of one size.
type Pool struct{ idle sync.Pool }

// NewPool returns a pool whose buffers hold this many bytes.
func NewPool(size int) *Pool {
	return &Pool{sync.Pool{New: func() any { return bufio.NewWriterSize(nil, size) }}}
}

// Buffered gathers the writes of produce into large ones. If produce fails, what is still in the buffer is dropped.
func (p *Pool) Buffered(to io.Writer, produce func(*bufio.Writer) error) error {
	buffer := p.idle.Get().(*bufio.Writer)
	defer p.idle.Put(buffer)
	defer buffer.Reset(nil)
	buffer.Reset(to)
	if err := produce(buffer); err != nil {
		return err
	}
	return buffer.Flush()
}
