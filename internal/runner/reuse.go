package runner

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/millrace-dev/millrace/internal/data/blockquery"
	"github.com/millrace-dev/millrace/internal/data/commit"
	"github.com/millrace-dev/millrace/internal/data/formats"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// wanted has, by signature, the tasks that have no output yet. Tasks share a signature if they have the same item.
type wanted map[uint64][]uint32

func (w wanted) claim(signature uint64) []uint32 {
	tasks := w[signature]
	delete(w, signature)
	return tasks
}

// reuse carries out a REUSE task: it gives each task of the stage the output of an earlier one with its signature.
func (a *attempt) reuse(ctx context.Context) (*wire.Reused, error) {
	entries, err := a.blocks.Entries(ctx, a.work.GetSurvey())
	if err != nil {
		return nil, err
	}
	earlier, err := a.blocks.Entries(ctx, a.work.GetEarlierSurvey())
	if err != nil {
		return nil, err
	}
	result := &wire.Reused{}
	if earlier != nil {
		if result.Added, err = formats.Added(earlier, entries); err != nil || result.GetAdded() != "" {
			result.Added = wire.NameInput(result.GetAdded()).Name
			return result, err
		}
	}

	want, empty := make(wanted, a.work.GetTasks()), roaring.New()
	if a.work.GetRead() != nil {
		empty.AddRange(0, uint64(a.work.GetTasks()))
	}
	err = a.identifyAll(ctx, a.work, entries, blockquery.Query{Nameless: true}, func(index uint32, in wire.TaskInput) {
		want[in.Signature] = append(want[in.Signature], index)
		empty.Remove(index)
	})
	if err != nil {
		return nil, err
	}

	var reused *roaring.Bitmap
	switch {
	case len(a.work.GetLayouts()) > 0:
		reused, result.Stores, err = a.reuseBlocks(ctx, want)
	case a.work.GetWrite() != nil:
		reused, err = a.reuseStaged(ctx, want)
	default:
		reused, err = a.reuseLogged(ctx, want, earlier)
	}
	if err != nil {
		return nil, err
	}
	reused.AndNot(empty)
	if result.Tasks, err = reused.ToBytes(); err == nil {
		result.Empty, err = empty.ToBytes()
	}
	return result, err
}

func (a *attempt) reuseBlocks(ctx context.Context, want wanted) (*roaring.Bitmap, []*wire.Reused_OnStore, error) {
	stores, err := a.blocks.Reuse(ctx, want.claim)
	reused := roaring.New()
	for _, store := range stores {
		for _, block := range store.GetBlocks() {
			reused.Add(block.GetIndex())
		}
	}
	return reused, stores, err
}

func (a *attempt) reuseStaged(ctx context.Context, want wanted) (*roaring.Bitmap, error) {
	destination, err := commit.Open(a.storage, a.work)
	if err != nil {
		return nil, err
	}
	var sources []*wire.Dataset
	for _, source := range a.work.GetReuse().GetSources() {
		sources = append(sources, source.GetInput().GetDataset())
	}
	tasks, err := destination.Reuse(ctx, sources, want.claim)
	return roaring.BitmapOf(tasks...), err
}

// reuseLogged is for tasks whose output went only to the log, and so left no signature. The operator has compared
// their parents. If files have changed, their signatures are worked out again from the earlier survey.
func (a *attempt) reuseLogged(ctx context.Context, want wanted, earlier [][]byte) (*roaring.Bitmap, error) {
	finished, unchanged := roaring.New(), roaring.New()
	if err := finished.UnmarshalBinary(a.work.GetReuse().GetFinished()); err != nil || !a.work.GetReuse().GetFilesChanged() {
		return finished, err
	}
	if len(earlier) != int(a.work.GetTasks()) {
		return unchanged, nil
	}
	err := a.identifyAll(ctx, a.work, earlier, blockquery.Query{}, func(_ uint32, in wire.TaskInput) { unchanged.AddMany(want.claim(in.Signature)) })
	return roaring.And(finished, unchanged), err
}
