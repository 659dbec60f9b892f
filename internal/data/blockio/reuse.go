package blockio

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/RoaringBitmap/roaring/v2"
	"golang.org/x/sync/errgroup"

	"github.com/millrace-dev/millrace/internal/data/blockquery"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// Describe visits every block in an input's holdings, store by store and on each in order of index.
func (t *Task) Describe(ctx context.Context, input *wire.Input, query blockquery.Query, visit func(store string, index uint32, block blockquery.Description)) error {
	var replies []*reply
	for _, holding := range input.GetHoldings() {
		r := &reply{input: input, holding: holding, query: query, held: roaring.New()}
		if err := r.held.UnmarshalBinary(holding.GetIndexes()); err != nil {
			return err
		}
		replies = append(replies, r)
	}
	defer closeReplies(replies)
	if err := t.ask(ctx, blockquery.Describe, replies); err != nil {
		return err
	}
	for _, r := range replies {
		for index := range roaring.Values(r.held) {
			block, ok := r.answer.Descriptions.Take()
			if !ok {
				return r.call.Fail(errors.New("it described other blocks than it was asked to"))
			}
			visit(r.holding.GetStore().GetId(), index, block)
		}
	}
	return nil
}

// Reuse gives the Work's output every block of its sources that some task wants. It returns all the blocks that the
// output then has. claim returns the tasks that still want output with a signature, and from then on returns none.
func (t *Task) Reuse(ctx context.Context, claim func(signature uint64) []uint32) ([]*wire.Reused_OnStore, error) {
	adoptions := map[string][]*blockquery.Adoption{}
	for _, source := range t.Work.GetReuse().GetSources() {
		dataset, onStore := source.GetInput().GetDataset(), map[string]*blockquery.Adoption{}
		err := t.Describe(ctx, source.GetInput(), blockquery.Query{Nameless: true}, func(store string, index uint32, block blockquery.Description) {
			for _, task := range claim(block.Input.Signature) {
				if onStore[store] == nil {
					onStore[store] = &blockquery.Adoption{Scope: dataset.GetScope(), Inputs: dataset.GetInputs(), Move: source.GetMove()}
					adoptions[store] = append(adoptions[store], onStore[store])
				}
				onStore[store].Renumberings.Add(blockquery.Renumbering{From: index, To: task, Digest: block.Digest})
			}
		})
		if err != nil {
			return nil, err
		}
	}
	stores := t.Work.GetReuse().GetStores()
	held := make([]*wire.Reused_OnStore, len(stores))
	// One store's failure must not cut the others short, since each is in the middle of moving blocks.
	var group errgroup.Group
	group.SetLimit(concurrentQueries)
	for i, store := range stores {
		group.Go(func() error {
			blocks, err := t.adopt(ctx, store, adoptions[store.GetId()])
			held[i] = &wire.Reused_OnStore{Store: store.GetId(), Blocks: blocks}
			return err
		})
	}
	return held, group.Wait()
}

func (t *Task) adopt(ctx context.Context, store *wire.Store, adoptions []*blockquery.Adoption) ([]*wire.Block, error) {
	body, err := json.Marshal(adoptions)
	if err != nil {
		return nil, err
	}
	call := t.Client.NewCall(ctx, store)
	defer call.Close()
	if err := call.Send(http.MethodPost, blockquery.DatasetPath(t.Work.GetOutput())+blockquery.AdoptPath, bytes.NewReader(body)); err != nil {
		return nil, err
	}
	var held wire.Inventory
	if err := call.Decode(func(body []byte) error { return wire.Unmarshal(body, &held) }); err != nil {
		return nil, err
	}
	return held.GetBlocks(), nil
}
