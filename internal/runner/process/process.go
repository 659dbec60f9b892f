// Package process starts commands, waits for them, and ends whatever they leave behind.
//
// It takes over all waiting in the program, which must therefore not use os/exec to run anything.
// It signals only its own unreaped children and their groups, so it cannot hit a recycled pid, a
// `kubectl exec` session or a sidecar.
package process

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"
)

const (
	// killPatience is how long killed strays may take to go.
	killPatience = 30 * time.Second
	strayPoll    = 2 * time.Millisecond
)

// Supervisor is the parent of every command, and of every orphan that they make.
type Supervisor struct {
	// mu keeps reaping apart from starting and signalling.
	mu      sync.Mutex
	running map[int]*Process
	family  *family
}

// Process is a command, which leads a process group of its own.
type Process struct {
	supervisor *Supervisor
	pid        int
	mark       uint64
	done       chan struct{}
	exitCode   int
}

// NewSupervisor starts reaping, for the rest of the program's life. Call it once.
func NewSupervisor() (*Supervisor, error) {
	family, err := newFamily()
	if err != nil {
		return nil, fmt.Errorf("adopting orphans: %w", err)
	}
	s := &Supervisor{running: map[int]*Process{}, family: family}
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	go func() {
		for range exits {
			s.reap()
		}
	}()
	return s, nil
}

func (s *Supervisor) reap() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		if errors.Is(err, syscall.EINTR) {
			continue
		}
		if pid <= 0 {
			return
		}
		if p := s.running[pid]; p != nil {
			delete(s.running, pid)
			p.exitCode = status.ExitStatus()
			if status.Signaled() {
				p.exitCode = 128 + int(status.Signal())
			}
			close(p.done)
		}
	}
}

// Start runs the program at path with the given standard input, output and error. If the program
// cannot be run, the error is a syscall.Errno.
func (s *Supervisor) Start(path string, args, env []string, stdio [3]uintptr) (*Process, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	pid, mark, err := s.family.spawn(path, args, &syscall.ProcAttr{Env: env, Files: stdio[:]})
	if err != nil {
		return nil, err
	}
	p := &Process{supervisor: s, pid: pid, mark: mark, done: make(chan struct{})}
	s.running[pid] = p
	return p, nil
}

// Done is closed when the command has exited.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait returns the command's exit code, which is 128+n for death by signal n.
func (p *Process) Wait() int {
	<-p.done
	return p.exitCode
}

// Stop asks the command's group to end, kills it if the command outlasts the grace, and waits.
// It returns what is left of the grace.
func (p *Process) Stop(grace time.Duration) time.Duration {
	deadline := time.Now().Add(grace)
	p.signal(syscall.SIGTERM)
	select {
	case <-p.done:
	case <-time.After(grace):
		p.signal(syscall.SIGKILL)
		<-p.done
	}
	return max(0, time.Until(deadline))
}

func (p *Process) signal(sig syscall.Signal) {
	p.supervisor.mu.Lock()
	defer p.supervisor.mu.Unlock()
	if p.supervisor.running[p.pid] != p {
		return
	}
	// Either fails only if there is nobody to signal.
	_ = syscall.Kill(-p.pid, sig)
	if sig == syscall.SIGKILL {
		_ = syscall.Kill(p.pid, sig) // It may have left its group.
	}
}

// EndStrays waits for the command, gives the processes that it left behind a grace to finish, and
// kills the rest. It reports whether it had to. With a nil error, all of them are gone.
func (p *Process) EndStrays(grace time.Duration) (killed bool, err error) {
	<-p.done
	for start := time.Now(); ; time.Sleep(strayPoll) {
		waited := time.Since(start)
		kill := waited >= grace
		left, err := p.visitStrays(kill)
		if err != nil || left == 0 {
			return killed, err
		}
		killed = kill
		if waited > grace+killPatience {
			return true, fmt.Errorf("%d processes that the command left running cannot be killed", left)
		}
	}
}

// visitStrays counts the eldest strays. Killing them makes orphans of their children, which the
// next visit finds.
func (p *Process) visitStrays(kill bool) (int, error) {
	s := p.supervisor
	s.mu.Lock()
	defer s.mu.Unlock()
	strays, err := s.family.strays(p, s.running)
	if err != nil {
		return 0, fmt.Errorf("looking for processes that the command left running: %w", err)
	}
	if kill {
		for _, pid := range strays {
			_ = syscall.Kill(pid, syscall.SIGKILL) // One that survives is found again.
		}
	}
	return len(strays), nil
}
