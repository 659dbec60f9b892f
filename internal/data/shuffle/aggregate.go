package shuffle

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/millrace-dev/millrace/internal/data/table"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// With shuffle.aggregate, each task makes one line of each of its keys: the key's fields, and then the results so far.
// These subtotals are shuffled in place of the records, and the reader aggregates them again.

func aggregates(how *wire.Shuffle) bool { return len(how.GetAggregate()) > 0 }

// subtotalShuffle returns the shuffle that the subtotals of an aggregate go through.
func subtotalShuffle(how *wire.Shuffle) *wire.Shuffle {
	subtotals := &wire.Shuffle{By: how.GetBy(), Partitions: how.GetPartitions(), Separator: how.GetSeparator()}
	for i := range how.GetKey() {
		subtotals.Key = append(subtotals.Key, uint32(i+1))
	}
	return subtotals
}

// An aggregator gives one line for each key, whatever its memory. When its table is full, the table's
// lines go to a sorter, which spills. Lines of one key then meet as the sorter is drained.
type aggregator struct {
	separator []byte
	key       []uint32
	results   []result
	// ofSubtotals is set in the reader, where a Count adds up counts.
	ofSubtotals bool
	memory      int64
	// lines takes records as text.
	lines *table.LineParser

	totals *totals
	sorter *sorter
	// overflowed is set once a full table has gone to the sorter.
	overflowed bool

	// joined has a batch's keys, if they are not one of its columns, and joinedText their bytes.
	joined     [][]byte
	joinedText []byte
}

type result struct {
	op    wire.Aggregate_Op
	field uint32
	// word is the result's place in a slot. A count takes one word, and any other numberWords.
	word int
}

// mayBeLacking reports whether a line can be too short for the result.
func (r result) mayBeLacking() bool { return r.field > 1 }

func newAggregator(how *wire.Shuffle, ofSubtotals bool, budget Budget) *aggregator {
	subtotals := subtotalShuffle(how)
	a := &aggregator{separator: []byte(how.GetSeparator()), key: how.GetKey(), ofSubtotals: ofSubtotals, memory: budget.Memory / 4 * 3}
	if ofSubtotals {
		a.key = subtotals.GetKey()
	}
	wanted, words := slices.Clone(a.key), 0
	for i, asked := range how.GetAggregate() {
		r := result{op: asked.GetOp(), field: asked.GetField(), word: keyWords + words}
		if ofSubtotals {
			r.field = uint32(len(a.key) + i + 1)
		}
		if words++; r.op != wire.Aggregate_OP_COUNT {
			words += numberWords - 1
		}
		if a.results = append(a.results, r); r.field > 0 {
			wanted = append(wanted, r.field)
		}
		if r.mayBeLacking() {
			wanted = append(wanted, 1, 2) // They tell a blank line from one that is too short.
		}
	}
	a.lines, a.totals = table.NewFieldPicker(a, how.GetSeparator(), wanted), newTotals(words)
	// The table's share includes the room that it needs to grow, which is free whenever it fills the sorter.
	a.sorter = newSorter(keyer{separator: a.separator, fields: keyFields(subtotals, false)}, budget.with(budget.Memory/2))
	return a
}

// WriteBatch implements table.Writer.
func (a *aggregator) WriteBatch(b *table.Batch) error {
	if last := a.lastField(); last > len(b.Columns) {
		return table.BadRow(b.Place(0), fmt.Errorf("the shuffle names field %d, but the row has only %d", last, len(b.Columns)))
	}
	if !a.totals.makeRoom(b.Rows, a.memory) {
		a.overflowed = true
		if err := a.eachLine(a.sorter.add); err != nil {
			return err
		}
		a.totals.empty()
	}
	keys := a.keysOf(b)
	for from := 0; from < b.Rows; {
		end, err := a.completeRows(b, from)
		if err != nil {
			return err
		}
		slots := a.totals.find(keys[from:end])
		for _, r := range a.results {
			if err := a.update(r, b, from, slots); err != nil {
				return err
			}
		}
		from = end + 1
	}
	return nil
}

