package runner

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// workspace is the folders and files of an attempt or a resident command, on the scratch volume. They have no common
// parent and are made on demand, since each extra folder is a large part of what a short task costs.
type workspace struct {
	prefix      string
	made, files []string
	// salvage moves out what is worth keeping, before the rest is removed.
	salvage []func()

	tempDirs *tempDirs
	borrowed []tempDir

	fileDirs      *fileDirs
	borrowedFiles []*fileDir
}

func (s *services) newWorkspace() workspace {
	return workspace{prefix: filepath.Join(s.settings.scratch, strconv.FormatInt(s.workspaces.Add(1), 10)+"-"), tempDirs: s.tempDirs, fileDirs: s.fileDirs}
}

// makeTemp returns an empty folder for a command's TMPDIR or working directory.
func (w *workspace) makeTemp() (string, error) {
	dir, err := w.tempDirs.take()
	if err == nil {
		w.borrowed = append(w.borrowed, dir)
	}
	return dir.path, err
}

// makeFiles returns a folder that holds the Job's files and nothing else.
func (w *workspace) makeFiles(files *wire.Files) (string, error) {
	dir, err := w.fileDirs.take(files)
	if err != nil {
		return "", err
	}
	w.borrowedFiles = append(w.borrowedFiles, dir)
	return dir.path, nil
}

// make returns a new, empty folder.
func (w *workspace) make(name string) (string, error) {
	dir := w.prefix + name
	if err := os.Mkdir(dir, 0o777); err != nil {
		return "", err
	}
	w.made = append(w.made, dir)
	return dir, nil
}

// file returns a path that no other workspace has. Whatever is there in the end is removed.
func (w *workspace) file(name string) string {
	w.files = append(w.files, w.prefix+name)
	return w.prefix + name
}

// openPlain is os.OpenFile without the attempt to poll the file, which takes several system calls.
func openPlain(path string, flags int) (*os.File, error) {
	fd, err := syscall.Open(path, flags|syscall.O_CLOEXEC, 0o666)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}

func (w *workspace) remove() error {
	for _, salvage := range w.salvage {
		salvage()
	}
	var errs []error
	for _, file := range w.files {
		if err := syscall.Unlink(file); err != nil && !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, removeTree(file))
		}
	}
	for _, dir := range w.made {
		errs = append(errs, removeTree(dir))
	}
	for _, dir := range w.borrowed {
		errs = append(errs, w.tempDirs.giveBack(dir))
	}
	for _, dir := range w.borrowedFiles {
		errs = append(errs, w.fileDirs.giveBack(dir))
	}
	return errors.Join(errs...)
}

// removeTree removes a folder, even if a command has taken away the rights to parts of it.
func removeTree(dir string) error {
	if syscall.Rmdir(dir) == nil || os.RemoveAll(dir) == nil {
		return nil
	}
	// WalkDir follows no link, and visits a folder before it reads it. RemoveAll reports what is left.
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	if err := os.RemoveAll(dir); err != nil {
		return fmt.Errorf("clearing the task's folders: %w", err)
	}
	return nil
}
