// Package pipeline runs the fused steps of one task, each piped into the next. A [Resolver] turns
// steps into commands, and [Host.Run] runs them. A command's feeder is the command before it, and its
// reader is the command after it. A [Resident] is a command that outlives its tasks.
//
// A pipeline is stricter than a shell's. The runner keeps both ends of every pipe open, so a command
// sees the end of its input only once its feeder has succeeded, and a broken pipe only once its reader
// has succeeded. So the first failure is always the root cause, and no command takes a failed feeder's
// output for complete input.
package pipeline

import (
	"context"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-dev/millrace/internal/data/writers"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/internal/runner/process"
)

// Source writes a task's input. It must return once its context ends or a write fails.
type Source func(context.Context, io.Writer) error

// Log is where commands' messages go. Writes to it never fail.
type Log interface {
	Stdout(step string) io.WriteCloser
	Stderr(step string) io.WriteCloser
	// Note adds a remark of the runner's own.
	Note(step, text string)
}

// Pipeline is one run of some commands.
type Pipeline struct {
	Commands []Command
	// Input feeds the first command. If nil, its input is empty.
	Input Source
	// Output takes what the last command writes. If nil, the log does.
	Output io.Writer
	Log    Log
	// Watched means that a failure should be explained even if that slows the pipeline.
	Watched bool
}

// Host is what all the pipelines of one runner share.
type Host struct {
	supervisor *process.Supervisor
	oom        process.OOMCounter
	null       *os.File
	limits     waitLimits
	// hasRun is true once any command has ended, and hasLogged once any has printed to the log.
	hasRun, hasLogged atomic.Bool
}

// shortCommand is how long a pipe is left unread, so that a command that ends sooner costs no goroutine.
const shortCommand = 10 * time.Millisecond

// logDelay is how long a pipe to the log is left unread. It is 0 unless all commands so far have been
// silent, because standard output and error stay in order only if they are read at once.
func (h *Host) logDelay() time.Duration {
	if h.hasRun.Load() && !h.hasLogged.Load() {
		return shortCommand
	}
	return 0
}

// logFrom copies a pipe to the log stream that open returns, and to also.
func (h *Host) logFrom(pipe *process.Pipe, open func() io.WriteCloser, also io.Writer) *process.Drain {
	return pipe.Drain(h.logDelay(), func(written io.Reader) {
		stream := open()
		if n, _ := writers.Copy(io.MultiWriter(stream, also), written); n > 0 { // Neither side can fail.
			h.hasLogged.Store(true)
		}
		_ = stream.Close()
	})
}

// NewHost returns a host. A command fails as out of memory if the oom counter rises while it runs.
func NewHost(supervisor *process.Supervisor, oom process.OOMCounter) (*Host, error) {
	null, err := os.Open(os.DevNull)
	return &Host{supervisor: supervisor, oom: oom, null: null, limits: defaultLimits}, err
}

// run is a Pipeline in progress.
type run struct {
	*Host
	log      Log
	oomKills int
	// fail stops every command. Only the first cause counts.
	fail context.CancelCauseFunc
}

// Run runs at least one command. When it returns, all their processes are gone and Input and Output
// are no longer in use. The error is the first thing that went wrong, or the context's cause.
func (h *Host) Run(ctx context.Context, p Pipeline) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	r := &run{Host: h, log: p.Log, oomKills: h.oom.Kills(), fail: fail}

	// Pipe i is command i's input, and the last one is the output.
	last := len(p.Commands)
	pipes := make([]*process.Pipe, last+1)
	for i := range pipes {
		if i == 0 && p.Input == nil {
			continue
		}
		pipe, err := process.NewPipe()
		if err != nil {
			return err
		}
		defer pipe.Close()
		if i < last || p.Output != nil {
			pipe.Widen()
		}
		pipes[i] = pipe
	}

	var running sync.WaitGroup
	var feeder *stepRun
	var drain *process.Drain
	for i, command := range p.Commands {
		s := &stepRun{run: r, Command: command, in: pipes[i], out: pipes[i+1], feeder: feeder, done: make(chan struct{})}
		s.ctx, s.stop = context.WithCancel(ctx)
		if i == 0 {
			s.source = p.Input
		}
		if i == last-1 {
			s.logsOutput = p.Output == nil
			drain = s.drain(ctx, p.Output)
			s.execute()
		} else {
			if p.needsTap(command) {
				if err := s.insertTap(ctx); err != nil {
					fail(err)
				}
			}
			running.Go(s.execute)
		}
		feeder = s
	}
	running.Wait()

	drain.Finish()
	for s := feeder; s != nil; s = s.feeder {
		if s.tap != nil {
			s.tap.close()
		}
		if s.failure != nil && s.failure == wire.FailureOf(context.Cause(ctx)) {
			s.showOutput()
		}
	}
	if _, isProbe := p.Log.(noLog); !isProbe {
		h.hasRun.Store(true)
	}
	return context.Cause(ctx)
}

// drain takes what the last command writes.
func (s *stepRun) drain(ctx context.Context, output io.Writer) *process.Drain {
	if output == nil {
		return s.logFrom(s.out, func() io.WriteCloser { return s.log.Stdout(s.Step.GetName()) }, &s.stdout)
	}
	return s.out.Drain(shortCommand, func(written io.Reader) {
		if _, err := writers.Copy(io.MultiWriter(&s.stdout, untilFailure(ctx, output)), written); err != nil {
			s.fail(err)
		}
	})
}
