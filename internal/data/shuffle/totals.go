package shuffle

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"math/rand/v2"
	"slices"
	"sync"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/millrace-dev/millrace/internal/data/table"
)

const (
	// A slot starts with two words for its key. A short key is held there, and the last byte is its length plus one.
	// For a longer key, the first word is its hash, and the second is longKey plus its place in totals.longKeys.
	keyWords      = 2
	shortKeyBytes = 15
	longKey       = 0xff << 56

	// firstSlots is more than the rows of a batch, so a table that has been emptied has room for one.
	firstSlots = 2 * table.MaxBatchRows
	// placesPerSlot keeps the index at most half full.
	placesPerSlot = 2
	// From largeTableSlots on, a table is worth huge pages, and worth keeping for the next task.
	largeTableSlots = 1 << 14
)

// totals is a hash table from keys to the running results of an aggregate. A key and its results lie side by side in
// one slot. The slots are packed in order of arrival, so frequent keys share the processor's cache, and only the small
// index has gaps: memory that is touched for the first time costs more than the hashing does.
type totals struct {
	// words has the slots, of stride words each. The first slot is no key's, and stays zero. So is all beyond the last.
	words  []uint64
	stride int
	// index has the first word of each key's slot, at or after the key's home, and 0 in every other place.
	index []uint32
	// longKeys has each long key after its length.
	longKeys []byte
	// large has the results that outgrow their slot, and largeBytes is about their size.
	large      []table.Number
	largeBytes int
	seeds      [2]uint64

	// These have an element for each row of a batch.
	packed [][keyWords]uint64
	slots  []int
	// padded takes a key that is too near the end of its buffer to be read as two words.
	padded [8 * keyWords]byte
}

// newTotals has random seeds, so that no input can be made to collide. They decide nothing but places in the index.
func newTotals(resultWords int) *totals {
	t := &totals{stride: keyWords + resultWords, seeds: [2]uint64{rand.Uint64(), rand.Uint64()}}
	t.words = make([]uint64, t.stride)
	t.moveTo(newTableMemory(firstSlots, t.stride))
	return t
}

// makeRoom grows the table to take so many more keys. It reports false if that would take more than this much memory,
// unless the table is empty.
func (t *totals) makeRoom(keys int, memory int64) bool {
	slots, needed := len(t.index)/placesPerSlot, len(t.words)/t.stride+keys
	slotBytes, beside := int64(8*t.stride+4*placesPerSlot), int64(2*len(t.longKeys)+t.largeBytes)
	if needed <= slots {
		return beside+int64(slots)*slotBytes <= memory || beside < chunkSize
	}
	// While the keys move, there is both the old table and the new.
	least, most := 1<<bits.Len(uint(needed-1)), int((memory-beside)/slotBytes)-slots
	if spare := takeSpareTable(t.stride, least, most); spare != nil {
		t.moveTo(spare)
		return true
	}
	switch {
	case 2*least <= most/2:
		t.moveTo(newTableMemory(2*least, t.stride)) // Room for slots costs little until they are used.
	case least <= most || len(t.words) == t.stride:
		t.moveTo(newTableMemory(least, t.stride))
	default:
		return false
	}
	return true
}

// tableMemory is the words and the index of a table.
type tableMemory struct {
	words []uint64
	index []uint32
}

// newTableMemory returns room for so many slots, which must be a power of two.
func newTableMemory(slots, stride int) *tableMemory {
	m := &tableMemory{make([]uint64, slots*stride), make([]uint32, slots*placesPerSlot)}
	if slots >= largeTableSlots {
		preferHugePages(m.words)
		preferHugePages(m.index)
	}
	return m
}

// spareTables has the large tables of earlier tasks. The next task is likely to need one as large, and taking it saves
// growing step by step, through pages that the kernel must clear.
var spareTables sync.Pool

// takeSpareTable returns cleared memory for between least and most slots, or nil.
func takeSpareTable(stride, least, most int) *tableMemory {
	if least < largeTableSlots {
		return nil
	}
	spare, _ := spareTables.Get().(*tableMemory)
	if spare == nil {
		return nil
	}
	if slots := len(spare.index) / placesPerSlot; cap(spare.words) != slots*stride || slots < least || slots > most {
		return nil
	}
	clear(spare.words)
	clear(spare.index)
	return spare
}

// release gives up the table's memory.
func (t *totals) release() {
	if len(t.index) >= placesPerSlot*largeTableSlots {
		spareTables.Put(&tableMemory{t.words, t.index})
	}
	*t = totals{}
}

func (t *totals) moveTo(m *tableMemory) {
	t.words, t.index = append(m.words[:0], t.words...), m.index
	for at := t.stride; at < len(t.words); at += t.stride {
		place := t.home(t.words[at], min(t.words[at+1], longKey))
		for t.index[place] != 0 {
			place = t.after(place)
		}
		t.index[place] = uint32(at)
	}
}

// home returns the place in the index at which the search for a key starts.
func (t *totals) home(first, second uint64) int {
	high, low := bits.Mul64(first^t.seeds[0], second^t.seeds[1])
	return int((high^low)*0x9e3779b97f4a7c15>>32) & (len(t.index) - 1)
}

func (t *totals) after(place int) int { return (place + 1) & (len(t.index) - 1) }

