package coordinator

import (
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/millrace-dev/millrace/internal/control/indexes"
	"github.com/millrace-dev/millrace/internal/control/tracker"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// LastLoss says how blocks of a dataset were last lost, if this driver saw it.
func (d *Coordinator) LastLoss(dataset tracker.Dataset) string { return d.losses[dataset] }

// Scopes lists those that stores hold blocks of, and those that they hold journals of.
func (d *Coordinator) Scopes() (blocks, journals []string) {
	blocks = d.blocks.Scopes()
	for _, use := range d.StoreUses() {
		blocks, journals = append(blocks, use.GetBlockScopes()...), append(journals, use.GetJournalScopes()...)
	}
	slices.Sort(blocks)
	slices.Sort(journals)
	return slices.Compact(blocks), slices.Compact(journals)
}

// Release frees a scope's blocks, and perhaps its journals, in every store that can be reached.
func (d *Coordinator) Release(scope string, journals bool) {
	d.blocks.Release(scope)
	maps.DeleteFunc(d.losses, func(dataset tracker.Dataset, _ string) bool { return dataset.Scope == scope })
	for _, id := range sortedKeys(d.stores) {
		d.order(id, &wire.StoreOrder{Order: &wire.StoreOrder_Release{Release: &wire.Release{Scope: scope, Journals: journals}}})
	}
	if wire.IsCacheScope(scope) {
		d.reconsider()
		d.wakeStages()
	}
}

// Protect names the caches that running jobs use, which give way last when a store fills.
func (d *Coordinator) Protect(scopes []string) {
	for _, id := range sortedKeys(d.stores) {
		d.order(id, &wire.StoreOrder{Order: &wire.StoreOrder_InUse{InUse: &wire.Scopes{Scopes: scopes}}})
	}
}

func (d *Coordinator) takeInventory(s *store) {
	for _, part := range s.inventory {
		for _, block := range part.GetBlocks() {
			if block.GetIndex() < wire.MaxTasks {
				d.register(tracker.FromWire(part.GetDataset()), s.id(), block.GetIndex(), block)
			}
		}
	}
	s.ready, s.inventory = true, nil
	d.callRoll()
	d.reconsider()
	d.wakeStages()
}

// register notes a block, and ticks its task off wherever that is still to run.
func (d *Coordinator) register(dataset tracker.Dataset, store tracker.StoreID, index uint32, block *wire.Block) {
	before := d.blocks.Summary(dataset)
	if !d.blocks.Add(dataset, store, tracker.Block{Index: index, Digest: block.GetDigest(), Bytes: block.GetBytes(), Records: block.GetRecords()}) {
		d.drop(store, dataset, roaring.BitmapOf(index))
		return
	}
	for _, s := range d.makers[dataset] {
		if d.scheduler.MarkDone(s.id, index) {
			d.progressed(s)
		}
	}
	if after := d.blocks.Summary(dataset); after.Blocks == before.Blocks && after.Digest != before.Digest {
		d.reconsider()
		d.wakeStages()
	}
}

func (d *Coordinator) drop(store tracker.StoreID, dataset tracker.Dataset, blocks *roaring.Bitmap) {
	if !blocks.IsEmpty() {
		d.order(store, &wire.StoreOrder{Order: &wire.StoreOrder_Drop{Drop: &wire.BlockSet{Dataset: dataset.Wire(), Indexes: indexes.Marshal(blocks)}}})
	}
}

func (d *Coordinator) loseStore(s *store, why string) {
	for _, dataset := range d.blocks.On(s.id()) {
		d.forgetBlocks(s, dataset, indexes.Below(wire.MaxTasks), d.blocks.Version(), "the store on node "+s.GetNode()+" was lost: "+why)
	}
	if s.connected {
		d.out.ToStores = append(d.out.ToStores, StoreOrder{Store: s.id()})
	}
	delete(d.stores, s.id())
	d.reconsider()
}

// loseBlocks forgets those of the blocks that were known by asOf, and returns them.
func (d *Coordinator) loseBlocks(s *store, dataset tracker.Dataset, blocks *roaring.Bitmap, asOf tracker.Version, why string) *roaring.Bitmap {
	lost := d.forgetBlocks(s, dataset, blocks, asOf, why)
	d.reconsider()
	return lost
}

func (d *Coordinator) forgetBlocks(s *store, dataset tracker.Dataset, blocks *roaring.Bitmap, asOf tracker.Version, why string) *roaring.Bitmap {
	lost := d.blocks.Remove(dataset, s.id(), blocks, asOf)
	if lost.IsEmpty() {
		return lost
	}
	d.losses[dataset] = why
	for _, j := range inOrder(d.jobs) {
		if wire.IsCacheScope(dataset.Scope) || dataset.Scope == string(j.UID) {
			d.wake(j, StageLoop)
		}
		for _, stage := range j.stages {
			if output := stage.Status.Output; output != nil && tracker.Of(*output) == dataset {
				event := j.event(wire.Event_TYPE_OUTPUT_LOST)
				event.Stage, event.Node, event.Count, event.Message = stage.Spec.ID, s.GetNode(), uint32(lost.GetCardinality()), why
				d.emit(event)
			}
		}
	}
	return lost
}

// reconsider follows any change in the stores, before anything more is launched.
func (d *Coordinator) reconsider() {
	d.findUsable()
	for _, j := range inOrder(d.jobs) {
		d.refresh(j)
	}
}

func (d *Coordinator) wakeStages() {
	for _, j := range d.jobs {
		d.wake(j, StageLoop)
	}
}
