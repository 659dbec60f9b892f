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
	"strings"

	"github.com/millrace-dev/millrace/internal/data/files/bucket"
	"github.com/millrace-dev/millrace/internal/protocol/location"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// buckets is the source of s3:// paths.
type buckets struct {
	client func() (*bucket.Client, error)
}

func (b buckets) bucket(l location.Location) (bucket.Bucket, error) {
	client, err := b.client()
	return client.Bucket(l.Root), err
}

func (b buckets) match(ctx context.Context, root location.Location, glob location.Glob) ([]file, error) {
	from, err := b.bucket(root)
	if err != nil {
		return nil, err
	}
	var matched []file
	// empty tells of each empty object that matches whether keys lie below it, for s3fs marks a folder so.
	empty := map[string]bool{}
	for o, err := range from.List(ctx, glob.Prefix()) {
		if errors.Is(err, bucket.ErrNoBucket) {
			return nil, wire.Fatalf(wire.ReasonNoInput, "%v", err)
		}
		if err != nil {
			return nil, err
		}
		for dir := o.Key; len(empty) > 0 && strings.Contains(dir, "/"); {
			dir = dir[:strings.LastIndexByte(dir, '/')]
			if _, listed := empty[dir]; listed {
				empty[dir] = true
			}
		}
		if !o.IsFolderMarker() && glob.Matches(o.Key) {
			f := file{Location: root, size: o.Size, version: o.ETag}
			f.Path = o.Key
			matched = append(matched, f)
			if o.Size == 0 {
				empty[o.Key] = false
			}
		}
	}
	return slices.DeleteFunc(matched, func(f file) bool { return empty[f.Path] }), nil
}

func (f file) object() bucket.Object {
	return bucket.Object{Key: f.Path, Size: f.size, ETag: f.version}
}

func (b buckets) open(ctx context.Context, f file, start, end int64) (io.ReadCloser, error) {
	from, err := b.bucket(f.Location)
	if err != nil {
		return nil, err
	}
	return objectReader{from.Open(ctx, f.object(), start, end), f}, nil
}

// objectReader reports a failed If-Match as a change of the file.
type objectReader struct {
	io.ReadCloser
	file file
}

func (r objectReader) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	if errors.Is(err, bucket.ErrPrecondition) || errors.Is(err, fs.ErrNotExist) {
		err = r.file.changed()
	}
	return n, err
}

func (b buckets) verify(ctx context.Context, f file) error {
	from, err := b.bucket(f.Location)
	if err != nil {
		return err
	}
	now, err := from.Stat(ctx, f.Path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && now != f.object() {
		return f.changed()
	}
	return err
}

// localPath downloads the object under its own last name, which commands may go by.
func (b buckets) localPath(ctx context.Context, f file, scratch string) (string, error) {
	from, err := b.open(ctx, f, 0, f.size)
	if err != nil {
		return "", err
	}
	defer closeReader(from)
	dir, err := os.MkdirTemp(scratch, "s3-")
	if err != nil {
		return "", err
	}
	name := path.Base(f.Path)
	if name == "." || name == ".." || len(name) > maxNameBytes {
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
