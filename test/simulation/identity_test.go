package simulation

import (
	"fmt"
	"slices"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// The model names and signs tasks' inputs as internal/runner/identity.go does.

func identifyChild(work *wire.Work, index uint32, parent *wire.Input, b *block) wire.TaskInput {
	return work.Sign(index, work.Inherit(parent, b.input), b.GetDigest())
}

// identify is for a task that has no one-to-one parent. entry is the task's in the survey, if there is one.
func identify(work *wire.Work, index uint32, entry file, item *string) wire.TaskInput {
	switch {
	case work.GetRead() != nil || work.GetKafka() != nil:
		return work.Sign(index, wire.NameInput(entry.name), entry.hash())
	case work.GetShuffle() != nil:
		return work.Sign(index, wire.NameInput(partition(index)), entry.hash())
	case item != nil:
		return work.Sign(index, wire.NameInput(*item), 0)
	}
	return work.Sign(index, wire.NumberInput(index), 0)
}

func partition(index uint32) string { return fmt.Sprint("partition ", index) }

// identifyAll leaves out the tasks whose parent is in no holding, and those whose file has been removed.
func (a *attempt) identifyAll(work *wire.Work, entries []file, visit func(uint32, wire.TaskInput)) *wire.Failure {
	if slices.ContainsFunc(work.GetInputs(), work.ReadsOneToOne) {
		return a.identifyChildren(work, visit)
	}
	for index := range work.GetTasks() {
		var entry file
		var item *string
		if entries != nil {
			entry = entries[index]
		} else if work.GetItems() != nil {
			item = &work.GetItems()[index]
		}
		if work.GetRead() == nil || entry.name != "" {
			visit(index, identify(work, index, entry, item))
		}
	}
	return nil
}

func (a *attempt) identifyChildren(work *wire.Work, visit func(uint32, wire.TaskInput)) *wire.Failure {
	var offset uint32
	for _, parent := range work.GetInputs() {
		if !work.ReadsOneToOne(parent) {
			continue
		}
		blocks, failure := a.fetch(parent, parent.GetHoldings())
		if failure != nil {
			return failure
		}
		for _, b := range blocks {
			visit(offset+b.GetIndex(), identifyChild(work, offset+b.GetIndex(), parent, b))
		}
		offset += parent.GetTasks()
	}
	return nil
}
