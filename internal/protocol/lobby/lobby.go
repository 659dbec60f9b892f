// Package lobby bounds what a server spends on connections whose caller it does not yet know: how
// many there are, how much is read from each, and how long each may stay. It works below TLS, so the
// bounds hold for handshakes, headers and messages alike.
package lobby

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
	// Allowance is how much is read from a stranger. The rest waits in the network until it is admitted.
	Allowance = 2 * MaxHeaderBytes
	// Patience is how long a stranger may stay. It is longer than a request to the API server may take.
	Patience = 15 * time.Second
)

// ErrFull turns a connection away. Millrace's clients all try again.
var ErrFull = errors.New("too many connections have yet to show who is calling")

// A Lobby holds connections until they are admitted or closed.
type Lobby struct {
	places int

	mu        sync.Mutex
	byAddress map[string]*conn
	// byHost lists the oldest first.
	byHost map[string][]*conn
}

// New returns a lobby for this many strangers.
func New(places int) *Lobby {
	return &Lobby{places: places, byAddress: map[string]*conn{}, byHost: map[string][]*conn{}}
}

// Enter takes in a new connection, or else closes it. When the lobby is full, the host with the most
// places gives one up to a host with fewer, so that no one host can keep the others out.
func (l *Lobby) Enter(plain net.Conn) (net.Conn, error) {
	c := &conn{Conn: plain, lobby: l, address: plain.RemoteAddr().String(), unread: Allowance, left: make(chan struct{})}
	c.host, _, _ = net.SplitHostPort(c.address) // Addresses of any other form count as one host.

	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byAddress[c.address] != nil || !l.makeRoom(c.host) {
		_ = plain.Close() // Nothing was sent on it.
		return nil, ErrFull
	}
	l.byAddress[c.address], l.byHost[c.host] = c, append(l.byHost[c.host], c)
	c.overstay = time.AfterFunc(Patience, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.evict(c)
	})
	return c, nil
}

func (l *Lobby) makeRoom(host string) bool {
	if len(l.byAddress) < l.places {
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
func (l *Lobby) Admit(address string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if c := l.byAddress[address]; c != nil {
		c.admitted.Store(true)
		l.remove(c)
	}
}

func (l *Lobby) evict(c *conn) bool {
	waited := l.remove(c)
	if waited {
		_ = c.Conn.Close() // Its server learns of it from the next read.
	}
	return waited
}

// remove reports whether the connection was still waiting.
func (l *Lobby) remove(c *conn) bool {
	if l.byAddress[c.address] != c {
		return false
	}
	delete(l.byAddress, c.address)
	if l.byHost[c.host] = slices.DeleteFunc(l.byHost[c.host], func(other *conn) bool { return other == c }); len(l.byHost[c.host]) == 0 {
		delete(l.byHost, c.host)
	}
	c.overstay.Stop()
	close(c.left)
	return true
}

// Guard returns a listener whose connections have entered the lobby.
func (l *Lobby) Guard(inner net.Listener) net.Listener { return listener{inner, l} }

type listener struct {
	net.Listener
	lobby *Lobby
}

func (l listener) Accept() (net.Conn, error) {
	for {
		plain, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		if c, err := l.lobby.Enter(plain); err == nil {
			return c, nil
		}
	}
}

type conn struct {
	net.Conn
	lobby         *Lobby
	address, host string
	overstay      *time.Timer
	admitted      atomic.Bool
	// left is closed when it is admitted or closed.
	left chan struct{}
	// unread is what remains of its allowance.
	unread int
}

// Read is not for concurrent use, which TLS never makes of it.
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
	c.lobby.mu.Lock()
	c.lobby.remove(c)
	c.lobby.mu.Unlock()
	return c.Conn.Close()
}
