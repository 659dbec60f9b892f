package store

import (
	"github.com/RoaringBitmap/roaring/v2"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// inventoryBatch is the most blocks in one message.
const inventoryBatch = 10_000

// inventory sends a description of every block. That replaces any drops that have not been reported.
func (d *disk) inventory(send func(*wire.Inventory) error) error {
	held := map[datasetID]*roaring.Bitmap{}
	d.mu.Lock()
	clear(d.dropped)
	for name, s := range d.scopes {
		for inputs, set := range s.datasets {
			held[datasetID{name, inputs}] = set.held.Clone()
		}
	}
	d.unlock()

	for id, indexes := range held {
		if err := d.describe(id, indexes, send); err != nil {
			return err
		}
	}
	return nil
}

func (d *disk) describe(id datasetID, indexes *roaring.Bitmap, send func(*wire.Inventory) error) error {
	from, err := openDataset(d.datasetDir(id))
	if err != nil {
		return err
	}
	defer from.close()
	for rest := indexes.Iterator(); rest.HasNext(); {
		batch := &wire.Inventory{Dataset: id.proto()}
		for rest.HasNext() && len(batch.Blocks) < inventoryBatch {
			if at, ok := from.slot(rest.Next()); ok {
				batch.Blocks = append(batch.Blocks, at.Describe(at.index))
			}
		}
		if err := send(batch); err != nil {
			return err
		}
	}
	return nil
}
