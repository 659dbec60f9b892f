package wire

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/zeebo/xxh3"
	"google.golang.org/protobuf/encoding/protowire"
)

// maxPartBytes bounds one line of an input's name. Any path fits, but an item may not.
const maxPartBytes = 5 << 10

// TaskInput identifies what one task reads. A task that stores a block puts its TaskInput there.
type TaskInput struct {
	// Name is the input in the user's words: an item, a partition, or a line for each file, with the byte range
	// of a split. A group has a line before those of its files. It is empty for a task of `count`.
	// A one-to-one child has its parent's.
	Name string
	// Key is a hash of the name, and the same in every Job.
	Key uint64
	// Signature is a hash of all that the task reads. Two tasks of one step with the same signature could give
	// the same output, so the output of one can be reused for the other.
	Signature uint64
}

// NameInput returns the input that is made of these items or files, with no signature yet.
func NameInput(parts ...string) TaskInput {
	var name strings.Builder
	var basis []byte
	for i, part := range parts {
		if i > 0 {
			name.WriteByte('\n')
		}
		name.WriteString(Printable(part))
		basis = protowire.AppendString(basis, part)
	}
	return TaskInput{Name: name.String(), Key: xxh3.Hash(basis)}
}

// NumberInput returns the input of a task that has only its index.
func NumberInput(index uint32) TaskInput {
	return TaskInput{Key: DigestTerm(index, 0)}
}

// Printable quotes text that would not stay one harmless line in a message or on a terminal.
func Printable(text string) string {
	if len(text) > maxPartBytes {
		text = strings.ToValidUTF8(text[:maxPartBytes], "") + "..."
	}
	if text == "" || !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		return strconv.QuoteToGraphic(text)
	}
	return text
}

// PlainName is Name for a format that has escapes of its own. It undoes the quotes of each part that is one line of UTF-8.
func (in TaskInput) PlainName() string {
	lines := strings.Split(in.Name, "\n")
	parts := slices.Clone(lines)
	for i, line := range lines {
		if part, err := strconv.Unquote(line); err == nil && Printable(part) == line {
			if parts[i] = part; utf8.ValidString(part) && !strings.ContainsAny(part, "\r\n") {
				lines[i] = part
			}
		}
	}
	if NameInput(parts...).Key != in.Key { // The quotes may be the user's own.
		return in.Name
	}
	return strings.Join(lines, "\n")
}

// KeyText is the key as commands get it.
func (in TaskInput) KeyText() string { return fmt.Sprintf("%016x", in.Key) }

// AppendTo encodes the input, as blocks and stores' answers hold it.
func (in TaskInput) AppendTo(p []byte) []byte {
	return protowire.AppendString(binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(p, in.Key), in.Signature), in.Name)
}

// CutTaskInput decodes the input at the start of p, and returns the rest.
func CutTaskInput(p []byte) (in TaskInput, rest []byte, ok bool) {
	if len(p) < 16 {
		return in, nil, false
	}
	name, n := protowire.ConsumeString(p[16:])
	if n < 0 {
		return in, nil, false
	}
	return TaskInput{Name: name, Key: binary.LittleEndian.Uint64(p), Signature: binary.LittleEndian.Uint64(p[8:])}, p[16+n:], true
}

// Sign gives a task's input its signature. content is a hash of what the name leaves open about the task's own
// input: its parent task's digest, the state of its files, or the bounds of its partition.
func (w *Work) Sign(index uint32, in TaskInput, content uint64) TaskInput {
	basis := append(make([]uint64, 0, 16), in.Key, content)
	if !w.GetByInput() {
		basis = append(basis, uint64(index), uint64(w.GetTasks()))
	}
	for _, parent := range w.GetInputs() {
		if !w.ReadsOneToOne(parent) {
			// An absent task changes no digest, but moves the bounds between the tasks of a relay that packs.
			basis = append(basis, parent.Digest(), uint64(parent.GetTasks()))
		}
	}
	encoded, _ := binary.Append(nil, binary.LittleEndian, basis) // Numbers always encode.
	in.Signature = xxh3.Hash(encoded)
	return in
}

// ReadsOneToOne reports whether each block of a parent goes, by itself, to one task.
func (w *Work) ReadsOneToOne(parent *Input) bool {
	return parent.GetRole() == Input_ROLE_FROM && w.GetShuffle() == nil
}

// Inherit returns the input of a task whose one-to-one parent had this one. Where a step has several such parents,
// their tasks may have equal names, so the key also tells the parents apart.
func (w *Work) Inherit(parent *Input, in TaskInput) TaskInput {
	for _, other := range w.GetInputs() {
		if other != parent && w.ReadsOneToOne(other) {
			in.Key = xxh3.HashStringSeed(parent.GetStep(), in.Key)
			break
		}
	}
	return in
}

// Digest is the digest of all the blocks in the input's holdings.
func (in *Input) Digest() (digest uint64) {
	for _, holding := range in.GetHoldings() {
		digest += holding.GetDigest()
	}
	return digest
}
