package shuffle

// A Sorter orders lines by their first tab-separated field, and keeps ties in the order of their arrival. It spills
// what its budget cannot hold, and must be closed.
type Sorter struct{ sorter *sorter }

// NewSorter returns an empty Sorter.
func NewSorter(budget Budget) Sorter {
	return Sorter{newSorter(keyer{separator: []byte{'\t'}, fields: []field{{number: 1}}}, budget)}
}

// Add takes one line, with its newline.
func (s Sorter) Add(line []byte) error { return s.sorter.add(line) }

// Drain visits the lines in order, each as its first field and the rest. Both are valid only during the call.
func (s Sorter) Drain(visit func(first, rest []byte) error) error {
	return s.sorter.drain(func(record, key []byte) error { return visit(key, record[len(key)+1:]) })
}

// Close frees the memory and the scratch space.
func (s Sorter) Close() { s.sorter.reset() }
