package runner

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/internal/runner/pipeline"
)

// pristineTime is the modification time of all that a fileDir starts with. It lies in the past, so that a write shows
// however coarse the file system's clock is, and after 1980, so that zip takes the files.
var pristineTime = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

// fileDirs gives each command a folder of its own with the Job's files. Writing them for every task would cost more
// than a short task does, so a folder is used again once what its last command changed has been put right.
type fileDirs struct {
	scratch string

	mu     sync.Mutex
	made   int
	unused []*fileDir
}

type fileDir struct {
	path  string
	files *wire.Files
	// pristine has the state in which each file and folder was left, by its name. The folder itself is ".".
	pristine map[string]unix.Stat_t
	// children has the names of what belongs in each folder.
	children map[string][]string
}

func (f *fileDirs) take(files *wire.Files) (*fileDir, error) {
	dir := f.next(files)
	if dir.files.GetDigest() != files.GetDigest() { // A Stream has been edited.
		if err := removeTree(dir.path); err != nil {
			return nil, err
		}
		dir = newFileDir(dir.path, files)
	}
	if dir.pristine["."] != (unix.Stat_t{}) {
		return dir, nil
	}
	if err := dir.restore("."); err != nil {
		return nil, errors.Join(fmt.Errorf("writing the Job's files: %w", err), removeTree(dir.path))
	}
	return dir, nil
}

func (f *fileDirs) next(files *wire.Files) (dir *fileDir) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if last := len(f.unused) - 1; last >= 0 {
		dir, f.unused = f.unused[last], f.unused[:last]
		return dir
	}
	f.made++
	return newFileDir(filepath.Join(f.scratch, "files"+strconv.Itoa(f.made)), files)
}

// giveBack keeps a folder for the next command. All processes of the command that had it must be gone.
func (f *fileDirs) giveBack(dir *fileDir) error {
	if dir.restore(".") != nil {
		return removeTree(dir.path)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.unused = append(f.unused, dir)
	return nil
}

func newFileDir(path string, files *wire.Files) *fileDir {
	d := &fileDir{path: path, files: files, pristine: map[string]unix.Stat_t{}, children: map[string][]string{}}
	for name := range files.GetTexts() {
		for listed := false; !listed && name != "."; name = filepath.Dir(name) {
			_, listed = d.pristine[name]
			if parent := filepath.Dir(name); !listed {
				d.pristine[name], d.children[parent] = unix.Stat_t{}, append(d.children[parent], name)
			}
		}
	}
	return d
}

// restore makes a file or folder what the Job says that it is, and writes only what differs.
func (d *fileDir) restore(name string) error {
	path, was := filepath.Join(d.path, name), d.pristine[name]
	var now unix.Stat_t
	exists := unix.Lstat(path, &now) == nil
	now.Atim = was.Atim
	changed := !exists || now != was
	text, isFile := d.files.GetTexts()[name]

	var err error
	switch {
	case !changed:
	case !isFile && exists && now.Ino == was.Ino && now.Mode == was.Mode:
		err = d.removeStrays(name)
	case isFile:
		err = errors.Join(removeTree(path), writeFile(path, pipeline.CleanFile(name, text)))
	default:
		err = errors.Join(removeTree(path), os.Mkdir(path, 0o777))
	}
	if err != nil {
		return err
	}
	for _, child := range d.children[name] {
		before := d.pristine[child]
		if err := d.restore(child); err != nil {
			return err
		}
		changed = changed || d.pristine[child] != before
	}
	if !changed {
		return nil
	}
	err = errors.Join(os.Chtimes(path, pristineTime, pristineTime), unix.Lstat(path, &now))
	d.pristine[name] = now
	return err
}

// removeStrays removes what a command has added to a folder.
func (d *fileDir) removeStrays(folder string) error {
	entries, err := os.ReadDir(filepath.Join(d.path, folder))
	for _, entry := range entries {
		name := filepath.Join(folder, entry.Name())
		if _, belongs := d.pristine[name]; !belongs {
			err = errors.Join(err, removeTree(filepath.Join(d.path, name)))
		}
	}
	return err
}

func writeFile(path, text string) error {
	mode := fs.FileMode(0o644)
	if strings.HasPrefix(text, "#!") {
		mode = 0o755
	}
	// A command that started during the write would inherit the open file, and nothing could then execute that file.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, []byte(text), mode)
}
