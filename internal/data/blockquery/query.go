// Package blockquery defines how a task asks a store about many blocks at once: it sends a [Query],
// and the store responds with an [Answer], followed by the parts of the blocks that were fetched.
// Package storeapi carries the request.
package blockquery

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"

	"github.com/millrace-dev/millrace/internal/data/shuffle"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// DatasetPath is the path of a dataset. A block is PUT to its index below it, and a Query is POSTed
// to the name of an Operation below it.
func DatasetPath(dataset *wire.Dataset) string {
	return fmt.Sprintf("/v1/blocks/%s/%016x/", dataset.GetScope(), dataset.GetInputs())
}

// An Operation is a way of reading many blocks at once.
type Operation string

const (
	// Count answers with Bytes and Records.
	Count Operation = "count"
	// Describe answers with Descriptions.
	Describe Operation = "describe"
	// Measure answers with Sizes.
	Measure Operation = "measure"
	// Sample answers with Samples.
	Sample Operation = "sample"
	// Fetch answers with Bytes, Parts, Before, Item, Census and OtherOrder. The parts follow, in order
	// of index: each is a PartHeader and frames.
	Fetch Operation = "fetch"
)

// A Query names blocks of one dataset and what is wanted of them.
type Query struct {
	// Indexes is a roaring bitmap. The answer's digest covers all of these blocks.
	Indexes []byte `json:"indexes"`
	Layout  uint32 `json:"layout"`

	// Step is the distance between samples, in bytes.
	Step int64 `json:"step,omitempty"`

	// Span is what to fetch of each block.
	Span shuffle.Span `json:"span,omitzero"`
	// Window, if set, limits the fetch to some of the blocks. Then the span's low end applies only to
	// the first of those blocks, and its high end only to the last.
	Window *Window `json:"window,omitempty"`
	// Item asks for the item and the description of the only block.
	Item bool `json:"item,omitempty"`
	// Nameless leaves the inputs' names out of the descriptions.
	Nameless bool `json:"nameless,omitempty"`
	// OrderVersion is the version of the order that the reader expects the layout to be in.
	OrderVersion uint32 `json:"orderVersion,omitempty"`
}

// A Window is the blocks from First to Last, both included.
type Window struct {
	First uint32 `json:"first"`
	Last  uint32 `json:"last"`
	// SpansEach applies both ends of the span to every block after all.
	SpansEach bool `json:"spansEach,omitempty"`
}

// An Answer opens the response to a Query.
type Answer struct {
	// Lost is a roaring bitmap of the blocks that are missing or damaged. If it is set, the other fields are empty.
	Lost []byte `json:"lost,omitempty"`
	// Digest is the sum of wire.DigestTerm over the blocks.
	Digest uint64 `json:"digest"`

	Bytes int64 `json:"bytes,omitempty"`
	// Records has a count for each block, in order of index.
	Records []int64 `json:"records,omitempty"`
	// Sizes has the payload that the span selects from each block, in order of index.
	Sizes []int64 `json:"sizes,omitempty"`
	// Descriptions has one for each block, in order of index.
	Descriptions Descriptions `json:"descriptions,omitempty"`
	// Samples stops short once it has more than wire.MaxTasks.
	Samples []Weight `json:"samples,omitempty"`

	Parts int `json:"parts,omitempty"`
	// Before is the label of the last segment that was left out of the window's first block.
	Before []byte `json:"before,omitempty"`
	// Item is null if the block has none.
	Item []byte `json:"item"`
	// Census covers all the records of the blocks, whichever of them are fetched.
	Census *shuffle.Census `json:"census,omitempty"`
	// OtherOrder is set if some block is not in the order that the reader expects.
	OtherOrder bool `json:"otherOrder,omitempty"`
}

// A Description says what a block is, and what it was made from.
type Description struct {
	Digest uint64
	// Input is the zero value if the block does not say.
	Input wire.TaskInput
}

// Descriptions is a queue of descriptions, packed because an answer may hold a million.
type Descriptions []byte

// Add appends a description.
func (all *Descriptions) Add(d Description) {
	*all = d.Input.AppendTo(binary.LittleEndian.AppendUint64(*all, d.Digest))
}

// Take removes the first description, and reports whether there was one.
func (all *Descriptions) Take() (d Description, ok bool) {
	if len(*all) < 8 {
		return d, false
	}
	d.Digest = binary.LittleEndian.Uint64(*all)
	d.Input, *all, ok = wire.CutTaskInput((*all)[8:])
	return d, ok
}

// A Weight is a label and the bytes that it stands for.
type Weight struct {
	Label []byte `json:"l"`
	Bytes int64  `json:"b"`
}

// WriteAnswer writes an answer as JSON, after its length.
func WriteAnswer(to io.Writer, answer *Answer) error {
	text, err := json.Marshal(answer)
	if err != nil {
		return err
	}
	_, err = to.Write(append(binary.LittleEndian.AppendUint32(nil, uint32(len(text))), text...))
	return err
}

// ReadAnswer reads what WriteAnswer wrote, and no more.
func ReadAnswer(from io.Reader) (*Answer, error) {
	var length uint32
	if err := binary.Read(from, binary.LittleEndian, &length); err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(from, int64(length)))
	if err != nil {
		return nil, err
	}
	answer := &Answer{}
	return answer, json.Unmarshal(text, answer)
}

// A PartHeader says which block the following frames are from, and how much they hold.
type PartHeader struct {
	Index   uint32
	Payload int64
}

// AppendTo encodes the header.
func (h PartHeader) AppendTo(p []byte) []byte {
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint32(p, h.Index), uint64(h.Payload))
}

// ReadPartHeader reverses AppendTo.
func ReadPartHeader(from io.Reader) (PartHeader, error) {
	var p [4 + 8]byte
	_, err := io.ReadFull(from, p[:])
	return PartHeader{Index: binary.LittleEndian.Uint32(p[:]), Payload: int64(binary.LittleEndian.Uint64(p[4:]))}, err
}
