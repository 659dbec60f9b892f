package pipeline

import (
	"slices"
	"strings"
)

// expand replaces $(NAME) as Kubernetes does in a container's command: $$ is one $, and a name that
// is not set stays as it is. Values are not expanded again.
func expand(text string, env []string) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, "$")
		if !found && out.Len() == 0 {
			return text
		}
		out.WriteString(before)
		if !found {
			return out.String()
		}
		name, rest, closed := strings.Cut(after, ")")
		if closed && strings.HasPrefix(name, "(") {
			value, set := Lookup(env, name[1:])
			if !set {
				value = "$" + name + ")"
			}
			out.WriteString(value)
			text = rest
		} else {
			out.WriteByte('$')
			text = strings.TrimPrefix(after, "$")
		}
	}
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
