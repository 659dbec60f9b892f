package formats

import (
	"regexp"

	"github.com/millrace-dev/millrace/internal/data/storage"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// group makes a task of each group that read.groupBy finds, in the order of their first files.
func group(read *wire.Read, files []storage.Piece) ([]storage.Split, error) {
	by, err := regexp.Compile(read.GetGroupBy())
	if err != nil {
		return nil, err
	}
	var groups []storage.Split
	var names []string
	indexOf := map[string]int{}
	for _, f := range files {
		name, err := groupOf(by, f.String())
		if err != nil {
			return nil, err
		}
		if _, known := indexOf[name]; !known {
			indexOf[name], groups, names = len(groups), append(groups, nil), append(names, name)
		}
		groups[indexOf[name]] = append(groups[indexOf[name]], f)
	}
	for i, g := range groups {
		if want := int(read.GetFilesPerTask()); want > 0 && len(g) != want {
			return nil, wire.Fatalf(wire.ReasonBadInput, "read.filesPerTask is %d, but the group %q has %d, starting with %s; "+
				"add or remove files, or change read.groupBy", want, names[i], len(g), g[0])
		}
		if len(g) > maxFilesPerSplit {
			return nil, wire.Fatalf(wire.ReasonLimitExceeded, "the group %q has %d files, and a task takes at most %d; change read.groupBy",
				names[i], len(g), maxFilesPerSplit)
		}
	}
	return groups, nil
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
