package storeapi

import (
	"crypto/tls"
	"net"
	"sync"
	"sync/atomic"
)

// maxGatheredBytes bounds what a connection holds while its peer is slow to read.
const maxGatheredBytes = 128 << 10

var gatherBuffers = sync.Pool{New: func() any { return new([]byte) }}

// Conn is TLS that hands the kernel a large write in one piece. crypto/tls sends each 16 KiB record
// by itself, which costs far more than encrypting it.
type Conn struct {
	*tls.Conn
	under *gatherer
}

// NewConn secures a connection. The side is tls.Client or tls.Server.
func NewConn(side func(net.Conn, *tls.Config) *tls.Conn, plain net.Conn, config *tls.Config) Conn {
	under := &gatherer{Conn: plain}
	return Conn{Conn: side(under, config), under: under}
}

// Write has sent all of p when it returns. Unlike that of other connections, it is not for concurrent use.
func (c Conn) Write(p []byte) (written int, err error) {
	if err := c.Handshake(); err != nil {
		return 0, err
	}
	defer c.under.awaited.Store(0)
	for written < len(p) && err == nil {
		piece := p[written:min(written+maxGatheredBytes, len(p))]
		c.under.awaited.Store(int64(len(piece)))
		var n int
		n, err = c.Conn.Write(piece)
		written += n
	}
	return written, err
}

// A gatherer holds records back until they add up to the awaited length. Records are longer than
// their text, so that is with the last one at the latest, while TLS still holds its lock.
type gatherer struct {
	net.Conn
	awaited atomic.Int64
	held    *[]byte
}

func (g *gatherer) Write(record []byte) (int, error) {
	complete := g.awaited.Add(-int64(len(record))) <= 0
	if g.held == nil && complete {
		return g.Conn.Write(record)
	}
	if g.held == nil {
		g.held = gatherBuffers.Get().(*[]byte)
	}
	if *g.held = append(*g.held, record...); !complete {
		return len(record), nil
	}
	_, err := g.Conn.Write(*g.held)
	*g.held = (*g.held)[:0]
	gatherBuffers.Put(g.held)
	if g.held = nil; err != nil {
		return 0, err
	}
	return len(record), nil
}

// Listener accepts Conns.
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
	return NewConn(tls.Server, plain, l.Config), nil
}
