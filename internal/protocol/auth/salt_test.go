package auth

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestSaltIsOfOneNamespaceAndInstallation(t *testing.T) {
	g := NewWithT(t)
	ours, err := NewAuthority(time.Now())
	g.Expect(err).NotTo(HaveOccurred())
	theirs, err := NewAuthority(time.Now())
	g.Expect(err).NotTo(HaveOccurred())
	saved, err := ours.Marshal()
	g.Expect(err).NotTo(HaveOccurred())
	loaded, err := LoadAuthority(saved)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(loaded.Salt("a")).To(Equal(ours.Salt("a")))
	g.Expect([][]byte{ours.Salt("b"), theirs.Salt("a")}).NotTo(ContainElement(ours.Salt("a")))
}
