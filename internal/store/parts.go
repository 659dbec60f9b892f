package store

import (
	"encoding/binary"

	"github.com/millrace-dev/millrace/internal/data/shuffle"
)

// A part is what a fetch sends of one block.
type part struct {
	slot
	extent shuffle.Extent
}

// A partList is a queue of parts, packed so that a fetch of a million tiny blocks holds about 12 MB.
// Of each slot it keeps only the fields that locate the block.
type partList []byte

func (l *partList) add(p part) {
	if p.offset != ownFile {
		p.Digest = 0
	}
	for _, n := range []int64{int64(p.index), p.offset, p.length, int64(p.Digest), p.extent.Offset, p.extent.Stored, p.extent.Payload} {
		*l = binary.AppendVarint(*l, n)
	}
}

func (l *partList) take() (p part) {
	next := func() int64 {
		n, length := binary.Varint(*l)
		*l = (*l)[length:]
		return n
	}
	p.index, p.offset, p.length, p.Digest = uint32(next()), next(), next(), uint64(next())
	p.extent = shuffle.Extent{Offset: next(), Stored: next(), Payload: next()}
	return p
}
