package shuffle

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"
)

const (
	// In a page, a record comes after a header: its length, and its key's offset and length.
	recordHeaderBytes = 12
	// entryCost is the memory of an entry, its copy while sorting, and the slack of a growing slice.
	entryCost = 48
	// Fewer entries than this are sorted by insertion.
	radixThreshold = 48
	// Keys that are still tied after this many prefixes are compared whole.
	maxRadixRounds = 10
	// lookAhead is how many records are on their way into the cache while one is being read.
	lookAhead = 16
)

// An emitter is given records in order. It may keep neither argument.
type emitter func(record, key []byte) error

// A sorter orders any number of records by key, keeping ties in the order of their arrival.
type sorter struct {
	keyer  keyer
	budget Budget
	// longestKey is the length of the longest key so far.
	longestKey int

	// Records are packed into pages. A large record has a page to itself.
	pages   [][]byte
	entries []entry
	spare   []entry
	used    int64
	spilled *runs
}

func newSorter(k keyer, budget Budget) *sorter {
	return &sorter{keyer: k, budget: budget, spilled: newRuns(k, budget.with(0))}
}

func (s *sorter) add(record []byte) error {
	key, keyOffset := s.keyer.key(record[:len(record)-1])
	var separateKey []byte
	if keyOffset < 0 {
		separateKey, keyOffset = key, len(record)
	}
	size := recordHeaderBytes + len(record) + len(separateKey)
	if s.used+int64(size)+entryCost > s.budget.Memory && len(s.entries) > 0 {
		if err := s.spill(); err != nil {
			return err
		}
	}

	last := s.pageWithRoom(size)
	page := s.pages[last]
	if len(s.entries) == cap(s.entries) {
		s.entries = append(s.budget.newList(max(2*len(s.entries), 16)), s.entries...)
	}
	s.entries = append(s.entries, entry{prefixOf(key), uint32(last), uint32(len(page))})
	page = binary.LittleEndian.AppendUint32(page, uint32(len(record)))
	page = binary.LittleEndian.AppendUint32(page, uint32(keyOffset))
	page = binary.LittleEndian.AppendUint32(page, uint32(len(key)))
	s.pages[last] = append(append(page, record...), separateKey...)
	s.used += int64(size) + entryCost
	s.longestKey = max(s.longestKey, len(key))
	return nil
}

func (s *sorter) pageWithRoom(size int) int {
	if last := len(s.pages) - 1; last >= 0 {
		room := cap(s.pages[last]) - len(s.pages[last])
		if room >= size {
			return last
		}
		s.used += int64(room)
	}
	if size > chunkSize/2 {
		s.pages = append(s.pages, make([]byte, 0, size))
	} else {
		s.pages = append(s.pages, s.budget.nextChunk(len(s.pages))[:0])
	}
	return len(s.pages) - 1
}

func (s *sorter) lookUp(e entry) (record, key []byte) {
	header := s.pages[e.page][e.offset:]
	body := header[recordHeaderBytes:]
	keyOffset := binary.LittleEndian.Uint32(header[4:])
	return body[:binary.LittleEndian.Uint32(header)], body[keyOffset : keyOffset+binary.LittleEndian.Uint32(header[8:])]
}

// drain emits every record in order.
func (s *sorter) drain(emit emitter) error {
	if s.spilled.empty() {
		return s.drainMemory(emit)
	}
	if err := s.spill(); err != nil {
		return err
	}
	s.entries, s.spare = nil, nil
	return s.spilled.merge(s.budget.Memory, emit)
}

func (s *sorter) spill() error {
	err := s.drainMemory(s.spilled.add)
	s.spilled.endRun()
	return err
}

func (s *sorter) drainMemory(emit emitter) error {
	defer s.freePages()
	if cap(s.spare) < len(s.entries) {
		s.spare = s.budget.newList(len(s.entries) + len(s.entries)/8) // The next task may have a few more.
	}
	s.sort(s.entries, 0, maxRadixRounds)
	for i := range s.entries {
		if err := emit(s.lookUpNext(s.entries[i:])); err != nil {
			return err
		}
	}
	return nil
}

