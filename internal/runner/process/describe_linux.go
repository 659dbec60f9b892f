package process

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// clockTick is the unit of the times in /proc.
const clockTick = 10 * time.Millisecond

// describe returns the orphans and all that descends from them, parents first.
func describe(_ *Process, orphans []int) ([]Leftover, error) {
	byParent, err := scanProcesses()
	if err != nil {
		return nil, err
	}
	leftovers := slices.DeleteFunc(byParent[os.Getpid()], func(child Leftover) bool { return !slices.Contains(orphans, child.PID) })
	sockets := sync.OnceValue(readSockets)
	for i := 0; i < len(leftovers); i++ {
		leftovers = append(leftovers, byParent[leftovers[i].PID]...)
		leftover := &leftovers[i]
		args, _ := os.ReadFile(procPath(leftover.PID, "cmdline"))
		leftover.Args = strings.Split(strings.TrimSuffix(string(args), "\x00"), "\x00")
		leftover.Written, _ = strconv.ParseInt(procField(leftover.PID, "io", "wchar:"), 10, 64)
		leftover.readDescriptors(sockets)
	}
	return leftovers, nil
}

// scanProcesses returns all processes, by their parent's pid. It leaves out zombies, except for the
// runner's own children, which are about to be reaped.
func scanProcesses() (map[int][]Leftover, error) {
	entries, err := os.ReadDir("/proc")
	byParent, self := map[int][]Leftover{}, os.Getpid()
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if process, alive := readStatus(pid); alive || process.Parent == self {
				byParent[process.Parent] = append(byParent[process.Parent], process)
			}
		}
	}
	return byParent, err
}

// readStatus reads /proc/PID/stat.
func readStatus(pid int) (s Leftover, alive bool) {
	// These count from the first field after the name.
	const state, parent, firstTime, lastTime, threads = 0, 1, 11, 14, 17
	data, _ := os.ReadFile(procPath(pid, "stat"))
	text := string(data)
	// A name may hold spaces and brackets.
	start, end := strings.IndexByte(text, '('), strings.LastIndexByte(text, ')')
	fields := strings.Fields(text[end+1:])
	if len(fields) <= threads {
		return s, false
	}
	s = Leftover{PID: pid, Name: text[start+1 : end], Running: fields[state] == "R" || fields[state] == "D"}
	s.Parent, _ = strconv.Atoi(fields[parent])
	for _, field := range fields[firstTime : lastTime+1] {
		ticks, _ := strconv.Atoi(field)
		s.CPU += time.Duration(ticks) * clockTick
	}
	return s, fields[state] != "Z" || fields[threads] != "1"
}

func (s *Leftover) readDescriptors(sockets func() map[uint64]socketState) {
	entries, err := os.ReadDir(procPath(s.PID, "fd"))
	s.Hidden = errors.Is(err, fs.ErrPermission)
	for _, entry := range entries {
		path := procPath(s.PID, "fd/"+entry.Name())
		var link, target unix.Stat_t
		if err := errors.Join(unix.Lstat(path, &link), unix.Stat(path, &target)); err != nil {
			s.Hidden = s.Hidden || errors.Is(err, fs.ErrPermission)
			continue
		}
		// The link's own mode says how the file was opened.
		writes := link.Mode&unix.S_IWUSR != 0
		switch kind := target.Mode & unix.S_IFMT; {
		case kind == unix.S_IFIFO && writes:
			s.Pipes = append(s.Pipes, PipeID(target.Ino))
		case kind == unix.S_IFIFO && entry.Name() == "0":
			s.Stdin = PipeID(target.Ino)
		case kind == unix.S_IFREG && writes && target.Nlink > 0:
			if name, err := os.Readlink(path); err == nil {
				s.Files = append(s.Files, name)
			}
		case kind == unix.S_IFSOCK:
			s.Listens = s.Listens || sockets()[target.Ino] == listening
			s.Connected = s.Connected || sockets()[target.Ino] == connected
		}
	}
}

type socketState int

const (
	listening socketState = iota + 1
	connected
)

// readSockets returns the state of the pod's sockets, by their inode.
func readSockets() map[uint64]socketState {
	// A TCP socket counts as connected while it connects, and when only its own side has been closed.
	tcp := map[string]socketState{"01": connected, "02": connected, "04": connected, "05": connected, "0A": listening}
	sockets := map[uint64]socketState{}
	for _, table := range []struct {
		name        string
		inodeColumn int
		states      map[string]socketState
	}{{"tcp", 9, tcp}, {"tcp6", 9, tcp}, {"unix", 6, map[string]socketState{"00010000": listening}}} {
		const stateColumn = 3
		text, _ := os.ReadFile("/proc/self/net/" + table.name) // A kernel may lack IPv6.
		for line := range strings.Lines(string(text)) {
			if fields := strings.Fields(line); len(fields) > table.inodeColumn {
				inode, _ := strconv.ParseUint(fields[table.inodeColumn], 10, 64)
				sockets[inode] = table.states[fields[stateColumn]]
			}
		}
	}
	return sockets
}
