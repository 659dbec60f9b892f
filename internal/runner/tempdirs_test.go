package runner

import (
	"os"
	"testing"

	. "github.com/onsi/gomega"
)

func TestOnlyAnUntouchedTempDirServesAgain(t *testing.T) {
	for name, c := range map[string]struct {
		use    func(dir string) error
		reused bool
	}{
		"listed":     {func(dir string) error { _, err := os.ReadDir(dir); return err }, true},
		"written in": {func(dir string) error { return os.WriteFile(dir+"/.f", nil, 0o600) }, false},
		"locked":     {func(dir string) error { return os.Chmod(dir, 0) }, false},
		"removed":    {os.Remove, false},
	} {
		t.Run(name, func(t *testing.T) {
			g, dirs := NewWithT(t), &tempDirs{scratch: t.TempDir()}
			first, err := dirs.take()
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(c.use(first.path)).To(Succeed())
			g.Expect(dirs.giveBack(first)).To(Succeed())

			second, err := dirs.take()
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(second.path == first.path).To(Equal(c.reused))
			g.Expect(os.ReadDir(second.path)).To(BeEmpty())
			g.Expect(os.ReadDir(dirs.scratch)).To(HaveLen(1))
		})
	}
}
