// Package spelling finds the name that a user has probably meant. Its entry points are [Nearest] and [Hint].
package spelling

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the name that is most like a misspelt one, or "" if none is close. Case counts for nothing.
func Nearest[Name ~string](written Name, names []Name) (nearest Name) {
	// Two letters that are swapped are two edits. Half of a short word must be right.
	most := min(max(2, len(written)/3), len(written)/2)
	for _, name := range names {
		if edits := levenshtein.ComputeDistance(strings.ToLower(string(written)), strings.ToLower(string(name))); edits <= most {
			nearest, most = name, edits-1
		}
	}
	return nearest
}

// Hint asks whether the nearest name was meant, or else lists the names. It is the remedy in an error.
func Hint[Name ~string](written Name, names []Name) string {
	if nearest := Nearest(written, names); nearest != "" {
		return "did you mean " + string(nearest) + "?"
	}
	return "write " + Either(names)
}

// Either lists names as "a, b or c".
func Either[Name ~string](names []Name) string {
	var list strings.Builder
	for i, name := range names {
		if i > 0 && i == len(names)-1 {
			list.WriteString(" or ")
		} else if i > 0 {
			list.WriteString(", ")
		}
		list.WriteString(string(name))
	}
	return list.String()
}
