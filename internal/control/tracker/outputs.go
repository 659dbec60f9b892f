package tracker

import (
	"github.com/RoaringBitmap/roaring/v2"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/indexes"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// An output is its dataset less the blocks of its absent tasks. Such a block can exist: an attempt that was given
// up may have stored it after all, and Jobs that fill one Cache share a dataset.

// Has reports whether the block of every task that is not absent is registered, and the blocks add up to the
// output's digest.
func (t *Tracker) Has(output v1alpha1.Output) bool {
	held, complete := t.Complete(output)
	return complete && v1alpha1.NewHash(held.Digest) == output.Digest
}

// Complete totals an output's blocks, and reports whether that is all of them.
func (t *Tracker) Complete(output v1alpha1.Output) (held Summary, complete bool) {
	held = t.Summary(Of(output))
	if output.Absent == "" {
		return held, held.Blocks == int(output.Tasks)
	}
	absent, d := indexes.Of(output.Absent), t.find(Of(output))
	for index := range roaring.Values(roaring.And(absent, t.Held(Of(output)))) {
		held = held.without(index, d.blocks[index])
	}
	return held, held.Blocks+int(absent.GetCardinality()) == int(output.Tasks)
}

// HoldingsOf lists the part of an output that each store has, sorted by store id.
func (t *Tracker) HoldingsOf(output v1alpha1.Output) (holdings []*Holding) {
	absent, d := indexes.Of(output.Absent), t.find(Of(output))
	for _, all := range t.Holdings(Of(output)) {
		holding := *all
		if all.Indexes.Intersects(absent) {
			holding.Indexes = roaring.AndNot(all.Indexes, absent)
			for index := range roaring.Values(roaring.And(all.Indexes, absent)) {
				holding.Digest -= wire.DigestTerm(index, d.blocks[index].digest)
				holding.Bytes -= d.blocks[index].bytes
			}
		}
		if !holding.Indexes.IsEmpty() {
			holdings = append(holdings, &holding)
		}
	}
	return holdings
}

func (s Summary) without(index uint32, e entry) Summary {
	return Summary{s.Blocks - 1, s.Digest - wire.DigestTerm(index, e.digest), s.Bytes - e.bytes, s.Records - e.records, s.Changed}
}
