package kafka

import (
	"slices"
	"sync"
	"time"
)

const (
	maxIdleConns = 64
	// idleLifetime is well below the four minutes after which some load balancers silently drop a connection.
	idleLifetime = time.Minute
)

// endpoint is a broker, as seen with one Secret. Sources with different Secrets never share a connection.
type endpoint struct{ address, secret string }

// pool holds idle connections, oldest first.
type pool struct {
	lifetime time.Duration
	mu       sync.Mutex
	conns    []*conn
}

func (p *pool) has(e endpoint) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.ContainsFunc(p.conns, func(c *conn) bool { return c.endpoint == e })
}

// take returns nil if there is none. It prefers the newest, so that those which are not needed grow old.
func (p *pool) take(e endpoint) *conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, c := range slices.Backward(p.conns) {
		if c.endpoint == e {
			c.idleTimer.Stop()
			p.conns = slices.Delete(p.conns, i, i+1)
			return c
		}
	}
	return nil
}

func (p *pool) put(c *conn) {
	p.mu.Lock()
	c.idleTimer = time.AfterFunc(p.lifetime, func() { p.drop(func(idle *conn) bool { return idle == c }) })
	p.conns = append(p.conns, c)
	oldest, full := p.conns[0], len(p.conns) > maxIdleConns
	if full {
		oldest.idleTimer.Stop()
		p.conns = slices.Delete(p.conns, 0, 1)
	}
	p.mu.Unlock()
	if full {
		oldest.close()
	}
}

// drop closes the idle connections that match.
func (p *pool) drop(matches func(*conn) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.conns = slices.DeleteFunc(p.conns, func(c *conn) bool {
		if !matches(c) {
			return false
		}
		c.idleTimer.Stop()
		c.close()
		return true
	})
}
