package files

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/millrace-dev/millrace/internal/data/files/bucket"
)

// In S3, publishing records its progress in two objects of the staging area. commitName names the
// plan, or is empty if Clean came first. clearedName says that the old _SUCCESS is gone, so that any
// _SUCCESS is the new one.
const clearedName = "cleared"

// s3Publisher is one run of Publish.
type s3Publisher struct {
	*s3Target
	plan plan
	// planned has the size of each key of the output.
	planned map[string]int64
	// marked records that this run wrote unfinishedName, and retracted that it deleted _SUCCESS.
	marked, retracted bool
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
		if err = r.confirm(ctx); err == nil && r.marked {
			err = t.bucket.Delete(ctx, t.prefix+unfinishedName)
		}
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
	if err := r.retract(ctx); err != nil {
		return err
	}
	published, err := r.bucket.Exists(ctx, r.prefix+successName)
	if !published && err == nil {
		err = r.install(ctx)
	}
	if err == nil {
		err = r.bucket.Delete(ctx, r.prefix+unfinishedName)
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

// retract deletes the old _SUCCESS, once the whole of the new output is known to be there to follow it.
func (r *s3Publisher) retract(ctx context.Context) error {
	// What is listed is old only if, afterwards, nobody has got further.
	old, obstacle := r.replaceable(ctx, r)
	if obstacle == nil {
		obstacle = r.checkStaged(ctx)
	}
	if cleared, err := r.bucket.Exists(ctx, r.staging+clearedName); cleared || err != nil {
		return err
	}
	if err := cmp.Or(obstacle, r.present(ctx)); err != nil {
		return err
	}
	if list := unfinishedList(old, r.plan); len(list) > 0 {
		r.marked = true
		if err := r.bucket.Put(ctx, r.prefix+unfinishedName, list); err != nil {
			return err
		}
	}
	if r.retracted = slices.Contains(old, successName); r.retracted {
		if err := r.bucket.Delete(ctx, r.prefix+successName); err != nil {
			return err
		}
	}
	// Servers that keep objects as files cannot have a file and a folder of one name.
	if err := r.deleteOld(ctx, slices.DeleteFunc(old, r.plan.leavesRoomFor())); err != nil {
		return err
	}
	return r.bucket.Put(ctx, r.staging+clearedName, nil)
}

func (r *s3Publisher) checkStaged(ctx context.Context) error {
	sizes, err := r.sizes(ctx)
	if err != nil {
		return err
	}
	for _, f := range r.plan {
		if _, staged := sizes[f.Staged]; !staged {
			return r.lost(string(f.Name))
		}
	}
	return nil
}

// leavesRoomFor returns a test of whether an old file can stay while the plan's files are put beside it.
func (p plan) leavesRoomFor() func(name string) bool {
	files, folders := slices.Sorted(slices.Values(p.names())), p.folders()
	return func(name string) bool {
		_, taken := slices.BinarySearch(folders, name)
		for dir := path.Dir(name); dir != "." && !taken; dir = path.Dir(dir) {
			_, taken = slices.BinarySearch(files, dir)
		}
		return !taken
	}
}

// install copies the new output in, and only then deletes what is left of the old.
func (r *s3Publisher) install(ctx context.Context) error {
	err := inParallel(ctx, requestsAtOnce, len(r.plan), func(ctx context.Context, i int) error {
		f := r.plan[i]
		err := r.bucket.Copy(ctx, r.staging+f.Staged, r.prefix+string(f.Name), f.Size)
		if errors.Is(err, fs.ErrNotExist) {
			return r.lost(string(f.Name))
		}
		return err
	})
	if err == nil && r.overwrite {
		err = r.sweep(ctx)
	}
	if err != nil {
		return err
	}
	return r.putSuccess(ctx)
}

func (r *s3Publisher) sweep(ctx context.Context) error {
	old, err := r.replaceable(ctx, r)
	// Once the staging area is gone, what was listed may be a later job's.
	if err := cmp.Or(err, r.present(ctx)); err != nil {
		return err
	}
	return r.deleteOld(ctx, slices.DeleteFunc(old, func(name string) bool { return name == successName || r.isPlanned(r.prefix+name) }))
}

func (r *s3Publisher) deleteOld(ctx context.Context, names []string) error {
	keys := make([]string, len(names))
	for i, name := range names {
		keys[i] = r.prefix + name
	}
	return r.deleteAll(ctx, keys)
}

func (r *s3Publisher) putSuccess(ctx context.Context) error {
	content, err := successContent(r, r.plan)
	if err != nil {
		return err
	}
	return r.bucket.Put(ctx, r.prefix+successName, content)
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
	return r.putSuccess(ctx)
}

func (t *s3Target) clean(ctx context.Context) error {
	err := t.present(ctx)
	if err == nil {
		// An empty commit keeps any Publish from beginning. A bucket at its quota may refuse it, and
		// needs cleaning all the more.
		_ = t.bucket.PutIfAbsent(ctx, t.staging+commitName, nil)
		var planName []byte
		if planName, err = t.read(ctx, commitName); len(planName) > 0 {
			return t.publish(ctx)
		}
	}
	if err := ignore(err, errNoStaging, fs.ErrNotExist, bucket.ErrNoBucket); err != nil {
		return err
	}
	return ignore(t.removeStaging(ctx), bucket.ErrNoBucket)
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
