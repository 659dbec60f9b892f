package store

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"

	"github.com/RoaringBitmap/roaring/v2"
	"google.golang.org/protobuf/proto"

	"github.com/millrace-dev/millrace/internal/data/blockquery"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// A dataset adopts the blocks that earlier tasks made from the same input. A large block gets a second name, and a
// small one is copied to the new pack. Blocks that are moved give up their room batch by batch, so a store that is
// nearly full of a cache can still reuse all of it.

// A batch of blocks is adopted under one hold of the lock, with one write to the pack.
const (
	maxBatchBlocks = 4096
	maxBatchBytes  = 4 << 20
)

func (s *Server) adoptBlocks(w http.ResponseWriter, r *http.Request, scope string) error {
	id, err := datasetIn(r, scope)
	if err != nil {
		return err
	}
	var adoptions []blockquery.Adoption
	if err := json.NewDecoder(io.LimitReader(r.Body, blockquery.MaxAdoptBytes)).Decode(&adoptions); err != nil {
		return fmt.Errorf("%w: %w", errBadRequest, err)
	}
	grant, _ := s.grantOf(r) // Should it have expired just now, it covers nothing.
	working := stillWorking(r.Context(), w)
	for _, adoption := range adoptions {
		if err := checkScope(grant, adoption.Scope); err != nil {
			return err
		}
		for source := (datasetID{adoption.Scope, adoption.Inputs}); len(adoption.Renumberings) > 0 && source != id; {
			if err := s.disk.adoptBatch(id, source, &adoption); err != nil {
				return err
			}
			if err := working(); err != nil {
				return err
			}
		}
	}
	held := &wire.Inventory{}
	err = s.disk.describe(id, s.disk.held(id), func(part *wire.Inventory) error {
		held.Blocks = append(held.Blocks, part.GetBlocks()...)
		return nil
	})
	if err != nil {
		return err
	}
	answer, err := proto.Marshal(held)
	if err == nil {
		_, err = w.Write(answer)
	}
	return err
}

func (d *disk) held(id datasetID) *roaring.Bitmap {
	d.mu.Lock()
	defer d.unlock()
	if set := d.find(id); set != nil {
		return set.held.Clone()
	}
	return roaring.New()
}

// batch is some blocks on their way from one dataset to another.
type batch struct {
	// was has their slots in the source, and slots those in the target, with offsets counted from the start of packed.
	was, slots []slot
	packed     []byte
}

// adoptBatch takes renumberings off the queue, and carries them out.
func (d *disk) adoptBatch(target, source datasetID, adoption *blockquery.Adoption) error {
	d.mu.Lock()
	defer d.unlock()
	from, err := openDataset(d.datasetDir(source))
	if err != nil {
		return err
	}
	defer from.close()
	b, err := d.readBatch(from, target, &adoption.Renumberings)
	if err != nil || len(b.slots) == 0 {
		return err
	}
	// The source's room is freed right after this, so blocks that are moved may exceed the quota until then.
	if err := d.writeBatch(target, from.dir, b, adoption.Move); err != nil || !adoption.Move {
		return err
	}
	moved := roaring.New()
	for _, at := range b.was {
		moved.Add(at.index)
	}
	d.noteDropped(source, moved)
	return d.dropLocked(source, moved, func(slot) bool { return true })
}

// readBatch skips blocks that are gone or have changed, and tasks that have a block already. It ends a batch only
// between blocks, so that a block which several tasks want is not moved away before all have it.
func (d *disk) readBatch(from *datasetReader, target datasetID, queue *blockquery.Renumberings) (b batch, err error) {
	taken := roaring.New()
	for set := d.find(target); ; {
		rest := *queue
		next, ok := rest.Take()
		if full := len(b.slots) >= maxBatchBlocks || len(b.packed) >= maxBatchBytes; ok && full && next.From != b.was[len(b.was)-1].index {
			return b, nil
		}
		if *queue = rest; !ok {
			*queue = nil
			return b, nil
		}
		if next.To >= wire.MaxTasks {
			return b, fmt.Errorf("%w: an index is not below %d", errBadRequest, wire.MaxTasks)
		}
		was, ok := from.slot(next.From)
		if !ok || was.Digest != next.Digest || (set != nil && set.held.Contains(next.To)) || !taken.CheckedAdd(next.To) {
			continue
		}
		at := was
		if at.index = next.To; was.offset != ownFile {
			at.offset, b.packed = int64(len(b.packed)), append(b.packed, make([]byte, was.length)...)
			if _, err := from.pack.ReadAt(b.packed[at.offset:], was.offset); err != nil {
				b.packed = b.packed[:at.offset] // The block is damaged, and its task will run again.
				continue
			}
		}
		b.was, b.slots = append(b.was, was), append(b.slots, at)
	}
}

func (d *disk) writeBatch(id datasetID, sourceDir string, b batch, overQuota bool) error {
	set, err := d.ensureDataset(id)
	if err != nil {
		return err
	}
	defer d.removeIfEmpty(id)
	var large, slots int64
	for _, at := range b.slots {
		if slots = max(slots, int64(at.index+1)*slotBytes); at.offset == ownFile {
			large += at.length
		}
	}
	growth := max(slots-set.slots, 0)
	if size := growth + int64(len(b.packed)) + large; overQuota {
		d.used += size
	} else if err := d.reserveLocked(id.scope, size); err != nil {
		return err
	}
	packStart, dir := set.packEnd, d.datasetDir(id)
	set.slots, set.pack, set.packEnd, set.files = set.slots+growth, set.pack+int64(len(b.packed)), packStart+int64(len(b.packed)), set.files+large
	if err := writeAt(filepath.Join(dir, packFile), b.packed, packStart); err != nil {
		return err
	}
	table := slotWriter{dir: dir}
	for i, at := range b.slots {
		if at.offset != ownFile {
			at.offset += packStart
		} else if err := os.Link(filepath.Join(sourceDir, b.was[i].fileName()), filepath.Join(dir, at.fileName())); err != nil {
			set.files, d.used = set.files-at.length, d.used-at.length
			continue // The block is damaged or evicted, and its task will run again.
		}
		table.put(at.index, at.encode())
		set.held.Add(at.index)
	}
	return table.flush()
}
