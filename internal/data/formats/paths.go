package formats

import (
	"context"
	"io"
	"path"
	"strings"

	"github.com/millrace-dev/millrace/internal/data/storage"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// checkPathIsALine refuses a file whose path a command would take for two.
func checkPathIsALine(f storage.File) error {
	given := f.Path
	if f.InBucket() {
		given = path.Base(given)
	}
	if strings.ContainsAny(given, "\r\n") {
		return wire.Fatalf(wire.ReasonBadInput, "%q has a line break in its name, so its path cannot be given as a line; rename it, or use format Bytes", f)
	}
	return nil
}

// openPaths makes the input a list of the split's files, one path a line.
func (r reading) openPaths(ctx context.Context, in *Input, split storage.Split, scratch string) error {
	paths := make([]string, len(split))
	err := storage.InParallel(ctx, storage.RequestsAtOnce, len(split), func(ctx context.Context, i int) (err error) {
		paths[i], err = r.storage.Source(split[i].Location).LocalPath(ctx, split[i].File, scratch)
		return err
	})
	if err != nil {
		return err
	}
	if r.read.GetGroupBy() != "" {
		in.Item, err = groupItem(r.read, split[0].String())
	} else if r.read.GetSplitSize() == 0 && r.read.GetFilesPerTask() <= 1 {
		in.Item = &paths[0]
	}
	in.ReadCloser = pathList{strings.NewReader(strings.Join(paths, "\n") + "\n"), func() error {
		return storage.InParallel(ctx, storage.RequestsAtOnce, len(split), func(ctx context.Context, i int) error {
			return r.storage.VerifyRead(ctx, split[i])
		})
	}}
	return err
}

type pathList struct {
	io.Reader
	verify func() error
}

func (p pathList) Close() error { return p.verify() }
