package pipeline

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/internal/runner/process"
)

// Most leftovers are about to end, so they are polled often at first.
const firstPoll, slowestPoll = time.Millisecond, 100 * time.Millisecond

// awaitLeftovers is called once a command has succeeded. It returns nil when all that the command
// left running has succeeded too, or can be killed with no loss of output.
func (s *stepRun) awaitLeftovers(proc *process.Process, ran time.Duration, timeout <-chan time.Time) error {
	var m *monitor
	noted := false
	for pause := firstPoll; ; pause = min(2*pause, slowestPoll) {
		leftovers, left, err := proc.Leftovers()
		if err == nil {
			err = s.leftoverFailure(proc.LeftoverExits(), m)
		}
		if err != nil || !left {
			return err
		}
		now := time.Now()
		if m == nil {
			m = s.newMonitor(now, ran)
		}
		next := m.observe(now, leftovers, s.isBlocking(leftovers))
		if next.failure != nil {
			next.failure.Step = s.Step.GetName()
			return next.failure
		}
		if next.killAll {
			s.log.Note(s.Step.GetName(), "killing what the command left idle: "+names(leftovers))
			return nil
		}
		if len(next.terminate) > 0 {
			s.log.Note(s.Step.GetName(), "stopping what the command left running: "+names(next.terminate))
			for _, leftover := range next.terminate {
				proc.Terminate(leftover)
			}
			pause = firstPoll
		} else if !noted && now.Sub(m.began) > s.limits.settle {
			s.log.Note(s.Step.GetName(), "the command has ended; waiting for what it left running: "+names(leftovers))
			noted = true
		}
		select {
		case <-time.After(pause):
		case <-timeout:
			failure := TimeoutFailure(s.Step)
			failure.Message += fmt.Sprintf(", because the command left %s running: %s", names(leftovers), leftoverRemedies)
			return failure
		case <-s.ctx.Done():
			return s.ctx.Err()
		}
	}
}

func (s *stepRun) newMonitor(now time.Time, ran time.Duration) *monitor {
	// /proc gives the paths of open files with symbolic links resolved.
	resolved := func(dir string) string {
		if dir != "" {
			dir, _ = filepath.EvalSymlinks(dir) // The result is "" if the command has removed the folder.
		}
		return dir
	}
	out := outputs{dir: resolved(s.OutputDir), tempDirs: []string{resolved(s.TempDir), resolved(s.Dir)}}
	if !s.logsOutput {
		out.stream = s.out.ID(process.WriteEnd)
	}
	m := newMonitor(now, s.limits, out)
	if Timeout(s.Step) == 0 {
		m.limit = s.limits.forWork(ran)
	}
	return m
}

// isBlocking reports whether leftovers may be idle only because the step's reader or feeder is slow.
func (s *stepRun) isBlocking(leftovers []process.Leftover) bool {
	if s.out.Full() {
		return true
	}
	if s.in == nil {
		return false
	}
	data, ended := s.in.Peek(0)
	input := s.in.ID(process.ReadEnd)
	return !data && !ended && slices.ContainsFunc(leftovers, func(leftover process.Leftover) bool {
		return leftover.Stdin == input && !isPassive(leftover, leftovers)
	})
}

// stopSignals are the signals with which a script ends a process on purpose, or a reader ends its writer.
var stopSignals = []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGKILL, syscall.SIGPIPE, syscall.SIGTERM}

// leftoverFailure fails the step if a leftover failed, since no shell remained to notice that.
// The monitor is nil before the first observation.
func (s *stepRun) leftoverFailure(exits []process.Exit, m *monitor) error {
	fail := func(exit process.Exit, what string) error {
		return &wire.Failure{Reason: wire.ReasonCommandFailed, Step: s.Step.GetName(),
			Message: fmt.Sprintf("%q, which the command ran in the background, %s", exit.Name, what)}
	}
	for _, exit := range exits {
		signal := syscall.Signal(exit.Code - 128)
		stopped := slices.Contains(stopSignals, signal)
		// `tee >(grep ...)` has given its whole output when nothing matches.
		noMatch := exit.Code == 1 && strings.HasSuffix(exit.Name, "grep")
		switch {
		case noMatch || isSuccess(s.Step, exit.Code):
		case !stopped:
			return fail(exit, fmt.Sprintf("failed with exit code %d: if that does no harm, follow it with `|| true`", exit.Code))
		case m != nil && m.cutShort(exit.PID, signal):
			return fail(exit, fmt.Sprintf("was ended by %s while it had the step's output open: if that is meant, `wait` for it in the script", unix.SignalName(signal)))
		}
	}
	return nil
}
