package storeapi

import (
	"crypto/tls"
	"io"
	"math/rand/v2"
	"net"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/internal/protocol/auth"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

type countingConn struct {
	net.Conn
	writes int
}

func (c *countingConn) Write(p []byte) (int, error) {
	c.writes++
	return c.Conn.Write(p)
}

func TestAWriteArrivesWholeAndInFewPieces(t *testing.T) {
	g := NewWithT(t)
	authority, err := auth.NewAuthority(time.Now())
	g.Expect(err).NotTo(HaveOccurred())
	roots, err := auth.ParseCA(authority.CAPEM())
	g.Expect(err).NotTo(HaveOccurred())
	near, far := net.Pipe()
	t.Cleanup(func() { g.Expect(near.Close()).To(Succeed()) })
	counted := &countingConn{Conn: near}
	writer := newConn(tls.Client, counted, auth.ClientTLS(roots, wire.OperatorServerName))
	reader := newConn(tls.Server, far, authority.ServerTLS(time.Now, time.Hour))

	const record = 16 << 10
	random := rand.NewChaCha8([32]byte{})
	for i, size := range []int{3 * record, 1, record, record + 1, 5*record + 1, maxBatchBytes, maxBatchBytes + 1, 1 << 20} {
		sent, received := make([]byte, size), make([]byte, size)
		_, _ = random.Read(sent) // It never fails.
		read := make(chan error, 1)
		go func() {
			_, err := io.ReadFull(reader, received)
			read <- err
		}()
		counted.writes = 0
		g.Expect(writer.Write(sent)).To(Equal(size))
		g.Eventually(read, time.Minute).Should(Receive(Succeed()))
		g.Expect(string(received) == string(sent)).To(BeTrue(), "%d bytes arrived changed", size)
		if pieces := (size-1)/maxBatchBytes + 1; i > 0 { // The first write also shakes hands.
			g.Expect(counted.writes).To(BeNumerically("<=", 2*pieces), "%d bytes", size)
		}
	}
}
