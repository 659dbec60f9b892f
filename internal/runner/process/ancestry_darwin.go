package process

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// ancestry recognizes a command's leftovers by their process group alone: macOS lets no process adopt orphans.
type ancestry struct{}

func newAncestry() (*ancestry, error) { return &ancestry{}, nil }

func (*ancestry) spawn(path string, args []string, attr *syscall.ProcAttr) (pid int, mark uint64, err error) {
	attr.Sys = &syscall.SysProcAttr{Setpgid: true}
	pid, err = syscall.ForkExec(path, args, attr)
	return pid, 0, err
}

// nextToReap returns -1, which makes wait4 take any child. Here every child is a command.
func (*ancestry) nextToReap() int { return -1 }

func (*ancestry) identify(int, map[*Process]bool) (*Process, string) { return nil, "" }

func (*ancestry) orphans(p *Process, _ map[int]*Process) ([]int, error) {
	if syscall.Kill(-p.pid, 0) == nil {
		return []int{-p.pid}, nil
	}
	return nil, nil
}

// describe learns only names and parents, so every leftover counts as running.
func describe(p *Process, _ []int) ([]Leftover, error) {
	members, err := unix.SysctlKinfoProcSlice("kern.proc.pgrp", p.pid)
	var leftovers []Leftover
	for _, member := range members {
		leftovers = append(leftovers, Leftover{
			PID: int(member.Proc.P_pid), Parent: int(member.Eproc.Ppid), Name: unix.ByteSliceToString(member.Proc.P_comm[:]),
			Running: true, Hidden: true,
		})
	}
	return leftovers, err
}
