package pipeline

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/internal/runner/process"
)

// An answer does not say which task it is for. So a task is handed over in two parts. The knock is the first byte of
// its line: a command that takes that has loaded, and has finished with its last task. Whatever it has said by then is
// no answer to this task, which it has yet to see. Only then is the rest of the line sent.

const (
	// maxAnswerBytes is how much of an answer is kept.
	maxAnswerBytes = 16 << 10
	// outputPatience is how long after `ok` a command may take to close its output.
	outputPatience = 3 * time.Second
	// exitPatience is how long a command that has closed descriptor 3 may take to exit, and so to show why.
	exitPatience = 5 * time.Second
)

// ErrUnfit means that a resident command went wrong between tasks, which is the fault of neither.
var ErrUnfit = errors.New("the command went wrong between tasks")

// Handover is one task for a resident command.
type Handover struct {
	// Line describes the task: a JSON object and a newline.
	Line []byte
	// Output is the file or folder that the command fills. It may be missing unless it is Needed.
	Output string
	Needed bool
	// DoubtEmpty means that Output is a folder, and that the step is not known ever to leave one empty.
	DoubtEmpty bool
}

// Knock waits until the command is ready for a task, and makes log that task's. Loading has no time limit. If the
// command was loaded and has gone wrong since, the error is ErrUnfit.
func (r *Resident) Knock(ctx context.Context, log Log) error {
	if !r.loaded {
		r.logTo(log)
	}
	if !r.knocked {
		r.tasks.WriteSome([]byte("{"))
		r.knocked = true
	}
	w := r.newWait(ctx, r.loaded)
	var err error
	for err == nil {
		heard := r.listen(peekInterval, true)
		if unread, _ := r.tasks.Peek(0); !unread {
			err = r.awaitFiltered(w)
			r.listen(0, false)
			break
		}
		if err = w.trouble(); len(r.said) > 0 {
			break
		} else if !heard {
			time.Sleep(shortPoll) // On some systems a pipe that is not empty still has room, and so listen does not wait.
		}
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err() // The command has seen nothing of the task, so the next one can have it.
	case len(r.said) > 0:
		err = r.protocolFailure("the command wrote %s to descriptor 3 when it had no task to answer", quote(r.said))
	case err == nil:
		err = r.outOfMemory(nil)
	}
	if err == nil {
		r.loaded = true
		r.logTo(log)
		return nil
	}
	if err = r.abandon(err); r.loaded {
		r.Note("after this task: " + err.Error() + "; it is replaced, at no task's cost")
		return ErrUnfit
	}
	if failure := wire.FailureOf(err); failure != nil {
		failure.Reason = wire.ReasonLoadFailed // The command has not seen the task, which must not become a gap.
	}
	return err
}

// Serve follows a successful Knock. It sends the task and returns nil once the command has done it. After
// ErrUnfit, a new command must do the task.
func (r *Resident) Serve(ctx context.Context, task Handover) error {
	r.knocked = false
	r.served++
	w := r.newWait(ctx, true)
	answer, err := r.converse(w, task.Line[1:])
	if err != nil {
		return r.abandon(err)
	}
	defer r.endLines()
	word, reason, _ := strings.Cut(answer, " ")
	switch {
	case word == "bad":
		r.broken = len(r.said) > 0 // The reason has more than one line.
		failure := &wire.Failure{
			Class: wire.Failure_CLASS_FATAL, Reason: wire.ReasonBadInput, Step: r.Step.GetName(), Stderr: r.stderrTail.String(),
			Message: "the command answered that the input is bad: " + wire.Printable(cmp.Or(strings.TrimSpace(reason), "no reason given")),
		}
		quoteOutput(failure, &r.stdoutTail)
		return failure
	case answer != "ok":
		err = r.protocolFailure("the command answered %s on descriptor 3, where only `ok` or `bad REASON` may come", quote([]byte(answer)))
	default:
		err = r.awaitOutput(w, task)
	}
	if err == nil && len(r.said) == 0 && task.DoubtEmpty && r.served > 1 && IsEmptyFolder(task.Output) {
		err = r.confirmEmpty(w, task.Output)
	}
	if err == nil && len(r.said) > 0 {
		err = r.protocolFailure("the command answered twice: after `ok` came %s", quote(r.said))
	}
	if err != nil {
		return r.abandon(err)
	}
	return nil
}

