package pipeline

import (
	"context"
	"io"
	"strings"
	"unicode"

	"github.com/millrace-dev/millrace/internal/data/writers"
	"github.com/millrace-dev/millrace/internal/protocol/readable"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/internal/runner/process"
)

// Many programs print their errors to standard output, so a failure shows the end of it. The last command's output
// passes through the runner anyway. Any other goes straight to its reader, unless a tap is put between the two.

// Most of standard output is ordinary records, so only its last lines are shown.
const (
	quotedLines = 3
	loggedLines = 20
)

// A tap copies a command's output to its reader, and keeps the end. It passes on the end of the input, and a broken
// pipe, at the same points as a single pipe would.
type tap struct {
	// from is the pipe that the command writes to.
	from  *process.Pipe
	to    *process.Writer
	drain *process.Drain
}

// needsTap reports whether a failure of the command could be the one that ends its task. Only then is the copy worth
// its cost.
func (p Pipeline) needsTap(command Command) bool {
	return p.Watched || len(command.Step.GetFatalExitCodes()) > 0
}

// insertTap gives the command a pipe of its own, whose content is copied to the one that it had.
func (s *stepRun) insertTap(ctx context.Context) error {
	from, err := process.NewPipe()
	if err != nil {
		return err
	}
	from.Widen()
	t := &tap{from: from, to: s.out.Writer()}
	t.drain = from.Drain(0, func(written io.Reader) {
		_, err := writers.Copy(io.MultiWriter(&s.stdout, t.to), written)
		if ctx.Err() != nil {
			_, _ = writers.Copy(&s.stdout, written) // The rest is wanted only for the failure.
		} else if err == nil {
			t.to.Close()
		}
	})
	s.out, s.tap = from, t
	return nil
}

// close is called once all the commands have ended.
func (t *tap) close() {
	t.to.Close()
	t.drain.Finish()
	t.from.Close()
}

// untilFailure returns a writer that discards what it gets once ctx has ended, so that the pipe is still read to its end.
func untilFailure(ctx context.Context, to io.Writer) io.Writer {
	return writers.Func(func(b []byte) (int, error) {
		if ctx.Err() != nil {
			return len(b), nil
		}
		return to.Write(b)
	})
}

// quoteOutput gives a failure the end of standard output, if it has nothing from standard error.
func quoteOutput(failure *wire.Failure, stdout *tail) {
	if strings.TrimSpace(failure.GetStderr()) == "" {
		text, _ := stdout.harmless()
		failure.Stdout = lastLines(text, quotedLines)
	}
}

// showOutput puts the end of the failed command's standard output in its failure and in the log.
func (s *stepRun) showOutput() {
	quoteOutput(s.failure, &s.stdout)
	text, isText := s.stdout.harmless()
	switch name := s.Step.GetName(); {
	case s.logsOutput:
	case !isText:
		s.log.Note(name, "standard output ends in bytes that are not text")
	case text != "":
		s.log.Note(name, "standard output ends:")
		lines := s.log.Stdout(name)
		_, _ = io.WriteString(lines, lastLines(text, loggedLines)+"\n")
		_ = lines.Close()
	}
}

func lastLines(text string, n int) string {
	lines := strings.Split(text, "\n")
	return strings.Join(lines[max(len(lines)-n, 0):], "\n")
}

// harmless returns the tail as readable text, or false if so many of its bytes are not text that the rest would say nothing.
func (t *tail) harmless() (text string, isText bool) {
	odd := 0
	for _, r := range string(t.text) {
		// Colours and progress bars are text.
		if r == unicode.ReplacementChar || (unicode.IsControl(r) && !strings.ContainsRune("\n\t\x1b\r\b", r)) {
			odd++
		}
	}
	if odd > max(len(t.text)/10, 3) {
		return "", false
	}
	return strings.TrimRight(readable.Output(string(t.text)), "\n"), true
}
