package runner

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// workspace is an attempt's folders on the scratch volume. They have no common parent and are made
// on demand, since each extra folder is a large part of what a short task costs.
type workspace struct {
	prefix string
	made   []string

	tempDirs *tempDirs
	borrowed []tempDir
}

// makeTemp returns an empty folder for a command's TMPDIR or working directory.
func (w *workspace) makeTemp() (string, error) {
	dir, err := w.tempDirs.take()
	if err == nil {
		w.borrowed = append(w.borrowed, dir)
	}
	return dir.path, err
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

func (w *workspace) remove() error {
	var errs []error
	for _, dir := range w.made {
		errs = append(errs, removeTree(dir))
	}
	for _, dir := range w.borrowed {
		errs = append(errs, w.tempDirs.giveBack(dir))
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
