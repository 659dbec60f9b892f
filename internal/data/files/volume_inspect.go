package files

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

func (t *volumeTarget) inspect(ctx context.Context) error {
	deepest, err := t.deepestHome()
	if err != nil || deepest > 0 {
		return err
	}
	if old, err := t.replaceable(ctx, t); err != nil || len(old) == 0 {
		return t.refusal(err)
	}
	old, err := t.oldEntries()
	if err != nil {
		return t.refusal(err)
	}
	return t.refusal(t.checkRemovable(ctx, t.dir, old))
}

// walk gives an empty folder as its name and a slash. It does not follow links inside the folder.
func (t *volumeTarget) walk(_ context.Context, visit func(name string) bool) error {
	var descend func(folder string) (more bool, err error)
	descend = func(folder string) (bool, error) {
		entries, err := os.ReadDir(filepath.Join(t.dir, folder))
		if err != nil {
			return true, ignore(err, fs.ErrNotExist)
		}
		entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return isBookkeeping(folder + e.Name()) })
		more := folder == "" || len(entries) > 0 || visit(folder)
		for i := 0; i < len(entries) && more && err == nil; i++ {
			if name := folder + entries[i].Name(); entries[i].IsDir() {
				more, err = descend(name + "/")
			} else {
				more = visit(name)
			}
		}
		return more, err
	}
	_, err := descend("")
	return err
}

func (t *volumeTarget) readOutput(_ context.Context, name string) ([]byte, error) {
	name = filepath.Join(t.dir, name)
	if info, err := os.Lstat(name); absent(err) || err == nil && !info.Mode().IsRegular() {
		return nil, fs.ErrNotExist
	}
	content, err := os.ReadFile(name)
	// Another user's marker still marks the folder.
	return content, ignore(err, fs.ErrPermission)
}

// isRoot is true of the root of the claim, by any name, and of a folder on which a volume is mounted.
func (t *volumeTarget) isRoot() (bool, error) {
	var folder, parent, claim unix.Stat_t
	if err := unix.Stat(t.dir, &folder); err != nil {
		return false, ignore(err, fs.ErrNotExist)
	}
	// Join would take the ".." away before the links are followed.
	err := errors.Join(unix.Stat(t.dir+"/..", &parent), unix.Stat(t.homes[len(t.homes)-1], &claim))
	return folder.Dev != parent.Dev || folder.Dev == claim.Dev && folder.Ino == claim.Ino, err
}

// oldEntries returns what the output would replace.
func (t *volumeTarget) oldEntries() ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(t.dir)
	if absent(err) {
		return nil, nil
	}
	return slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return isBookkeeping(e.Name()) }), err
}

// checkRemovable finds now what would stop an overwrite halfway.
func (t *volumeTarget) checkRemovable(ctx context.Context, dir string, entries []fs.DirEntry) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := unix.Access(dir, unix.W_OK|unix.X_OK); err != nil {
		return &fs.PathError{Op: "replace", Path: dir, Err: err}
	}
	var parent, child unix.Stat_t
	if err := unix.Stat(dir, &parent); err != nil {
		return err
	}
	user := uint32(os.Geteuid())
	ownersOnly := parent.Mode&unix.S_ISVTX != 0 && user != 0 && user != parent.Uid
	for _, e := range entries {
		if !e.IsDir() && !ownersOnly {
			continue
		}
		name := filepath.Join(dir, e.Name())
		if err := unix.Lstat(name, &child); err != nil {
			return err
		}
		switch {
		case ownersOnly && child.Uid != user:
			return &fs.PathError{Op: "replace", Path: name, Err: syscall.EPERM}
		case !e.IsDir():
			continue
		case child.Dev != parent.Dev:
			return t.notWritable("another volume is mounted inside it, at %s", name)
		}
		inside, err := os.ReadDir(name)
		if err != nil {
			return err
		}
		if err := t.checkRemovable(ctx, name, inside); err != nil {
			return err
		}
	}
	return nil
}
