package commit

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
)

func TestRemovingATreeFollowsNoLink(t *testing.T) {
	g, dir, elsewhere := NewWithT(t), t.TempDir(), t.TempDir()
	precious, link := filepath.Join(elsewhere, "precious"), filepath.Join(dir, "link")
	g.Expect(os.WriteFile(precious, nil, 0o600)).To(Succeed())
	for _, tree := range []string{link, dir} {
		g.Expect(os.Symlink(elsewhere, link)).To(Succeed())
		g.Expect(removeTree(t.Context(), tree)).To(Succeed())
		g.Expect(exists(tree)).To(BeFalse())
		g.Expect(precious).To(BeARegularFile())
	}
}
