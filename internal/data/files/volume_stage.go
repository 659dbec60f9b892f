package files

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/millrace-dev/millrace/internal/protocol/location"
)

// maxNameBytes is the usual limit of file systems on one name.
const maxNameBytes = 255

// volumeTarget stages in the deepest folder on the way to the output that exists, which may be the
// output folder itself. That is always on the output's file system, and no folder is made before Publish.
type volumeTarget struct {
	output
	dir string
	// homes are dir and the folders above it, up to the root of the claim.
	homes []string
}

func (v volumes) target(o output) *volumeTarget {
	t := &volumeTarget{output: o, dir: v.path(o.folder)}
	root := v.path(location.Location{Scheme: o.folder.Scheme, Root: o.folder.Root})
	for dir := t.dir; dir != root; dir = filepath.Dir(dir) {
		t.homes = append(t.homes, dir)
	}
	t.homes = append(t.homes, root)
	return t
}

// deepestHome returns the position in homes of the first that exists.
func (t *volumeTarget) deepestHome() (int, error) {
	for i, home := range t.homes {
		if _, err := os.Lstat(home); absent(err) {
			if len(filepath.Base(home)) > maxNameBytes {
				return 0, t.notWritable("a name in it is longer than %d bytes", maxNameBytes)
			}
			continue
		}
		info, err := os.Stat(home)
		if absent(err) || err == nil && !info.IsDir() {
			return 0, t.notWritable("%s is not a folder", home)
		}
		return i, t.refusal(err)
	}
	return 0, t.notWritable("the claim is not mounted")
}

// refusal makes fatal the errors that say that the pod may not write here.
func (t *volumeTarget) refusal(err error) error {
	switch {
	case errors.Is(err, fs.ErrPermission):
		return t.notWritable("%v for user %d; set runAsUser or fsGroup in the podTemplate", err, os.Geteuid())
	case errors.Is(err, syscall.EROFS), errors.Is(err, syscall.ENAMETOOLONG), errors.Is(err, syscall.ELOOP):
		return t.notWritable("%v", err)
	}
	return err
}

// staging finds the staging area.
func (t *volumeTarget) staging() (string, error) {
	for _, home := range t.homes {
		staging := filepath.Join(home, t.stagingName)
		if found, err := exists(staging); found || err != nil {
			return staging, err
		}
	}
	return "", errNoStaging
}

func (t *volumeTarget) present(context.Context) error {
	_, err := t.staging()
	return err
}

func (t *volumeTarget) create(_ context.Context, name string, executable bool) (upload, error) {
	staging, err := t.staging()
	if err != nil {
		return nil, err
	}
	mode := fs.FileMode(0o666)
	if executable {
		mode = 0o777
	}
	f, err := os.OpenFile(filepath.Join(staging, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	return &volumeUpload{file: f}, err
}

// writebackBytes is how much of a file gathers before the disk is set to work, so that Commit has little to wait for.
const writebackBytes = 4 << 20

type volumeUpload struct {
	file             *os.File
	size, sentToDisk int64
}

func (u *volumeUpload) Write(p []byte) (int, error) {
	n, err := u.file.Write(p)
	if u.size += int64(n); u.size-u.sentToDisk > writebackBytes {
		startWriteback(u.file, u.sentToDisk, writebackBytes)
		u.sentToDisk += writebackBytes
	}
	return n, err
}

func (u *volumeUpload) Commit() error { return errors.Join(u.file.Sync(), u.file.Close()) }

func (u *volumeUpload) Abort() { _ = u.file.Close() }

// putManifest needs no rename: Seal passes over a manifest that is cut short.
func (t *volumeTarget) putManifest(_ context.Context, name string, content []byte) error {
	staging, err := t.staging()
	if err != nil {
		return err
	}
	if err := writeSynced(filepath.Join(staging, name), content); err != nil {
		return err
	}
	return syncFolder(staging)
}

func (t *volumeTarget) remove(_ context.Context, name string) error {
	staging, err := t.staging()
	if err != nil {
		return err
	}
	return os.RemoveAll(filepath.Join(staging, name))
}

func (t *volumeTarget) sizes(context.Context) (map[string]int64, error) {
	staging, err := t.staging()
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(staging)
	if err != nil {
		return nil, err
	}
	sizes := map[string]int64{}
	for _, e := range entries {
		if !strings.HasPrefix(e.Name(), t.inputs) {
			continue
		}
		if info, err := e.Info(); err == nil {
			sizes[e.Name()] = info.Size()
		} else if !absent(err) {
			return nil, err
		}
	}
	return sizes, nil
}

func (t *volumeTarget) read(_ context.Context, name string) ([]byte, error) {
	staging, err := t.staging()
	if err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(staging, name))
}
