package process

import (
	"fmt"
	"os"
	"runtime"
	"slices"

	"golang.org/x/sys/unix"
)

// Readers has, for each of some pipes, the processes that have it as their standard input.
type Readers [][]int

// ReadersBehind finds the pipes to which a command's processes pass on what they read from the first pipe, as the
// members of a shell's pipeline do. It finds none where a sandbox hides them.
func (p *Process) ReadersBehind(first PipeID) (behind Readers) {
	readersOf := p.readersByPipe()
	writers := readersOf[first]
	for delete(readersOf, first); len(writers) > 0; writers = writers[1:] {
		stdout := pipeAt(writers[0], "fd/1")
		if readers := readersOf[stdout]; readers != nil {
			behind, writers = append(behind, readers), append(writers, readers...)
			delete(readersOf, stdout)
		}
	}
	return behind
}

// SingleThreadedReaders finds those of a command's readers of a pipe that can do nothing else while they wait for it.
func (p *Process) SingleThreadedReaders(pipe PipeID) Readers {
	pids := slices.DeleteFunc(p.readersByPipe()[pipe], func(pid int) bool { return procField(pid, "status", "\nThreads:") != "1" })
	if len(pids) == 0 {
		return nil
	}
	return Readers{pids}
}

func (p *Process) readersByPipe() map[PipeID][]int {
	readers := map[PipeID][]int{}
	for _, pid := range p.descendants() {
		if stdin := pipeAt(pid, "fd/0"); stdin != 0 {
			readers[stdin] = append(readers[stdin], pid)
		}
	}
	return readers
}

// pipeAt returns the pipe that a process has open under this name in /proc, or 0.
func pipeAt(pid int, name string) (id PipeID) {
	link, _ := os.Readlink(procPath(pid, name))
	_, _ = fmt.Sscanf(link, "pipe:[%d]", &id)
	return id
}

// Waiting reports whether there are pipes, and each has a process that waits to read from it.
func (r Readers) Waiting() bool {
	return len(r) > 0 && !slices.ContainsFunc(r, func(pids []int) bool { return !slices.ContainsFunc(pids, awaitsStdin) })
}

// sysPollOnAMD64 is a system call that other processors lack, so package unix does not name it for them.
const sysPollOnAMD64 = 7

// awaitsStdin reports whether a process is blocked in a read of its standard input. BusyBox's shell instead polls that
// one descriptor, with no time limit.
func awaitsStdin(pid int) bool {
	text, _ := os.ReadFile(procPath(pid, "syscall"))
	var call int
	var args [3]uint64
	if _, err := fmt.Sscanf(string(text), "%d 0x%x 0x%x 0x%x", &call, &args[0], &args[1], &args[2]); err != nil {
		return false // It is running, gone or hidden.
	}
	switch {
	case call == unix.SYS_READ || call == unix.SYS_READV:
		return args[0] == 0
	case call == unix.SYS_PPOLL:
		return args[1] == 1 && args[2] == 0
	case call == sysPollOnAMD64 && runtime.GOARCH == "amd64":
		return args[1] == 1 && int32(args[2]) < 0
	}
	return false
}
