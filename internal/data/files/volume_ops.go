package files

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

func exists(name string) (bool, error) {
	_, err := os.Lstat(name)
	if absent(err) {
		return false, nil
	}
	return err == nil, err
}

// makeFolder makes a folder with its parent's permissions, whatever the umask, so that pods of other
// users can do in it what they can do beside it. It never makes the parent.
func makeFolder(dir string) error {
	parent, err := os.Stat(filepath.Dir(dir))
	if err != nil {
		return err
	}
	mode := parent.Mode()&(fs.ModePerm|fs.ModeSetgid|fs.ModeSticky) | 0o700
	if err := os.Mkdir(dir, mode); err != nil {
		return ignore(err, fs.ErrExist)
	}
	// Some network file systems fix the permissions when they are mounted.
	return ignore(os.Chmod(dir, mode), fs.ErrPermission, errors.ErrUnsupported)
}

func writeSynced(name string, content []byte) error {
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = f.Write(content)
	return errors.Join(err, f.Sync(), f.Close())
}

// syncFolder makes a folder's entries durable, on file systems that need and allow it.
func syncFolder(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return ignore(err, fs.ErrPermission)
	}
	defer closeReader(f)
	return ignore(f.Sync(), syscall.EINVAL, errors.ErrUnsupported)
}

// move renames a file or folder, unless the task has been killed.
func move(ctx context.Context, from, to string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return os.Rename(from, to)
}

// ensureMoved is move, but content if someone has done it already.
func ensureMoved(ctx context.Context, from, to string) error {
	err := move(ctx, from, to)
	if absent(err) || errors.Is(err, fs.ErrExist) {
		if remains, statErr := exists(from); !remains && statErr == nil {
			_, err = os.Lstat(to)
		}
	}
	return err
}

// ignore returns err unless it is one of the harmless errors.
func ignore(err error, harmless ...error) error {
	for _, h := range harmless {
		if errors.Is(err, h) {
			return nil
		}
	}
	return err
}
