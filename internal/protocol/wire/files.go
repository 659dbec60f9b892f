package wire

import (
	"slices"
	"strings"
)

// NamedFiles returns the names of those of a Job's files that a command or script mentions, as NAME, ./NAME or a path
// under $MILLRACE_FILES.
func NamedFiles(files map[string]string, command []string, script string) (names []string) {
	if len(files) == 0 {
		return nil
	}
	isGap := func(r rune) bool { return strings.ContainsRune(" \t\r\n\"'`;&|<>(){}=", r) }
	for _, word := range slices.Concat(command, strings.FieldsFunc(strings.Join(command, " ")+" "+script, isGap)) {
		for _, prefix := range []string{"$MILLRACE_FILES", "./", "/"} {
			word = strings.TrimPrefix(word, prefix)
		}
		if _, isFile := files[word]; isFile && !slices.Contains(names, word) {
			names = append(names, word)
		}
	}
	return names
}
