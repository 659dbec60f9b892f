package jobfile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	yamlnodes "go.yaml.in/yaml/v3"
)

// source is the text of one manifest. Values come from the YAML library that kubectl uses, so that a file means the
// same to both. That library keeps no lines, so a second one parses the text when there is a fault to place.
type source struct {
	// linesBefore is how many lines of the file come before the document.
	linesBefore int
	// root is nil if the text cannot be parsed.
	root func() *yamlnodes.Node
}

func newSource(text []byte, linesBefore int) source {
	return source{linesBefore, sync.OnceValue(func() *yamlnodes.Node {
		var document yamlnodes.Node
		if yamlnodes.Unmarshal(text, &document) != nil || len(document.Content) == 0 {
			return nil
		}
		return document.Content[0]
	})}
}

// item returns the source of one manifest in a List.
func (s source) item(index int) source {
	return source{s.linesBefore, func() *yamlnodes.Node { return s.find(fmt.Sprintf("items[%d]", index)).value }}
}

// spot is where a field is written. For one that is not, it has no value, and the line of the nearest field around it.
type spot struct {
	line  int
	value *yamlnodes.Node
}

// find looks up a path such as spec.steps[0].name.
func (s source) find(path string) spot {
	node := s.root()
	if node == nil {
		return spot{line: s.linesBefore + 1}
	}
	line := node.Line
	for path != "" {
		var child entry
		if child, path = descend(node, strings.TrimPrefix(path, ".")); child.value == nil {
			return spot{line: s.linesBefore + line}
		}
		node, line = resolved(child.value), child.key.Line
	}
	return spot{s.linesBefore + line, node}
}

// entry is a field of a mapping. An item of a list is its own key.
type entry struct{ key, value *yamlnodes.Node }

// descend takes the first step of a path, and returns the rest.
func descend(node *yamlnodes.Node, path string) (child entry, rest string) {
	if number, rest, _ := strings.Cut(strings.TrimPrefix(path, "["), "]"); node.Kind == yamlnodes.SequenceNode {
		if i, err := strconv.Atoi(number); err == nil && i >= 0 && i < len(node.Content) {
			child = entry{node.Content[i], node.Content[i]}
		}
		return child, rest
	}
	// Keys such as up.py have dots of their own, so the longest that fits is meant.
	for _, field := range entries(node) {
		after, fits := strings.CutPrefix(path, field.key.Value)
		if fits && (after == "" || after[0] == '.' || after[0] == '[') && (child.key == nil || len(after) <= len(rest)) {
			child, rest = field, after
		}
	}
	return child, rest
}

// entries lists the fields of a mapping, with those that it merges in. Of two with one key, the later counts.
func entries(node *yamlnodes.Node) (fields []entry) {
	for _, field := range ownEntries(node) {
		if field.merges() {
			fields = append(fields, field.merged()...)
		} else {
			fields = append(fields, field)
		}
	}
	return fields
}

func ownEntries(node *yamlnodes.Node) (fields []entry) {
	if node.Kind == yamlnodes.MappingNode {
		for pair := range slices.Chunk(node.Content, 2) {
			fields = append(fields, entry{pair[0], pair[1]})
		}
	}
	return fields
}

// merges reports whether the entry is a merge key, <<.
func (e entry) merges() bool { return e.key.Tag == "!!merge" }

func (e entry) merged() (fields []entry) {
	if e.value.Kind != yamlnodes.SequenceNode {
		return entries(resolved(e.value))
	}
	for _, mapping := range slices.Backward(e.value.Content) {
		fields = append(fields, entries(resolved(mapping))...)
	}
	return fields
}

func resolved(node *yamlnodes.Node) *yamlnodes.Node {
	if node.Alias != nil {
		return node.Alias
	}
	return node
}

// place gives a line to each fault that has none.
func (s source) place(faults Faults) Faults {
	for i := range faults {
		if faults[i].Line == 0 {
			faults[i].Line = s.find(faults[i].Field).line
		}
	}
	return faults.inOrder()
}

// join adds a field to a path.
func join(path, field string) string { return strings.Trim(path+"."+field, ".") }
