package process

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strconv"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// firstMark is far from any limit that a person would set.
const firstMark = 1 << 40

// ancestry finds which command an orphan descends from.
//
// Each command starts with a mark, which its descendants inherit: a unique value of RLIMIT_LOCKS, a
// limit that Linux has not enforced since 2.4. Unlike a process group or a variable, the mark survives
// setsid and `env -i`, and unlike a cgroup it needs no privilege.
type ancestry struct {
	lastMark uint64
	// orphanList is the file that lists the children of the main thread, which adopts all orphans. It is nil if the
	// kernel was built without it.
	orphanList *os.File
	oomScore   *os.File
	ownScore   []byte
}

func newAncestry() (*ancestry, error) {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil && os.Getpid() != 1 {
		return nil, err
	}
	a := &ancestry{lastMark: firstMark}
	a.orphanList, _ = os.Open(fmt.Sprintf("/proc/self/task/%d/children", os.Getpid()))
	// A sandbox may hide the score. Commands then share the runner's.
	if score, err := os.ReadFile("/proc/self/oom_score_adj"); err == nil {
		a.ownScore = score
		a.oomScore, _ = os.OpenFile("/proc/self/oom_score_adj", os.O_WRONLY, 0)
	}
	return a, nil
}

// spawn sets the mark and the OOM score on the runner itself, for the child to inherit. Setting them
// on the child afterwards would miss whatever the child had forked by then.
func (a *ancestry) spawn(path string, args []string, attr *syscall.ProcAttr) (pid int, mark uint64, err error) {
	a.lastMark++
	// If this is refused, leftovers are still recognized by their process group.
	_ = unix.Setrlimit(unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: a.lastMark, Max: unix.RLIM_INFINITY})
	if a.oomScore != nil {
		// When memory runs out, the kernel should kill a command, so that the runner survives to report it.
		_, _ = a.oomScore.WriteAt([]byte("1000"), 0)
		defer func() { _, _ = a.oomScore.WriteAt(a.ownScore, 0) }()
	}
	attr.Sys = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	pid, err = syscall.ForkExec(path, args, attr)
	return pid, a.lastMark, err
}

// childInfo is the start of a siginfo_t, with the field that unix.Siginfo hides.
type childInfo struct {
	_   [3]int32
	_   [0]uintptr // What follows is aligned as a pointer is.
	pid int32
}

// peekChild returns a child that has ended, or 0, and leaves it unreaped.
func peekChild() (int, error) {
	var info unix.Siginfo
	err := unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil)
	return int((*childInfo)(unsafe.Pointer(&info)).pid), err
}

// nextToReap returns the pid to wait for, or 0 if no child has ended.
func (*ancestry) nextToReap() int {
	pid, _ := peekChild() // It fails only if there is no child.
	return pid
}

// identify returns the command that an orphan descends from, if any, and the orphan's name.
func (*ancestry) identify(pid int, commands map[*Process]bool) (*Process, string) {
	for p := range commands {
		if p.isAncestorOf(pid) {
			status, _ := readStatus(pid)
			return p, status.Name
		}
	}
	return nil, ""
}

func (p *Process) isAncestorOf(orphan int) bool {
	group, _ := unix.Getpgid(orphan)
	return group == p.pid || markOf(orphan) == p.mark
}

// orphans returns the adopted children that descend from p. Nothing may be reaped meanwhile.
func (a *ancestry) orphans(p *Process, commands map[int]*Process) ([]int, error) {
	children, err := a.children()
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(children, func(pid int) bool { return commands[pid] != nil || !p.isAncestorOf(pid) }), nil
}

func (a *ancestry) children() ([]int, error) {
	if _, err := peekChild(); errors.Is(err, unix.ECHILD) {
		return nil, nil
	}
	if a.orphanList == nil {
		return scanChildren()
	}
	list, err := io.ReadAll(io.NewSectionReader(a.orphanList, 0, math.MaxInt64))
	var pids []int
	for field := range bytes.FieldsSeq(list) {
		if pid, err := strconv.Atoi(string(field)); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids, err
}

func scanChildren() ([]int, error) {
	byParent, err := scanProcesses()
	var pids []int
	for _, child := range byParent[os.Getpid()] {
		pids = append(pids, child.PID)
	}
	return pids, err
}

// markOf reads /proc, which unlike prlimit also answers for a process that changed its user.
func markOf(pid int) uint64 {
	mark, _ := strconv.ParseUint(procField(pid, "limits", "\nMax file locks"), 10, 64)
	return mark
}

// procField returns the word after a label in one of a process's files, or "".
func procField(pid int, file, label string) string {
	text, _ := os.ReadFile(procPath(pid, file))
	_, rest, _ := bytes.Cut(text, []byte(label))
	for field := range bytes.FieldsSeq(rest) {
		return string(field)
	}
	return ""
}

func procPath(pid int, file string) string { return "/proc/" + strconv.Itoa(pid) + "/" + file }
