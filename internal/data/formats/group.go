package formats

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/millrace-dev/millrace/internal/data/storage"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// Groups returns the files that must be read together, in the order of their first files. Without read.groupBy, each is alone.
func Groups[F fmt.Stringer](read *wire.Read, files []F) (groups [][]F, err error) {
	if read.GetGroupBy() == "" {
		return slices.Collect(slices.Chunk(files, 1)), nil
	}
	by, err := regexp.Compile(read.GetGroupBy())
	if err != nil {
		return nil, err
	}
	indexOf := map[string]int{}
	for _, f := range files {
		name, err := groupOf(by, f.String())
		if err != nil {
			return nil, err
		}
		if _, known := indexOf[name]; !known {
			indexOf[name], groups = len(groups), append(groups, nil)
		}
		groups[indexOf[name]] = append(groups[indexOf[name]], f)
	}
	return groups, nil
}

// group makes a task of each group that read.groupBy finds.
func group(read *wire.Read, files []storage.Piece) (splits []storage.Split, err error) {
	groups, err := Groups(read, files)
	for _, g := range groups {
		want := int(read.GetFilesPerTask())
		if splits = append(splits, g); (want == 0 || len(g) == want) && len(g) <= maxFilesPerSplit {
			continue
		}
		name, _ := groupItem(read, g[0].String()) // Groups has found it.
		if want > 0 {
			return nil, wire.Fatalf(wire.ReasonBadInput, "read.filesPerTask is %d, but the group %q has %d, starting with %s; "+
				"add or remove files, or change read.groupBy", want, *name, len(g), g[0])
		}
		return nil, wire.Fatalf(wire.ReasonLimitExceeded, "the group %q has %d files, and a task takes at most %d; change read.groupBy",
			*name, len(g), maxFilesPerSplit)
	}
	return splits, err
}

func groupOf(by *regexp.Regexp, address string) (string, error) {
	if found := by.FindStringSubmatch(address); len(found) > 1 && found[1] != "" {
		return found[1], nil
	}
	return "", wire.Fatalf(wire.ReasonBadInput, "read.groupBy finds no group in %s; narrow read.paths, or change the expression", address)
}

// groupItem returns the item of the task that has this file.
func groupItem(read *wire.Read, address string) (*string, error) {
	by, err := regexp.Compile(read.GetGroupBy())
	if err != nil {
		return nil, err
	}
	name, err := groupOf(by, address)
	return &name, err
}
