package commit

import (
	"cmp"
	"context"
	"io/fs"
	"slices"

	"github.com/millrace-dev/millrace/internal/data/storage"
)

// This file has the steps in a bucket that only `append` takes. A _SUCCESS proves nothing here, since a delayed
// publisher of an earlier append may have written it. Instead each staged file is deleted once it is copied,
// so those that remain are the work that is left.

// add moves in the files that are still staged, and then writes _SUCCESS.
func (r *bucketPublisher) add(ctx context.Context) error {
	staged, err := r.sizes(ctx)
	if err != nil {
		return err
	}
	left := slices.DeleteFunc(slices.Clone(r.plan), func(f stagedFile) bool {
		_, found := staged[f.Staged]
		return !found
	})
	if len(left) > 0 {
		if err := r.checkStaging(ctx); err != nil {
			return err
		}
		if err := r.deleteSuccess(ctx); err != nil {
			return err
		}
	}
	err = storage.InParallel(ctx, storage.RequestsAtOnce, len(left), func(ctx context.Context, i int) error { return r.moveIn(ctx, left[i]) })
	// The files are also gone if someone has deleted the staging area, which must not count as success.
	if err := cmp.Or(err, r.checkStaging(ctx)); err != nil {
		return err
	}
	if err := r.putSuccess(ctx); err != nil {
		return err
	}
	r.deletedSuccess = false
	return nil
}

func (r *bucketPublisher) moveIn(ctx context.Context, f stagedFile) error {
	size, err := r.checkVacant(ctx, r, f)
	if err == nil {
		// If the staged file has gone, another publisher has moved it.
		err = ignore(r.bucket.Copy(ctx, r.staging+f.Staged, r.prefix+string(f.Name), f.Size), fs.ErrNotExist)
	}
	// The name was free before clearedName was written, so a file of this size is another publisher's copy.
	if err != nil && size != f.Size {
		return err
	}
	return r.remove(ctx, f.Staged)
}

// keepSuccess writes _SUCCESS again if a delayed publisher has just deleted it. One that deletes it
// after unfinishedName has gone puts it back itself.
func (r *bucketPublisher) keepSuccess(ctx context.Context) error {
	if published, err := r.exists(ctx, r.prefix+SuccessName); published || err != nil {
		return err
	}
	return r.add(ctx)
}
