package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"github.com/millrace-dev/millrace/internal/protocol/location"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// volumes is the source of claims and absolute paths.
type volumes struct {
	claimsDir string
}

func (v volumes) path(l location.Location) string {
	if l.Scheme == location.Claim {
		return filepath.Join(v.claimsDir, l.Root, l.Path)
	}
	return "/" + l.Path
}

func (v volumes) match(ctx context.Context, root location.Location, glob location.Glob) ([]file, error) {
	if _, err := os.Stat(v.path(root)); err != nil {
		return nil, readError(root, err)
	}
	w := walk{volumes: v}
	err := w.folder(ctx, root, glob.Start(), nil)
	return w.matched, err
}

// walk visits only the folders in which a glob can match. It follows symbolic links.
type walk struct {
	volumes
	matched []file
}

// folder searches dir. The folders above it are those that wildcards led through.
func (w *walk) folder(ctx context.Context, dir location.Location, at location.Position, above []fs.FileInfo) error {
	if name, ok := at.Only(); ok {
		return w.entry(ctx, dir, name, at, above)
	}
	info, err := os.Stat(w.path(dir))
	if err != nil {
		return readError(dir, err)
	}
	if slices.ContainsFunc(above, func(a fs.FileInfo) bool { return os.SameFile(a, info) }) {
		return nil // A link led back up.
	}
	entries, err := os.ReadDir(w.path(dir))
	if err != nil {
		return readError(dir, err)
	}
	above = append(above, info)
	for _, e := range entries {
		if e.Type().IsRegular() && !at.Accepts(e.Name()) {
			continue
		}
		if err := w.entry(ctx, dir, e.Name(), at, above); err != nil {
			return err
		}
	}
	return nil
}

func (w *walk) entry(ctx context.Context, dir location.Location, name string, at location.Position, above []fs.FileInfo) error {
	accepted, inside := at.Accepts(name), at.Enter(name)
	if err := ctx.Err(); err != nil || !accepted && !inside.Alive() {
		return err
	}
	l := dir
	l.Path = path.Join(dir.Path, name)
	info, err := os.Stat(w.path(l))
	switch {
	case absent(err) || errors.Is(err, syscall.ELOOP):
		if target, err := os.Readlink(w.path(l)); err == nil && accepted {
			return wire.Fatalf(wire.ReasonBadInput, "%s is a link to %s, which leads to no file in the task's pod", l, target)
		}
	case err != nil:
		return readError(l, err)
	case info.IsDir() && inside.Alive():
		return w.folder(ctx, l, inside, above)
	case info.Mode().IsRegular() && accepted:
		w.matched = append(w.matched, describe(l, info))
	}
	return nil
}

func describe(l location.Location, info fs.FileInfo) file {
	return file{Location: l, size: info.Size(), version: strconv.FormatInt(info.ModTime().UnixNano(), 36)}
}

func (v volumes) open(ctx context.Context, f file, start, _ int64) (io.ReadCloser, error) {
	if err := v.verify(ctx, f); err != nil {
		return nil, err
	}
	opened, err := os.Open(v.path(f.Location))
	if err != nil {
		return nil, readError(f.Location, err)
	}
	return &volumeReader{file: opened, offset: start, size: f.size}, nil
}

// volumeReader fails, rather than ends, short of the listed size.
type volumeReader struct {
	file         *os.File
	offset, size int64
}

func (r *volumeReader) Read(p []byte) (int, error) {
	if r.offset >= r.size {
		return 0, io.EOF
	}
	n, err := r.file.ReadAt(p[:min(int64(len(p)), r.size-r.offset)], r.offset)
	r.offset += int64(n)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

func (r *volumeReader) Close() error { return r.file.Close() }

func (v volumes) verify(_ context.Context, f file) error {
	info, err := os.Stat(v.path(f.Location))
	if absent(err) || err == nil && describe(f.Location, info) != f {
		return f.changed()
	}
	if err != nil {
		return readError(f.Location, err)
	}
	return nil
}

func (v volumes) localPath(ctx context.Context, f file, _ string) (string, error) {
	return v.path(f.Location), v.verify(ctx, f)
}

func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func readError(l location.Location, err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return wire.Fatalf(wire.ReasonAccessDenied, "user %d may not read %s; set runAsUser or fsGroup in the podTemplate", os.Geteuid(), l)
	}
	return fmt.Errorf("reading %s: %w", l, err)
}
