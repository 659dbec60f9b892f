package planner

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

func checkShuffle(shuffle *v1alpha1.Shuffle) error {
	if shuffle == nil {
		return nil
	}
	keyed := shuffle.By == v1alpha1.ByHash || shuffle.By == v1alpha1.ByRange
	ordered := keyed || shuffle.By == v1alpha1.BySingle
	switch {
	case shuffle.Partitions > 0 && !keyed && shuffle.By != v1alpha1.ByRoundRobin:
		return fmt.Errorf("shuffle.partitions does not apply to %s", shuffle.By)
	case len(shuffle.Key) > 0 && !keyed && shuffle.Aggregate == nil:
		return fmt.Errorf("shuffle.key does not apply to %s", shuffle.By)
	case len(shuffle.SortBy) > 0 && !ordered:
		return fmt.Errorf("shuffle.sortBy does not apply to %s", shuffle.By)
	case shuffle.Unsorted && (shuffle.By != v1alpha1.ByHash || len(shuffle.SortBy) > 0):
		return errors.New("shuffle.unsorted needs by: Hash and no sortBy")
	case strings.Contains(shuffle.Separator, "\n"):
		return errors.New("shuffle.separator cannot hold a newline")
	case shuffle.Separator == `\t`:
		return errors.New(`shuffle.separator is a backslash and a t; for a tab, leave it out or write "\t" in double quotes`)
	case shuffle.Aggregate != nil && !ordered:
		return fmt.Errorf("shuffle.aggregate does not apply to %s", shuffle.By)
	case shuffle.SplitHotKeys && !keyed:
		return fmt.Errorf("shuffle.splitHotKeys does not apply to %s", shuffle.By)
	}
	return cmp.Or(checkAggregate(shuffle), checkSplitHotKeys(shuffle))
}

func checkAggregate(shuffle *v1alpha1.Shuffle) error {
	switch {
	case shuffle.Aggregate == nil:
		return nil
	case len(shuffle.SortBy) > 0:
		return errors.New("shuffle.sortBy does not apply with aggregate, which leaves one line for each key; sort those in a further step")
	case shuffle.SplitHotKeys:
		return errors.New("shuffle.splitHotKeys does not apply with aggregate, which leaves no key hot")
	case utf8.RuneCountInString(shuffle.Separator) > 1 || strings.ContainsAny(shuffle.Separator, `0123456789.-\N`):
		return errors.New(`shuffle.aggregate needs a separator of one character that is no part of a number or of \N`)
	case slices.ContainsFunc(shuffle.Key, func(field int32) bool { return field > v1alpha1.MaxColumns }):
		return fmt.Errorf("with aggregate, shuffle.key can name only the first %d fields", v1alpha1.MaxColumns)
	}
	for _, result := range shuffle.Aggregate {
		if result.Op != v1alpha1.OpCount && result.Field == 0 {
			return fmt.Errorf("shuffle.aggregate has a %s with no field", result.Op)
		}
	}
	return nil
}

func checkSplitHotKeys(shuffle *v1alpha1.Shuffle) error {
	switch {
	case !shuffle.SplitHotKeys:
	case shuffle.Partitions > 0:
		return errors.New("shuffle.splitHotKeys needs the number of tasks to follow the data; remove shuffle.partitions")
	case shuffle.By == v1alpha1.ByRange && len(shuffle.Key) > 0 && len(shuffle.SortBy) > 0:
		return errors.New("shuffle.splitHotKeys would break the order of a Range with both key and sortBy; put the key's fields first in sortBy, and remove key")
	}
	return nil
}

// checkKeys makes sure that the keys of a step's parents can be equal. It does not require joinKeys: the API does,
// because only the API can tell a new Job from one that was stored before joinKeys was required.
func checkKeys(s *step) error {
	if s.Shuffle == nil {
		return nil
	}
	fields := max(len(s.Shuffle.Key), 1)
	for _, name := range slices.Sorted(maps.Keys(s.Shuffle.JoinKeys)) {
		if !slices.Contains(s.Join, name) {
			return fmt.Errorf("shuffle.joinKeys names %q, which is not in join; the steps in from have shuffle.key", name)
		}
		if key := s.Shuffle.JoinKeys[name]; len(key) != fields {
			return fmt.Errorf("shuffle.joinKeys.%s has length %d and the key length %d, so no two keys could be equal", name, len(key), fields)
		}
	}
	for _, e := range s.inputs {
		if e.parent.files && e.shuffle != nil && (e.shuffle.Aggregate != nil || e.shuffle.SplitHotKeys) {
			return fmt.Errorf("shuffle.aggregate and shuffle.splitHotKeys need lines, and %s gives Files", e.parent.Name)
		}
		if !e.parent.files || e.shuffle == nil || len(e.shuffle.Key) == 0 {
			continue
		}
		// With a join, the separator may be meant for the lines of another parent.
		if !slices.Equal(e.shuffle.Key, []int32{1}) || (e.shuffle.Separator != "" && len(s.Join)+len(e.shuffle.SortBy) == 0) {
			return fmt.Errorf("the key of a file of %s is the whole first part of its path, and cannot be cut into fields; "+
				"have that step put each file in a folder named after its key", e.parent.Name)
		}
	}
	return nil
}
