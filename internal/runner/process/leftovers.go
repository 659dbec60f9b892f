package process

import (
	"fmt"
	"slices"
	"syscall"
	"time"
)

const (
	// killTimeout is how long killed processes may take to exit.
	killTimeout = 30 * time.Second
	killPoll    = 2 * time.Millisecond
)

// Leftover is a process that has outlived the command that it descends from, as seen at one moment.
type Leftover struct {
	PID, Parent int
	Name        string
	Args        []string

	// Running means that the process is on a processor, or waits for a processor or a disk.
	Running bool
	// CPU and Written count the time used and bytes written so far, including by reaped children.
	CPU     time.Duration
	Written int64

	// Hidden means that the process's open files cannot be seen, so the fields below are empty.
	Hidden bool
	// Stdin is 0 unless its standard input is a pipe.
	Stdin PipeID
	// Pipes and Files are open for writing.
	Pipes []PipeID
	Files []string
	// Listens means that the process accepts connections, and Connected that it has a TCP connection.
	Listens, Connected bool
}

// Exit is how a leftover ended.
type Exit struct {
	PID  int
	Name string
	// Code is 128+n for death by signal n.
	Code int
}

// Leftovers describes what the command, which must have exited, has left running. Rely on left, not on
// the length of the list, to know whether anything remains: a process can end or fork during the scan.
func (p *Process) Leftovers() (leftovers []Leftover, left bool, err error) {
	orphans, err := p.visitOrphans(false)
	if err != nil || len(orphans) == 0 {
		return nil, false, err
	}
	leftovers, err = describe(p, orphans)
	return leftovers, true, err
}

// LeftoverExits lists the command's orphans that have exited with a code other than 0, except those
// that Terminate was called for. The exit codes of other descendants are known only to their parents.
func (p *Process) LeftoverExits() []Exit {
	p.supervisor.mu.Lock()
	defer p.supervisor.mu.Unlock()
	return slices.Clone(p.leftoverExits)
}

func (p *Process) recordExit(exit Exit) {
	if exit.Code != 0 && !slices.Contains(p.terminated, exit.PID) {
		p.leftoverExits = append(p.leftoverExits, exit)
	}
}

// Terminate sends a leftover SIGTERM the first time, and SIGKILL after that. The leftover must have
// been seen just now, since its pid can be reused.
func (p *Process) Terminate(leftover Leftover) {
	p.supervisor.mu.Lock()
	defer p.supervisor.mu.Unlock()
	signal := syscall.SIGKILL
	if !slices.Contains(p.terminated, leftover.PID) {
		signal, p.terminated = syscall.SIGTERM, append(p.terminated, leftover.PID)
	}
	_ = syscall.Kill(leftover.PID, signal) // A survivor shows up in the next call of Leftovers.
}

// EndLeftovers waits for the command, gives its leftovers the grace period to finish, and kills the
// rest. It reports whether it killed any. With a nil error, all of them are gone.
func (p *Process) EndLeftovers(grace time.Duration) (killed bool, err error) {
	<-p.done
	for start := time.Now(); ; time.Sleep(killPoll) {
		waited := time.Since(start)
		kill := waited >= grace
		left, err := p.visitOrphans(kill)
		if err != nil || len(left) == 0 {
			return killed, err
		}
		killed = kill
		if waited > grace+killTimeout {
			return true, fmt.Errorf("%d processes that the command left running cannot be killed", len(left))
		}
	}
}

// visitOrphans returns the leftovers that have no parent but the supervisor, and kills them if asked.
// Their children then become orphans, which the next call finds.
func (p *Process) visitOrphans(kill bool) ([]int, error) {
	s := p.supervisor
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.watched[p] {
		return nil, nil
	}
	orphans, err := s.ancestry.orphans(p, s.running)
	if err != nil {
		return nil, fmt.Errorf("looking for processes that the command left running: %w", err)
	}
	if len(orphans) == 0 {
		delete(s.watched, p)
	}
	if kill {
		for _, pid := range orphans {
			_ = syscall.Kill(pid, syscall.SIGKILL) // The next call finds any survivor.
		}
	}
	return orphans, nil
}
