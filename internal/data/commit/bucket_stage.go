package commit

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/millrace-dev/millrace/internal/data/storage"
)

// openName is the object whose presence means that a staging area exists. It is written first and deleted first.
const openName = "open"

// bucketTarget writes to any storage.Bucket. It stages under the output's own prefix, so that it needs no rights elsewhere.
type bucketTarget struct {
	output
	bucket storage.Bucket
	// copyPartBytes is the size above which a storage.Multipart bucket copies in parts.
	copyPartBytes int64
	// prefix starts the keys of the output, and staging those of the staging area.
	prefix, staging string
}

func newBucketTarget(s *storage.Storage, o output) (*bucketTarget, error) {
	to, err := s.Bucket(o.folder)
	prefix := strings.TrimPrefix(o.folder.Path+"/", "/")
	return &bucketTarget{output: o, bucket: to, copyPartBytes: s.PartSizes.Copy, prefix: prefix, staging: prefix + o.stagingName + "/"}, err
}

func (t *bucketTarget) exists(ctx context.Context, key string) (bool, error) {
	_, err := t.bucket.Stat(ctx, key)
	return err == nil, ignore(err, fs.ErrNotExist)
}

func (t *bucketTarget) abortUploads(ctx context.Context, prefix string, ours func(key string) bool) error {
	if multipart, ok := t.bucket.(storage.Multipart); ok {
		return multipart.AbortUploads(ctx, prefix, ours)
	}
	return nil
}

func (t *bucketTarget) checkName(name string) error { return t.bucket.CheckKey(t.prefix + name) }

func (t *bucketTarget) checkStaging(ctx context.Context) error {
	open, err := t.exists(ctx, t.staging+openName)
	if !open && err == nil {
		return ErrNoStaging
	}
	return err
}

func (t *bucketTarget) create(ctx context.Context, name string, _ bool) (storage.Upload, error) {
	return t.bucket.Create(ctx, t.staging+name), nil
}

func (t *bucketTarget) putManifest(ctx context.Context, name string, content []byte) error {
	return t.bucket.Put(ctx, t.staging+name, content)
}

func (t *bucketTarget) remove(ctx context.Context, name string) error {
	return t.bucket.Delete(ctx, t.staging+name)
}

func (t *bucketTarget) sizes(ctx context.Context) (map[string]int64, error) {
	return storage.Sizes(ctx, t.bucket, t.staging)
}

func (t *bucketTarget) read(ctx context.Context, name string) ([]byte, error) {
	return t.bucket.Get(ctx, t.staging+name)
}

func (t *bucketTarget) storePlan(ctx context.Context, p plan, content []byte) error {
	// Check does not try copying in parts, so that a server without it can still take output that has no huge file.
	multipart, ok := t.bucket.(storage.Multipart)
	if ok && slices.ContainsFunc(p, func(f stagedFile) bool { return f.Size > t.copyPartBytes }) {
		if err := t.try(ctx, multipart.CopyInParts); err != nil {
			return err
		}
	}
	if err := t.bucket.PutIfAbsent(ctx, t.staging+t.sealedName(), content); err != nil {
		return err
	}
	err := t.checkStaging(ctx)
	if errors.Is(err, ErrNoStaging) {
		return errors.Join(err, t.remove(ctx, t.sealedName()))
	}
	return err
}

func (t *bucketTarget) readPlan(ctx context.Context) ([]byte, error) {
	return t.read(ctx, t.sealedName())
}
