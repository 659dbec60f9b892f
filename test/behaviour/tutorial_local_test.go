//go:build !e2e

package behaviour

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

var (
	// tutorialBlock matches a fenced block, and the name of the file if the reader is told to save it as one.
	tutorialBlock = regexp.MustCompile("(?ms)(?:[Ss]ave this as `([^`]+)`[^\n]*\n\n)?^```(\\w+)\n(.*?)^```$")
	// varying matches what differs from run to run: times and nodes.
	varying = regexp.MustCompile(`\b((\d[\d.]*(ms|s|m))+|node\d)\b`)
)

// TestTutorial types what docs/tutorial.md tells its reader to, and expects the output that the page quotes.
func TestTutorial(t *testing.T) {
	skipWithoutPython(t)
	r := &tutorialReader{machine: newMachine(t)}
	page, err := os.ReadFile("../../docs/tutorial.md")
	r.Expect(err).NotTo(HaveOccurred())
	for section := range strings.SplitSeq(string(page), "\n## ") {
		if title, _, _ := strings.Cut(section, "\n"); title == "Install the CLI" || title == "Move to a real cluster" {
			continue
		}
		for _, block := range tutorialBlock.FindAllStringSubmatch(section, -1) {
			r.follow(block[1], block[2], block[3])
		}
	}
	r.Expect(r.cluster).NotTo(BeNil(), "the tutorial starts a cluster")
	r.Expect(r.interrupt(r.cluster)).To(BeZero())
	r.expectNothingLeft()
}

type tutorialReader struct {
	*machine
	// cluster is the `millrace local` of the first terminal, and export is the line that it printed for the second.
	cluster *exec.Cmd
	export  string
}

func (r *tutorialReader) follow(file, language, code string) {
	switch {
	case file != "":
		r.Expect(os.WriteFile(filepath.Join(r.data, file), []byte(code), 0o600)).To(Succeed())
	case strings.HasPrefix(code, "millrace local "):
		r.cluster = r.millrace("", strings.Fields(code)[1:]...)
		r.export = r.startLocal(r.cluster)
	case language == "sh":
		r.typeIn(code, "")
	case language == "console":
		for _, exchange := range strings.Split("\n"+code, "\n$ ")[1:] {
			command, quoted, _ := strings.Cut(exchange, "\n")
			r.typeIn(command, quoted)
		}
	}
}

// typeIn runs a command in a shell. Its output must have the quoted lines in their order, and it must fail if and only
// if one of them is an error.
func (r *tutorialReader) typeIn(command, quoted string) {
	millrace := r.millrace("")
	shell := exec.CommandContext(r.t.Context(), "bash", "-eo", "pipefail", "-c", r.export+command)
	shell.Dir = r.data
	shell.Env = append(millrace.Env, "PATH="+filepath.Dir(millrace.Path)+":"+os.Getenv("PATH"), "KUBECACHEDIR="+r.t.TempDir())
	output, err := shell.CombinedOutput()
	r.Expect(err != nil).To(Equal(strings.Contains(quoted, "error: ")), "%s gave %v:\n%s", command, err, output)

	rest := comparableLines(string(output))
	for _, line := range comparableLines(quoted) {
		at := slices.Index(rest, line)
		r.Expect(at).NotTo(Equal(-1), "%s did not print %q where the tutorial has it:\n%s", command, line, output)
		rest = rest[at+1:]
	}
}

// comparableLines returns the lines of some output, without what varies and without the mark of lines that are left out.
func comparableLines(output string) (lines []string) {
	for line := range strings.Lines(varying.ReplaceAllString(output, "*")) {
		if line = strings.Join(strings.Fields(line), " "); line != "" && line != "..." {
			lines = append(lines, line)
		}
	}
	return lines
}
