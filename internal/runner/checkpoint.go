package runner

import (
	"bytes"
	"context"
	"io"
	"strings"

	"golang.org/x/sync/semaphore"

	"github.com/millrace-dev/millrace/internal/data/checkpoint"
	"github.com/millrace-dev/millrace/internal/data/commit"
	"github.com/millrace-dev/millrace/internal/data/formats"
	"github.com/millrace-dev/millrace/internal/data/storage"
	"github.com/millrace-dev/millrace/internal/data/writers"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// openCheckpoint is the checkpoint of the pod's Stream. It is kept from task to task, so that each reads only the records that are new.
type openCheckpoint struct {
	// lock guards the rest. Unlike a mutex, it can be waited for by a task that may be killed.
	lock   *semaphore.Weighted
	folder *checkpoint.Folder
	*checkpoint.Checkpoint
}

func (a *attempt) withCheckpoint(ctx context.Context, path string, use func(*checkpoint.Checkpoint) error) error {
	open := &a.checkpoint
	if err := open.lock.Acquire(ctx, 1); err != nil {
		return err
	}
	defer open.lock.Release(1)
	if open.Checkpoint == nil {
		folder, err := checkpoint.OpenFolder(a.storage, path)
		if err != nil {
			return err
		}
		open.folder, open.Checkpoint = folder, checkpoint.New(path, folder.Log(), folder)
	}
	open.folder.OpenTopic = func(source *wire.Kafka) checkpoint.Topic { return a.topic(source) }
	return use(open.Checkpoint)
}

// look carries out a LOOK task.
func (a *attempt) look(ctx context.Context) (found *wire.Found, err error) {
	err = a.withCheckpoint(ctx, a.work.GetLook().GetCheckpoint(), func(c *checkpoint.Checkpoint) (err error) {
		found, err = c.Look(ctx, a.work.GetLook())
		return err
	})
	return found, err
}

// record carries out a RECORD task.
func (a *attempt) record(ctx context.Context) error {
	failed := map[string][]string{}
	for _, stage := range a.work.GetGaps() {
		tasks, err := a.describeFailed(ctx, stage)
		if err != nil {
			return err
		}
		for _, task := range tasks {
			for _, source := range stage.GetSources() {
				failed[source] = append(failed[source], strings.Split(task.name, "\n")...)
			}
		}
	}
	batch := a.work.GetBatch()
	return a.withCheckpoint(ctx, batch.GetCheckpoint(), func(c *checkpoint.Checkpoint) error {
		return c.Commit(ctx, a.work.GetJobUid(), batch, failed)
	})
}

// recordedBatch returns the input that the checkpoint has for the attempt's Job.
func (a *attempt) recordedBatch(ctx context.Context) (*checkpoint.Folder, *checkpoint.Batch, error) {
	folder, err := checkpoint.OpenFolder(a.storage, a.work.GetBatch().GetCheckpoint())
	if err != nil {
		return nil, nil, err
	}
	batch, err := checkpoint.ReadBatch(ctx, folder.Log(), a.work.GetBatch())
	return folder, batch, err
}

// divideRecorded divides a step's new files, or the state that it reads, into tasks.
func (a *attempt) divideRecorded(ctx context.Context) ([][]byte, error) {
	folder, batch, err := a.recordedBatch(ctx)
	if err != nil {
		return nil, err
	}
	var files []storage.File
	if step := a.work.GetPrevious(); step != "" {
		files, err = folder.StateFiles(ctx, batch.States[step])
	} else {
		files = batch.FilesOf(a.firstStep())
		err = a.storage.CheckNotReplaced(a.work.GetRead(), files)
	}
	if err != nil {
		return nil, err
	}
	return formats.Divide(ctx, a.storage, a.work.GetRead(), files, int(a.work.GetParallelism()), batch.Headers[a.firstStep()].Header)
}

// lackingInput returns what a batch's output lacks besides its own gaps: the _FAILED of the states that it is made from,
// and the input that the batch has given up.
func (a *attempt) lackingInput(ctx context.Context) (inherited []byte, skipped []*failedTask, err error) {
	if a.work.GetBatch().GetCheckpoint() == "" {
		return nil, nil, nil
	}
	folder, batch, err := a.recordedBatch(ctx)
	if err != nil {
		return nil, nil, err
	}
	seen := map[string]bool{}
	for _, step := range a.work.GetBatch().GetStates() {
		if _, has := batch.States[step].Sizes[commit.FailedName]; !has {
			continue
		}
		list, err := folder.ReadState(ctx, batch.States[step], commit.FailedName)
		if err != nil {
			return nil, nil, err
		}
		// Two states may list one gap, and each batch would then double the list.
		for line := range bytes.Lines(list) {
			if !seen[string(line)] {
				seen[string(line)], inherited = true, append(inherited, line...)
			}
		}
	}
	for _, input := range batch.Skipped {
		skipped = append(skipped, &failedTask{Step: input.Step, Input: input.Input, Message: input.Message})
	}
	return inherited, skipped, nil
}

// countRecords counts what a Stream's task reads from its files, for the Stream's status.
func (a *attempt) countRecords(to io.Writer) io.Writer {
	switch {
	case a.work.GetBatch() == nil:
		return to
	case a.work.GetRead().GetFormat() == wire.Read_FORMAT_BYTES:
		a.read.Records.Add(1)
		return to
	}
	return writers.Func(func(p []byte) (int, error) {
		a.read.Records.Add(int64(bytes.Count(p, []byte{'\n'})))
		return to.Write(p)
	})
}
