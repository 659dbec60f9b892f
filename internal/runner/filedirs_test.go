package runner

import (
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

func TestAFolderOfFilesIsPutRightForTheNextCommand(t *testing.T) {
	files := &wire.Files{Digest: "1", Texts: map[string]string{"run": "#!/bin/sh\necho ran", "lib/deep/a": "a", "lib/b": "b"}}
	for _, damage := range []string{
		"true", "printf z >lib/b", "chmod 0 run lib/deep", "rm run; mkdir run", "touch .stray lib/deep/stray", "mv lib/b lib/deep/a",
		`rm -r lib; ln -s "$0" lib`, `ln -sf "$0/kept" lib/b`, `rm -r "$PWD"`,
	} {
		t.Run(damage, func(t *testing.T) {
			g, dirs, outside := NewWithT(t), &fileDirs{scratch: t.TempDir()}, t.TempDir()
			g.Expect(os.WriteFile(outside+"/kept", []byte("kept"), 0o600)).To(Succeed())
			use := func(script string) string {
				dir, err := dirs.take(files)
				g.Expect(err).NotTo(HaveOccurred())
				cmd := exec.CommandContext(t.Context(), "sh", "-ec", script, outside)
				cmd.Dir = dir.path
				out, err := cmd.CombinedOutput()
				g.Expect(err).NotTo(HaveOccurred(), string(out))
				g.Expect(dirs.giveBack(dir)).To(Succeed())
				return string(out)
			}
			use(damage)
			g.Expect(use(`./run; cat lib/deep/a lib/b "$0"/*; echo $(find . | LC_ALL=C sort)`)).To(Equal("ran\nabkept. ./lib ./lib/b ./lib/deep ./lib/deep/a ./run\n"))
			g.Expect(os.ReadDir(dirs.scratch)).To(HaveLen(1))
		})
	}
}

func BenchmarkAFolderOfFilesForEachTask(b *testing.B) {
	for _, count := range []int{1, 100} {
		b.Run(strconv.Itoa(count), func(b *testing.B) {
			dirs, files := &fileDirs{scratch: b.TempDir()}, &wire.Files{Digest: "1", Texts: map[string]string{}}
			for i := range count {
				files.Texts[strconv.Itoa(i)] = strings.Repeat("x", 512<<10/count)
			}
			for b.Loop() {
				if dir, err := dirs.take(files); err != nil || dirs.giveBack(dir) != nil {
					b.Fatal("the folder cannot be used again", err)
				}
			}
		})
	}
}
