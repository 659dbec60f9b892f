// Package references has [Expand], the rule for $(NAME) that the planner, the runner and the local cluster share with the kubelet.
package references

import (
	"regexp"
	"strings"
)

// Escape returns text that Expand turns into this text, whatever is set and whatever follows it.
// It doubles only the dollars that need it, so that `{ print $1 }` stays as people write it.
func Escape(text string) string {
	return dollarsThatExpand.ReplaceAllStringFunc(text, func(match string) string { return strings.ReplaceAll(match, "$", "$$") })
}

var dollarsThatExpand = regexp.MustCompile(`\$+(\(|$)|\$\$+`)

// Expand replaces $(NAME) as Kubernetes does in a container's command and env: $$ is one $, and a name that
// is not set stays as it is. Values are not expanded again.
func Expand(text string, lookUp func(name string) (value string, set bool)) string {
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
			value, set := lookUp(name[1:])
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
