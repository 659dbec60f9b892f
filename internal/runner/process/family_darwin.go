package process

import "syscall"

// family knows a command's strays by their process group alone: macOS lets no process adopt orphans.
type family struct{}

func newFamily() (*family, error) { return &family{}, nil }

func (*family) spawn(path string, args []string, attr *syscall.ProcAttr) (pid int, mark uint64, err error) {
	attr.Sys = &syscall.SysProcAttr{Setpgid: true}
	pid, err = syscall.ForkExec(path, args, attr)
	return pid, 0, err
}

func (*family) strays(p *Process, _ map[int]*Process) ([]int, error) {
	if syscall.Kill(-p.pid, 0) == nil {
		return []int{-p.pid}, nil
	}
	return nil, nil
}
