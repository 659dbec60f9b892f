package runner

import (
	"context"
	"io"
	"slices"

	"github.com/millrace-dev/millrace/internal/data/commit"
	"github.com/millrace-dev/millrace/internal/data/table"
	"github.com/millrace-dev/millrace/internal/data/writers"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// output is where a RUN task's last step puts what it makes.
type output struct {
	// stream takes standard output. If nil, the log does.
	stream io.Writer
	// rows, if set, takes batches in place of stream.
	rows table.Writer
	// dir is $MILLRACE_OUTPUT, if the step makes files.
	dir string
	// commit stores or stages the output. It returns the block, if there is one.
	commit func() (*wire.Block, error)
	// abort discards the output, unless it was committed.
	abort func()
}

func (a *attempt) openOutput(ctx context.Context, last *wire.Step, item *string) (*output, error) {
	out := &output{commit: func() (*wire.Block, error) { return nil, nil }, abort: func() {}}
	stores := len(a.work.GetLayouts()) > 0
	var err error
	switch {
	case last.GetFiles():
		out.dir, err = a.folders.make("output")
		out.commit = func() (*wire.Block, error) {
			if stores {
				return a.blocks.CommitFiles(ctx, out.dir, item)
			}
			return nil, a.stageFolder(ctx, out.dir)
		}
	case stores:
		block := a.blocks.NewOutput(item)
		out.stream, out.abort = stepWriter(last, block), block.Abort
		out.commit = func() (*wire.Block, error) { return block.Commit(ctx) }
		if block.TakesRows() {
			out.rows = block
		}
		if !slices.ContainsFunc(a.work.GetLayouts(), func(layout *wire.Shuffle) bool { return !layout.GetBadRecords() }) {
			out.stream = nil // The block is only for the records that are left out.
		}
	case a.work.GetWrite() != nil:
		err = a.stageStream(ctx, last, out)
	}
	return out, err
}

func (a *attempt) stageFolder(ctx context.Context, dir string) error {
	if a.work.GetWrite() == nil {
		return nil
	}
	destination, err := a.openDestination()
	if err != nil {
		return err
	}
	size, err := destination.StageFolder(ctx, a.task.GetIndex(), a.task.GetAttemptId(), dir)
	a.blocks.OutputBytes.Store(size)
	return err
}

func (a *attempt) stageStream(ctx context.Context, last *wire.Step, out *output) error {
	destination, err := a.openDestination()
	if err != nil {
		return err
	}
	part, err := destination.StageStream(ctx, a.task.GetIndex(), a.task.GetAttemptId(), a.blocks.Budget())
	if err != nil {
		return err
	}
	out.stream, out.abort = stepWriter(last, writers.Counting(part, &a.blocks.OutputBytes)), part.Abort
	out.commit = func() (*wire.Block, error) {
		err := part.Commit()
		a.countStored(part.Size())
		return nil, err
	}
	if part.TakesRows() {
		out.rows = part
	}
	return nil
}

// countStored gives a size to output that was never lines, and so has not been counted.
func (a *attempt) countStored(size int64) { a.blocks.OutputBytes.CompareAndSwap(0, size) }

// stepWriter returns a writer that names the step in its errors.
func stepWriter(step *wire.Step, to io.Writer) io.Writer {
	return writers.Func(func(b []byte) (int, error) {
		n, err := to.Write(b)
		if err != nil {
			return n, toFailure(step.GetName(), err)
		}
		return n, nil
	})
}

// openDestination returns the stage's `write`, set to stage files under this task's input.
func (a *attempt) openDestination() (*commit.Destination, error) {
	destination, err := commit.Open(a.storage, a.work)
	if err != nil {
		return nil, err
	}
	destination.Input = *a.blocks.Input
	return destination, nil
}
