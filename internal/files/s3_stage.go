package files

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/millrace-dev/millrace/internal/files/bucket"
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

func (t *s3Target) inspect(ctx context.Context) error {
	old, err := t.oldObjects(ctx, 1)
	switch {
	case errors.Is(err, bucket.ErrNoBucket):
		return t.notWritable("%v", err)
	case len(old) > 0 && !t.overwrite:
		return t.notEmpty(strings.TrimPrefix(old[0], t.prefix))
	}
	return err
}

// oldObjects returns the keys that the output would replace; no more than `most`, unless that is negative.
func (t *s3Target) oldObjects(ctx context.Context, most int) ([]string, error) {
	var keys []string
	for o, err := range t.bucket.List(ctx, t.prefix) {
		if err != nil {
			return nil, err
		}
		top, _, _ := strings.Cut(strings.TrimPrefix(o.Key, t.prefix), "/")
		if o.Key == t.prefix || isBookkeeping(top) || o.IsFolderMarker() && !t.overwrite {
			continue
		}
		if keys = append(keys, o.Key); len(keys) == most {
			break
		}
	}
	return keys, nil
}

func (t *s3Target) prepare(ctx context.Context) error {
	// Credentials that cannot read or delete would otherwise fail the job only once it commits.
	_, err := t.bucket.Exists(ctx, t.staging+openName)
	if err == nil {
		err = t.remove(ctx, "absent")
	}
	if err == nil {
		err = t.bucket.Put(ctx, t.staging+openName, nil)
	}
	if isFatal(err) || errors.Is(err, bucket.ErrNoBucket) {
		return t.notWritable("%v", err)
	}
	return err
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