// keyMasks keep so many bytes of two words.
var keyMasks = func() (masks [shortKeyBytes + 1][keyWords]uint64) {
	for n := range masks {
		masks[n] = [keyWords]uint64{1<<(8*min(n, 8)) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

// find returns the first word of each key's slot, having added the keys that are new. There must be room for them.
//
// A rare key waits for memory twice: for its place in the index, and then for its slot. So keys pass through three
// steps in small groups, and each group's memory arrives while the groups beside it are worked on.
func (t *totals) find(keys [][]byte) []int {
	const groupKeys = 64
	if len(t.slots) < len(keys) {
		t.packed, t.slots = make([][keyWords]uint64, len(keys)), make([]int, len(keys))
	}
	group := func(start int) (from, to int) {
		return min(max(start, 0), len(keys)), min(max(start+groupKeys, 0), len(keys))
	}
	for start := 0; start < len(keys)+2*groupKeys; start += groupKeys {
		from, to := group(start)
		t.findHomes(keys[from:to], t.packed[from:to], t.slots[from:to])
		from, to = group(start - groupKeys)
		t.guessSlots(t.slots[from:to])
		from, to = group(start - 2*groupKeys)
		t.correctSlots(keys[from:to], t.packed[from:to], t.slots[from:to])
	}
	return t.slots[:len(keys)]
}

func (t *totals) findHomes(keys [][]byte, packed [][keyWords]uint64, homes []int) {
	packed, homes = packed[:len(keys)], homes[:len(keys)]
	for i, key := range keys {
		first, second := uint64(0), uint64(longKey)
		if n := len(key); n > shortKeyBytes {
			first = xxh3.HashSeed(key, t.seeds[0])
		} else {
			if cap(key) < len(t.padded) {
				key = append(t.padded[:0], key...)
			}
			key = key[:len(t.padded)] // What follows the key in its buffer is masked.
			first = binary.LittleEndian.Uint64(key) & keyMasks[n][0]
			second = binary.LittleEndian.Uint64(key[8:])&keyMasks[n][1] | uint64(n+1)<<56
		}
		packed[i], homes[i] = [keyWords]uint64{first, second}, t.home(first, second)
	}
	prefetchEach(unsafe.Pointer(&t.index[0]), 4, homes)
}

// guessSlots replaces each home with the slot that the index has there.
func (t *totals) guessSlots(homes []int) {
	index := t.index
	for i, home := range homes {
		homes[i] = int(index[home])
	}
	prefetchEach(unsafe.Pointer(&t.words[0]), 8, homes)
}

func (t *totals) correctSlots(keys [][]byte, packed [][keyWords]uint64, slots []int) {
	packed, words := packed[:len(slots)], t.words
	for i, at := range slots {
		if words[at] != packed[i][0] || words[at+1] != packed[i][1] {
			slots[i] = t.search(packed[i], keys[i])
		}
	}
}

// search goes on from a key's home until it finds the key, or an empty place to put it in.
func (t *totals) search(packed [keyWords]uint64, key []byte) int {
	for place := t.home(packed[0], packed[1]); ; place = t.after(place) {
		at := int(t.index[place])
		switch slot := t.words[at : at+keyWords]; {
		case at == 0:
			at = len(t.words)
			t.words, t.index[place] = t.words[:at+t.stride], uint32(at)
			if t.words[at], t.words[at+1] = packed[0], packed[1]; packed[1] == longKey {
				t.words[at+1] += uint64(len(t.longKeys))
				t.longKeys = append(binary.LittleEndian.AppendUint32(t.longKeys, uint32(len(key))), key...)
			}
			return at
		case slot[0] != packed[0]:
		case packed[1] != longKey && slot[1] == packed[1]:
			return at
		case packed[1] == longKey && slot[1] >= longKey && bytes.Equal(t.longKeyOf(slot), key):
			return at
		}
	}
}

func (t *totals) longKeyOf(slot []uint64) []byte {
	stored := t.longKeys[slot[1]-longKey:]
	return stored[4:][:binary.LittleEndian.Uint32(stored)]
}

func (t *totals) appendKey(text []byte, slot []uint64) []byte {
	if slot[1] >= longKey {
		return append(text, t.longKeyOf(slot)...)
	}
	end := len(text) + int(slot[1]>>56) - 1
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(text, slot[0]), slot[1])[:end]
}

// A number takes two words of a slot: its units, and then its scale plus one. That word is 0 while there is no number,
// and largeNumber if the first is a place in totals.large.
const (
	numberWords = 2
	largeNumber = 1 << 32
	// largeNumberBytes is the size of a large number, apart from its digits.
	largeNumberBytes = 128
)

func (t *totals) number(cell []uint64) (n table.Number, present bool) {
	if cell[1] == largeNumber {
		return t.large[cell[0]], true
	}
	return table.Number{Units: int64(cell[0]), Scale: int(cell[1]) - 1}, cell[1] != 0
}

func (t *totals) setNumber(cell []uint64, n table.Number) {
	switch {
	case cell[1] == largeNumber:
		t.large[cell[0]] = n
	case n.Big == nil:
		cell[0], cell[1] = uint64(n.Units), uint64(n.Scale+1)
	default:
		cell[0], cell[1] = uint64(len(t.large)), largeNumber
		t.large, t.largeBytes = append(t.large, n), t.largeBytes+largeNumberBytes+n.Big.BitLen()/8
	}
}

// each visits the keys' slots, in order of arrival.
func (t *totals) each(visit func(slot []uint64) error) error {
	for slot := range slices.Chunk(t.words[t.stride:], t.stride) {
		if err := visit(slot); err != nil {
			return err
		}
	}
	return nil
}

func (t *totals) empty() {
	clear(t.words)
	clear(t.index)
	t.words, t.longKeys, t.large, t.largeBytes = t.words[:t.stride], t.longKeys[:0], nil, 0
}
