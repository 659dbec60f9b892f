package pipeline

import (
	"io"
	"time"

	"github.com/millrace-dev/millrace/internal/runner/process"
)

const (
	// closeGrace is how long a resident command has to end by itself once its standard input is closed.
	closeGrace = 2 * time.Second
	// pipeBytes is what a pipe holds, so one read of this size empties it.
	pipeBytes = 64 << 10
	// shortPoll is how often a wait looks for something that no pipe announces, and that is about to happen.
	shortPoll = time.Millisecond
)

// A Resident is a command that stays up and is handed task after task: see [Resident.Knock] and [Resident.Serve].
// It is for one goroutine at a time, and Close must follow.
type Resident struct {
	Command
	host *Host
	proc *process.Process
	// The command reads tasks, and writes to the others.
	tasks, answers, stdout, stderr *process.Pipe
	buffer                         []byte

	// log is that of the task at hand or, between tasks, of the last one.
	log                    Log
	stdoutLog, stderrLog   io.WriteCloser
	stdoutTail, stderrTail tail

	// said is what has come on descriptor 3 and has not been taken for an answer. hungUp means that no more can come.
	said   []byte
	hungUp bool
	// loaded is true once the command has begun to read its first task. knocked is true from Knock until Serve.
	loaded, knocked bool
	// served counts the tasks that the command has been sent.
	served  int
	filters filters
	// broken means that the command cannot be trusted with another task.
	broken bool
	// notedStray means that the log has been told of an `ok` on standard output.
	notedStray bool
	// oomKills is the pod's count when the command started.
	oomKills int
}

// StartResident starts a command. What it prints while it loads goes to log.
func (h *Host) StartResident(c Command, log Log) (_ *Resident, err error) {
	r := &Resident{Command: c, host: h, buffer: make([]byte, pipeBytes), oomKills: h.oom.Kills()}
	for _, pipe := range r.pipes() {
		if *pipe, err = process.NewPipe(); err != nil {
			r.closePipes()
			return nil, err
		}
	}
	r.tasks.Narrow()
	r.proc, err = h.supervisor.Start(c.Path, c.Args, c.Env, c.Dir,
		r.tasks.Fd(process.ReadEnd), r.stdout.Fd(process.WriteEnd), r.stderr.Fd(process.WriteEnd), r.answers.Fd(process.WriteEnd))
	if err != nil {
		r.closePipes()
		return nil, StartFailure(c, err)
	}
	r.answers.CloseEnd(process.WriteEnd)
	r.logTo(log)
	return r, nil
}

func (r *Resident) pipes() []**process.Pipe {
	return []**process.Pipe{&r.tasks, &r.answers, &r.stdout, &r.stderr}
}

func (r *Resident) closePipes() {
	for _, pipe := range r.pipes() {
		if *pipe != nil {
			(*pipe).Close()
		}
	}
}

// Loaded reports whether the command has begun to read its first task.
func (r *Resident) Loaded() bool { return r.loaded }

// Broken reports whether the command must be closed rather than given another task.
func (r *Resident) Broken() bool { return r.broken }

// Memory is the bytes that the command and its descendants hold.
func (r *Resident) Memory() int64 { return r.proc.Memory() }

// Note adds a remark to the log of the command's latest task.
func (r *Resident) Note(text string) { r.log.Note(r.Step.GetName(), text) }

func (r *Resident) logTo(log Log) {
	if log == r.log {
		return
	}
	if r.log != nil {
		r.endLines()
	}
	r.log, r.stdoutLog, r.stderrLog = log, log.Stdout(r.Step.GetName()), log.Stderr(r.Step.GetName())
	r.stdoutTail, r.stderrTail = tail{}, tail{}
}

func (r *Resident) endLines() { _, _ = r.stdoutLog.Close(), r.stderrLog.Close() }

// listen waits up to timeout for the command to write anything or, if awaitsRoom, to make room for more of a task.
// It takes in what was written, and reports whether there was any.
func (r *Resident) listen(timeout time.Duration, awaitsRoom bool) (heard bool) {
	// Answers are looked at first, so whatever was printed before an answer is seen with it.
	watches := [...]process.Watch{{Pipe: r.answers}, {Pipe: r.stdout}, {Pipe: r.stderr}, {End: process.WriteEnd}}
	if r.hungUp {
		watches[0].Pipe, timeout = nil, min(timeout, shortPoll)
	}
	if awaitsRoom {
		watches[3].Pipe = r.tasks
	}
	process.Await(timeout, watches[:])
	if watches[0].Ready {
		text := r.answers.ReadReady(r.buffer)
		r.hungUp = len(text) == 0
		r.said = append(r.said, text[:min(len(text), maxAnswerBytes-len(r.said))]...)
	}
	if watches[1].Ready {
		_, _ = io.MultiWriter(r.stdoutLog, &r.stdoutTail).Write(r.stdout.ReadReady(r.buffer))
	}
	if watches[2].Ready {
		_, _ = io.MultiWriter(r.stderrLog, &r.stderrTail).Write(r.stderr.ReadReady(r.buffer))
	}
	return watches[0].Ready || watches[1].Ready || watches[2].Ready
}

func (r *Resident) exited() bool {
	select {
	case <-r.proc.Done():
		return true
	default:
		return false
	}
}

// Tend logs what the command has printed since its last task, so that it never waits long on a full pipe.
func (r *Resident) Tend() { r.listen(0, false) }

// Close closes the command's standard input, gives it a moment to end, and then stops it and all that it started.
func (r *Resident) Close() {
	// A command that has been sent part of a line would take the end of its input for the end of that line.
	if !r.broken && !r.knocked {
		r.askToEnd()
	}
	r.stop()
	r.closePipes()
}

func (r *Resident) askToEnd() {
	r.tasks.CloseEnd(process.WriteEnd)
	for deadline := time.Now().Add(closeGrace); !r.exited() && time.Now().Before(deadline); {
		r.listen(peekInterval, false)
	}
}

// stop returns once the command's processes are gone, and their last words are in the log.
func (r *Resident) stop() {
	r.broken = true
	var grace time.Duration
	if !r.exited() {
		grace = r.proc.Stop(stopGrace)
	}
	if _, err := r.proc.EndLeftovers(grace); err != nil {
		r.Note(err.Error())
	}
	r.listen(0, false)
	r.endLines()
}
