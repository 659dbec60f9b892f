package behaviour

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/internal/cli"
	"github.com/millrace-dev/millrace/test/harness"
)

func millraceMap(t *testing.T, ns *harness.Namespace, items string, args ...string) outcome {
	t.Helper()
	return millraceWithInput(t, ns, items, append([]string{"map", "--image", ns.Image(harness.Debian)}, args...)...)
}

// saveScript returns the path of a new file on the user's machine.
func saveScript(t *testing.T, ns *harness.Namespace, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	ns.Must(os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestMapPrintsOrWritesTheOutputOfFilesInOrder(t *testing.T) {
	ns := harness.New(t)
	putBooks(t, ns) // More than a Job can collect.
	script := saveScript(t, ns, "up.sh", "echo \"$GREETING\" >&2; tr a-z A-Z\n")
	want := ns.Shell(`export LC_ALL=C; cat books/*.txt | tr a-z A-Z`)

	printed := millraceMap(t, ns, "", "--name", "up", "--read", "pvc://data/books/*.txt", "--file", script, "--env", "GREETING=$(HOME) $$", "--", "sh", "up.sh")
	ns.Expect(printed.code).To(BeZero())
	ns.Same(printed.stdout, want)
	ns.Expect(printed.stderr).To(ContainSubstring("[map/0] $(HOME) $$\n"))
	ns.Same(millrace(t, ns, "results", "up").stdout, want)

	written := millraceMap(t, ns, "", "--read", "pvc://data/books", "--split-size", "300Ki", "--write", "pvc://data/up", "--", "tr", "a-z", "A-Z")
	ns.Expect(written.code).To(BeZero())
	ns.Expect(written.stdout).To(BeEmpty())
	ns.Same(ns.Output("up"), want)
}

func TestMapGivesEachItemToItsCommandAsText(t *testing.T) {
	ns := harness.New(t)
	items, want := []string{"two words", "; exit 1", "$(HOME)", "`false`", "{}", "-n", "é'\"\\"}, ""
	for _, item := range items {
		want += fmt.Sprintf("<%s.bak>", item)
	}
	got := millraceMap(t, ns, strings.Join(items, "\r\n"), "--", "printf", "<%s>", "{}.bak")
	ns.Expect(got.code).To(BeZero())
	ns.Expect(got.stdout).To(Equal(want))
}

func TestAFailedMapIsResumedWithAMendedScript(t *testing.T) {
	ns := harness.New(t)
	failed := millraceMap(t, ns, "a\nb\n", "-j", "1", "--attempts", "1", "--file", saveScript(t, ns, "s.sh", `test $1 = a && echo "old $1"`), "--", "sh", "s.sh")
	ns.Expect(failed.code).To(Equal(cli.ExitJobFailed))
	ns.Expect(failed.stdout).To(BeEmpty())
	ns.Expect(failed.stderr).To(ContainSubstring("input b"))

	name := regexp.MustCompile(`millrace resume (map-\w+)`).FindStringSubmatch(failed.stderr)[1]
	resumed := millrace(t, ns, "resume", name, "--file", saveScript(t, ns, "s.sh", `echo "new $1"`), "--keep", "map")
	ns.Expect(resumed.stdout).To(Equal("old a\nnew b\n"))
}

func TestAFailedMapNamesTheFlagThatItLacks(t *testing.T) {
	ns := harness.New(t)
	ns.Put("in/a.png", "\x89PNG\r\n\x1a\n\x00")
	ns.Put("in/a.txt", "a\n")
	for flag, arguments := range map[string]string{
		"--format Bytes":           "--read pvc://data/in/a.png -- cat",
		"--success-exit-codes 0,1": "--read pvc://data/in/a.txt -- grep b",
		"--file PATH":              "--read pvc://data/in/a.txt -- ./absent.sh",
		"--overwrite":              "--write pvc://data/in -- echo",
	} {
		failed := millraceMap(t, ns, "a\n", strings.Fields("--attempts 1 "+arguments)...)
		ns.Expect(failed.code).To(Equal(cli.ExitJobFailed))
		ns.Expect(failed.stderr).To(ContainSubstring(flag))
	}
}

func TestMapKeepsGoingAndIsResumedWithoutItsBadItems(t *testing.T) {
	ns := harness.New(t)
	const items = "bad\nworse\na\n"
	command := []string{"--attempts", "1", "-j", "1", "--", "sh", "-c", `test "$1" = a && echo "$MILLRACE_JOB"`, "sh"}
	ns.Expect(millraceMap(t, ns, items, append([]string{"--name", "first", "--keep-going"}, command...)...).code).To(Equal(cli.ExitJobFailed))
	ns.Expect(millrace(t, ns, "tasks", "first", "--failed").stdout).To(And(ContainSubstring("bad"), ContainSubstring("worse")))

	manifest := millraceMap(t, ns, items, append([]string{"--dry-run", "--max-failed-tasks", "2"}, command...)...).stdout
	ns.Expect(millraceWithInput(t, ns, manifest, "resume", "first", "-f", "-").stdout).To(Equal("first\n"))
}
