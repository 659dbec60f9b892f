package files

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/millrace-dev/millrace/internal/files/bucket"
)

// In S3, publishing records its progress in two objects of the staging area. commitName names the
// plan, or is empty if Clean came first. clearedName says that the old output is gone, so that any
// _SUCCESS is the new one.
const clearedName = "cleared"

// s3Publisher is one run of Publish.
type s3Publisher struct {
	*s3Target
	plan plan
	// planned has the size of each key of the output.
	planned map[string]int64
	// retracted records that this run deleted _SUCCESS.
	retracted bool
}

func (t *s3Target) publish(ctx context.Context) error {
	r := s3Publisher{s3Target: t, planned: map[string]int64{}}
	var err error
	if r.plan, err = t.begin(ctx); err == nil {
		err = r.rollForward(ctx)
	}
	if err != nil {
		// Only a publisher that has finished takes the staging area away.
		if !errors.Is(t.present(ctx), errNoStaging) {
			return err
		}
		err = r.confirm(ctx)
	}
	return errors.Join(err, t.removeStaging(ctx))
}

// begin claims the commit for the sealed plan, and returns the plan that holds it.
func (t *s3Target) begin(ctx context.Context) (plan, error) {
	if err := t.present(ctx); err != nil {
		return nil, err
	}
	sealed, err := t.bucket.Exists(ctx, t.staging+t.sealedName())
	if sealed {
		err = t.bucket.PutIfAbsent(ctx, t.staging+commitName, []byte(t.sealedName()))
	}
	if err != nil {
		return nil, err
	}
	content, err := t.read(ctx, commitName)
	if len(content) > 0 {
		content, err = t.read(ctx, string(content))
	}
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(content) == 0 {
		return nil, t.lost("the plan")
	}
	if err != nil {
		return nil, err
	}
	var p plan
	return p, json.Unmarshal(content, &p)
}

func (r *s3Publisher) rollForward(ctx context.Context) error {
	for _, f := range r.plan {
		r.planned[r.prefix+string(f.Name)] = f.Size
	}
	if err := r.clear(ctx); err != nil {
		return err
	}
	published, err := r.bucket.Exists(ctx, r.prefix+successName)
	if !published && err == nil {
		err = r.install(ctx)
	}
	if err != nil {
		return err
	}
	// A publisher that was killed may have left half a copy.
	return r.bucket.AbortUploads(ctx, r.prefix, r.isPlanned)
}

func (r *s3Publisher) isPlanned(key string) bool {
	_, ok := r.planned[key]
	return ok
}

// clear deletes the old output, _SUCCESS first, but for the keys that the copies replace anyway.
func (r *s3Publisher) clear(ctx context.Context) error {
	// What is listed is old only if, afterwards, nobody has got further.
	old, err := r.oldObjects(ctx, -1)
	if err != nil {
		return err
	}
	if cleared, err := r.bucket.Exists(ctx, r.staging+clearedName); cleared || err != nil {
		return err
	}
	if err := r.present(ctx); err != nil {
		return err
	}
	if len(old) > 0 && !r.overwrite {
		return r.notEmpty(strings.TrimPrefix(old[0], r.prefix))
	}
	success := r.prefix + successName
	if r.retracted = slices.Contains(old, success); r.retracted {
		if err := r.bucket.Delete(ctx, success); err != nil {
			return err
		}
	}
	old = slices.DeleteFunc(old, func(key string) bool { return r.isPlanned(key) || key == success })
	if err := r.deleteAll(ctx, old); err != nil {
		return err
	}
	return r.bucket.Put(ctx, r.staging+clearedName, nil)
}

func (r *s3Publisher) install(ctx context.Context) error {
	err := inParallel(ctx, requestsAtOnce, len(r.plan), func(ctx context.Context, i int) error {
		f := r.plan[i]
		err := r.bucket.Copy(ctx, r.staging+f.Staged, r.prefix+string(f.Name), f.Size)
		if errors.Is(err, fs.ErrNotExist) {
			return r.lost(string(f.Name))
		}
		return err
	})
	if err != nil {
		return err
	}
	return r.bucket.Put(ctx, r.prefix+successName, nil)
}

// confirm makes sure that someone else has published. Empty objects all look alike, so no condition could
// keep this run, if it was delayed, from deleting their _SUCCESS for the old one. It then puts it back.
func (r *s3Publisher) confirm(ctx context.Context) error {
	if published, err := r.bucket.Exists(ctx, r.prefix+successName); published || err != nil {
		return err
	}
	if !r.retracted {
		return r.lost("everything")
	}
	missing := len(r.planned)
	for o, err := range r.bucket.List(ctx, r.prefix) {
		if err != nil {
			return err
		}
		if size, ok := r.planned[o.Key]; ok && size == o.Size {
			missing--
		}
	}
	if missing > 0 {
		return r.lost("everything")
	}
	return r.bucket.Put(ctx, r.prefix+successName, nil)
}

func (t *s3Target) clean(ctx context.Context) error {
	err := t.present(ctx)
	if err == nil {
		err = t.finishOrForbidCommit(ctx)
	}
	if err != nil && !errors.Is(err, errNoStaging) && !isFatal(err) {
		return err
	}
	return ignore(t.removeStaging(ctx), bucket.ErrNoBucket)
}

func (t *s3Target) finishOrForbidCommit(ctx context.Context) error {
	// A bucket at its quota may refuse this, and needs cleaning all the more.
	_ = t.bucket.PutIfAbsent(ctx, t.staging+commitName, nil)
	planName, err := t.read(ctx, commitName)
	if len(planName) > 0 {
		return t.publish(ctx)
	}
	return ignore(err, fs.ErrNotExist)
}

func (t *s3Target) removeStaging(ctx context.Context) error {
	if err := t.remove(ctx, openName); err != nil {
		return err
	}
	if err := t.bucket.AbortUploads(ctx, t.staging, func(key string) bool { return strings.HasPrefix(key, t.staging) }); err != nil {
		return err
	}
	var keys []string
	for o, err := range t.bucket.List(ctx, t.staging) {
		if err != nil {
			return err
		}
		keys = append(keys, o.Key)
	}
	return t.deleteAll(ctx, keys)
}

// deleteAll makes a request for each key: servers disagree on the checksum that a batch needs.
func (t *s3Target) deleteAll(ctx context.Context, keys []string) error {
	return inParallel(ctx, requestsAtOnce, len(keys), func(ctx context.Context, i int) error {
		return t.bucket.Delete(ctx, keys[i])
	})
}
