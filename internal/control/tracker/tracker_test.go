package tracker

import (
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"pgregory.net/rapid"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/indexes"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/test/scenario"
)

// TestScenarios names a dataset by scope= and inputs=. `mark` saves the version for a later `lose`, and the
// dataset's summary for a later `compare`.
func TestScenarios(t *testing.T) {
	scenario.Run(t, func() scenario.Interpreter {
		tracker := New()
		var marked Summary
		var asOf Version
		return func(c *scenario.Command) {
			name := Dataset{c.Text("scope", "job"), uint64(c.Int("inputs", 0))}
			switch c.Verb {
			case "add":
				digest := uint64(c.Int("digest", 1))
				for _, index := range c.Args[1:] {
					if !tracker.Add(name, StoreID(c.Args[0]), Block{Index: uint32(c.Number(index)), Digest: digest, Bytes: 10, Records: 1}) {
						c.Say("refused %s on %s", index, c.Args[0])
					}
				}
			case "mark":
				marked, asOf = tracker.Summary(name), tracker.Version()
			case "lose":
				c.Say("lost [%s]", indexes.Format(tracker.Remove(name, StoreID(c.Args[0]), indexes.Below(wire.MaxTasks), asOf)))
			case "release":
				tracker.Release(name.Scope)
				c.Say("scopes %v", tracker.Scopes())
			case "on":
				c.Say("%v", tracker.On(StoreID(c.Args[0])))
			case "show":
				for _, holding := range tracker.Holdings(name) {
					c.Say("%s holds [%s], %d bytes", holding.Store, indexes.Format(holding.Indexes), holding.Bytes)
				}
			case "compare":
				output := v1alpha1.Output{
					Scope: name.Scope, Inputs: v1alpha1.NewHash(name.Inputs), Tasks: int32(marked.Blocks), Digest: v1alpha1.NewHash(marked.Digest),
				}
				c.Say("same output: %t, changed: %t", tracker.Has(output), tracker.Summary(name).Changed != marked.Changed)
			default:
				c.Fatalf("unknown command %s", c.Verb)
			}
		}
	})
}

func TestSumsMatchTheBlocks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tracker, name := New(), Dataset{Scope: "job"}
		stores, blocks := map[uint32]StoreID{}, map[uint32]Block{}
		anyStore, anyIndex := rapid.SampledFrom([]StoreID{"a", "b"}), rapid.Uint32Max(5)
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) {
				store, index, digest := anyStore.Draw(t, "store"), anyIndex.Draw(t, "index"), rapid.Uint64Max(2).Draw(t, "digest")
				block := Block{Index: index, Digest: digest, Bytes: int64(digest), Records: int64(2 * digest)}
				if stores[index] == "" || stores[index] == store {
					stores[index], blocks[index] = store, block
				}
				if kept := tracker.Add(name, store, block); kept != (stores[index] == store) {
					t.Fatalf("Add = %t", kept)
				}
			},
			"remove": func(t *rapid.T) {
				store, index := anyStore.Draw(t, "store"), anyIndex.Draw(t, "index")
				if tracker.Remove(name, store, roaring.BitmapOf(index), tracker.Version()); stores[index] == store {
					delete(stores, index)
					delete(blocks, index)
				}
			},
			"": func(t *rapid.T) {
				got := tracker.Summary(name)
				want := Summary{Blocks: len(blocks), Changed: got.Changed}
				for index, block := range blocks {
					want.Digest += wire.DigestTerm(index, block.Digest)
					want.Bytes, want.Records = want.Bytes+block.Bytes, want.Records+block.Records
					if store, digest, _ := tracker.Locate(name, index); store != stores[index] || digest != block.Digest {
						t.Fatalf("block %d is on %q with digest %d", index, store, digest)
					}
				}
				var digest uint64
				for _, holding := range tracker.Holdings(name) {
					digest += holding.Digest
				}
				if got != want || digest != want.Digest || tracker.Held(name).GetCardinality() != uint64(len(blocks)) {
					t.Fatalf("got %+v, want %+v", got, want)
				}
			},
		})
	})
}
