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

// Most strays are about to end, so they are looked at often at first.
const firstLook, slowestLook = time.Millisecond, 100 * time.Millisecond

// awaitStrays follows a command's success. It returns nil once all that the command left running has
// ended well, or can be killed with no loss.
func (s *stage) awaitStrays(proc *process.Process, ran time.Duration, timeout <-chan time.Time) error {
	var watch *vigil
	noted := false
	for pause := firstLook; ; pause = min(2*pause, slowestLook) {
		strays, left, err := proc.Strays()
		if err == nil {
			err = s.judgeExits(proc.StrayExits(), watch)
		}
		if err != nil || !left {
			return err
		}
		now := time.Now()
		if watch == nil {
			watch = s.newVigil(now, ran)
		}
		next := watch.look(now, strays, s.holdsUp(strays))
		if next.failure != nil {
			next.failure.Step = s.Step.GetName()
			return next.failure
		}
		if next.abandon {
			s.log.Note(s.Step.GetName(), "killing what the command left idle: "+names(strays))
			return nil
		}
		if len(next.dismiss) > 0 {
			s.log.Note(s.Step.GetName(), "stopping what the command left running: "+names(next.dismiss))
			for _, stray := range next.dismiss {
				proc.Dismiss(stray)
			}
			pause = firstLook
		} else if !noted && now.Sub(watch.began) > s.patience.settle {
			s.log.Note(s.Step.GetName(), "the command has ended; waiting for what it left running: "+names(strays))
			noted = true
		}
		select {
		case <-time.After(pause):
		case <-timeout:
			failure := TimeoutFailure(s.Step)
			failure.Message += fmt.Sprintf(", because the command left %s running: %s", names(strays), strayRemedies)
			return failure
		case <-s.ctx.Done():
			return s.ctx.Err()
		}
	}
}

func (s *stage) newVigil(now time.Time, ran time.Duration) *vigil {
	// The system names open files with no symbolic link in their paths.
	resolved := func(dir string) string {
		if dir != "" {
			dir, _ = filepath.EvalSymlinks(dir) // It is "" if the command has removed it.
		}
		return dir
	}
	out := outputs{dir: resolved(s.OutputDir), tempDirs: []string{resolved(s.TempDir), resolved(s.Dir)}}
	if !s.logsOutput {
		out.stream = s.out.ID(process.WriteEnd)
	}
	v := newVigil(now, s.patience, out)
	if Timeout(s.Step) == 0 {
		v.limit = s.patience.forWork(ran)
	}
	return v
}

// holdsUp reports whether strays may be idle only because the step's reader or feeder is slow.
func (s *stage) holdsUp(strays []process.Stray) bool {
	if s.out.Full() {
		return true
	}
	if s.in == nil {
		return false
	}
	data, ended := s.in.Peek(0)
	input := s.in.ID(process.ReadEnd)
	return !data && !ended && slices.ContainsFunc(strays, func(stray process.Stray) bool { return stray.Stdin == input && !isEndless(stray, strays) })
}

// stopSignals are how a script ends a process on purpose, or a reader its writer.
var stopSignals = []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGKILL, syscall.SIGPIPE, syscall.SIGTERM}

// judgeExits fails the step for a stray that failed, which no shell was there to see. The vigil is nil before the first look.
func (s *stage) judgeExits(exits []process.Exit, watch *vigil) error {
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
		case watch != nil && watch.cutShort(exit.PID, signal):
			return fail(exit, fmt.Sprintf("was ended by %s while it had the step's output open: if that is meant, `wait` for it in the script", unix.SignalName(signal)))
		}
	}
	return nil
}
