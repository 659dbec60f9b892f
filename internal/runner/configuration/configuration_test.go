package configuration

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// update fills a volume as the kubelet does.
func update(g Gomega, volume string, files map[string]string) {
	dir, err := os.MkdirTemp(volume, "..")
	g.Expect(err).NotTo(HaveOccurred())
	for name, content := range files {
		g.Expect(os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755)).To(Succeed())
		g.Expect(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644)).To(Succeed())
	}
	g.Expect(os.Symlink(filepath.Base(dir), filepath.Join(volume, "..next"))).To(Succeed())
	g.Expect(os.Rename(filepath.Join(volume, "..next"), filepath.Join(volume, currentLink))).To(Succeed())
}

func TestMounts(t *testing.T) {
	g, volume := NewWithT(t), t.TempDir()
	after := func(files map[string]string, skipped ...string) State {
		update(g, volume, files)
		return Read(&wire.Configuration{Mounts: []*wire.Configuration_Mount{{Path: volume, Skipped: skipped}}}, nil)
	}
	first := after(map[string]string{"deep/rate": "1"})
	for _, files := range []map[string]string{{"deep/rate": "2"}, {"rate": "1"}, {"deep/rate": "1", "empty": ""}} {
		g.Expect(after(files).Hash).NotTo(Equal(first.Hash), "%v", files)
	}
	undone := after(map[string]string{"deep/rate": "1"})
	g.Expect(undone.Hash).To(Equal(first.Hash))
	g.Expect(undone).NotTo(Equal(first))

	withToken := func(token string) State {
		return after(map[string]string{"deep/rate": "1", "token": token, "pod/name": token}, "token", "pod")
	}
	g.Expect(withToken("a")).To(And(Equal(withToken("b")), HaveField("Hash", first.Hash)))

	file := filepath.Join(t.TempDir(), "rate")
	bySubPath := func(content string) State {
		g.Expect(os.WriteFile(file, []byte(content), 0o644)).To(Succeed())
		return Read(&wire.Configuration{Mounts: []*wire.Configuration_Mount{{Path: file}}}, nil)
	}
	g.Expect(bySubPath("1")).NotTo(Equal(bySubPath("2")))
}

func TestVariables(t *testing.T) {
	g := NewWithT(t)
	const word = wire.EnvFromPrefix + "0_WORD="
	hash := func(salt string, environ ...string) uint64 {
		return Read(&wire.Configuration{Variables: []string{"RATE"}, Salt: []byte(salt)}, environ).Hash
	}
	first := hash("salt", "RATE=", word+"a", "HOSTNAME=one")
	g.Expect(hash("salt", "HOSTNAME=two", word+"a", "RATE=")).To(Equal(first))
	g.Expect([]uint64{
		hash("salt", "RATE=2", word+"a"), hash("salt", word+"a"), hash("salt", "RATE=", word+"b"), hash("other", "RATE=", word+"a"),
	}).NotTo(ContainElement(first))
	g.Expect(Read(nil, []string{word + "a"})).To(BeZero())
}
