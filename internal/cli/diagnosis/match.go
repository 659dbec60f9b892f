package diagnosis

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-dev/millrace/internal/protocol/location"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

var byteRange = regexp.MustCompile(` \(bytes \d+ to \d+\)$`)

// WithInput returns the tasks that have this item or file. If there are none, it takes wanted as a pattern for the
// end of a file's address: a base name, a path, or a glob as in read.paths.
func WithInput(tasks []Task, wanted string) ([]Task, error) {
	named := wire.NameInput(wanted).Name
	if exact := having(tasks, func(part string) bool { return part == wanted || part == named || fileOf(part) == wanted }); exact != nil {
		return exact, nil
	}
	if literal := having(tasks, func(part string) bool { return strings.HasSuffix(fileOf(part), "/"+wanted) }); literal != nil {
		return literal, nil
	}
	globs, err := location.Compile(wanted)
	if err != nil {
		return nil, fmt.Errorf("no task has the input %q, and it is not a valid pattern: %w", wanted, err)
	}
	matches := func(file string) bool {
		return slices.ContainsFunc(globs, func(glob location.Glob) bool { return glob.Matches(file) })
	}
	return having(tasks, func(part string) bool {
		file := path.Clean(fileOf(part)) // A glob has one slash for the two of an address.
		if !strings.Contains(wanted, "/") {
			return matches(path.Base(file))
		}
		for more := true; more; _, file, more = strings.Cut(file, "/") {
			if matches(file) {
				return true
			}
		}
		return false
	}), nil
}

func having(tasks []Task, matches func(part string) bool) (found []Task) {
	for _, task := range tasks {
		if slices.ContainsFunc(task.Parts, matches) || (task.Parts == nil && task.Input != "" && matches(task.Input)) {
			found = append(found, task)
		}
	}
	return found
}

// fileOf undoes the quotes that a part may have been given, and removes its byte range.
func fileOf(part string) string {
	if strings.HasPrefix(part, `"`) {
		if plain, err := strconv.Unquote(part); err == nil {
			part = plain
		}
	}
	if strings.HasSuffix(part, ")") {
		return byteRange.ReplaceAllString(part, "")
	}
	return part
}
