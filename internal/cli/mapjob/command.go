package mapjob

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/millrace-dev/millrace/internal/protocol/references"
)

const (
	defaultPlaceholder = "{}"
	itemReference      = "$(MILLRACE_ITEM)"
	filesReference     = "$(MILLRACE_FILES)/"
)

// Shells and interpreters run text that they are given. An item must never become part of that text, or a file named
// `; rm -r .` would be run.
var (
	shells       = regexp.MustCompile(`^(ba|da|z|k|a|fi)?sh$`)
	interpreters = regexp.MustCompile(`^([gmn]?awk|sed|[jy]q|perl|python|ruby|node|php|lua|Rscript|duckdb|sqlite|psql)[0-9.]*$`)
	// plainArgument is a file's name, an address or an option, such as out/{}.txt, and cannot be a program.
	plainArgument = regexp.MustCompile(`^[\pL\pN_./:@,+=%~-]*$`)
)

func (r *Request) placeholder() string { return cmp.Or(r.Placeholder, defaultPlaceholder) }

// command returns the step's command, and whether the placeholder was in it.
func (r *Request) command() (command []string, namesInput bool, err error) {
	if len(r.Command) == 0 || r.Command[0] == "" {
		return nil, false, errors.New("there is no command; put it after --, as in: map --read 'in/*.txt' -- wc -l")
	} else if first := r.Command[0]; len(r.Command) == 1 && strings.Contains(first, " ") && !strings.Contains(strings.Split(first, " ")[0], "/") {
		return nil, false, fmt.Errorf("the command runs with no shell, so %q would be the name of one program; leave out the quotes, or put sh -c before it", first)
	}
	for i, argument := range r.Command {
		if !utf8.ValidString(argument) {
			return nil, false, fmt.Errorf("the command's argument %q is not UTF-8 text", argument)
		}
		if name, isFile := r.shippedFile(argument); isFile {
			command = append(command, filesReference+references.Escape(name))
			continue
		}
		pieces, err := r.splitAtPlaceholders(argument, r.Command[:i])
		if err != nil {
			return nil, false, err
		}
		for i := range pieces {
			pieces[i] = references.Escape(pieces[i])
		}
		command, namesInput = append(command, strings.Join(pieces, itemReference)), namesInput || len(pieces) > 1
	}
	if r.Placeholder != "" && !namesInput {
		return nil, false, fmt.Errorf("-I %s: the command has no %[1]s", r.Placeholder)
	}
	return command, namesInput, nil
}

// shippedFile returns the name of the --file that an argument names. The command then finds it whatever folder it starts in.
func (r *Request) shippedFile(argument string) (name string, isFile bool) {
	name = path.Base(argument)
	return name, slices.ContainsFunc(r.FilePaths, func(given string) bool {
		return path.Base(given) == name && (argument == name || argument == "./"+name || path.Clean(argument) == path.Clean(given))
	})
}

// splitAtPlaceholders leaves a program's text whole, since {} means something of its own in most languages. before
// are the earlier arguments.
func (r *Request) splitAtPlaceholders(argument string, before []string) ([]string, error) {
	pieces := strings.Split(argument, r.placeholder())
	follows := func(programs *regexp.Regexp) bool {
		return slices.ContainsFunc(before, func(earlier string) bool { return programs.MatchString(path.Base(earlier)) })
	}
	switch {
	case len(pieces) == 1 || plainArgument.MatchString(strings.Join(pieces, "")) || !follows(shells) && !follows(interpreters):
		return pieces, nil
	case r.Placeholder == "" && !follows(shells):
		return []string{argument}, nil
	}
	return nil, fmt.Errorf("%s is inside the text of a program, where an item or a file's name could be run as code; "+
		`read the variable instead, as in sh -c 'wc -l "$MILLRACE_ITEM"', or pass it as an argument, as in sh -c 'wc -l "$1"' sh %[1]s`, r.placeholder())
}
