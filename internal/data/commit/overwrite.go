package commit

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// This file decides what `overwrite` may delete: the output of one job, and nothing else.

const (
	// unfinishedName is a file that lists the old and the new output while a folder has no _SUCCESS.
	// If publishing never finishes, the list lets the next job tell these files from a user's.
	// An append cannot afford to list the old files, so it lists the _SUCCESS that stood for them.
	unfinishedName = stagingPrefix + "unfinished"
	// namesShown is how many foreign files an error names.
	namesShown = 3
)

// partPattern matches the names of parts, with or without an append's stamp. They need no list to be recognised.
var partPattern = regexp.MustCompile(`^part-([0-9]{8,}(T[0-9]{6})?-[0-9a-f]{8}-)?[0-9]{5,}(\.csv|\.jsonl|\.parquet)?(\.gz|\.zst)?$`)

// outputFolder is the place that a job publishes to, as it is now.
type outputFolder interface {
	// walk calls visit with the path of each file in the folder, until it returns false.
	// It leaves out the paths for which isBookkeeping holds.
	walk(ctx context.Context, visit func(name string) bool) error
	// readOutput returns a small file of the folder, or fs.ErrNotExist.
	readOutput(ctx context.Context, name string) ([]byte, error)
	// openOutput is like readOutput, for a file of any size.
	openOutput(ctx context.Context, name string) (io.ReadCloser, error)
	// sizeOf returns the size of a file, or fs.ErrNotExist. A folder is no file.
	sizeOf(ctx context.Context, name string) (int64, error)
	hasFolder(ctx context.Context, name string) (bool, error)
	// isRoot reports whether the folder is a whole bucket or volume.
	isRoot() (bool, error)
}

// admit fails if the folder cannot take the plan. It returns the files that publishing would delete, and a list that
// stands for the output that stays, in the form of unfinishedName.
func (o output) admit(ctx context.Context, folder outputFolder, p plan) (old []string, kept []byte, err error) {
	if o.appends() {
		if kept, err = o.appendable(ctx, folder); err == nil {
			err = o.checkRoom(ctx, folder, p)
		}
		return nil, kept, err
	}
	if old, err = o.replaceable(ctx, folder); err != nil || !o.replacesPartitions() {
		return old, nil, err
	}
	old, staying, err := o.splitByPartition(old, p)
	return old, formatNames(staying), err
}

// replaceable returns the files that publishing would delete, or fails if it may not delete them all.
func (o output) replaceable(ctx context.Context, folder outputFolder) (old []string, err error) {
	var held *ownership
	if o.overwrite {
		if held, err = ownershipOf(ctx, folder); err != nil {
			return nil, err
		}
	}
	return o.owned(ctx, folder, held)
}

// owned returns the folder's files, or fails if any is not part of its output. If held is nil, none is.
func (o output) owned(ctx context.Context, folder outputFolder, held *ownership) (files []string, err error) {
	var foreign []string
	err = folder.walk(ctx, func(name string) bool {
		if held != nil && held.owns(name) {
			files = append(files, name)
		} else {
			foreign = append(foreign, name)
		}
		return len(foreign) <= namesShown
	})
	if len(foreign) > 0 {
		return nil, o.notEmpty(foreign, held != nil && held.root)
	}
	return files, err
}

// ownership tells which files belong to the output that a folder holds.
type ownership struct {
	// marked is set if the folder has a _SUCCESS, or an append has taken it away.
	marked, root bool
	listed       map[string]bool
}

func ownershipOf(ctx context.Context, folder outputFolder) (*ownership, error) {
	root, err := folder.isRoot()
	if err != nil {
		return nil, err
	}
	// A publisher writes unfinishedName before it removes _SUCCESS, so reading in the opposite order cannot miss both.
	success, err := folder.readOutput(ctx, SuccessName)
	if ignore(err, fs.ErrNotExist) != nil {
		return nil, err
	}
	marked := err == nil
	unfinished, err := folder.readOutput(ctx, unfinishedName)
	if ignore(err, fs.ErrNotExist) != nil {
		return nil, err
	}
	listed := parseNames(string(unfinished) + "\n" + string(success))
	return &ownership{marked: marked || listed[SuccessName], root: root, listed: listed}, nil
}

func (w *ownership) owns(name string) bool {
	if path.Base(name) == SuccessName {
		return name == SuccessName || w.listed[name]
	}
	// People keep other things in a root, so there the output is only the files that _SUCCESS lists.
	return w.marked && !w.root || w.listed[name] || partPattern.MatchString(name)
}

func (o output) notEmpty(foreign []string, root bool) error {
	slices.Sort(foreign)
	shown := make([]string, min(len(foreign), namesShown))
	for i := range shown {
		shown[i] = strconv.Quote(foreign[i])
	}
	held := strings.Join(shown, ", ")
	if len(foreign) > namesShown {
		held += " and more"
	}
	why := "it has no _SUCCESS, so it is no job's output"
	switch {
	case o.appends():
		return wire.Fatalf(wire.ReasonOutputNotEmpty,
			"write.append will not add to %s: %s; it holds %s; choose a folder of its own for the output, or remove these yourself", o.folder, why, held)
	case !o.overwrite:
		return wire.Fatalf(wire.ReasonOutputNotEmpty,
			"%s is not empty: it holds %s; choose another path, or set write.overwrite if that is an earlier job's output", o.folder, held)
	case slices.ContainsFunc(foreign, func(name string) bool { return path.Base(name) == SuccessName }):
		why = "it has another job's output inside it"
	case root:
		why = "it is the root of a volume or bucket, with files that no job published there"
	}
	return wire.Fatalf(wire.ReasonOutputNotEmpty,
		"write.overwrite will not replace %s: %s; it holds %s; choose a folder of its own for the output, or remove these yourself", o.folder, why, held)
}

// unfinishedList returns the content of unfinishedName, which is empty if no list is needed.
func (o output) unfinishedList(old []string, kept []byte, p plan) []byte {
	names := append(p.names(), old...)
	if o.replacesPartitions() { // A folder is empty for a moment if all of its partitions are replaced.
		for _, folder := range p.folders() {
			names = append(names, folder+"/")
		}
	}
	return slices.Concat(kept, formatNames(names))
}

// successContent returns what _SUCCESS holds. It is empty, except in a root, where it lists the files.
func successContent(folder outputFolder, kept []byte, p plan) ([]byte, error) {
	if root, err := folder.isRoot(); !root {
		return nil, err
	}
	return formatNames(slices.AppendSeq(p.names(), maps.Keys(parseNames(string(kept))))), nil
}

// formatNames lists the names in quotes, one a line. It leaves out _SUCCESS and parts, which are recognised by name.
func formatNames(names []string) (list []byte) {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if name != SuccessName && !partPattern.MatchString(name) {
			list = fmt.Appendf(list, "%q\n", name)
		}
	}
	return list
}

// parseNames skips lines that are not quoted names, since other tools put reports of their own in _SUCCESS.
func parseNames(list string) map[string]bool {
	names := map[string]bool{}
	for line := range strings.SplitSeq(list, "\n") {
		if name, err := strconv.Unquote(line); err == nil {
			names[name] = true
		}
	}
	return names
}
