package commit

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/millrace-dev/millrace/internal/data/storage"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// This file decides what `append` may add to a folder. A stream appends to one for months, so a folder that is
// known to be an output is never listed.

func (o output) appends() bool { return o.stamp != "" }

// publishedName puts the stamp in the name of a part.
func (o output) publishedName(m *manifest, f stagedFile) string {
	partition, name := path.Split(string(f.Name))
	if !o.appends() || m.OwnNames || !partPattern.MatchString(name) {
		return string(f.Name)
	}
	return partition + partPrefix + o.stamp + "-" + strings.TrimPrefix(name, partPrefix)
}

// appendable fails unless the folder holds nothing but output, since a new _SUCCESS lets `overwrite` delete it all.
// It returns what unfinishedName must list for that output while _SUCCESS is away.
func (o output) appendable(ctx context.Context, folder outputFolder) (kept []byte, err error) {
	held, err := ownershipOf(ctx, folder)
	if err != nil {
		return nil, err
	}
	if !held.marked {
		if _, err = o.owned(ctx, folder, held); wire.IsFatal(err) {
			// Another writer may have just finished, and so both of its markers were missed.
			if now, unread := ownershipOf(ctx, folder); unread == nil && now.marked {
				held, err = now, nil
			}
		}
	}
	if kept = formatNames(slices.Collect(maps.Keys(held.listed))); held.marked {
		kept = fmt.Appendf(kept, "%q\n", SuccessName)
	}
	return kept, err
}

// checkRoom fails if the folder has something in the way of the plan's files or folders.
func (o output) checkRoom(ctx context.Context, folder outputFolder, p plan) error {
	folders := p.folders()
	err := storage.InParallel(ctx, storage.RequestsAtOnce, len(folders), func(ctx context.Context, i int) error {
		_, err := folder.sizeOf(ctx, folders[i])
		if err == nil {
			return o.taken("a file", folders[i])
		}
		return ignore(err, fs.ErrNotExist)
	})
	if err != nil {
		return err
	}
	return storage.InParallel(ctx, storage.RequestsAtOnce, len(p), func(ctx context.Context, i int) error {
		if found, err := folder.hasFolder(ctx, string(p[i].Name)); err != nil {
			return err
		} else if found {
			return o.taken("a folder", string(p[i].Name))
		}
		_, err := o.checkVacant(ctx, folder, p[i])
		return err
	})
}

// checkVacant fails if adding f would replace a file. It returns the size of that file, or else -1.
// Only _FAILED may be replaced, by one that repeats it.
func (o output) checkVacant(ctx context.Context, folder outputFolder, f stagedFile) (size int64, err error) {
	name := string(f.Name)
	size, err = folder.sizeOf(ctx, name)
	if err == nil && (name != FailedName || size > f.Repeats) {
		return size, o.taken("a file", name)
	}
	return -1, ignore(err, fs.ErrNotExist)
}

func (o output) taken(kind, name string) error {
	return wire.Fatalf(wire.ReasonBadOutput,
		"cannot append to %s: it already has %s %q, and write.append replaces nothing; give each job's files names of their own, or move that one away",
		o.folder, kind, name)
}
