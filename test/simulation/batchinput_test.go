package simulation

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/millrace-dev/millrace/internal/data/checkpoint"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// This file is what a batch's tasks read. Every command passes its rows on, so an output is the set of rows that went into it.

// offsetsPerTask is small, so that partitions are split.
const offsetsPerTask = 3

var errStateMissing = wire.FailureOf(wire.Fatalf(wire.ReasonStateMissing, "the state has been removed"))

func (a *attempt) recordedBatch() (*checkpoint.Batch, *wire.Failure) {
	batch, err := checkpoint.ReadBatch(context.Background(), volumeLog{volume{world: a.world}}, a.work.GetBatch())
	return batch, wire.FailureOf(err)
}

func (w *world) state(kept checkpoint.Kept) (state *plan, failure *wire.Failure) {
	if kept.Folder == "" {
		return &plan{}, nil
	} else if state = w.outputs[checkpointPath+"/"+kept.Folder]; state == nil {
		return &plan{}, errStateMissing
	}
	return state, nil
}

// divideRecorded gives a task to each file, each few offsets, or each part of a state.
func (a *attempt) divideRecorded() (entries []file, failure *wire.Failure) {
	batch, failure := a.recordedBatch()
	if failure != nil {
		return nil, failure
	}
	step := a.work.GetSteps()[0].GetName()
	for _, f := range batch.FilesOf(step) {
		entries = append(entries, a.world.versions[f.Version])
	}
	for _, r := range batch.OffsetsOf(step, topicName).Ranges {
		for ; r.Start < r.End; r.Start += offsetsPerTask {
			entries = append(entries, file{name: fmt.Sprintf(offsetsName, r.Partition, r.Start, min(r.Start+offsetsPerTask, r.End)-1)})
		}
	}
	kept := batch.States[a.work.GetPrevious()]
	state, failure := a.world.state(kept)
	for index, value := range state.parts {
		if value != 0 {
			entries = append(entries, file{name: fmt.Sprint(kept.Folder, "/part-", index), version: value})
		}
	}
	a.job.surveyed[step] = entries
	return entries, failure
}

func (a *attempt) readRows(in input) (rows []string, failure *wire.Failure) {
	w, work := a.world, a.work
	switch {
	case work.GetPrevious() != "":
		_, failure = w.state(checkpoint.Kept{Folder: path.Dir(in.entry.name)})
		return w.origins[in.entry.version].rows, failure
	case work.GetRead() != nil:
		return w.rowsIn(in.entry.name), a.open(w.arrivals, in.entry)
	case work.GetKafka() != nil:
		if r, _ := parseRange(in.entry.name); r.Start < w.partitions[r.Partition].start {
			return nil, &wire.Failure{Class: wire.Failure_CLASS_FATAL, Reason: wire.ReasonOffsetsLost, Message: errOffsetsLost.Error()}
		}
		return w.rowsIn(in.entry.name), nil
	case in.parent != 0:
		return w.origins[in.parent].rows, nil
	case work.GetShuffle() == nil:
		return []string{tickRow(work.GetBatch().GetNumber(), a.task.GetIndex())}, nil
	}
	for _, read := range in.readings {
		rows = append(rows, w.rowsOf(read.values)...)
	}
	return slices.DeleteFunc(rows, func(row string) bool { return mixText(row)%uint64(work.GetTasks()) != uint64(a.task.GetIndex()) }), nil
}

// tickRow is the row of a task of `count`.
func tickRow(batch int64, index uint32) string { return fmt.Sprint("tick ", batch, ".", index) }

func (w *world) rowsOf(values []uint64) (rows []string) {
	for _, value := range values {
		if value != 0 {
			rows = append(rows, w.origins[value].rows...)
		}
	}
	return rows
}

// lackingInput is that of internal/runner/checkpoint.go.
func (a *attempt) lackingInput() (inputs []string, failure *wire.Failure) {
	if a.work.GetBatch().GetCheckpoint() == "" {
		return nil, nil
	}
	batch, failure := a.recordedBatch()
	if failure != nil {
		return nil, failure
	}
	for _, step := range a.work.GetBatch().GetStates() {
		state, failure := a.world.state(batch.States[step])
		if failure != nil {
			return nil, failure
		}
		inputs = append(inputs, state.listed()...)
	}
	for _, skipped := range batch.Skipped {
		inputs = append(inputs, skipped.Input)
	}
	return inputs, nil
}

// listed returns the inputs in a plan's _FAILED.
func (p *plan) listed() []string {
	inputs := slices.Clone(p.lacking)
	for _, gap := range p.failed {
		inputs = append(inputs, gap.input)
	}
	return inputs
}
