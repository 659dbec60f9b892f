package runner

import (
	"context"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/millrace-dev/millrace/internal/data/blockio"
	"github.com/millrace-dev/millrace/internal/data/blockquery"
	"github.com/millrace-dev/millrace/internal/data/formats"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// A task identifies its input as it runs, and a built-in task identifies those of a whole stage at once. Both use
// these functions, since output is reused only if the two agree.

// identifyItem identifies the input of a task of `items` or, with no item, of `count`.
func identifyItem(work *wire.Work, index uint32, item *string) wire.TaskInput {
	if item == nil {
		return work.Sign(index, wire.NumberInput(index), 0)
	}
	return work.Sign(index, wire.NameInput(*item), 0)
}

func identifySplit(work *wire.Work, index uint32, entry formats.Entry) wire.TaskInput {
	return work.Sign(index, wire.NameInput(entry.Parts(work.GetRead())...), entry.Content)
}

// identifyChild identifies the input of a task that reads one block of a parent.
func identifyChild(work *wire.Work, index uint32, parent *wire.Input, block blockquery.Description) wire.TaskInput {
	if block.Input.Key == 0 { // The block was cached by a release that did not record inputs.
		block.Input = wire.NumberInput(index)
	}
	return work.Sign(index, work.Inherit(parent, block.Input), block.Digest)
}

// identifyPartition identifies the input of a shuffle's reader. entry is the task's in the survey, if there is one,
// and item is what Each gives the task.
func identifyPartition(work *wire.Work, index uint32, entry []byte, item *string) wire.TaskInput {
	name := partitionName(index)
	if item != nil {
		name = *item
	}
	return work.Sign(index, wire.NameInput(name), xxh3.Hash(entry))
}

func partitionName(index uint32) string { return fmt.Sprintf("partition %d", index) }

// identifyAll identifies the input of every task of a Work, in no order. It leaves out the tasks whose parent is in
// no holding, and those whose files have been removed. entries are those of the Work's survey.
func (a *attempt) identifyAll(ctx context.Context, work *wire.Work, entries [][]byte, query blockquery.Query, visit func(uint32, wire.TaskInput)) error {
	if slices.ContainsFunc(work.GetInputs(), work.ReadsOneToOne) {
		return a.identifyChildren(ctx, work, query, visit)
	}
	for index := range work.GetTasks() {
		var entry []byte
		if entries != nil {
			entry = entries[index]
		}
		switch {
		case work.GetRead() != nil:
			parsed, err := formats.ParseEntry(entry)
			if err != nil {
				return err
			} else if len(parsed.Names) > 0 {
				visit(index, identifySplit(work, index, parsed))
			}
		case work.GetKafka() != nil:
			in, err := identifyOffsets(work, index, entry)
			if err != nil {
				return err
			}
			visit(index, in)
		case work.GetShuffle() != nil:
			item, err := blockio.ItemOf(work, entry)
			if err != nil {
				return err
			}
			visit(index, identifyPartition(work, index, entry, item))
		case work.GetItems() != nil:
			visit(index, identifyItem(work, index, &work.GetItems()[index]))
		default:
			visit(index, identifyItem(work, index, nil))
		}
	}
	return nil
}

func (a *attempt) identifyChildren(ctx context.Context, work *wire.Work, query blockquery.Query, visit func(uint32, wire.TaskInput)) error {
	var offset uint32
	for _, parent := range work.GetInputs() {
		if !work.ReadsOneToOne(parent) {
			continue
		}
		err := a.blocks.Describe(ctx, parent, query, func(_ string, index uint32, block blockquery.Description) {
			visit(offset+index, identifyChild(work, offset+index, parent, block))
		})
		if err != nil {
			return err
		}
		offset += parent.GetTasks()
	}
	return nil
}
