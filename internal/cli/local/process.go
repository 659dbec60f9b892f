package local

import (
	"errors"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// process stands in for a container: a host process that leads a Unix session, with the other processes of that session.
type process struct {
	pid  int
	done chan struct{}
	// exitCode is set once done is closed.
	exitCode int32
}

func startProcess(cmd *exec.Cmd) (*process, error) {
	cmd.SysProcAttr = sessionAttributes()
	p := &process{done: make(chan struct{})}
	started := make(chan error)
	go func() {
		// A parent-death signal is sent when the thread that forked ends, so keep that thread.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		if err := cmd.Start(); err != nil {
			started <- err
			return
		}
		p.pid = cmd.Process.Pid
		started <- nil

		_ = cmd.Wait() // The outcome is in ProcessState.
		// As in a container, nothing outlives the first process.
		p.signalAll(unix.SIGKILL)
		status, _ := cmd.ProcessState.Sys().(syscall.WaitStatus)
		p.exitCode = int32(status.ExitStatus())
		if status.Signaled() {
			p.exitCode = 128 + int32(status.Signal())
		}
		close(p.done)
	}()
	return p, <-started
}

func (p *process) exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// terminate asks the first process to stop.
func (p *process) terminate() {
	if !p.exited() {
		_ = unix.Kill(p.pid, unix.SIGTERM)
	}
}

// kill ends every process and waits for the first.
func (p *process) kill() {
	if !p.exited() {
		_ = unix.Kill(p.pid, unix.SIGKILL)
	}
	<-p.done
}

// signalAll signals the leader and then the rest of the session. It scans again until it finds
// no new process, since a process may fork during the scan.
func (p *process) signalAll(signal syscall.Signal) {
	if p.exited() {
		return
	}
	signalled := map[int]bool{}
	for found := true; found; {
		found = false
		for _, pid := range append([]int{p.pid}, hostProcesses()...) {
			if session, err := unix.Getsid(pid); err != nil || session != p.pid || signalled[pid] {
				continue
			}
			signalled[pid] = true
			// Processes that are continued go on forking, so after SIGCONT a repeated scan might never end.
			if err := unix.Kill(pid, signal); !errors.Is(err, unix.EPERM) && signal != unix.SIGCONT {
				found = true
			}
		}
	}
}
