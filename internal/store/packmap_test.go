package store

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
)

func mappedPack(t *testing.T, all *packMaps, contents []byte) (block *packedBlock, giveBack func()) {
	t.Helper()
	g := NewWithT(t)
	pack, err := os.Create(filepath.Join(t.TempDir(), packFile))
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = pack.Close() })
	g.Expect(pack.Write(contents)).To(Equal(len(contents)))
	mapped, giveBack := all.borrow(pack)
	g.Expect(mapped).To(Equal(contents))
	return &packedBlock{pack: pack, mapped: mapped, length: int64(len(contents))}, giveBack
}

func TestAMappedPackMayGrowOrShrink(t *testing.T) {
	g, p, page := NewWithT(t), make([]byte, 4), int64(os.Getpagesize())
	block, giveBack := mappedPack(t, &packMaps{}, bytes.Repeat([]byte("old."), int(page)))
	defer giveBack()
	g.Expect(block.pack.WriteString("new.")).To(Equal(4))
	_, err := block.ReadAt(p, block.length-2)
	g.Expect(err).To(HaveOccurred(), "a read went past the end of its block")

	block.length += 4
	g.Expect(block.ReadAt(p, block.length-6)).To(Equal(4))
	g.Expect(string(p)).To(Equal("d.ne"))

	g.Expect(block.pack.Truncate(page)).To(Succeed())
	_, err = block.ReadAt(p, 2*page)
	g.Expect(err).To(HaveOccurred())
}

func TestAMapIsSharedAndLastsUntilItIsUnused(t *testing.T) {
	g, all := NewWithT(t), &packMaps{}
	held, giveBackHeld := mappedPack(t, all, []byte("held"))
	again, giveBack := all.borrow(held.pack)
	g.Expect(&again[0]).To(BeIdenticalTo(&held.mapped[0]))
	giveBack()
	_, giveBack = mappedPack(t, all, []byte("other"))
	giveBack()

	maps := func() int {
		all.mu.Lock()
		defer all.mu.Unlock()
		return len(all.byFile)
	}
	g.Eventually(maps, 30*mapLinger).Should(Equal(1))
	g.Expect(string(held.mapped)).To(Equal("held"))
	giveBackHeld()
	g.Eventually(maps, 30*mapLinger).Should(BeZero())
}
