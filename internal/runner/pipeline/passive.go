package pipeline

import (
	"regexp"
	"slices"
	"strings"

	"github.com/millrace-dev/millrace/internal/runner/process"
)

var (
	wrappedSleep = regexp.MustCompile(`^(\S*/)?((ba|da)?sh -c|timeout \S+) sleep [\w.]+$`)
	followOption = regexp.MustCompile(`^(-[[:alnum:]]*[fF]|--follow)`)
)

// isSleep reports whether a leftover is sleep, or runs that and nothing else.
func isSleep(leftover process.Leftover) bool {
	return leftover.Name == "sleep" || wrappedSleep.MatchString(strings.Join(leftover.Args, " "))
}

// isPassive reports whether a leftover has no work of its own to finish: a sleep that no script waits
// for, a server with no connection, or a tail that follows a file.
func isPassive(leftover process.Leftover, all []process.Leftover) bool {
	if isSleep(leftover) {
		return !slices.ContainsFunc(all, func(other process.Leftover) bool { return other.PID == leftover.Parent })
	}
	if leftover.Name == "tail" {
		return slices.ContainsFunc(leftover.Args, followOption.MatchString)
	}
	return isAgent(leftover) || leftover.Listens && !leftover.Connected
}

// isAgent goes by the name, since these servers may hide their sockets.
func isAgent(leftover process.Leftover) bool {
	return leftover.Name == "ssh-agent" || leftover.Name == "gpg-agent"
}

// allDependOn reports whether every leftover remains only because of the passive ones: as their
// descendant, as the reader of their pipe, or as the parent of any such process. Any other leftover
// may still need the passive ones, so they must not be stopped yet.
func allDependOn(passive, leftovers []process.Leftover) bool {
	descendant, waiting, pipes := map[int]bool{}, map[int]bool{}, map[process.PipeID]bool{}
	for _, leftover := range passive {
		descendant[leftover.PID] = true
	}
	for rest := slices.Clone(leftovers); len(rest) > 0; {
		before := len(rest)
		rest = slices.DeleteFunc(rest, func(leftover process.Leftover) bool {
			descendant[leftover.PID] = descendant[leftover.PID] || descendant[leftover.Parent]
			if leftover.Connected || !descendant[leftover.PID] && !waiting[leftover.PID] && !pipes[leftover.Stdin] {
				return false
			}
			waiting[leftover.Parent] = true
			for _, pipe := range leftover.Pipes {
				pipes[pipe] = true
			}
			return true
		})
		if len(rest) == before {
			return false
		}
	}
	return true
}
