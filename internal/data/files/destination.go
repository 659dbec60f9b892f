package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/millrace-dev/millrace/internal/protocol/location"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const (
	successName   = "_SUCCESS"
	stagingPrefix = wire.StagingPrefix
	// trialName starts the names under which Check and Seal try things out in the staging area.
	trialName = "trial."
)

// Destination is one stage's `write`. Its life is Check, any number of attempts, Seal and then
// Publish, or Clean at any point. Each of them may be killed and repeated, in any pod.
type Destination struct {
	output
	target      target
	tasks       uint32
	compression wire.Write_Compression
}

// output is what every kind of storage needs to know of a Destination.
type output struct {
	folder    location.Location
	overwrite bool
	// stagingName names the staging area, which is the Job's and the stage's alone.
	stagingName string
	// inputs starts the name of all that is staged, so that output of other inputs is never seen.
	inputs string
}

// target is a kind of storage, as writing sees it. Names are those of a flat staging area.
type target interface {
	// inspect fails if the folder cannot take the output. It changes nothing.
	inspect(ctx context.Context) error
	// prepare creates the staging area, which nothing else does, and tries in it each operation
	// that freeze and publish will use.
	prepare(ctx context.Context) error
	// rivals names the other staging areas whose folder is this one, or lies inside or above it.
	rivals(ctx context.Context) ([]string, error)
	// present returns errNoStaging if there is no staging area.
	present(ctx context.Context) error

	create(ctx context.Context, name string, executable bool) (upload, error)
	// putManifest makes the manifest, and the files created before it, durable.
	putManifest(ctx context.Context, name string, content []byte) error
	remove(ctx context.Context, name string) error
	// sizes lists the names that start with the inputs.
	sizes(ctx context.Context) (map[string]int64, error)
	read(ctx context.Context, name string) ([]byte, error)

	// freeze makes sure that the storage can take the plan's files, and stores the plan, unless
	// there is one for these inputs.
	freeze(ctx context.Context, p plan) error
	publish(ctx context.Context) error
	clean(ctx context.Context) error
}

// upload is a staged file that is being written. It ends with Commit, or else with Abort.
type upload interface {
	io.Writer
	Commit() error
	Abort()
}

var errNoStaging = errors.New("its staging area is not there: the job has ended, or the path is not on a volume that all its pods share")

// Destination returns the `write` of the work's stage. It does no I/O.
func (s *Storage) Destination(work *wire.Work) (*Destination, error) {
	write := work.GetWrite()
	folder, err := location.Parse(write.GetPath())
	if err != nil {
		return nil, wire.Fatalf(wire.ReasonOutputNotWritable, "%v", err)
	}
	o := output{
		folder:      folder,
		overwrite:   write.GetOverwrite(),
		stagingName: wire.StagingName(work.GetJobUid(), work.GetStage()),
		inputs:      fmt.Sprintf("%016x", work.GetOutput().GetInputs()),
	}
	d := &Destination{output: o, tasks: work.GetTasks(), compression: write.GetCompression()}
	if folder.Scheme == location.S3 {
		d.target, err = s.buckets.target(o)
	} else {
		d.target = s.volumes.target(o)
	}
	return d, err
}

// Check makes sure that the output could be published, and creates the staging area.
// If it fails fatally, it has changed nothing.
//
// It returns the names of the other staging areas whose folder overlaps this one. Only the storage
// can tell those, since links and mounts give one folder many names.
// A writer looks after it has made its own area, so of any two at least one finds the other.
func (d *Destination) Check(ctx context.Context) (rivals []string, err error) {
	if err := d.target.inspect(ctx); err != nil {
		return nil, d.explain(err)
	}
	if err := d.target.prepare(ctx); err != nil {
		return nil, d.explain(err)
	}
	areas, err := d.target.rivals(ctx)
	slices.Sort(areas)
	return slices.DeleteFunc(areas, func(area string) bool { return area == d.stagingName }), d.explain(err)
}

// Publish puts the sealed files in place, then _SUCCESS, and removes the staging area.
// It only rolls forward, and several may run at once. If it fails, all that is staged remains.
func (d *Destination) Publish(ctx context.Context) error {
	return d.explain(d.target.publish(ctx))
}

// Clean removes the staging area. If a Publish has begun, Clean finishes it first, or else removes nothing.
func (d *Destination) Clean(ctx context.Context) error {
	return d.explain(d.target.clean(ctx))
}

// explain names the folder in an error of the storage.
func (o output) explain(err error) error {
	if err == nil || isFatal(err) {
		return err
	}
	return fmt.Errorf("writing %s: %w", o.folder, err)
}

func isFatal(err error) bool {
	failure, ok := errors.AsType[*wire.Failure](err)
	return ok && failure.GetClass() == wire.Failure_CLASS_FATAL
}

func (o output) notWritable(format string, args ...any) error {
	return wire.Fatalf(wire.ReasonOutputNotWritable, "cannot write %s: %s", o.folder, fmt.Sprintf(format, args...))
}

func (o output) lost(what string) error {
	return wire.Fatalf(wire.ReasonBadOutput, "cannot publish %s: %s is missing from its staging area %s", o.folder, what, o.stagingName)
}

// isBookkeeping reports whether a path in the output folder is no part of any output, old or new.
func isBookkeeping(name string) bool {
	return strings.HasPrefix(name+"/", "lost+found/") || strings.Contains("/"+name, "/"+stagingPrefix)
}
