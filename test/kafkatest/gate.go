package kafkatest

import (
	"context"
	"crypto/tls"
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
)

// A gate is one broker's listener as kfake sees it. The port behind it can be closed and opened again.
type gate struct {
	address string
	listen  func(network, address string) (net.Listener, error)
	// serverTLS holds nil for plain text.
	serverTLS *atomic.Pointer[tls.Config]

	arrivals  chan net.Conn
	closed    chan struct{}
	closeOnce sync.Once

	mu       sync.Mutex
	listener net.Listener
	conns    map[net.Conn]bool
	accepted int
}

func newGate(host string, listen func(network, address string) (net.Listener, error), serverTLS *atomic.Pointer[tls.Config]) (*gate, error) {
	g := &gate{
		listen: listen, serverTLS: serverTLS,
		arrivals: make(chan net.Conn), closed: make(chan struct{}), conns: map[net.Conn]bool{},
	}
	// The port is below those that the kernel hands out, or a connection could take it while the gate is shut.
	const firstPort, ports, tries = 15_000, 15_000, 20
	var err error
	for range tries {
		g.address = net.JoinHostPort(host, strconv.Itoa(firstPort+rand.IntN(ports)))
		if err = g.open(); err == nil {
			return g, nil
		}
	}
	return nil, err
}

func (g *gate) open() (err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.listener != nil {
		return nil
	}
	listener, err := g.listen("tcp", g.address)
	if err == nil {
		g.listener = listener
		go g.admit(listener)
	}
	return err
}

func (g *gate) admit(listener net.Listener) {
	for {
		socket, err := listener.Accept()
		if err != nil {
			return
		}
		g.mu.Lock()
		g.accepted++
		g.conns[socket] = true
		if g.listener != listener { // It slipped in while the port was being closed.
			_ = socket.Close()
		}
		g.mu.Unlock()
		config := g.serverTLS.Load()
		var conn net.Conn = &visitor{Conn: socket, gate: g, expectsPlain: config == nil}
		if config != nil {
			conn = tls.Server(conn, config)
		}
		if g.deliver(context.Background(), conn) != nil {
			return
		}
	}
}

func (g *gate) deliver(ctx context.Context, conn net.Conn) error {
	select {
	case g.arrivals <- conn:
		return nil
	case <-g.closed:
	case <-ctx.Done():
	}
	return errors.Join(net.ErrClosed, conn.Close())
}

// dialInside connects with no port and no TLS.
func (g *gate) dialInside(ctx context.Context) (net.Conn, error) {
	client, server := net.Pipe()
	return client, g.deliver(ctx, server)
}

func (g *gate) shut() {
	g.mu.Lock()
	if g.listener != nil {
		_ = g.listener.Close()
		g.listener = nil
	}
	g.mu.Unlock()
	g.disconnect()
}

func (g *gate) disconnect() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for conn := range g.conns {
		_ = conn.Close()
	}
	clear(g.conns)
}

func (g *gate) Accept() (net.Conn, error) {
	select {
	case conn := <-g.arrivals:
		return conn, nil
	case <-g.closed:
		return nil, net.ErrClosed
	}
}

func (g *gate) Close() error {
	g.closeOnce.Do(func() { close(g.closed) })
	g.shut()
	return nil
}

// Addr is what kfake advertises.
func (g *gate) Addr() net.Addr { return advertised(g.address) }

type advertised string

func (advertised) Network() string  { return "tcp" }
func (a advertised) String() string { return string(a) }

// A visitor is a connection from outside.
type visitor struct {
	net.Conn
	gate         *gate
	expectsPlain bool
}

// Read hangs up on a TLS handshake at a plain port, as Kafka does. kfake would wait for a request of 369 MB.
func (v *visitor) Read(p []byte) (int, error) {
	const tlsHandshake = 0x16
	n, err := v.Conn.Read(p)
	if v.expectsPlain && n > 0 {
		if v.expectsPlain = false; p[0] == tlsHandshake {
			return 0, errors.New("the request is too large")
		}
	}
	return n, err
}

func (v *visitor) Close() error {
	v.gate.mu.Lock()
	delete(v.gate.conns, v.Conn)
	v.gate.mu.Unlock()
	return v.Conn.Close()
}
