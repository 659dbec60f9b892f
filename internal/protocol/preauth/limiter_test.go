package preauth_test

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/internal/protocol/preauth"
)

// caller is a connection in memory that always has more bytes to send.
type caller struct {
	net.Conn
	address string
	sent    atomic.Int64
	closed  atomic.Bool
}

func (c *caller) RemoteAddr() net.Addr {
	return net.TCPAddrFromAddrPort(netip.MustParseAddrPort(c.address))
}

func (c *caller) Read(p []byte) (int, error) {
	c.sent.Add(int64(len(p)))
	return len(p), nil
}

func (c *caller) Close() error {
	c.closed.Store(true)
	return nil
}

func TestReadsAndTimeAreBoundedUntilAConnectionIsAdmitted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, l := NewWithT(t), preauth.NewLimiter(2)
		const message = 1 << 20
		read := func(from *caller) chan error {
			conn, err := l.Add(from)
			g.Expect(err).NotTo(HaveOccurred())
			done := make(chan error, 1)
			go func() {
				_, err := io.CopyN(io.Discard, conn, message)
				done <- err
			}()
			synctest.Wait()
			g.Expect(from.sent.Load()).To(BeEquivalentTo(preauth.MaxReadBytes))
			return done
		}
		known, unknown := &caller{address: "192.0.2.1:1"}, &caller{address: "192.0.2.1:2"}
		knownRead, unknownRead := read(known), read(unknown)

		l.Admit(known.address)
		g.Expect(<-knownRead).To(Succeed())
		start := time.Now()
		g.Expect(<-unknownRead).To(MatchError(net.ErrClosed))
		g.Expect(time.Since(start)).To(Equal(preauth.Timeout))
		synctest.Wait()
		g.Expect(unknown.closed.Load()).To(BeTrue())
		g.Expect(known.closed.Load()).To(BeFalse())
	})
}

func TestAFullLimiterIsSharedAmongHosts(t *testing.T) {
	g, l := NewWithT(t), preauth.NewLimiter(3)
	enter := func(address string, want error) (*caller, net.Conn) {
		from := &caller{address: address}
		conn, err := l.Add(from)
		g.Expect(errors.Is(err, want)).To(BeTrue(), "%s: %v", address, err)
		g.Expect(from.closed.Load()).To(Equal(want != nil))
		return from, conn
	}
	oldest, _ := enter("192.0.2.1:1", nil)
	second, _ := enter("192.0.2.1:2", nil)
	_, third := enter("192.0.2.1:3", nil)
	enter("192.0.2.1:4", preauth.ErrFull)

	enter("192.0.2.2:1", nil)
	g.Expect(oldest.closed.Load()).To(BeTrue())
	enter("192.0.2.2:2", preauth.ErrFull)

	l.Admit(second.address)
	g.Expect(third.Close()).To(Succeed())
	enter("192.0.2.3:1", nil)
	enter("192.0.2.4:1", nil)
	enter("192.0.2.5:1", preauth.ErrFull)
}
