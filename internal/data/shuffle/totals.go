package shuffle

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"math/rand/v2"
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

	firstSlots = 1 << 11
	// From largeTableWords on, a table is worth huge pages, and worth keeping for the next task.
	largeTableWords = 1 << 16
)

// totals is a hash table from keys to the running results of an aggregate. A key and its results lie side by side in
// one slot, so that a record costs one miss of the cache at most.
type totals struct {
	// words has the slots, of stride words each. No more than half of them are used.
	words      []uint64
	stride     int
	mask, used int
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
	// touched is written only so that the reads that bring slots into the cache are not compiled away.
	touched uint64
}

// newTotals has random seeds, so that no input can be made to collide. They do not show, since keys leave it sorted.
func newTotals(resultWords int) *totals {
	t := &totals{stride: keyWords + resultWords, seeds: [2]uint64{rand.Uint64(), rand.Uint64()}}
	t.moveTo(make([]uint64, firstSlots*t.stride))
	return t
}

// makeRoom grows the table to take so many more keys. It reports false if that would take more than this much memory,
// unless the table is empty.
func (t *totals) makeRoom(keys int, memory int64) bool {
	slots, beside := t.mask+1, int64(2*len(t.longKeys)+t.largeBytes)
	if 2*(t.used+keys) <= slots {
		return beside+int64(8*len(t.words)) <= memory || beside < chunkSize
	}
	// While the keys move, there is both the old table and the new.
	room := int(memory-beside)/8 - len(t.words)
	if len(t.words) >= largeTableWords {
		if words := takeSpareTable(t.stride, 2*len(t.words), room); words != nil {
			t.moveTo(words)
			return true
		}
	}
	for _, factor := range []int{4, 2} {
		if size := factor * len(t.words); size <= room && (factor == 2 || size <= 16*largeTableWords) {
			t.moveTo(newTable(size))
			return true
		}
	}
	return t.used == 0
}

func newTable(size int) []uint64 {
	words := make([]uint64, size)
	if size >= largeTableWords {
		preferHugePages(unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), 8*size))
	}
	return words
}

// spareTables has the large tables of earlier tasks. The next task is likely to need one as large, and taking it saves
// growing step by step, through pages that the kernel must clear.
var spareTables sync.Pool

type spareTable struct {
	words  []uint64
	stride int
}

func takeSpareTable(stride, least, most int) []uint64 {
	spare, _ := spareTables.Get().(*spareTable)
	if spare == nil || spare.stride != stride || len(spare.words) < least || len(spare.words) > most {
		return nil
	}
	clear(spare.words)
	return spare.words
}

// release gives up the table's memory.
func (t *totals) release() {
	if len(t.words) > largeTableWords {
		spareTables.Put(&spareTable{t.words, t.stride})
	}
	*t = totals{}
}

func (t *totals) moveTo(words []uint64) {
	old := t.words
	t.words, t.mask = words, len(words)/t.stride-1
	for ; len(old) > 0; old = old[t.stride:] {
		if old[1] == 0 {
			continue
		}
		at := t.home(old[0], min(old[1], longKey))
		for t.words[at+1] != 0 {
			at = t.after(at)
		}
		copy(t.words[at:], old[:t.stride])
	}
}

// home returns the first word of the slot in which the search for a key starts.
func (t *totals) home(first, second uint64) int {
	high, low := bits.Mul64(first^t.seeds[0], second^t.seeds[1])
	return int((high^low)*0x9e3779b97f4a7c15>>32) & t.mask * t.stride
}

func (t *totals) after(slot int) int {
	if slot += t.stride; slot == len(t.words) {
		return 0
	}
	return slot
}

// keyMasks keep so many bytes of two words.
var keyMasks = func() (masks [shortKeyBytes + 1][keyWords]uint64) {
	for n := range masks {
		masks[n] = [keyWords]uint64{1<<(8*min(n, 8)) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

// find returns the first word of each key's slot, having added the keys that are new. There must be room for them.
// It works in three passes, so that the processor can wait for many slots at once.
func (t *totals) find(keys [][]byte) []int {
	if len(t.slots) < len(keys) {
		t.packed, t.slots = make([][keyWords]uint64, len(keys)), make([]int, len(keys))
	}
	packed, slots, words := t.packed[:len(keys)], t.slots[:len(keys)], t.words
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
		packed[i], slots[i] = [keyWords]uint64{first, second}, t.home(first, second)
	}
	var touched uint64
	for _, at := range slots {
		touched += words[at+1]
	}
	t.touched += touched
	for i, at := range slots {
		if words[at] != packed[i][0] || words[at+1] != packed[i][1] {
			slots[i] = t.search(at, packed[i], keys[i])
		}
	}
	return slots
}

// search goes on from a key's home until it finds the key, or an empty slot to put it in.
func (t *totals) search(at int, packed [keyWords]uint64, key []byte) int {
	for ; ; at = t.after(at) {
		switch slot := t.words[at : at+keyWords]; {
		case slot[1] == 0:
			if slot[0], slot[1] = packed[0], packed[1]; packed[1] == longKey {
				slot[1] += uint64(len(t.longKeys))
				t.longKeys = append(binary.LittleEndian.AppendUint32(t.longKeys, uint32(len(key))), key...)
			}
			t.used++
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

// each visits the used slots, in no order.
func (t *totals) each(visit func(slot []uint64) error) error {
	for rest := t.words; len(rest) > 0; rest = rest[t.stride:] {
		if rest[1] != 0 {
			if err := visit(rest[:t.stride]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *totals) empty() {
	clear(t.words)
	t.used, t.longKeys, t.large, t.largeBytes = 0, t.longKeys[:0], nil, 0
}
