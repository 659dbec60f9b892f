package pipeline

import (
	"cmp"
	"context"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/internal/runner/process"
)

const (
	// stopGrace is the time between SIGTERM and SIGKILL.
	stopGrace = time.Second
	// feederGrace is how long a command may go on after its reader has succeeded.
	feederGrace = 2 * time.Second
	// peekInterval is how often a wait on an empty pipe checks whether it has been cancelled.
	peekInterval = 50 * time.Millisecond
)

// Command is a step, made ready to run for one task.
type Command struct {
	Step *wire.Step
	Path string
	Args []string
	Env  []string
	// Dir is the working directory, or "" for the runner's. What is left there or in TempDir is thrown away.
	Dir, TempDir string
	// OutputDir is where the step leaves its output, if that is files.
	OutputDir string
	// Files are the Job's, by name. FilesDir is the command's own folder of them, and is also its Dir if it has one.
	Files    map[string]string
	FilesDir string
}

// stepRun is one command of a run. It owns the read end of in and the write end of out.
type stepRun struct {
	*run
	Command
	in, out *process.Pipe
	// At most one of these writes to in.
	source Source
	feeder *stepRun
	// logsOutput means that nothing but the log takes what is written to out.
	logsOutput bool
	// stdout is the end of what was written to out, if the runner reads that. tap is nil unless it does so only for this.
	stdout tail
	tap    *tap
	// failure is set if the command itself has failed.
	failure *wire.Failure

	ctx  context.Context
	stop context.CancelFunc
	// unneeded means that the reader wants no more input, so the command succeeds however it ends.
	unneeded atomic.Bool
	done     chan struct{}
}

func (s *stepRun) execute() {
	defer s.stop()
	if s.source != nil {
		defer s.feed()()
	}
	err := s.awaitFeeder()
	if err == nil {
		err = s.runCommand()
	}
	if err != nil {
		s.fail(err)
	} else {
		s.out.CloseEnd(process.WriteEnd)
	}
	close(s.done)
	if err == nil && s.feeder != nil {
		s.stopFeeder()
	}
}

// feed starts the source, and returns the function that ends it once the command has ended.
func (s *stepRun) feed() (end func()) {
	ctx, cancel := context.WithCancel(s.ctx)
	input := s.in.Writer()
	var feeding sync.WaitGroup
	feeding.Go(func() {
		switch err := s.source(ctx, input); {
		case err == nil:
			input.Close()
		case ctx.Err() == nil:
			s.fail(err) // The pipe stays open, or the command would take what it got for the whole input.
		}
	})
	return func() {
		cancel()
		input.Close()
		feeding.Wait()
	}
}

// awaitFeeder delays the command's start until its feeder has written something or succeeded.
// Otherwise a command that ignores its input could end first, and cut short a feeder that prints nothing.
func (s *stepRun) awaitFeeder() error {
	for s.feeder != nil && s.ctx.Err() == nil {
		if data, ended := s.in.Peek(peekInterval); data || ended {
			break
		}
	}
	return s.ctx.Err()
}

// stopFeeder is called once this command has succeeded. A feeder with unread output gets a broken
// pipe. Any feeder that has not ended after feederGrace is stopped.
func (s *stepRun) stopFeeder() {
	deadline := time.Now().Add(feederGrace)
	for time.Now().Before(deadline) && s.feeder.ctx.Err() == nil {
		data, ended := s.in.Peek(peekInterval)
		if ended {
			return
		}
		if data {
			s.feeder.unneeded.Store(true)
			s.in.CloseEnd(process.ReadEnd)
			if tap := s.feeder.tap; tap != nil {
				tap.drain.Abort()
			}
			break
		}
	}
	select {
	case <-s.feeder.done:
	case <-time.After(time.Until(deadline)):
		s.feeder.unneeded.Store(true)
		s.log.Note(s.feeder.Step.GetName(), "stopping the command, since its reader, step "+s.Step.GetName()+", has finished")
		s.feeder.stop()
	}
}

func (s *stepRun) runCommand() error {
	errPipe, err := process.NewPipe()
	if err != nil {
		return err
	}
	defer errPipe.Close()
	stdin := s.null.Fd()
	if s.in != nil {
		stdin = s.in.Fd(process.ReadEnd)
	}
	proc, err := s.supervisor.Start(s.Path, s.Args, s.Env, s.Dir, stdin, s.out.Fd(process.WriteEnd), errPipe.Fd(process.WriteEnd))
	if err != nil {
		return StartFailure(s.Command, err)
	}

	var stderrTail tail
	stderr := s.logFrom(errPipe, func() io.WriteCloser { return s.log.Stderr(s.Step.GetName()) }, &stderrTail)

	verdict := s.await(proc)
	var grace time.Duration
	select {
	case <-proc.Done():
	default:
		// A script's shell ends at once on SIGTERM, so the programs that it started get the rest of the grace period.
		grace = proc.Stop(stopGrace)
	}
	killed, err := proc.EndLeftovers(grace)
	stderr.Finish()
	if killed && grace > 0 {
		s.log.Note(s.Step.GetName(), "killed the processes that the command left running")
	}
	if failure := wire.FailureOf(verdict); failure != nil {
		s.failure, failure.Stderr = failure, stderrTail.String()
	}
	if verdict != nil {
		return verdict
	}
	return err
}

// await waits until the command and its leftovers have ended or must be stopped, and returns the step's failure, if any.
func (s *stepRun) await(proc *process.Process) error {
	started := time.Now()
	var timeout <-chan time.Time
	if limit := Timeout(s.Step); limit > 0 {
		timeout = time.After(limit)
	}
	var verdict error
	select {
	case <-proc.Done():
		if verdict = s.exitFailure(proc.Wait()); verdict == nil {
			verdict = s.awaitLeftovers(proc, time.Since(started), timeout)
			// A shell can exit 0 although one of its processes was killed, leaving the output incomplete.
			verdict = cmp.Or(s.outOfMemory(nil), verdict)
		}
	case <-timeout:
		verdict = TimeoutFailure(s.Step)
	case <-s.ctx.Done():
		verdict = s.ctx.Err()
	}
	if s.unneeded.Load() {
		return nil
	}
	return verdict
}
