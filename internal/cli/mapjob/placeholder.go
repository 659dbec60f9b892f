package mapjob

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

const defaultPlaceholder = "{}"

// These programs run text that they are given. An item must never become part of that text, or a file named
// `; rm -r .` would be run.
var (
	shells       = regexp.MustCompile(`^(ba|da|z|k|a|fi)?sh$`)
	interpreters = regexp.MustCompile(`^(perl|python|ruby|node|php|lua|Rscript|duckdb|sqlite|psql)[0-9.]*$`)
	// filters take their text as the first argument that is no option.
	filters = regexp.MustCompile(`^([gmn]?awk|sed|[jy]q)$`)
)

var (
	// plainText looks like a file's name, an address or an option, such as out/.txt.
	plainText  = regexp.MustCompile(`^[\pL\pN_./:@,+=%~-]*$`)
	scriptFile = regexp.MustCompile(`^\S+\.(sh|bash|py|pl|rb|[cm]?js|php|lua|R)$`)
	// textOption comes before the text of a shell or an interpreter, as -c and -ne do.
	textOption = regexp.MustCompile(`^-[a-z]*[ce]$`)
	// valueOption comes before a filter's variable, separator or file.
	valueOption = regexp.MustCompile(`^-[vFf]$`)
)

func (r *Request) placeholder() string { return cmp.Or(r.Placeholder, defaultPlaceholder) }

// parallelPlaceholder matches GNU parallel's other placeholders, but not a shell's ${#}.
var parallelPlaceholder = regexp.MustCompile(`(?:^|[^$])(\{(?:\.|/|//|/\.|#|%)\})`)

// refuseParallelSyntax keeps what GNU parallel would replace from passing as plain text, which would give a wrong result.
// Someone who has chosen a placeholder is not writing for parallel.
func (r *Request) refuseParallelSyntax(argument string) error {
	switch match := parallelPlaceholder.FindStringSubmatch(argument); {
	case r.Placeholder != "":
	case argument == ":::" || argument == "::::":
		return errors.New(`map has no :::; pipe the items in, as in: printf '%s\n' a b | map -- echo`)
	case match != nil:
		return fmt.Errorf(`map replaces only {}, and not %s; a shell can derive it, as in sh -c 'convert "$1" "${1%%.*}.png"' sh {}, `+
			"and $MILLRACE_INDEX is the task's number. If you mean that text itself, choose another placeholder with -I", match[1])
	}
	return nil
}

// splitAtPlaceholders leaves a program's text whole, since {} means something of its own in most languages. before
// are the earlier arguments.
func (r *Request) splitAtPlaceholders(argument string, before []string) ([]string, error) {
	pieces := strings.Split(argument, r.placeholder())
	// A placeholder that stands alone asks for the item as it is, even in sh -c {}.
	if len(pieces) == 1 || argument == r.placeholder() {
		return pieces, nil
	}
	isPlain, isText := plainText.MatchString(strings.Join(pieces, "")), false
	for i, earlier := range before {
		program := path.Base(earlier)
		if !mayBeText(program, before[i+1:], argument, isPlain) {
			continue
		} else if isPlain || r.Placeholder != "" || shells.MatchString(program) { // These can only mean the item.
			return nil, fmt.Errorf("%s is inside the text of a program, where an item or a file's name could be run as code; "+
				`read the variable instead, as in sh -c 'wc -l "$MILLRACE_ITEM"', or pass it as an argument, as in sh -c 'wc -l "$1"' sh %[1]s`, r.placeholder())
		}
		isText = true
	}
	if isText {
		return []string{argument}, nil
	}
	return pieces, nil
}

// mayBeText reports whether a program may run an argument that comes after some earlier ones. An argument that looks
// plain counts only where the program expects its text.
func mayBeText(program string, earlier []string, argument string, isPlain bool) bool {
	previous := ""
	var operands []string
	for _, word := range earlier {
		if !strings.HasPrefix(word, "-") && previous != "-v" && previous != "-F" {
			operands = append(operands, word)
		}
		previous = word
	}
	switch {
	case filters.MatchString(program):
		isFirstOperand := len(operands) == 0 && !strings.HasPrefix(argument, "-")
		return !valueOption.MatchString(previous) && (!isPlain || isFirstOperand || previous == "-e")
	case shells.MatchString(program) || interpreters.MatchString(program):
		// What follows a script's file, or Python's module, is for that script.
		runsFile := len(earlier) > 1 && earlier[0] == "-m" ||
			len(operands) > 0 && scriptFile.MatchString(operands[0]) && !slices.ContainsFunc(earlier[:slices.Index(earlier, operands[0])], textOption.MatchString)
		return !runsFile && (!isPlain || textOption.MatchString(previous))
	}
	return false
}
