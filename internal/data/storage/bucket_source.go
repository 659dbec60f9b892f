package storage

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
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/millrace-dev/millrace/internal/protocol/location"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// bucketSource is the Source of every Bucket.
type bucketSource struct{ *Storage }

func (b bucketSource) match(ctx context.Context, root location.Location, glob location.Glob) ([]File, error) {
	from, err := b.Bucket(root)
	if err != nil {
		return nil, err
	}
	var matched []File
	// s3fs marks a folder with an empty object. So isFolder records, for each empty object that matches, whether keys lie below it.
	isFolder := map[string]bool{}
	for o, err := range from.List(ctx, glob.Prefix()) {
		if errors.Is(err, ErrNoBucket) {
			return nil, wire.Fatalf(wire.ReasonNoInput, "%v", err)
		}
		if err != nil {
			return nil, err
		}
		for dir := o.Key; len(isFolder) > 0 && strings.Contains(dir, "/"); {
			dir = dir[:strings.LastIndexByte(dir, '/')]
			if _, listed := isFolder[dir]; listed {
				isFolder[dir] = true
			}
		}
		if !o.IsFolderMarker() && glob.Matches(o.Key) {
			f := File{Location: root, Size: o.Size, Version: o.Version, Modified: o.Modified}
			f.Path = o.Key
			matched = append(matched, f)
			if o.Size == 0 {
				isFolder[o.Key] = false
			}
		}
	}
	return slices.DeleteFunc(matched, func(f File) bool { return isFolder[f.Path] }), nil
}

func (f File) object() Object { return Object{Key: f.Path, Size: f.Size, Version: f.Version} }

func (b bucketSource) Open(ctx context.Context, f File, start, end int64) (io.ReadCloser, error) {
	from, err := b.Bucket(f.Location)
	if err != nil {
		return nil, err
	}
	return &download{ctx: ctx, bucket: from, file: f, offset: start, end: end, overrun: firstOverrun}, nil
}

func (b bucketSource) ReadRange(ctx context.Context, f File, p []byte, offset int64) error {
	from, err := b.Bucket(f.Location)
	if err != nil {
		return err
	}
	return readAndClose(&download{ctx: ctx, bucket: from, file: f, offset: offset, end: offset + int64(len(p))}, p)
}

func (b bucketSource) Verify(ctx context.Context, f File) error {
	from, err := b.Bucket(f.Location)
	if err != nil {
		return err
	}
	now, err := from.Stat(ctx, f.Path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && now != f.object() {
		return f.errChanged()
	}
	return err
}

func (b bucketSource) Gone(ctx context.Context, l location.Location) (bool, error) {
	from, err := b.Bucket(l)
	if err == nil {
		_, err = from.Stat(ctx, l.Path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return true, nil
	}
	return false, err
}

// LocalPath keeps the last name of the key, since commands may choose what to do by a file's name.
// Objects of one folder stay side by side, since commands look for an index beside its data.
func (b bucketSource) LocalPath(ctx context.Context, f File, scratch string) (string, error) {
	from, err := b.Open(ctx, f, 0, f.Size)
	if err != nil {
		return "", err
	}
	defer func() { _ = from.Close() }()
	folder, _ := path.Split(f.Root + "/" + f.Path)
	dir := filepath.Join(scratch, fmt.Sprintf("%s-%016x", f.Scheme.Name(), xxh3.HashString(folder)))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	name := path.Base(f.Path)
	if name == "." || name == ".." || len(name) > MaxNameBytes {
		return "", wire.Fatalf(wire.ReasonBadInput, "%s has a name that no file can have; use format Bytes", f)
	}
	to, err := os.Create(filepath.Join(dir, name))
	if err != nil {
		return "", err
	}
	_, err = io.Copy(to, from)
	if err = errors.Join(err, to.Close()); err != nil {
		return "", fmt.Errorf("downloading %s: %w", f, err)
	}
	return to.Name(), nil
}
