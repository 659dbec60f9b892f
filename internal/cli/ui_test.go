package cli

import (
	"net/netip"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"
)

func TestOnlyTheUsualPortGivesWayToAnother(t *testing.T) {
	g := NewWithT(t)
	first, err := listenOnLoopback(0, false)
	g.Expect(err).NotTo(HaveOccurred())
	defer func() { _ = first.Close() }()
	taken := netip.MustParseAddrPort(first.Addr().String()).Port()

	g.Expect(listenOnLoopback(taken, false)).Error().To(MatchError(syscall.EADDRINUSE))
	second, err := listenOnLoopback(taken, true)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(second.Close()).To(Succeed())
}
