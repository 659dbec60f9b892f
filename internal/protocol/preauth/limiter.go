// Package preauth bounds what a server spends on connections whose callers have not authenticated:
// how many there are, how much is read from each, and how long each stays open. A [Limiter] works
// below TLS, so the bounds hold for handshakes, headers and messages alike.
package preauth

import (
	"errors"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// MaxHeaderBytes has room for any token, and for the grant of a Job that caches every step.
	MaxHeaderBytes = 32 << 10
	// MaxReadBytes is how much is read from a connection before it is admitted. Further reads block.
	MaxReadBytes = 2 * MaxHeaderBytes
	// Timeout is how long a connection may wait to be admitted. Authenticating a caller can need a
	// request to the API server, so this is longer than such a request may take.
	Timeout = 15 * time.Second
)

// ErrFull is why a connection was refused. Millrace's clients all try again.
var ErrFull = errors.New("too many connections have yet to show who is calling")

// A Limiter bounds connections until they are admitted or closed.
type Limiter struct {
	capacity int

	mu        sync.Mutex
	byAddress map[string]*conn
	// byHost lists each host's connections, oldest first.
	byHost map[string][]*conn
}

// NewLimiter returns a limiter that lets this many connections wait to be admitted.
func NewLimiter(capacity int) *Limiter {
	return &Limiter{capacity: capacity, byAddress: map[string]*conn{}, byHost: map[string][]*conn{}}
}

// Add puts a new connection under the limits, or else closes it. When the limiter is full, the host
// with the most connections loses its oldest to a host with fewer, so that no host can keep the others out.
func (l *Limiter) Add(plain net.Conn) (net.Conn, error) {
	c := &conn{Conn: plain, limiter: l, address: plain.RemoteAddr().String(), unread: MaxReadBytes, left: make(chan struct{})}
	c.host, _, _ = net.SplitHostPort(c.address) // Addresses of any other form count as one host.

	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byAddress[c.address] != nil || !l.makeRoom(c.host) {
		_ = plain.Close() // Nothing was sent on it.
		return nil, ErrFull
	}
	l.byAddress[c.address], l.byHost[c.host] = c, append(l.byHost[c.host], c)
	c.timeout = time.AfterFunc(Timeout, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.evict(c)
	})
	return c, nil
}

func (l *Limiter) makeRoom(host string) bool {
	if len(l.byAddress) < l.capacity {
		return true
	}
	var most []*conn
	for _, waiting := range l.byHost {
		if len(waiting) > len(most) {
			most = waiting
		}
	}
	return len(most) > len(l.byHost[host])+1 && l.evict(most[0])
}

// Admit lifts the bounds from the connection with this remote address, if it still has them.
func (l *Limiter) Admit(address string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if c := l.byAddress[address]; c != nil {
		c.admitted.Store(true)
		l.remove(c)
	}
}

func (l *Limiter) evict(c *conn) bool {
	waited := l.remove(c)
	if waited {
		_ = c.Conn.Close() // The server's next read of the connection fails.
	}
	return waited
}

// remove reports whether the connection was still waiting.
func (l *Limiter) remove(c *conn) bool {
	if l.byAddress[c.address] != c {
		return false
	}
	delete(l.byAddress, c.address)
	if l.byHost[c.host] = slices.DeleteFunc(l.byHost[c.host], func(other *conn) bool { return other == c }); len(l.byHost[c.host]) == 0 {
		delete(l.byHost, c.host)
	}
	c.timeout.Stop()
	close(c.left)
	return true
}

// Listener returns a listener whose connections have been added to the limiter.
func (l *Limiter) Listener(inner net.Listener) net.Listener { return listener{inner, l} }

type listener struct {
	net.Listener
	limiter *Limiter
}

func (l listener) Accept() (net.Conn, error) {
	for {
		plain, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if c, err := l.limiter.Add(plain); err == nil {
			return c, nil
		}
	}
}

type conn struct {
	net.Conn
	limiter       *Limiter
	address, host string
	timeout       *time.Timer
	admitted      atomic.Bool
	// left is closed when the connection is admitted or closed.
	left chan struct{}
	// unread is what remains of MaxReadBytes.
	unread int
}

// Read is not safe for concurrent use. crypto/tls makes one read at a time.
func (c *conn) Read(p []byte) (int, error) {
	if c.unread == 0 {
		<-c.left
	}
	switch {
	case c.admitted.Load():
		return c.Conn.Read(p)
	case c.unread == 0:
		return 0, net.ErrClosed
	}
	n, err := c.Conn.Read(p[:min(len(p), c.unread)])
	c.unread -= n
	return n, err
}

func (c *conn) Close() error {
	c.limiter.mu.Lock()
	c.limiter.remove(c)
	c.limiter.mu.Unlock()
	return c.Conn.Close()
}
