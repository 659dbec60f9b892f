package files

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/millrace-dev/millrace/internal/data/files/bucket"
)

// openName marks a staging area as in use. It is written first and deleted first.
const openName = "open"

// s3Target stages under the output's own prefix, so that it needs no rights elsewhere.
type s3Target struct {
	output
	bucket bucket.Bucket
	// prefix starts the keys of the output, and staging those of the staging area.
	prefix, staging string
}

func (b buckets) target(o output) (*s3Target, error) {
	to, err := b.bucket(o.folder)
	prefix := strings.TrimPrefix(o.folder.Path+"/", "/")
	return &s3Target{output: o, bucket: to, prefix: prefix, staging: prefix + o.stagingName + "/"}, err
}

func (t *s3Target) present(ctx context.Context) error {
	open, err := t.bucket.Exists(ctx, t.staging+openName)
	if !open && err == nil {
		return errNoStaging
	}
	return err
}

func (t *s3Target) create(ctx context.Context, name string, _ bool) (upload, error) {
	return t.bucket.Create(ctx, t.staging+name), nil
}

func (t *s3Target) putManifest(ctx context.Context, name string, content []byte) error {
	return t.bucket.Put(ctx, t.staging+name, content)
}

func (t *s3Target) remove(ctx context.Context, name string) error {
	return t.bucket.Delete(ctx, t.staging+name)
}

func (t *s3Target) sizes(ctx context.Context) (map[string]int64, error) {
	sizes := map[string]int64{}
	for o, err := range t.bucket.List(ctx, t.staging+t.inputs) {
		if err != nil {
			return nil, err
		}
		sizes[strings.TrimPrefix(o.Key, t.staging)] = o.Size
	}
	return sizes, nil
}

func (t *s3Target) read(ctx context.Context, name string) ([]byte, error) {
	return t.bucket.Get(ctx, t.staging+name)
}

func (t *s3Target) freeze(ctx context.Context, p plan) error {
	// Only huge files are copied in parts, so a server that cannot do it is not refused until there is one.
	if slices.ContainsFunc(p, func(f stagedFile) bool { return f.Size > t.bucket.Limits.CopyPart }) {
		if err := t.try(ctx, t.bucket.CopyInParts); err != nil {
			return err
		}
	}
	content, err := json.Marshal(p)
	if err != nil {
		return err
	}
	if err := t.bucket.PutIfAbsent(ctx, t.staging+t.sealedName(), content); err != nil {
		return err
	}
	if err = t.present(ctx); errors.Is(err, errNoStaging) {
		return errors.Join(err, t.remove(ctx, t.sealedName()))
	}
	return err
}
