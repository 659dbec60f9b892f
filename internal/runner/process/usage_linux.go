package process

import (
	"cmp"
	"errors"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

// Memory returns the bytes that a running command and its descendants hold, apart from what the kernel can take back.
func (p *Process) Memory() (bytes int64) {
	for _, pid := range p.descendants() {
		// The first figure counts once what forked workers share, but older kernels lack it.
		kib, _ := strconv.ParseInt(cmp.Or(procField(pid, "smaps_rollup", "\nPss_Anon:"), procField(pid, "status", "\nRssAnon:")), 10, 64)
		bytes += kib << 10
	}
	return bytes
}

// descendants lists a running command and all that it has started, as far as they can be seen.
func (p *Process) descendants() []int {
	byParent, _ := scanProcesses()
	pids, _ := p.supervisor.orphansOf(p)
	pids = append(pids, p.pid)
	for i := 0; i < len(pids); i++ {
		for _, child := range byParent[pids[i]] {
			pids = append(pids, child.PID)
		}
	}
	return pids
}

func (s *Supervisor) orphansOf(p *Process) ([]int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ancestry.orphans(p, s.running)
}

// OpenForWriting reports whether some process is known to have a file open for writing. It asks for a read lease,
// which the kernel refuses in just that case.
func OpenForWriting(path string) bool {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer func() { _ = unix.Close(fd) }()
	if _, err = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_RDLCK); !errors.Is(err, unix.EAGAIN) {
		return false
	}
	// A network file system has reasons of its own to refuse.
	var volume unix.Statfs_t
	return unix.Fstatfs(fd, &volume) == nil &&
		!slices.Contains([]uint32{unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC}, uint32(volume.Type))
}
