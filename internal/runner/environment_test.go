package runner

import (
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

func TestEveryCommandStartsInAnEmptyFolderOfItsOwn(t *testing.T) {
	p := newPod(t, "PWD=/stale")
	const appends = "[ $PWD != / ]; : >$TMPDIR/other; ls -A; cat >>rows; cat rows"
	twice := &wire.Work{Steps: slices.Concat(script("first", appends), script("second", appends))}
	p.Expect(p.output(twice, &wire.Task{Item: new("a")}, &wire.Task{Item: new("b")})).To(Equal("a\nb\n"))

	retried := &wire.Work{Layouts: []*wire.Shuffle{{}}, Steps: script("s", appends+"; [ $MILLRACE_ATTEMPT = 2 ]")}
	_ = p.fail(p.define(retried), &wire.Task{Item: new("c")})
	p.Expect(p.output(retried, &wire.Task{Item: new("c"), Attempt: 2})).To(Equal("c\n"))

	p.Expect(p.output(&wire.Work{Steps: []*wire.Step{{Name: "s", Command: []string{"test", "$(PWD)", "-ef", "."}}}})).To(BeEmpty())
	p.Expect(p.leftovers()).To(BeEmpty())
}

func TestAWorkingDirectoryThatWasAskedForIsKept(t *testing.T) {
	p := newPod(t, wire.EnvWorkingDir+"="+wire.WorkingDirShared)
	p.Expect(p.output(&wire.Work{Steps: script("s", "pwd")})).To(Equal("/\n"))

	t.Run("by the image", func(t *testing.T) {
		// The test's own working directory is its package's.
		NewWithT(t).Expect(readSettings([]string{wire.EnvScratch + "=/scratch"})).To(WithTransform(func(s settings) bool { return s.freshDirs }, BeFalse()))
	})
}

func TestRelativeNamesOfProgramsCountFromTheRoot(t *testing.T) {
	p := newPod(t, "PATH=usr/bin:bin")
	for _, step := range []*wire.Step{
		{Command: []string{"bin/echo", "x"}}, {Command: []string{"./bin/echo", "x"}}, {Command: []string{"echo", "x"}}, {Script: "#!bin/sh\necho x"},
	} {
		step.Name = "s"
		p.Expect(p.output(&wire.Work{Steps: []*wire.Step{step}})).To(Equal("x\n"))
	}
	failure := p.fail(p.define(&wire.Work{Steps: []*wire.Step{{Name: "s", Command: []string{"cat", "etc/passwd"}}}}), &wire.Task{})
	p.Expect(failure.GetMessage()).To(And(ContainSubstring("the image's /etc/passwd"), ContainSubstring("workingDir: /")))
}

func TestCommandsCollateByBytesAndKeepTheRestOfTheirLocale(t *testing.T) {
	for given, want := range map[string]string{
		"":                             "LC_COLLATE=C",
		"LANG=en LC_TIME=de":           "LANG=en LC_TIME=de LC_COLLATE=C",
		"LC_COLLATE=en":                "LC_COLLATE=C",
		"LANG=fr LC_ALL=en LC_TIME=de": "LANG=en LC_COLLATE=C",
		"LC_ALL=en LC_TERMINAL=x":      "LC_TERMINAL=x LANG=en LC_COLLATE=C",
		"LC_ALL= LC_TIME=de":           "LC_ALL= LC_TIME=de LC_COLLATE=C",
		"LANG=en LC_ALL=C":             "LANG=en LC_ALL=C LC_COLLATE=C",
	} {
		s, err := readSettings(append(strings.Fields(given), wire.EnvScratch+"=/scratch"))
		if got := strings.Join(s.environ, " "); err != nil || got != want {
			t.Errorf("%q becomes %q (%v), want %q", given, got, err, want)
		}
	}
}
