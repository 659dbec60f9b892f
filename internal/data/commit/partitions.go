package commit

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/millrace-dev/millrace/internal/data/table"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// This file decides what `overwrite` replaces in an output that has partitions: those that the plan has files in.

func (o output) replacesPartitions() bool { return o.overwrite && len(o.partitionBy) > 0 }

// partitions returns the folders that the plan's parts are in.
func (p plan) partitions() (folders []string) {
	for _, name := range p.names() {
		if name != FailedName {
			folders = append(folders, path.Dir(name))
		}
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

// splitByPartition divides the old files into those that the plan replaces and those that stay. It fails if one is not
// in a partition like the plan's, since its rows might then be in the output twice.
func (o output) splitByPartition(old []string, p plan) (replaced, staying []string, err error) {
	partitions := p.partitions()
	for _, name := range old {
		_, isReplaced := slices.BinarySearch(partitions, path.Dir(name))
		switch base := path.Base(name); {
		case isReplaced || name == SuccessName || name == FailedName:
			replaced = append(replaced, name)
		case strings.HasPrefix(base, ".") || strings.HasPrefix(base, "_") || strings.HasSuffix(name, "/"):
			// Neither another engine's checksums and summaries nor an empty folder has rows.
			staying = append(staying, name)
		case !o.isInPartition(name):
			return nil, nil, wire.Fatalf(wire.ReasonOutputNotEmpty,
				"write.overwrite cannot replace single partitions of %s: it holds %q, which is not partitioned by %s; choose another path, or empty the folder",
				o.folder, name, strings.Join(o.partitionBy, " and "))
		default:
			staying = append(staying, name)
		}
	}
	return replaced, staying, nil
}

func (o output) isInPartition(name string) bool {
	folders := table.FoldersOf(name)
	slices.Reverse(folders)
	return !strings.HasSuffix(name, "/") && strings.Count(name, "/") == len(folders) && slices.EqualFunc(folders, o.partitionBy, func(f table.Folder, column string) bool { return f.Name == column })
}

// keepsOldRows reports whether some of the folder's rows stay beside the plan's. What they lack must then stay listed.
func (d *Destination) keepsOldRows(ctx context.Context, p plan) (bool, error) {
	if !d.replacesPartitions() {
		return d.appends(), nil
	}
	old, err := d.replaceable(ctx, d.target)
	if err != nil {
		return false, err
	}
	_, staying, err := d.splitByPartition(old, p)
	return slices.ContainsFunc(staying, d.isInPartition), err
}
