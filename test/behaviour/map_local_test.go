//go:build !e2e

package behaviour

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/internal/cli"
	"github.com/millrace-dev/millrace/test/harness"
)

func TestMapLocalTakesPlainPaths(t *testing.T) {
	m := newMachine(t)
	m.data = filepath.Join(m.data, "my [old] $(files)")
	m.Expect(os.Mkdir(m.data, 0o700)).To(Succeed())
	for name, text := range map[string]string{"1.txt": "\ufeffa\r\nb", "2.txt": "c\n", "beside": "d\n"} {
		m.Expect(os.WriteFile(filepath.Join(m.data, name), []byte(text), 0o600)).To(Succeed())
	}
	m.Expect(m.millrace("", "map", "--local", "--read", "*.txt", "--write", "out/new", "--", "cat", "-", "beside").Output()).To(BeEmpty())
	m.Expect(harness.Tree(m.data)).To(ConsistOf("1.txt", "2.txt", "beside", "out/", "out/new/", "out/new/_SUCCESS", "out/new/part-00000", "out/new/part-00001"))
	m.Expect(os.ReadFile(filepath.Join(m.data, "out/new/part-00000"))).To(BeEquivalentTo("a\nb\nd\n"))
	m.expectNothingLeft()
}

func TestMapLocalEndsQuietlyWhenItsReaderStops(t *testing.T) {
	m := newMachine(t)
	var stderr strings.Builder
	cmd := m.millrace("200000\n", "map", "--local", "--", "seq")
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	m.Expect(err).NotTo(HaveOccurred())
	m.Expect(cmd.Start()).To(Succeed())
	m.Expect(stdout.Read(make([]byte, 1))).To(Equal(1))
	m.Expect(stdout.Close()).To(Succeed())

	m.Expect(cmd.Wait()).NotTo(Succeed())
	m.Expect(cmd.ProcessState.ExitCode()).To(Equal(cli.ExitBrokenPipe))
	m.Expect(stderr.String()).NotTo(ContainSubstring("error"))
	m.expectNothingLeft()
}