func (a *aggregator) lastField() (last int) {
	for _, field := range a.key {
		last = max(last, int(field))
	}
	for _, r := range a.results {
		last = max(last, int(r.field))
	}
	return last
}

// completeRows returns the first row, from this one on, that lacks the field of some result, or else the number of
// rows. Such a row must be a blank line, which is passed over.
func (a *aggregator) completeRows(b *table.Batch, from int) (end int, err error) {
	end = b.Rows
	var lacking uint32
	for _, r := range a.results {
		if !r.mayBeLacking() || b.Columns[r.field-1].Ints != nil {
			continue
		}
		if i := slices.IndexFunc(b.Columns[r.field-1].Text[from:end], func(field []byte) bool { return field == nil }); i >= 0 {
			end, lacking = from+i, r.field
		}
	}
	if end == b.Rows || len(bytes.TrimSpace(b.Columns[0].Text[end])) == 0 && b.Columns[1].Text[end] == nil {
		return end, nil
	}
	return end, table.BadRow(b.Place(end), fmt.Errorf("which starts with %s, has no field %d to aggregate, and the separator is %s; "+
		"set shuffle.separator to what is between the fields, or correct shuffle.aggregate", table.Quote(b.Columns[0].Text[end]), lacking, describeSeparator(string(a.separator))))
}

// keysOf returns each row's key, which is its key fields with the separator between them.
func (a *aggregator) keysOf(b *table.Batch) [][]byte {
	if len(a.key) == 1 {
		return b.Columns[a.key[0]-1].Fields()
	}
	columns := make([][][]byte, 0, 8)
	for _, field := range a.key {
		columns = append(columns, b.Columns[field-1].Fields())
	}
	text := a.joinedText[:0]
	a.joined = a.joined[:0]
	for row := range b.Rows {
		start := len(text)
		for i, column := range columns {
			if i > 0 {
				text = append(text, a.separator...)
			}
			text = append(text, column[row]...)
		}
		a.joined = append(a.joined, text[start:])
	}
	a.joinedText = text
	return a.joined
}

// update adds to one result the rows of a batch that start at from, and have these slots.
func (a *aggregator) update(r result, b *table.Batch, from int, slots []int) error {
	words := a.totals.words[r.word:]
	var column table.Column
	if r.field > 0 {
		column = b.Columns[r.field-1]
	}
	switch counts := r.op == wire.Aggregate_OP_COUNT; {
	case counts && column.Text == nil:
		for _, at := range slots {
			words[at]++
		}
	case counts && !a.ofSubtotals:
		for i, at := range slots {
			if !table.IsVoid(column.Text[from+i]) {
				words[at]++
			}
		}
	case counts:
		for i, at := range slots {
			count, _, _ := table.ParseSmall(column.Text[from+i]) // An aggregator has written it.
			words[at] += uint64(count)
		}
	case column.Ints != nil:
		for i, at := range slots {
			if cell, n := words[at:at+numberWords], column.Ints[from+i]; !foldSmall(r.op, cell, n, 0) {
				a.fold(r.op, cell, table.Number{Units: n})
			}
		}
	default:
		return a.updateFromText(r, b, from, slots)
	}
	return nil
}

func (a *aggregator) updateFromText(r result, b *table.Batch, from int, slots []int) error {
	words, fields := a.totals.words[r.word:], b.Columns[r.field-1].Text[from:]
	for i, at := range slots {
		cell, field := words[at:at+numberWords], fields[i]
		if units, scale, ok := table.ParseSmall(field); ok && foldSmall(r.op, cell, units, scale) || table.IsVoid(field) {
			continue
		}
		n, err := a.parse(field)
		if err != nil {
			return table.BadRow(b.Place(from+i), table.Misfit(&wire.Column{Field: r.field}, field, err))
		}
		a.fold(r.op, cell, n)
	}
	return nil
}

func (a *aggregator) parse(field []byte) (table.Number, error) {
	if a.ofSubtotals {
		return table.ParseSum(field)
	}
	return table.ParseNumber(field)
}

