package location

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
)

// maxAlternatives bounds what the braces of one pattern may expand to.
const maxAlternatives = 1024

// Glob is a pattern without braces. It is matched one name at a time, so that a walk of folders,
// a listing of keys and the planner's checks all agree.
//
// `*`, `?` and `[...]` match within a name and `**` matches any number of folders. A folder that
// matches stands for every file below it. Wildcards skip the files that tools leave beside data,
// unless the pattern spells out the part of the name that marks them.
type Glob struct {
	segments []segment
}

type segment struct {
	// pattern is in the syntax of path.Match. It is empty if the segment has no wildcard.
	pattern string
	// prefix is the text before the first wildcard.
	prefix string
}

func (s segment) anyFolders() bool { return s.pattern == "**" }

func (s segment) matches(name string) bool {
	if s.pattern == "" {
		return name == s.prefix
	}
	matched, _ := path.Match(s.pattern, name) // Compile has checked the syntax.
	return matched && !s.skips(name)
}

// matchesFolder never skips a partition for the end of its name, since that is a value in somebody's rows.
func (s segment) matchesFolder(name string) bool {
	if s.pattern == "" || !isPartition(name) || hidden(name) {
		return s.matches(name)
	}
	matched, _ := path.Match(s.pattern, name) // Compile has checked the syntax.
	return matched
}

// anyName is what a name must match below a folder that has matched.
var anyName = segment{pattern: "*"}

// QuoteGlob returns the pattern that matches text and nothing else, also between braces.
func QuoteGlob(text string) string { return globQuoter.Replace(text) }

var globQuoter = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`, `{`, `\{`, `}`, `\}`, `,`, `\,`)

// Compile returns one Glob for each alternative of the pattern's `{a,b}` lists.
func Compile(pattern string) ([]Glob, error) {
	alternatives, err := expandBraces(pattern, nil)
	if err != nil {
		return nil, err
	}
	globs := make([]Glob, len(alternatives))
	for i, alternative := range alternatives {
		for _, text := range names(alternative) {
			s, err := compileSegment(text)
			if err != nil {
				return nil, err
			}
			if s != (segment{prefix: "."}) {
				globs[i].segments = append(globs[i].segments, s)
			}
		}
	}
	return globs, nil
}

func compileSegment(text string) (segment, error) {
	var prefix []byte
	pattern := []byte(text)
	wild, inClass := false, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text):
			i++
		case c == '[' && !inClass:
			wild, inClass = true, true
			if strings.HasPrefix(text[i:], "[!") {
				pattern[i+1] = '^'
			}
		case c == ']':
			inClass = false
		case c == '*' || c == '?':
			wild = true
		}
		if !wild {
			prefix = append(prefix, text[i])
		}
	}
	if _, err := path.Match(string(pattern), ""); err != nil {
		return segment{}, fmt.Errorf("%q is not a valid pattern", text)
	}
	if wild {
		return segment{pattern: string(pattern), prefix: string(prefix)}, nil
	}
	if string(prefix) == ".." {
		return segment{}, errDotDot
	}
	return segment{prefix: string(prefix)}, nil
}

// expandBraces appends the pattern's alternatives to done.
func expandBraces(pattern string, done []string) ([]string, error) {
	var cuts []int // the offsets of the first outermost {, its commas and its }
	depth := 0
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case c == '{':
			if depth++; depth == 1 {
				cuts = append(cuts, i)
			}
		case c == ',' && depth == 1:
			cuts = append(cuts, i)
		case c == '}' && depth > 1:
			depth--
		case c == '}' && depth == 1:
			cuts = append(cuts, i)
			for n := range len(cuts) - 1 {
				var err error
				if done, err = expandBraces(pattern[:cuts[0]]+pattern[cuts[n]+1:cuts[n+1]]+pattern[i+1:], done); err != nil {
					return nil, err
				}
			}
			return done, nil
		}
	}
	if depth > 0 {
		return nil, errors.New("a { is not closed")
	}
	if len(done) == maxAlternatives {
		return nil, fmt.Errorf("its braces give more than %d alternatives", maxAlternatives)
	}
	return append(done, pattern), nil
}

// Prefix is the text that every matching path starts with.
func (g Glob) Prefix() string {
	var parts []string
	for _, s := range g.segments {
		parts = append(parts, s.prefix)
		if s.pattern != "" {
			break
		}
	}
	return strings.Join(parts, "/")
}

// Folder is the path that the pattern spells out before its first wildcard.
func (g Glob) Folder() string {
	if slices.ContainsFunc(g.segments, func(s segment) bool { return s.pattern != "" }) {
		folder, _ := path.Split(g.Prefix())
		return folder
	}
	return g.Prefix()
}

// Position is the state of matching a Glob on reaching some folder.
type Position struct {
	segments []segment
	// next lists the segments that may match the next name. The value len(segments) means that a folder above has matched.
	next []int
}

// Start is the position at the root.
func (g Glob) Start() Position {
	p := Position{segments: g.segments}
	p.add(0)
	return p
}

func (p *Position) add(i int) {
	if slices.Contains(p.next, i) {
		return
	}
	p.next = append(p.next, i)
	if i < len(p.segments) && p.segments[i].anyFolders() {
		p.add(i + 1)
	}
}

// Enter returns the position inside the folder of this name.
func (p Position) Enter(name string) Position {
	inside := Position{segments: p.segments}
	for _, i := range p.next {
		switch {
		case i == len(p.segments) || p.segments[i].anyFolders():
			if anyName.matchesFolder(name) {
				inside.add(i)
			}
		case p.segments[i].matchesFolder(name):
			inside.add(i + 1)
		}
	}
	return inside
}

// CanMatch reports whether anything in or below the folder can match.
func (p Position) CanMatch() bool { return len(p.next) > 0 }

// Accepts reports whether the folder's file of this name matches.
func (p Position) Accepts(name string) bool {
	return slices.ContainsFunc(p.next, func(i int) bool {
		return i == len(p.segments) && !anyName.skips(name) || i == len(p.segments)-1 && p.segments[i].matches(name)
	})
}

// Only returns the one name that can match in the folder, if the pattern spells it out.
func (p Position) Only() (name string, ok bool) {
	if len(p.next) != 1 || p.next[0] == len(p.segments) {
		return "", false
	}
	s := p.segments[p.next[0]]
	return s.prefix, s.pattern == ""
}

// Matches reports whether the file at this path matches.
func (g Glob) Matches(file string) bool {
	at := g.Start()
	for at.CanMatch() {
		name, rest, isFolder := strings.Cut(file, "/")
		if !isFolder {
			return at.Accepts(name)
		}
		at, file = at.Enter(name), rest
	}
	return false
}
