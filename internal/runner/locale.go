package runner

import "github.com/millrace-dev/millrace/internal/runner/pipeline"

// localeCategories are the variables that LC_ALL outranks, and that outrank LANG.
var localeCategories = []string{
	"LC_ADDRESS", "LC_COLLATE", "LC_CTYPE", "LC_IDENTIFICATION", "LC_MEASUREMENT", "LC_MESSAGES",
	"LC_MONETARY", "LC_NAME", "LC_NUMERIC", "LC_PAPER", "LC_TELEPHONE", "LC_TIME",
}

// collateByBytes makes tools such as sort and join order text as a shuffle does, and leaves the rest
// of the locale as it is. Every command needs this, not only a shuffle's reader: a later step may join
// what an earlier step sorted with shuffled input.
func collateByBytes(environ []string) []string {
	all, _ := pipeline.Lookup(environ, "LC_ALL")
	if all != "" && all != "C" && all != "POSIX" {
		// LC_ALL would outrank LC_COLLATE. LANG means the same once no category is set.
		environ = append(without(without(environ, localeCategories...), "LC_ALL", "LANG"), "LANG="+all)
	}
	return append(without(environ, "LC_COLLATE"), "LC_COLLATE=C")
}
