package commit

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/millrace-dev/millrace/internal/data/folder"
	"github.com/millrace-dev/millrace/internal/data/storage"
)

func (t *volumeTarget) inspect(ctx context.Context) error {
	deepest, err := t.deepestExisting()
	if err != nil || deepest > 0 {
		return err
	}
	if old, err := t.replaceable(ctx, t); err != nil || len(old) == 0 {
		return t.fatalIfRefused(err)
	}
	old, err := t.oldEntries()
	if err != nil {
		return t.fatalIfRefused(err)
	}
	return t.fatalIfRefused(t.checkRemovable(ctx, t.dir, old))
}

// walk gives an empty folder as its name and a slash. It does not follow links inside the output folder.
func (t *volumeTarget) walk(_ context.Context, visit func(name string) bool) error {
	err := folder.Walk(t.outputEntries, func(e folder.Entry) error {
		if e.Empty && !visit(e.Path+"/") || !e.IsDir() && !visit(e.Path) {
			return fs.SkipAll
		}
		return nil
	})
	return ignore(err, fs.SkipAll)
}

// outputEntries is a folder.Lister of the output folder. It leaves out bookkeeping, and folders that have gone.
func (t *volumeTarget) outputEntries(dir string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(filepath.Join(t.dir, dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fs.SkipDir
	}
	return slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return isBookkeeping(filepath.Join(dir, e.Name())) }), err
}

func (t *volumeTarget) readOutput(_ context.Context, name string) ([]byte, error) {
	name = filepath.Join(t.dir, name)
	if info, err := os.Lstat(name); storage.IsAbsent(err) || err == nil && !info.Mode().IsRegular() {
		return nil, fs.ErrNotExist
	}
	content, err := os.ReadFile(name)
	// A _SUCCESS that this user may not read still marks the folder as a job's output.
	return content, ignore(err, fs.ErrPermission)
}

// isRoot is true of the root of the claim, by any name, and of a folder on which a volume is mounted.
func (t *volumeTarget) isRoot() (bool, error) {
	var folder, parent, claim unix.Stat_t
	if err := unix.Stat(t.dir, &folder); err != nil {
		return false, ignore(err, fs.ErrNotExist)
	}
	// filepath.Join would remove the ".." before links are followed.
	err := errors.Join(unix.Stat(t.dir+"/..", &parent), unix.Stat(t.ancestors[len(t.ancestors)-1], &claim))
	return folder.Dev != parent.Dev || folder.Dev == claim.Dev && folder.Ino == claim.Ino, err
}

// oldEntries returns the entries of the output folder that the new output would replace.
func (t *volumeTarget) oldEntries() ([]fs.DirEntry, error) {
	entries, err := t.outputEntries(".")
	return entries, ignore(err, fs.SkipDir, syscall.ENOTDIR)
}

// checkRemovable fails if the old output could not be moved away and deleted, which would stop Publish halfway.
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
