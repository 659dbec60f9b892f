package runner

import (
	"bufio"
	"context"
	"encoding/json"
	"io"

	"github.com/millrace-dev/millrace/internal/data/blockio"
	"github.com/millrace-dev/millrace/internal/data/shuffle"
	"github.com/millrace-dev/millrace/internal/data/table"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// A record that is left out goes three ways: into its task's block, from all the blocks into one list, and from there
// into the _FAILED of each output.

// loggedBadRecords is how many of them a task also names in its log, since a Job may write nothing.
const loggedBadRecords = 10

// badRecords returns what takes the records that the task leaves out, or nil if it may leave out none.
func (a *attempt) badRecords() *table.BadRecords {
	var to io.Writer = a.blocks.BadRecords
	if a.blocks.BadRecords == nil { // A replay stores nothing.
		to = io.Discard
	}
	lines, count := json.NewEncoder(to), 0
	return table.NewBadRecords(a.work.GetBadRecords(), func(record table.BadRecord) {
		if count++; count <= loggedBadRecords {
			a.log.Note(a.firstStep(), "left out a record of "+wire.Printable(record.Input)+": "+record.Message)
		}
		_ = lines.Encode(record) // The block cannot be written after an error.
	})
}

// gatherBadRecords makes lines of _FAILED of all the records that a step's tasks have left out, and fails if they are
// too many.
func (a *attempt) gatherBadRecords(blocks *blockio.Input, to io.Writer) error {
	var first table.BadRecord
	var count int64
	limit := a.work.GetBadRecords().GetLimit()
	err := shuffle.Buffers.Buffered(to, func(buffered *bufio.Writer) error {
		list := a.failedList(buffered)
		return blocks.EachLine(func(index uint32, line []byte) error {
			if count++; count > limit {
				return nil
			}
			var record table.BadRecord
			if err := json.Unmarshal(line, &record); err != nil {
				return err
			}
			if count == 1 {
				first = record
			}
			return list(&failedTask{Step: a.firstStep(), Index: &index, Input: record.Input, Message: record.Message, Place: record.Place, Record: record.Record})
		})
	})
	if err == nil && count > limit {
		return wire.Fatalf(wire.ReasonBadInput, "%d records are bad, and maxBadRecords allows %d; the first is in %s: %s", count, limit, first.Input, first.Message)
	}
	return err
}

// copyBadRecords adds what gatherBadRecords has made to a _FAILED.
func (a *attempt) copyBadRecords(ctx context.Context, to io.Writer) error {
	for _, list := range a.work.GetBadRecordLists() {
		in, err := a.blocks.OpenWhole(ctx, list)
		if err != nil {
			return err
		}
		err = in.CopyTo(to)
		if in.Close(); err != nil {
			return err
		}
	}
	return nil
}