// converse sends the rest of a task's line, and returns the first line that the command says.
func (r *Resident) converse(w *wait, rest []byte) (answer string, err error) {
	for {
		if len(rest) > 0 {
			rest = r.tasks.WriteSome(rest)
		}
		if !r.listen(peekInterval, len(rest) > 0) {
			r.noteStrayAnswer()
		}
		if err = w.trouble(); bytes.IndexByte(r.said, '\n') >= 0 || len(r.said) == maxAnswerBytes {
			break
		} else if err != nil {
			return "", err
		}
	}
	if unread, _ := r.tasks.Peek(0); unread || len(rest) > 0 {
		return "", r.protocolFailure("the command answered %s before it had read the whole of the task's line", quote(r.said))
	}
	line, more, whole := bytes.Cut(r.said, []byte("\n"))
	if answer = strings.TrimSpace(string(line)); whole {
		r.said = append(r.said[:0], more...)
	}
	// A command can answer although a worker of its own was killed.
	return answer, r.outOfMemory(nil)
}

// noteStrayAnswer is called when a command that owes an answer is silent. Without a timeout, one that has answered on
// the wrong descriptor would be waited for with no sign of why.
func (r *Resident) noteStrayAnswer() {
	if !r.notedStray && strings.TrimSpace(lastLines(r.stdoutTail.String(), 1)) == "ok" {
		r.notedStray = true
		r.Note("the command printed `ok` to standard output; if that was its answer, the task waits until it comes on descriptor 3")
	}
}

// awaitOutput follows an `ok`. Output that is still open may have its end in the command's buffers.
func (r *Resident) awaitOutput(w *wait, task Handover) error {
	for deadline := time.Now().Add(outputPatience); ; r.listen(shortPoll, false) {
		open, err := openOutput(task.Output)
		switch {
		case errors.Is(err, fs.ErrNotExist) && !task.Needed:
			return nil
		case errors.Is(err, fs.ErrNotExist):
			return r.protocolFailure("the command answered `ok`, but its `output` does not exist: create it first, even if it stays empty")
		case err != nil:
			return err
		case open == "":
			return nil
		case w.ctx.Err() != nil:
			return w.ctx.Err()
		case time.Now().After(deadline):
			return r.protocolFailure("the command answered `ok` with %q still open, so its end may be unwritten: close it first", open)
		}
	}
}

// openOutput returns the name of a file at or under path that is open for writing, or "".
func openOutput(path string) (open string, err error) {
	err = filepath.WalkDir(path, func(file string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && process.OpenForWriting(file) {
			open = "output" + strings.TrimPrefix(file, path)
			return fs.SkipAll
		}
		if file == path {
			return err
		}
		return nil // Whatever reads the output reports what cannot be read.
	})
	return open, err
}

// A wait is the limits of one wait for the command.
type wait struct {
	*Resident
	ctx                   context.Context
	deadline, hungUpSince time.Time
}

func (r *Resident) newWait(ctx context.Context, timed bool) *wait {
	w := &wait{Resident: r, ctx: ctx}
	if limit := Timeout(r.Step); timed && limit > 0 {
		w.deadline = time.Now().Add(limit)
	}
	return w
}

// trouble says why there is no point in waiting longer, or returns nil.
func (w *wait) trouble() error {
	if w.hungUp && w.hungUpSince.IsZero() {
		w.hungUpSince = time.Now()
	}
	switch {
	case w.ctx.Err() != nil:
		return w.ctx.Err()
	case w.exited():
		w.listen(0, false) // It may have answered first.
		return w.exitFailure()
	case w.hungUp && time.Since(w.hungUpSince) > exitPatience:
		return w.protocolFailure("the command closed descriptor 3: open it once, before the first task")
	case w.deadline.IsZero() || time.Now().Before(w.deadline):
		return nil
	}
	failure := TimeoutFailure(w.Step)
	if !w.knocked {
		failure.Message += " with no answer; an answer must go to descriptor 3, end in a newline, and be flushed"
	}
	return failure
}

func (r *Resident) exitFailure() error {
	code, when := int32(r.proc.Wait()), " before it answered"
	if r.knocked {
		when = " before it took a task"
	}
	if err := r.outOfMemory(&code); err != nil {
		return err
	}
	if code != 0 {
		return r.failureOfCode(code, when)
	}
	return &wire.Failure{Reason: wire.ReasonCommandFailed, Step: r.Step.GetName(), ExitCode: &code,
		Message: "the command ended" + when + "; a resident command reads tasks until its standard input ends"}
}

func (r *Resident) outOfMemory(exitCode *int32) error {
	return r.host.outOfMemorySince(r.oomKills, r.Step, exitCode)
}

func (r *Resident) protocolFailure(format string, args ...any) error {
	return &wire.Failure{Reason: wire.ReasonBadAnswer, Step: r.Step.GetName(), Message: fmt.Sprintf(format, args...)}
}

// abandon stops the command, and adds the end of what it printed to the failure.
func (r *Resident) abandon(err error) error {
	r.stop()
	if failure := wire.FailureOf(err); failure != nil {
		failure.Stderr = r.stderrTail.String()
		quoteOutput(failure, &r.stdoutTail)
	}
	return err
}

func quote(said []byte) string { return fmt.Sprintf("%.80q", bytes.TrimSpace(said)) }
