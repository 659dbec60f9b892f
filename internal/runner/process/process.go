// Package process starts commands, waits for them, and ends their leftovers: the processes that they
// leave running. Its entry point is [NewSupervisor].
//
// The supervisor reaps every child of the program, so nothing else in the program may run one with os/exec.
// It signals only descendants of a command, so it cannot hit a `kubectl exec` session or a sidecar.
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

// Supervisor is the parent of every command, and of every orphan that they make.
type Supervisor struct {
	// mu is held to reap, start or signal a process. Otherwise a child could be reaped before it is
	// recorded, or a signal could reach a new process that has reused a pid.
	mu      sync.Mutex
	running map[int]*Process
	// watched holds the commands that are running or may have leftovers.
	watched  map[*Process]bool
	ancestry *ancestry
}

// Process is a command, which leads a process group of its own.
type Process struct {
	supervisor *Supervisor
	pid        int
	mark       uint64
	done       chan struct{}
	exitCode   int

	// The supervisor's lock guards these.
	leftoverExits []Exit
	terminated    []int
}

// NewSupervisor starts reaping, for the rest of the program's life. Call it once.
func NewSupervisor() (*Supervisor, error) {
	ancestry, err := newAncestry()
	if err != nil {
		return nil, fmt.Errorf("adopting orphans: %w", err)
	}
	s := &Supervisor{running: map[int]*Process{}, watched: map[*Process]bool{}, ancestry: ancestry}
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
	for pid := s.ancestry.nextToReap(); pid != 0; pid = s.ancestry.nextToReap() {
		var owner *Process
		var name string
		if s.running[pid] == nil {
			// The orphan's command can be found only before the orphan is reaped.
			owner, name = s.ancestry.identify(pid, s.watched)
		}
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(pid, &status, syscall.WNOHANG, nil)
		if errors.Is(err, syscall.EINTR) {
			continue
		}
		if pid <= 0 {
			return
		}
		code := status.ExitStatus()
		if status.Signaled() {
			code = 128 + int(status.Signal())
		}
		if p := s.running[pid]; p != nil {
			p.end(code)
		} else if owner != nil {
			owner.recordExit(Exit{PID: pid, Name: name, Code: code})
		}
	}
}

// Start runs the program at path with the given descriptors, from 0 up, in dir unless that
// is "". If the program cannot be run, the error is a syscall.Errno. Otherwise EndLeftovers must follow.
func (s *Supervisor) Start(path string, args, env []string, dir string, files ...uintptr) (*Process, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	pid, mark, err := s.ancestry.spawn(path, args, &syscall.ProcAttr{Dir: dir, Env: env, Files: files})
	if err != nil {
		return nil, err
	}
	p := &Process{supervisor: s, pid: pid, mark: mark, done: make(chan struct{})}
	s.running[pid], s.watched[p] = p, true
	return p, nil
}

// Done is closed when the command has exited.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait returns the command's exit code, which is 128+n for death by signal n.
func (p *Process) Wait() int {
	<-p.done
	return p.exitCode
}

// Stop sends SIGTERM to the command's group, and SIGKILL if the command outlasts the grace period.
// It waits for the command, and returns what is left of the grace period.
func (p *Process) Stop(grace time.Duration) time.Duration {
	deadline := time.Now().Add(grace)
	p.signal(syscall.SIGTERM)
	select {
	case <-p.done:
	case <-time.After(grace):
		p.signal(syscall.SIGKILL)
		select {
		case <-p.done:
		case <-time.After(killTimeout):
			p.abandon()
		}
	}
	return max(0, time.Until(deadline))
}

// abandon records a command as killed although it is stuck in the kernel, as on a dead mount.
// Otherwise its attempt could never end.
func (p *Process) abandon() {
	p.supervisor.mu.Lock()
	defer p.supervisor.mu.Unlock()
	if p.supervisor.running[p.pid] == p {
		p.end(128 + int(syscall.SIGKILL))
	}
}

// end needs the supervisor's lock.
func (p *Process) end(exitCode int) {
	delete(p.supervisor.running, p.pid)
	p.exitCode = exitCode
	close(p.done)
}

func (p *Process) signal(sig syscall.Signal) {
	p.supervisor.mu.Lock()
	defer p.supervisor.mu.Unlock()
	if p.supervisor.running[p.pid] != p {
		return
	}
	// Kill fails only if there is no process to signal.
	_ = syscall.Kill(-p.pid, sig)
	if sig == syscall.SIGKILL {
		_ = syscall.Kill(p.pid, sig) // The command may have left its group.
	}
}
