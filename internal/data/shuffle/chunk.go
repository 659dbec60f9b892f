package shuffle

import "sync"

const (
	chunkSize = 64 << 10
	// slabChunks make 4 MiB, so that slabs end to end are mostly in huge pages.
	slabChunks = 64
	// A slab is freed only with the last of its chunks, which a smaller budget than this could not afford.
	minSlabBudget = 64 << 20
)

// A chunk is the one kind of buffer. Chunks are pooled, so that a tiny task allocates none.
type chunk = [chunkSize]byte

var chunks sync.Pool

func newChunk() *chunk { return Budget{}.nextChunk(0) }

// nextChunk is for a holder of so many chunks already. One that has many will want more, and is given
// them from huge pages: sorting reads memory at random, and faults each page in first.
func (b Budget) nextChunk(held int) *chunk {
	if pooled, ok := chunks.Get().(*chunk); ok {
		return pooled
	}
	if held < slabChunks || b.Memory < minSlabBudget {
		return new(chunk)
	}
	slab := make([]byte, slabChunks*chunkSize)
	preferHugePages(slab)
	for offset := chunkSize; offset < len(slab); offset += chunkSize {
		chunks.Put((*chunk)(slab[offset:]))
	}
	return (*chunk)(slab)
}
