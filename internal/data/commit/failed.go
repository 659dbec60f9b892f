package commit

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/zeebo/xxh3"

	"github.com/millrace-dev/millrace/internal/data/writers"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// FailedName is the file that lists the input which an output lacks. It is published like any other, and so before _SUCCESS.
const FailedName = "_FAILED"

// Gaps is what an output lacks. The zero value is for a whole one.
type Gaps struct {
	// Absent are the stage's tasks that have staged nothing.
	Absent *roaring.Bitmap
	// List writes the content of _FAILED. It is nil if there is to be no such file.
	List func(io.Writer) error
}

// addFailed stages _FAILED if the output needs a new one, and adds it to a plan.
func (d *Destination) addFailed(ctx context.Context, p plan, list func(io.Writer) error) (plan, error) {
	repeatsOld, err := d.keepsOldFailed(ctx, p)
	switch {
	case err != nil:
		return nil, err
	case list == nil && (!repeatsOld || d.appends()):
		return p, nil
	case list == nil:
		list = func(io.Writer) error { return nil }
	}
	if slices.ContainsFunc(p, func(f stagedFile) bool { return strings.HasPrefix(string(f.Name)+"/", FailedName+"/") }) {
		return nil, wire.Fatalf(wire.ReasonBadOutput, "a task left %q for %s, but that name is needed for the list of failed tasks", FailedName, d.folder)
	}
	f := stagedFile{Staged: d.inputs + "." + rand.Text() + ".failed", Name: []byte(FailedName)}
	upload, err := d.target.create(ctx, f.Staged, false)
	if err != nil {
		return nil, err
	}
	buffered := bufio.NewWriter(writers.Func(func(b []byte) (int, error) {
		f.Size += int64(len(b))
		return upload.Write(b)
	}))
	var lines io.Writer = buffered
	if d.replacesPartitions() { // The same job may be run again and again.
		lines = withoutRepeats(buffered)
	}
	if repeatsOld {
		f.Repeats, err = d.copyOldFailed(ctx, lines)
	}
	if err == nil {
		err = cmp.Or(list(lines), buffered.Flush())
	}
	if err != nil {
		upload.Abort()
		return nil, err
	}
	return append(p, f), cmp.Or(upload.Commit(), d.removeIfLate(ctx, f.Staged))
}

// keepsOldFailed reports whether the folder's _FAILED, if it has one, is still needed for rows that stay.
func (d *Destination) keepsOldFailed(ctx context.Context, p plan) (bool, error) {
	if !d.replacesPartitions() {
		return d.appends(), nil
	}
	staying, err := d.stayingParts(ctx, p)
	if err != nil || len(staying) == 0 {
		return false, err
	}
	_, err = d.target.sizeOf(ctx, FailedName)
	return err == nil, ignore(err, fs.ErrNotExist)
}

// withoutRepeats passes on each whole line once.
func withoutRepeats(to io.Writer) io.Writer {
	var partial []byte
	seen := map[xxh3.Uint128]bool{}
	return writers.Func(func(b []byte) (n int, err error) {
		for piece := range bytes.Lines(b) {
			if partial = append(partial, piece...); piece[len(piece)-1] != '\n' {
				break
			}
			if hash := xxh3.Hash128(partial); !seen[hash] && err == nil {
				seen[hash] = true
				_, err = to.Write(partial)
			}
			partial = partial[:0]
		}
		return len(b), err
	})
}

// copyOldFailed writes the folder's _FAILED, if it has one, and returns its size.
func (d *Destination) copyOldFailed(ctx context.Context, to io.Writer) (int64, error) {
	old, err := d.target.openOutput(ctx, FailedName)
	if errors.Is(err, fs.ErrPermission) {
		return 0, d.notWritable("its %s cannot be extended: %v", FailedName, err)
	} else if err != nil {
		return 0, ignore(err, fs.ErrNotExist)
	}
	defer func() { _ = old.Close() }()
	last := byte('\n')
	size, err := io.Copy(writers.Func(func(b []byte) (int, error) {
		if len(b) > 0 {
			last = b[len(b)-1]
		}
		return to.Write(b)
	}), old)
	if err == nil && last != '\n' { // Someone has edited the file.
		_, err = io.WriteString(to, "\n")
	}
	return size, err
}
