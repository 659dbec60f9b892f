package runner

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/millrace-dev/millrace/internal/data/blockquery"
	"github.com/millrace-dev/millrace/internal/data/commit"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// failedTask is one line of _FAILED.
type failedTask struct {
	// Batch is set in a Stream.
	Batch *int64 `json:"batch,omitempty"`
	Step  string `json:"step"`
	// Index is null for input that was given up before it had a task.
	Index    *uint32 `json:"index"`
	Input    string  `json:"input"`
	ExitCode *int32  `json:"exitCode"`
	Message  string  `json:"message"`

	// Place and Record are set for a bad record, whose task has not failed.
	Place  string `json:"place,omitempty"`
	Record string `json:"record,omitempty"`
	// name is the Name of its wire.TaskInput.
	name string
}

// seal carries out a SEAL task.
func (a *attempt) seal(ctx context.Context, destination *commit.Destination) error {
	gaps := commit.Gaps{Absent: roaring.New()}
	if absent := a.work.GetAbsent(); len(absent) > 0 {
		if err := gaps.Absent.UnmarshalBinary(absent); err != nil {
			return err
		}
	}
	inherited, skipped, err := a.lackingInput(ctx)
	if err != nil {
		return err
	}
	if len(a.work.GetGaps())+len(inherited)+len(skipped)+len(a.work.GetBadRecordLists()) > 0 {
		gaps.List = func(to io.Writer) error {
			if _, err := to.Write(inherited); err != nil {
				return err
			}
			if err := a.listFailed(ctx, to, skipped); err != nil {
				return err
			}
			return a.copyBadRecords(ctx, to)
		}
	}
	return destination.Seal(ctx, gaps)
}

// listFailed writes a line for each of these tasks, and then for each gap.
func (a *attempt) listFailed(ctx context.Context, to io.Writer, tasks []*failedTask) error {
	for _, stage := range a.work.GetGaps() {
		failed, err := a.describeFailed(ctx, stage)
		if err != nil {
			return err
		}
		for _, index := range slices.Sorted(maps.Keys(failed)) {
			tasks = append(tasks, failed[index])
		}
	}
	list := a.failedList(to)
	for _, task := range tasks {
		if err := list(task); err != nil {
			return err
		}
	}
	return nil
}

// failedList returns a function that writes one line of _FAILED.
func (a *attempt) failedList(to io.Writer) func(*failedTask) error {
	lines := json.NewEncoder(to)
	lines.SetEscapeHTML(false)
	return func(task *failedTask) error {
		if batch := a.work.GetBatch(); batch != nil {
			task.Batch = new(batch.GetNumber())
		}
		return lines.Encode(task)
	}
}

// describeFailed adds their inputs to a stage's gaps. The operator cannot, since a task may read thousands of files.
func (a *attempt) describeFailed(ctx context.Context, stage *wire.StageGaps) (map[uint32]*failedTask, error) {
	failed := map[uint32]*failedTask{}
	for _, gap := range stage.GetGaps() {
		tasks := roaring.New()
		if err := tasks.UnmarshalBinary(gap.GetIndexes()); err != nil {
			return nil, err
		}
		for index := range roaring.Values(tasks) {
			failed[index] = &failedTask{Step: gap.GetStep(), Index: &index, ExitCode: gap.ExitCode, Message: gap.GetMessage()}
		}
	}
	entries, err := a.blocks.Entries(ctx, stage.GetWork().GetSurvey())
	if err != nil {
		return nil, err
	}
	return failed, a.identifyAll(ctx, stage.GetWork(), entries, blockquery.Query{}, func(index uint32, in wire.TaskInput) {
		if task := failed[index]; task != nil {
			task.Input, task.name = in.PlainName(), in.Name
		}
	})
}
