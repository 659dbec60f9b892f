package pipeline

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// turnsErrexitOff matches `set +e` in its usual spellings.
var turnsErrexitOff = regexp.MustCompile(`\bset\s[^\n;&|]*(\+[a-zA-Z]*e|\+[a-zA-Z]*o\s+errexit)`)

// strictSubstitutions starts each $(...) of a script with `set -e`, for shells that switch errexit off
// there and have no option to keep it on. It adds no line, so the shell's messages keep their line numbers.
// A script that says `set +e` is returned unchanged, as is a script that cannot be parsed here.
func strictSubstitutions(script string) string {
	tree, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil || turnsErrexitOff.MatchString(script) {
		return script
	}
	var starts []int
	tested := map[syntax.Node]bool{}
	syntax.Walk(tree, func(node syntax.Node) bool {
		for _, condition := range conditions(node) {
			tested[condition] = true
		}
		if substitution, ok := node.(*syntax.CmdSubst); ok && mayGoOn(substitution) {
			at := int(substitution.Left.Offset())
			for _, opening := range []string{"$(", "`"} {
				if strings.HasPrefix(script[at:], opening) {
					starts = append(starts, at+len(opening))
				}
			}
		}
		return !tested[node]
	})
	slices.Sort(starts)
	var strict strings.Builder
	copied := 0
	for _, start := range starts {
		strict.WriteString(script[copied:start] + "set -e; ")
		copied = start
	}
	return strict.String() + script[copied:]
}

// conditions returns the statements whose failure a node tests for. `set -e` does not hold in them.
func conditions(node syntax.Node) []*syntax.Stmt {
	switch node := node.(type) {
	case *syntax.IfClause:
		return node.Cond
	case *syntax.WhileClause:
		return node.Cond
	case *syntax.BinaryCmd:
		if node.Op == syntax.AndStmt || node.Op == syntax.OrStmt {
			return []*syntax.Stmt{node.X}
		}
	case *syntax.Stmt:
		if node.Negated {
			return []*syntax.Stmt{node}
		}
	}
	return nil
}

// mayGoOn reports whether a substitution could run more after a failure. It is false for $(<file),
// $(jobs) and $(trap), which lose their special meaning if anything is added to them.
func mayGoOn(substitution *syntax.CmdSubst) bool {
	if len(substitution.Stmts) != 1 {
		return len(substitution.Stmts) > 1
	}
	command := substitution.Stmts[0].Cmd
	if call, ok := command.(*syntax.CallExpr); ok && len(call.Args) > 0 {
		return !slices.Contains([]string{"jobs", "trap"}, call.Args[0].Lit())
	}
	return command != nil
}