// foldSmall is fold for the usual case, a number of the cell's own scale that does not overflow it. It reports whether
// this is that case.
func foldSmall(op wire.Aggregate_Op, cell []uint64, units int64, scale int) bool {
	old := int64(cell[0])
	next := old + units
	switch op {
	case wire.Aggregate_OP_MIN:
		next = min(old, units)
	case wire.Aggregate_OP_MAX:
		next = max(old, units)
	}
	if cell[1] != uint64(scale+1) || op == wire.Aggregate_OP_SUM && (old^next)&(units^next) < 0 {
		return false
	}
	cell[0] = uint64(next)
	return true
}

func (a *aggregator) fold(op wire.Aggregate_Op, cell []uint64, n table.Number) {
	if old, present := a.totals.number(cell); present {
		n = combine(op, old, n)
	}
	a.totals.setNumber(cell, n)
}

// combine joins two subtotals. Its result does not depend on their order.
func combine(op wire.Aggregate_Op, a, b table.Number) table.Number {
	if op == wire.Aggregate_OP_COUNT || op == wire.Aggregate_OP_SUM {
		return a.Add(b)
	}
	order := a.Compare(b)
	if order == 0 && a.Scale > b.Scale || order != 0 && (order < 0) == (op == wire.Aggregate_OP_MIN) {
		return a
	}
	return b
}

// eachLine visits a line for each key of the table.
func (a *aggregator) eachLine(visit func(line []byte) error) error {
	var line []byte
	return a.totals.each(func(slot []uint64) error {
		line = a.totals.appendKey(line[:0], slot)
		for i, r := range a.results {
			if i > 0 || len(a.key) > 0 {
				line = append(line, a.separator...)
			}
			if r.op == wire.Aggregate_OP_COUNT {
				line = strconv.AppendUint(line, slot[r.word], 10)
			} else if n, present := a.totals.number(slot[r.word:]); present {
				line = n.Append(line)
			} else {
				line = append(line, table.Null...)
			}
		}
		line = append(line, '\n')
		return visit(line)
	})
}

// drain ends the input, and visits each key's line. Only a reader's lines are sure to be in order of key.
func (a *aggregator) drain(visit func(line []byte) error) error {
	if err := a.lines.Close(); err != nil {
		return err
	}
	if a.ofSubtotals && len(a.key) == 0 {
		a.totals.find([][]byte{nil}) // Even no records have a count.
	}
	if !a.ofSubtotals && !a.overflowed {
		return a.eachLine(visit)
	}
	err := a.eachLine(a.sorter.add)
	if a.totals.release(); err != nil {
		return err
	}
	if !a.overflowed {
		return a.sorter.drain(func(line, _ []byte) error { return visit(line) })
	}
	var held, heldKey []byte
	err = a.sorter.drain(func(record, key []byte) (err error) {
		switch {
		case held != nil && bytes.Equal(key, heldKey):
			held, err = a.combineLines(held, record)
			return err
		case held != nil:
			err = visit(held)
		}
		held, heldKey = append(held[:0], record...), append(heldKey[:0], key...)
		return err
	})
	if err != nil || held == nil {
		return err
	}
	return visit(held)
}

// combineLines joins the lines of one key, in the memory of the first.
func (a *aggregator) combineLines(first, second []byte) ([]byte, error) {
	field := func(line []byte, result int) ([]byte, int) {
		return fieldOf(line[:len(line)-1], a.separator, uint32(len(a.key)+result+1))
	}
	_, keyBytes := field(first, 0)
	both := first[len(first):]
	for i, r := range a.results {
		one, _ := field(first, i)
		other, _ := field(second, i)
		switch {
		case table.IsNull(one):
			both = append(both, other...)
		case table.IsNull(other):
			both = append(both, one...)
		default:
			x, errX := table.ParseSum(one)
			y, errY := table.ParseSum(other)
			if err := errors.Join(errX, errY); err != nil {
				return nil, fmt.Errorf("a spilled subtotal %w", err)
			}
			both = combine(r.op, x, y).Append(both)
		}
		both = append(both, a.separator...)
	}
	return append(append(first[:keyBytes], both[:len(both)-len(a.separator)]...), '\n'), nil
}

// reset frees everything.
func (a *aggregator) reset() {
	a.totals.release()
	a.sorter.reset()
}
