package runner

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

// tempDirs gives each command its empty folders. A folder that a command did not touch is reused,
// because making and removing a folder costs a fifth as much as starting a process.
type tempDirs struct {
	scratch string

	mu     sync.Mutex
	made   int
	unused []tempDir
}

type tempDir struct {
	path string
	// folder stays open, since opening it costs more than listing it does.
	folder  *os.File
	created unix.Stat_t
}

func (t *tempDirs) take() (dir tempDir, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if last := len(t.unused) - 1; last >= 0 {
		dir, t.unused = t.unused[last], t.unused[:last]
		return dir, nil
	}
	t.made++
	// The name is short because a command may put a socket here, and a socket's path has about 100 bytes at most.
	dir.path = filepath.Join(t.scratch, "tmp"+strconv.Itoa(t.made))
	if err := os.Mkdir(dir.path, 0o777); err != nil {
		return dir, err
	}
	if err := unix.Lstat(dir.path, &dir.created); err != nil {
		return dir, err
	}
	dir.folder, err = openPlain(dir.path, unix.O_RDONLY|unix.O_DIRECTORY)
	return dir, err
}

// giveBack reuses or removes a folder. All processes of the command that had it must be gone.
func (t *tempDirs) giveBack(dir tempDir) error {
	if !dir.untouched() {
		return errors.Join(dir.folder.Close(), removeTree(dir.path))
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.unused = append(t.unused, dir)
	return nil
}

// untouched also lists the folder, because its change time can be too coarse to show a quick change.
func (d tempDir) untouched() bool {
	var now unix.Stat_t
	if unix.Lstat(d.path, &now) != nil {
		return false
	}
	if now.Atim = d.created.Atim; now != d.created {
		return false
	}
	if _, err := d.folder.Seek(0, io.SeekStart); err != nil {
		return false
	}
	_, err := d.folder.Readdirnames(1)
	return errors.Is(err, io.EOF)
}