// lookUpNext looks up the first of the entries, for a caller that will go on to the others. Their records are
// scattered, and waiting for each to arrive from memory would be most of the cost of a sort.
func (s *sorter) lookUpNext(entries []entry) (record, key []byte) {
	if len(entries) > lookAhead {
		s.prefetch(entries[lookAhead])
	}
	return s.lookUp(entries[0])
}

func (s *sorter) prefetch(e entry) { prefetch(&s.pages[e.page][e.offset]) }

// sort orders entries whose keys agree on their first depth bytes, and whose prefixes start there.
func (s *sorter) sort(entries []entry, depth, rounds int) {
	radixSort(entries, s.spare[:len(entries)])
	for len(entries) > 0 {
		n := 1
		for n < len(entries) && entries[n].prefix == entries[0].prefix {
			n++
		}
		if n > 1 && truncated(entries[0].prefix) {
			s.sortTies(entries[:n], depth+prefixBytes, rounds-1)
		}
		entries = entries[n:]
	}
}

// takePrefixes gives the entries the prefixes that start at depth. It returns how many more bytes all their keys
// agree on, and whether the keys are equal.
func (s *sorter) takePrefixes(entries []entry, depth int) (agreed int, equal bool) {
	for _, e := range entries[:min(len(entries), lookAhead)] {
		s.prefetch(e)
	}
	_, shared := s.lookUp(entries[0])
	shared, longest := shared[depth:], 0
	for i := range entries {
		_, key := s.lookUpNext(entries[i:])
		key = key[depth:]
		entries[i].prefix, longest = prefixOf(key), max(longest, len(key))
		if len(shared) > 0 && !bytes.HasPrefix(key, shared) {
			shared = shared[:firstDifference(key, shared)]
		}
	}
	return len(shared), len(shared) == longest
}

func firstDifference(a, b []byte) (at int) {
	for at < min(len(a), len(b)) && a[at] == b[at] {
		at++
	}
	return at
}

func (s *sorter) sortTies(entries []entry, depth, rounds int) {
	if rounds > 0 {
		agreed, equal := s.takePrefixes(entries, depth)
		if equal {
			return
		}
		if agreed >= prefixBytes {
			depth += agreed
			s.takePrefixes(entries, depth)
		}
		s.sort(entries, depth, rounds)
		return
	}
	slices.SortFunc(entries, func(a, b entry) int {
		_, keyA := s.lookUp(a)
		_, keyB := s.lookUp(b)
		return cmp.Or(bytes.Compare(keyA, keyB), cmp.Compare(a.page, b.page), cmp.Compare(a.offset, b.offset))
	})
}

// radixSort is a stable sort by prefix. Each pass distributes entries by the highest eight bits that vary.
func radixSort(entries, spare []entry) {
	if len(entries) < radixThreshold {
		insertionSort(entries)
		return
	}
	var varying uint64
	for _, e := range entries {
		varying |= e.prefix ^ entries[0].prefix
	}
	if varying == 0 {
		return
	}
	shift := uint(max(bits.Len64(varying)-8, 0))

	var next [256]int
	for _, e := range entries {
		next[byte(e.prefix>>shift)]++
	}
	start := 0
	for digit, count := range &next {
		next[digit], start = start, start+count
	}
	for _, e := range entries {
		digit := byte(e.prefix >> shift)
		spare[next[digit]] = e
		next[digit]++
	}
	copy(entries, spare)

	start = 0
	for _, end := range &next {
		if end-start > 1 {
			radixSort(entries[start:end], spare[start:end])
		}
		start = end
	}
}

func insertionSort(entries []entry) {
	for i, e := range entries {
		for ; i > 0 && entries[i-1].prefix > e.prefix; i-- {
			entries[i] = entries[i-1]
		}
		entries[i] = e
	}
}

func (s *sorter) freePages() {
	for _, page := range s.pages {
		if cap(page) == chunkSize {
			chunks.Put((*chunk)(page[:chunkSize]))
		}
	}
	s.pages, s.entries, s.used = nil, s.entries[:0], 0
}

// reset frees everything.
func (s *sorter) reset() {
	s.freePages()
	s.budget.freeList(s.entries)
	s.budget.freeList(s.spare)
	s.entries, s.spare = nil, nil
	s.spilled.reset()
}
