package wire

import (
	"fmt"
	"regexp"
	"strings"
)

// maxShortBytes bounds the item or file in a message, so that the cause which follows it is not cut off.
const maxShortBytes = 300

// ShortInput returns one short line for the Name of a TaskInput.
func ShortInput(name string) string {
	first, rest, several := strings.Cut(name, "\n")
	if len(first) > maxShortBytes {
		// The end of a path says most about it.
		first = strings.ToValidUTF8(first[:maxShortBytes/2]+"..."+first[len(first)-maxShortBytes/2:], "")
	}
	switch more := strings.Count(rest, "\n") + 1; {
	case !several:
		return first
	case !strings.Contains(first, "://") && strings.Contains(rest, "://"): // A group comes before its files' addresses.
		return first + " (" + ShortInput(rest) + ")"
	case more == 1:
		return first + " and 1 more file"
	default:
		return fmt.Sprintf("%s and %d more files", first, more)
	}
}

// packedFiles matches what ShortInput says of several files within a message, unless they are a group.
var packedFiles = regexp.MustCompile(` and \d+ more files?[,:] `)

// NamesPackedFiles reports whether a message is about a task whose files need not have been read together.
func NamesPackedFiles(message string) bool { return packedFiles.MatchString(message) }

// DescribeInput adds a partition's hot key, if it has one, to what ShortInput returned.
func DescribeInput(short string, hot *HotKey) string {
	if hot == nil || short == "" {
		return short
	}
	return fmt.Sprintf("%s (key %q is about %d%% of it)", short, hot.GetKey(), hot.GetPercent())
}

// NameTask is how messages refer to a task, given what DescribeInput returned.
func NameTask(index uint32, input string) string {
	if input == "" {
		return fmt.Sprintf("task %d", index)
	}
	return fmt.Sprintf("task %d, input %s", index, input)
}

// FailureNote is the line that ends a failed attempt's log.
func FailureNote(attempt uint32, cause, input string) string {
	note := fmt.Sprintf("attempt %d: %s", attempt, cause)
	if input != "" {
		note += "; its input is " + input
	}
	return note
}
