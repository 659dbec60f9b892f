package mapjob

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/millrace-dev/millrace/internal/protocol/references"
)

const (
	itemReference  = "$(MILLRACE_ITEM)"
	filesReference = "$(MILLRACE_FILES)/"
)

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
		if err := r.refuseParallelSyntax(argument); err != nil {
			return nil, false, err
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
