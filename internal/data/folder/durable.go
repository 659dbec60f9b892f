package folder

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// Make makes a folder with its parent's permissions, whatever the umask, so that pods of other
// users can do in it what they can do beside it. It never makes the parent.
func Make(dir string) error {
	parent, err := os.Stat(filepath.Dir(dir))
	if err != nil {
		return err
	}
	mode := parent.Mode()&(fs.ModePerm|fs.ModeSetgid|fs.ModeSticky) | 0o700
	if err := os.Mkdir(dir, mode); errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	// Some network file systems refuse chmod, since their permissions are set when they are mounted.
	if err := os.Chmod(dir, mode); !errors.Is(err, fs.ErrPermission) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

// WriteSynced makes a new file, whose content is durable. Its name is not until its folder is synced.
func WriteSynced(name string, content []byte) error {
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = f.Write(content)
	return errors.Join(err, f.Sync(), f.Close())
}

// Sync makes the entries of folders durable, on file systems that need and allow it.
func Sync(dirs ...string) error {
	for _, dir := range dirs {
		f, err := os.Open(dir)
		if err == nil {
			err = f.Sync()
			_ = f.Close()
		}
		if err != nil && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
	}
	return nil
}
