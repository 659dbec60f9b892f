package blockquery

import (
	"encoding/binary"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// AdoptPath is the name below a DatasetPath to which Adoptions are POSTed, as a JSON list. The store gives the
// dataset those of the blocks that it has. It responds with all that it then holds of the dataset, as a
// wire.Inventory, so a request that is repeated gets the same answer.
const AdoptPath = "adopt"

// An Adoption names blocks of another dataset on the same store.
type Adoption struct {
	Scope  string `json:"scope"`
	Inputs uint64 `json:"inputs"`
	// Move takes the blocks out of that dataset.
	Move bool `json:"move,omitempty"`
	// Renumberings must be in order of From.
	Renumberings Renumberings `json:"renumberings"`
}

// A Renumbering says which index a block is to get, provided that it still has this digest.
type Renumbering struct {
	From, To uint32
	Digest   uint64
}

const renumberingBytes = 16

// MaxAdoptBytes bounds a request: a renumbering for every task, in base64, and room for the rest.
const MaxAdoptBytes = 2 * renumberingBytes * wire.MaxTasks

// Renumberings is a queue, packed because a request may hold a million.
type Renumberings []byte

// Add appends a renumbering.
func (all *Renumberings) Add(r Renumbering) {
	*all = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(*all, r.From), r.To), r.Digest)
}

// Take removes the first renumbering, and reports whether there was one.
func (all *Renumberings) Take() (Renumbering, bool) {
	p := *all
	if len(p) < renumberingBytes {
		return Renumbering{}, false
	}
	*all = p[renumberingBytes:]
	return Renumbering{From: binary.LittleEndian.Uint32(p), To: binary.LittleEndian.Uint32(p[4:]), Digest: binary.LittleEndian.Uint64(p[8:])}, true
}
