package storeapi

import (
	"crypto/tls"
	"net"
	"sync"
	"sync/atomic"
)

// maxBatchBytes bounds what a connection holds while its peer is slow to read.
const maxBatchBytes = 128 << 10

var batchBuffers = sync.Pool{New: func() any { return new([]byte) }}

// A batchedConn is a TLS connection that hands the kernel a large write in one piece. crypto/tls
// makes a system call for each 16 KiB record, which costs far more than encrypting the record.
type batchedConn struct {
	*tls.Conn
	under *batcher
}

// newConn secures a connection. The side is tls.Client or tls.Server.
func newConn(side func(net.Conn, *tls.Config) *tls.Conn, plain net.Conn, config *tls.Config) batchedConn {
	under := &batcher{Conn: plain}
	return batchedConn{Conn: side(under, config), under: under}
}

// Write has sent all of p when it returns. Unlike net.Conn's Write, it is not safe for concurrent use.
func (c batchedConn) Write(p []byte) (written int, err error) {
	if err := c.Handshake(); err != nil {
		return 0, err
	}
	defer c.under.awaited.Store(0)
	for written < len(p) && err == nil {
		piece := p[written:min(written+maxBatchBytes, len(p))]
		c.under.awaited.Store(int64(len(piece)))
		var n int
		n, err = c.Conn.Write(piece)
		written += n
	}
	return written, err
}

// A batcher holds TLS records back until they add up to the awaited length of plain text. A record
// is longer than its text, so the batch is sent with the last record at the latest. crypto/tls still
// holds its write lock then.
type batcher struct {
	net.Conn
	awaited atomic.Int64
	held    *[]byte
}

func (g *batcher) Write(record []byte) (int, error) {
	complete := g.awaited.Add(-int64(len(record))) <= 0
	if g.held == nil && complete {
		return g.Conn.Write(record)
	}
	if g.held == nil {
		g.held = batchBuffers.Get().(*[]byte)
	}
	if *g.held = append(*g.held, record...); !complete {
		return len(record), nil
	}
	_, err := g.Conn.Write(*g.held)
	*g.held = (*g.held)[:0]
	batchBuffers.Put(g.held)
	if g.held = nil; err != nil {
		return 0, err
	}
	return len(record), nil
}

// Listener accepts connections that batch their writes.
type Listener struct {
	net.Listener
	Config *tls.Config
}

// Accept leaves the handshake to the connection's first use.
func (l Listener) Accept() (net.Conn, error) {
	plain, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return newConn(tls.Server, plain, l.Config), nil
}
