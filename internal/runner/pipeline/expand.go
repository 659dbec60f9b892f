package pipeline

import (
	"slices"
	"strings"

	"github.com/millrace-dev/millrace/internal/protocol/references"
)

func expand(text string, env []string) string {
	return references.Expand(text, func(name string) (string, bool) { return Lookup(env, name) })
}

// Lookup returns the value of a variable in env, and whether the variable is set.
func Lookup(env []string, name string) (string, bool) {
	for _, variable := range slices.Backward(env) {
		if key, value, _ := strings.Cut(variable, "="); key == name {
			return value, true
		}
	}
	return "", false
}
