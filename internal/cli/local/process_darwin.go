package local

import (
	"syscall"

	"golang.org/x/sys/unix"
)

func sessionAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func hostProcesses() []int {
	processes, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	var pids []int
	for _, process := range processes {
		if process.Proc.P_pid > 0 {
			pids = append(pids, int(process.Proc.P_pid))
		}
	}
	return pids
}
