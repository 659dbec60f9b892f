package pipeline

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

func TestExpand(t *testing.T) {
	env := []string{"A=old", "A=1", "EMPTY=", "NESTED=$(A)"}
	for text, want := range map[string]string{
		"":                "",
		"x$(A)y$(A)":      "x1y1",
		"$(EMPTY)":        "",
		"$(EMPTY)x":       "x",
		"$(NESTED)":       "$(A)",
		"$(UNSET)-$(A)":   "$(UNSET)-1",
		"$$(A)":           "$(A)",
		"$$$(A)":          "$1",
		"$$ $A ${A} $":    "$ $A ${A} $",
		"$(A":             "$(A",
		"$( $$":           "$( $",
		"$()":             "$()",
		"$(UNSET$(A))":    "$(UNSET$(A))",
		"{print($1)}$(A)": "{print($1)}1",
	} {
		if got := expand(text, env); got != want {
			t.Errorf("expand(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestScriptsRunAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"plain":                "echo 'a$(DIR)'",
		"CRLF":                 "x=a\r\necho $x'$(DIR)'\r\n",
		"BOM":                  "\ufeffecho 'a$(DIR)'\n",
		"#! with CRLF and BOM": "\ufeff#!/bin/sh\r\nfalse\r\necho 'a$(DIR)'\r\n",
		"#! with an argument":  "#! /bin/sh -e \necho 'a$(DIR)'\n",
		"#! through env":       "#!/usr/bin/env awk -f\nBEGIN { print \"a$(DIR)\" }\n",
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.Expect(r.run(nil, scripts(script)...)).To(Equal("a$(DIR)\n"))
		})
	}
}

func TestScriptsAreStrict(t *testing.T) {
	r := newRig(t)
	for _, script := range []string{"false; true", "echo $UNSET", "false | cat", "x=$(false; echo went on)", "x=`false; echo went on`", "f() { false; echo went on; }; x=$(f)"} {
		r.Expect(r.failure(scripts(script)...).GetReason()).To(Equal(wire.ReasonCommandFailed), script)
	}
}

func TestCommandsRunWithNoShell(t *testing.T) {
	r := newRig(t)
	r.Expect(r.run(nil, &wire.Step{Command: []string{"echo", "$(DIR)", "$DIR; *"}})).To(Equal(r.dir + " $DIR; *\n"))
}

// writeProgram keeps other tests from forking while the file is open. A child that inherited the
// descriptor would make running the program fail with ETXTBSY.
func (r *rig) writeProgram(name, content string) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	r.write(name, content, 0o755)
}

func TestAProgramThatCannotStartIsFatal(t *testing.T) {
	r := newRig(t)
	r.write("plain", "#!/bin/sh\n", 0o644)
	r.writeProgram("crlf", "#!/bin/sh\r\n")
	r.writeProgram("garbage", "\x00\x01")
	for want, step := range map[string]*wire.Step{
		`"nonesuch" is not in the image's PATH`: {Command: []string{"nonesuch"}},
		`"python0" is not in the image's PATH`:  {Script: "#!/usr/bin/env python0\n"},
		`"/bin/nonesuch" is not in the image`:   {Script: "#!/bin/nonesuch\n"},
		"names no program":                      {Script: "#!\n"},
		"a list entry of its own":               {Command: []string{"wc -l"}},
		"not an executable file":                {Command: []string{r.path("plain")}},
		"Windows line ends":                     {Command: []string{r.path("crlf")}},
		"neither built for this machine":        {Command: []string{r.path("garbage")}},
		"too long":                              {Command: []string{"echo", strings.Repeat("x", 4<<20)}},
		"NUL":                                   {Command: []string{"echo", "\x00"}},
	} {
		step.Name = "s"
		r.Expect(r.failure(step)).To(And(
			HaveField("Class", wire.Failure_CLASS_FATAL), HaveField("Step", "s"), HaveField("Message", ContainSubstring(want))))
	}
}

func TestImagesWithNoBash(t *testing.T) {
	r := newRig(t)
	bash, err := exec.LookPath("bash")
	r.Expect(err).NotTo(HaveOccurred())
	r.env = []string{"PATH=" + r.dir}
	r.Expect(r.failure(scripts("echo x")...).GetMessage()).To(And(ContainSubstring("neither bash nor sh"), ContainSubstring("#!")))

	r.writeProgram("sh", "#!/bin/sh\necho 'Illegal option -o pipefail' >&2; exit 2\n")
	r.Expect(r.failure(scripts("echo x")...)).To(And(
		HaveField("Class", wire.Failure_CLASS_FATAL), HaveField("Message", ContainSubstring("lacks -o pipefail"))))

	r.Expect(os.Remove(r.path("sh"))).To(Succeed())
	r.Expect(os.Symlink(bash, r.path("sh"))).To(Succeed())
	r.Expect(r.run(nil, scripts("echo x")...)).To(Equal("x\n"))
	r.Expect(r.failure(scripts("false | true")...).GetExitCode()).To(BeEquivalentTo(1))
}

// wrapBash installs the image's only shell under this name. The shell runs some lines of sh, and then bash.
func (r *rig) wrapBash(name, prelude string) {
	for _, program := range []string{"env", "sleep"} {
		path, err := exec.LookPath(program)
		r.Expect(err).NotTo(HaveOccurred())
		r.Expect(os.Symlink(path, r.path(program))).To(Succeed())
	}
	bash, err := exec.LookPath("bash")
	r.Expect(err).NotTo(HaveOccurred())
	r.env = []string{"PATH=" + r.dir}
	r.writeProgram(name, "#!/bin/sh\n"+prelude+"\nexec "+bash+` "$@"`)
}

func TestABashWithoutInheritErrexitIsAsStrict(t *testing.T) {
	r := newRig(t)
	r.wrapBash("bash", `case "$*" in *inherit_errexit*) exit 2; esac`)
	r.Expect(r.run(nil, scripts("echo $(echo x)")...)).To(Equal("x\n"))
	r.Expect(r.failure(scripts("x=$(false; echo went on)")...).GetExitCode()).To(BeEquivalentTo(1))
	r.Expect(r.failure(scripts("false | true")...).GetExitCode()).To(BeEquivalentTo(1))
}

func TestALeftoverSleepIsKnownWhereTheShellHasItBuiltIn(t *testing.T) {
	r := newRig(t)
	r.write("builtin", `sleep() { env sleep "$@"; :; }; shopt -s expand_aliases`, 0o644)
	r.wrapBash("sh", "export BASH_ENV="+r.path("builtin"))
	r.Expect(r.run(nil, scripts("sleep 1000 & echo $#")...)).To(Equal("0\n"))
	r.Expect(r.failure(scripts("false | true; true")...).GetExitCode()).To(BeEquivalentTo(1))
}
