package parquet

import (
	"errors"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"
)

const maxDepth = 100

// A node is a column, or a part of a nested one.
type node struct {
	*format.SchemaElement
	children []*node
	// The node is present where a value's definition level is at least defined. repeats is the repetition level
	// of the innermost list that it is in, or is itself.
	defined, repeats byte
	// Its leaves are those from firstLeaf up to endLeaf, counted over the whole file.
	firstLeaf, endLeaf int
}

// parseSchema builds the tree that a footer lists depth first.
func parseSchema(elements []format.SchemaElement) (*node, error) {
	leaves := 0
	var parse func(parent *node, depth int) *node
	parse = func(parent *node, depth int) *node {
		if len(elements) == 0 || depth > maxDepth {
			return nil
		}
		n := &node{SchemaElement: &elements[0], firstLeaf: leaves}
		if elements = elements[1:]; parent != nil {
			n.defined, n.repeats = parent.defined, parent.repeats
			if n.RepetitionType.V != format.Required {
				n.defined++
			}
			if n.isRepeated() {
				n.repeats++
			}
		}
		for range n.NumChildren.V {
			child := parse(n, depth+1)
			if child == nil {
				return nil
			}
			n.children = append(n.children, child)
		}
		if n.isLeaf() && parent != nil {
			leaves++
		}
		n.endLeaf = leaves
		return n
	}
	if root := parse(nil, 0); root != nil {
		return root, nil
	}
	return nil, damaged(errors.New("its schema is cut short, or nested too deeply"))
}

func (n *node) isLeaf() bool     { return len(n.children) == 0 }
func (n *node) isRepeated() bool { return n.RepetitionType.V == format.Repeated }

func (n *node) leaves() []*node {
	if n.isLeaf() {
		return []*node{n}
	}
	var all []*node
	for _, child := range n.children {
		all = append(all, child.leaves()...)
	}
	return all
}

func (n *node) converted(types ...deprecated.ConvertedType) bool {
	return n.ConvertedType.Valid && slices.Contains(types, n.ConvertedType.V)
}

// entries returns the repeated child of a list or a map, or nil if the node is neither.
func (n *node) entries() (repeated *node, isMap bool) {
	_, isList := n.LogicalType.Value.(*format.ListType)
	_, isMap = n.LogicalType.Value.(*format.MapType)
	isList, isMap = isList || n.converted(deprecated.List), isMap || n.converted(deprecated.Map, deprecated.MapKeyValue)
	if (!isList && !isMap) || len(n.children) != 1 || !n.children[0].isRepeated() {
		return nil, false
	}
	return n.children[0], isMap && len(n.children[0].children) == 2
}

// element returns what a list holds. Old writers left out the group around each element, and the format's rules tell
// that by shape and by name.
func (n *node) element(repeated *node) *node {
	if len(repeated.children) != 1 || repeated.children[0].isRepeated() || repeated.Name == "array" || repeated.Name == n.Name+"_tuple" {
		return repeated
	}
	return repeated.children[0]
}

// find returns the node at a dotted path through structs, or nil. A dot may also be part of a name.
func (n *node) find(path string, same func(a, b string) bool) *node {
	if at := slices.IndexFunc(n.children, func(child *node) bool { return same(child.Name, path) }); at >= 0 {
		return n.children[at]
	}
	for _, child := range n.children {
		name, rest := path[:min(len(child.Name), len(path))], path[min(len(child.Name), len(path)):]
		if repeated, _ := child.entries(); repeated == nil && !child.isRepeated() && same(child.Name, name) && strings.HasPrefix(rest, ".") {
			if found := child.find(rest[1:], same); found != nil {
				return found
			}
		}
	}
	return nil
}
