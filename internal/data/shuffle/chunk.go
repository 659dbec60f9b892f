package shuffle

import "sync"

const (
	chunkSize = 64 << 10
	// A slab is many chunks in one allocation. At 4 MiB, consecutive slabs lie mostly in huge pages.
	slabChunks = 64
	// A slab is freed only with the last of its chunks, so smaller budgets than this use no slabs.
	minSlabBudget = 64 << 20
)

// A chunk is the buffer that this package uses everywhere. Chunks are pooled, so that a tiny task allocates none.
type chunk = [chunkSize]byte

var chunks sync.Pool

func newChunk() *chunk { return Budget{}.nextChunk(0) }

// nextChunk returns a chunk to a caller that already holds this many. A caller with many is likely to want
// more, and gets them from a slab. Huge pages make sorting's page faults and random reads cheaper.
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

// element is what this package's large buffers hold.
type element interface {
	byte | uint32 | uint64 | entry
}
