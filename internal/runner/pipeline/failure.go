package pipeline

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

func isSuccess(step *wire.Step, exitCode int) bool {
	success := step.GetSuccessExitCodes()
	return slices.Contains(success, int32(exitCode)) || len(success) == 0 && exitCode == 0
}

// exitFailure returns the failure that an exit code stands for, or nil if the code means success.
func (s *stepRun) exitFailure(exitCode int) error {
	if isSuccess(s.Step, exitCode) {
		return nil
	}
	code := int32(exitCode)
	if err := s.outOfMemory(&code); err != nil {
		return err
	}
	return s.failureOfCode(code, "")
}

// failureOfCode explains an exit code that is no success. when is added to the first clause of the message.
func (c Command) failureOfCode(code int32, when string) error {
	failure := &wire.Failure{Reason: wire.ReasonCommandFailed, Message: "the command failed", Step: c.Step.GetName(), ExitCode: &code}
	switch signal := unix.SignalName(syscall.Signal(code - 128)); {
	case slices.Contains(c.Step.GetFatalExitCodes(), code):
		failure.Class, failure.Reason = wire.Failure_CLASS_FATAL, wire.ReasonFatalExitCode
		failure.Message = "the command failed with one of its fatalExitCodes"
	case signal != "":
		failure.Message = "the command failed with the code for " + signal
	}
	failure.Message += when + c.filesHint()
	if name := c.fileOnlyInRoot(); name != "" {
		failure.Message += fmt.Sprintf("; it starts in an empty folder, so if %q means the image's /%s, "+
			"write that, or set workingDir: / on the podTemplate's container task", name, filepath.Clean(name))
	}
	return failure
}

// fileOnlyInRoot returns a word of the step's command or script that names a file relative to /, but
// not relative to the command's working directory. It returns "" if there is no such word.
func (c Command) fileOnlyInRoot() string {
	if c.Dir == "" {
		return ""
	}
	isFile := func(dir, name string) bool {
		info, err := os.Stat(filepath.Join(dir, name))
		return err == nil && info.Mode().IsRegular()
	}
	for word := range strings.FieldsSeq(strings.Join(c.Step.GetCommand(), " ") + c.Step.GetScript()) {
		if word = strings.Trim(word, `"';<()`); filepath.IsLocal(word) && isFile("/", word) && !isFile(c.Dir, word) {
			return word
		}
	}
	return ""
}

// outOfMemory returns a failure if the kernel has killed a process of the pod since the run began.
// The kernel does not say which process, so all tasks in the pod fail, and each is then retried alone.
func (s *stepRun) outOfMemory(exitCode *int32) error {
	return s.outOfMemorySince(s.oomKills, s.Step, exitCode)
}

func (h *Host) outOfMemorySince(kills int, step *wire.Step, exitCode *int32) error {
	if h.oom.Kills() <= kills {
		return nil
	}
	return &wire.Failure{
		Class: wire.Failure_CLASS_OUT_OF_MEMORY, Reason: wire.ReasonOutOfMemory, Step: step.GetName(), ExitCode: exitCode,
		Message: "the pod ran out of memory, and one of its processes was killed",
	}
}

// Timeout is the step's limit on one attempt, or 0.
func Timeout(step *wire.Step) time.Duration {
	return time.Duration(step.GetTimeoutMillis()) * time.Millisecond
}

// TimeoutFailure says that the step outlasted its Timeout.
func TimeoutFailure(step *wire.Step) *wire.Failure {
	return &wire.Failure{
		Reason: wire.ReasonTimeout, Step: step.GetName(),
		Message: fmt.Sprintf("the step outlasted its timeout of %s", Timeout(step)),
	}
}

// StartFailure explains why the system refused to run a command.
func StartFailure(c Command, err error) error {
	switch {
	case errors.Is(err, syscall.ENOENT), errors.Is(err, syscall.ENOTDIR):
		if _, statErr := os.Stat(c.Path); statErr == nil {
			return fatal(c.Step, wire.ReasonProgramNotFound,
				"program %q exists, but its interpreter does not: check its #! line, also for Windows line ends, or the C library that it was built for", c.Path)
		}
		return fatal(c.Step, wire.ReasonProgramNotFound, "program %q is not in the image%s", c.Path, c.filesHint())
	case errors.Is(err, syscall.EACCES):
		return fatal(c.Step, wire.ReasonProgramNotFound, "program %q is not an executable file for user %d", c.Path, os.Getuid())
	case errors.Is(err, syscall.ENOEXEC):
		return fatal(c.Step, wire.ReasonProgramNotFound,
			"program %q is neither built for this machine nor a script whose first bytes are #!", c.Path)
	case errors.Is(err, syscall.E2BIG):
		return fatal(c.Step, wire.ReasonLimitExceeded, "the command's arguments and environment are too long: Linux allows 128 KiB for each")
	case errors.Is(err, syscall.EINVAL):
		return fatal(c.Step, wire.ReasonBadInput, "the command's arguments or environment hold a NUL byte")
	}
	return &wire.Failure{Reason: wire.ReasonIOError, Step: c.Step.GetName(), Message: fmt.Sprintf("starting %q: %v", c.Path, err)}
}

func fatal(step *wire.Step, reason, format string, args ...any) error {
	return &wire.Failure{Class: wire.Failure_CLASS_FATAL, Reason: reason, Step: step.GetName(), Message: fmt.Sprintf(format, args...)}
}

// tailBytes is how much of standard error, or of standard output, a failure carries.
const tailBytes = 1 << 10

// tail keeps the end of what is written to it.
type tail struct{ text []byte }

func (t *tail) Write(b []byte) (int, error) {
	t.text = append(t.text, b[max(0, len(b)-tailBytes):]...)
	if extra := len(t.text) - tailBytes; extra > 0 {
		t.text = t.text[:copy(t.text, t.text[extra:])]
	}
	return len(b), nil
}

// String returns text that a protobuf string and an API object can hold.
func (t *tail) String() string {
	text := t.text
	for len(text) > 0 && !utf8.RuneStart(text[0]) {
		text = text[1:]
	}
	text = bytes.ReplaceAll(bytes.TrimRight(text, "\r\n"), []byte{0}, []byte("?"))
	return strings.ToValidUTF8(string(text), "?")
}
