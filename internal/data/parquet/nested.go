package parquet

import (
	"encoding/hex"
	"fmt"
	"unicode/utf8"

	"github.com/millrace-dev/millrace/internal/data/table"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// nestedReader puts a struct, a list or a map together from its leaves, as JSON. The first leaf below a node shows by
// its levels whether that node is present, and whether it repeats.
type nestedReader struct {
	top    *node
	leaves []*leafReader
	// made has the fields that are ready, and text their bytes.
	made [][]byte
	text []byte

	json, spare []byte
	// err is the first error. What is made after it is not used.
	err error
}

func (r *nestedReader) ready(rows int) (int, error) {
	if len(r.made) > 0 {
		return min(rows, len(r.made)), nil
	}
	for r.text = r.text[:0]; len(r.made) < rows && len(r.text) < batchBytes && r.err == nil; {
		r.json = r.json[:0]
		field, start := table.Null, len(r.text)
		if r.appendField(r.top); string(r.json) != "null" {
			r.text = table.AppendEscaped(r.text, r.json)
			field = r.text[start:]
		}
		r.made = append(r.made, field)
	}
	return len(r.made), r.err
}

func (r *nestedReader) read(rows int, into *table.Column) {
	into.Text, r.made = r.made[:rows], r.made[rows:]
}

func (r *nestedReader) leavesOf(n *node) []*leafReader {
	return r.leaves[n.firstLeaf-r.top.firstLeaf : n.endLeaf-r.top.firstLeaf]
}

// reaches reports whether the next value has at least this definition level. If not, it passes that value.
func (r *nestedReader) reaches(n *node, level byte) bool {
	leaves := r.leavesOf(n)
	if r.require(leaves[0]) && leaves[0].definition() >= level {
		return true
	}
	for _, leaf := range leaves {
		if r.require(leaf) {
			leaf.take()
		}
	}
	return false
}

func (r *nestedReader) require(leaf *leafReader) bool {
	if r.err == nil && len(r.json) > wire.MaxRecordBytes {
		r.err = fmt.Errorf("a value of column %q is longer than the limit of %d MiB", r.top.Name, wire.MaxRecordBytes>>20)
	}
	if r.err == nil {
		r.err = leaf.require()
	}
	return r.err == nil
}

// appendField writes a node as its parent holds it: perhaps null, and perhaps repeated.
func (r *nestedReader) appendField(n *node) {
	switch {
	case n.isRepeated() && r.reaches(n, n.defined-1):
		r.appendEach(n, "[]", func() { r.appendValue(n) })
	case !n.isRepeated() && r.reaches(n, n.defined):
		r.appendValue(n)
	default:
		r.json = append(r.json, "null"...)
	}
}

// appendEach writes the entries of a repeated node between two brackets.
func (r *nestedReader) appendEach(repeated *node, brackets string, appendEntry func()) {
	first := r.leavesOf(repeated)[0]
	r.json = append(r.json, brackets[0])
	for more := r.reaches(repeated, repeated.defined); more; {
		if appendEntry(); r.err == nil {
			more, r.err = first.fill()
		}
		if more = more && r.err == nil && first.repetition() >= repeated.repeats; more {
			r.json = append(r.json, ',')
		}
	}
	r.json = append(r.json, brackets[1])
}

// appendValue writes one value of a node that is present.
func (r *nestedReader) appendValue(n *node) {
	switch repeated, isMap := n.entries(); {
	case n.isLeaf():
		r.appendLeaf(r.leavesOf(n)[0])
	case isMap:
		r.appendEach(repeated, "{}", func() {
			r.appendKey(repeated.children[0])
			r.appendField(repeated.children[1])
		})
	case repeated != nil && n.element(repeated) == repeated:
		r.appendEach(repeated, "[]", func() { r.appendValue(repeated) })
	case repeated != nil:
		r.appendEach(repeated, "[]", func() { r.appendField(repeated.children[0]) })
	default:
		for i, child := range n.children {
			r.json = append(table.AppendJSONString(append(r.json, "{,"[min(i, 1)]), []byte(child.Name)), ':')
			r.appendField(child)
		}
		r.json = append(r.json, '}')
	}
}

// appendKey writes the key of a map's entry. JSON needs it to be a string, whatever it is.
func (r *nestedReader) appendKey(key *node) {
	start := len(r.json)
	if r.appendField(key); r.err == nil && r.json[start] != '"' {
		r.spare = append(r.spare[:0], r.json[start:]...)
		r.json = table.AppendJSONString(r.json[:start], r.spare)
	}
	r.json = append(r.json, ':')
}

func (r *nestedReader) appendLeaf(leaf *leafReader) {
	if !r.require(leaf) {
		return
	}
	r.spare = leaf.spell(r.spare[:0], leaf.of, leaf.take())
	switch text := r.spare; {
	case leaf.kind == asBytes && !utf8.Valid(text): // This is how PostgreSQL spells bytes.
		r.json = append(hex.AppendEncode(append(r.json, `"\\x`...), text), '"')
	case leaf.kind == asBytes || leaf.kind == asWords || table.IsNotFinite(text):
		r.json = table.AppendJSONString(r.json, text)
	default:
		r.json = append(r.json, text...)
	}
}
