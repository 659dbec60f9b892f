package commit

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/millrace-dev/millrace/internal/data/parts"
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
		switch {
		case isReplaced || name == SuccessName || name == FailedName:
			replaced = append(replaced, name)
		case !isBesideRows(name) && !o.isInPartition(name):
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
	return strings.Count(name, "/") == len(folders) && slices.EqualFunc(folders, o.partitionBy, func(f table.Folder, column string) bool { return f.Name == column })
}

// stayingParts returns the old files whose rows stay beside the plan's. It fails if the two would not make one table.
func (d *Destination) stayingParts(ctx context.Context, p plan) ([]string, error) {
	old, err := d.replaceable(ctx, d.target)
	if err != nil {
		return nil, err
	}
	_, staying, err := d.splitByPartition(old, p)
	staying = slices.DeleteFunc(staying, func(name string) bool { return !d.isInPartition(name) || isBesideRows(name) })
	partitions := p.partitions()
	for _, name := range staying {
		usual := d.usualFolder(name)
		if _, replaced := slices.BinarySearch(partitions, usual); replaced {
			return nil, wire.Fatalf(wire.ReasonOutputNotEmpty, "write.overwrite cannot replace the partition %s of %s, which another tool has spelt %s; rename or remove that folder",
				usual, d.folder, path.Dir(name))
		}
		if !parts.MayHaveFormat(name, d.write.GetFormat()) {
			return nil, wire.Fatalf(wire.ReasonOutputNotEmpty,
				"write.overwrite would leave %q in %s, beside parts of another format; choose another path, or empty the folder", name, d.folder)
		}
	}
	return staying, err
}

// usualFolder returns a file's partition as Millrace spells it.
func (d *Destination) usualFolder(name string) string {
	var usual []byte
	for _, folder := range slices.Backward(table.FoldersOf(name)) {
		columns := d.write.GetColumns()
		column := columns[slices.IndexFunc(columns, func(c *wire.Column) bool { return c.GetName() == folder.Name })]
		value, _, err := table.SpellerOf(column)(nil, folder.Field)
		if err != nil {
			return "" // No row of the plan can have this value.
		}
		usual = append(table.AppendFolder(usual, folder.Name, table.Unescape(value, new([]byte))), '/')
	}
	return strings.TrimSuffix(string(usual), "/")
}

// isBesideRows holds for another engine's checksums and summaries, and for an empty folder.
func isBesideRows(name string) bool {
	base := path.Base(name)
	return strings.HasPrefix(base, ".") || strings.HasPrefix(base, "_") || strings.HasSuffix(name, "/")
}
