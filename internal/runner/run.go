package runner

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/millrace-dev/millrace/internal/data/shuffle"
	"github.com/millrace-dev/millrace/internal/data/table"
	"github.com/millrace-dev/millrace/internal/data/writers"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/internal/runner/pipeline"
)

// run carries out a RUN task, and returns its block if it stores one.
func (a *attempt) run(ctx context.Context) (*wire.Block, error) {
	// Ending the context frees whatever still waits on a store or a bucket.
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	steps := a.work.GetSteps()
	if _, isResident := residentOf(a.work); !isResident {
		if err := a.residents.makeWay(ctx, a.work); err != nil {
			return nil, err
		}
	}
	inputPassed, stop := a.timePassThrough(steps, cancel)
	defer stop()
	block, err := a.runSteps(ctx, steps, inputPassed)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return block, nil
}

// timePassThrough enforces the timeouts of steps that have no command, and so no process to time. A step
// before the first command ends when inputPassed is called, and any other when stop is called.
func (a *attempt) timePassThrough(steps []*wire.Step, fail context.CancelCauseFunc) (inputPassed, stop func()) {
	firstCommand := slices.IndexFunc(steps, pipeline.Runs)
	var timers []func()
	leading := 0
	for i, step := range steps {
		if limit := pipeline.Timeout(step); limit > 0 && !pipeline.Runs(step) {
			timers = append(timers, a.clock.afterFunc(limit, func() { fail(pipeline.TimeoutFailure(step)) }))
			if i < firstCommand {
				leading++
			}
		}
	}
	stopper := func(timers []func()) func() {
		return func() {
			for _, stop := range timers {
				stop()
			}
		}
	}
	return stopper(timers[:leading]), stopper(timers)
}

func (a *attempt) runSteps(ctx context.Context, steps []*wire.Step, inputPassed func()) (*wire.Block, error) {
	recheckPod, err := a.checkPod()
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(a.work.GetLayouts(), (*wire.Shuffle).GetBadRecords) {
		a.blocks.BadRecords = shuffle.NewBadRecords(a.settings.scratch)
		defer a.blocks.BadRecords.Close()
	}
	in := &input{}
	defer func() { _ = in.close() }()
	if err := a.openInput(ctx, in); err != nil {
		return nil, err
	}
	if source := in.source; source == nil {
		inputPassed()
	} else {
		in.source = func(ctx context.Context, w io.Writer) error {
			defer inputPassed()
			return source(ctx, w)
		}
	}
	last := steps[len(steps)-1]
	out, err := a.openOutput(ctx, last, in.item)
	if err != nil {
		return nil, toFailure(last.GetName(), err)
	}
	defer out.abort()

	if last.GetFiles() && !pipeline.Runs(last) {
		err = passFiles(steps, in, out.dir)
	} else {
		err = a.pipe(ctx, steps, in, out)
	}
	// Input that changed explains a failed command better than its exit code does.
	if err := cmp.Or(in.close(), recheckPod(), err); err != nil {
		return nil, err
	}
	block, err := out.commit()
	if err != nil {
		return nil, toFailure(last.GetName(), err)
	}
	a.countStored(block.GetBytes())
	return block, nil
}

// pipe sends the input through the steps to the output.
func (a *attempt) pipe(ctx context.Context, steps []*wire.Step, in *input, out *output) error {
	if at := slices.IndexFunc(steps, (*wire.Step).GetResident); at >= 0 {
		return a.pipeAround(ctx, steps, at, in, out)
	}
	commands, err := a.commands(ctx, steps, in, out.dir)
	switch {
	case err != nil:
		return err
	case len(commands) > 0:
		return a.host.Run(ctx, pipeline.Pipeline{Commands: commands, Input: in.source, Output: out.stream, Log: a.log, Watched: a.task.GetWatched()})
	case in.source == nil:
		return nil
	case in.rows != nil && out.rows != nil:
		return a.passRows(ctx, in.rows, out.rows, steps[len(steps)-1])
	}
	to := out.stream
	if to == nil {
		log := a.log.Stdout(steps[len(steps)-1].GetName())
		defer func() { _ = log.Close() }()
		to = log
	}
	// The task has no process to kill, so only a failed write can stop the copy.
	return in.source(ctx, writers.Cancellable(ctx, to))
}

// passRows is for steps with no command, between a table and something that needs no lines either.
func (a *attempt) passRows(ctx context.Context, from table.Reader, to table.Writer, last *wire.Step) error {
	for ctx.Err() == nil {
		batch, err := from.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if a.work.GetBatch() != nil {
			a.read.Records.Add(int64(batch.Rows))
		}
		if err := to.WriteBatch(batch); err != nil {
			return toFailure(last.GetName(), err)
		}
	}
	return ctx.Err()
}

// passFiles moves the files of all `from` parents into one output folder.
func passFiles(steps []*wire.Step, in *input, outputDir string) error {
	if !in.isFiles || slices.ContainsFunc(steps, pipeline.Runs) {
		return toFailure(steps[len(steps)-1].GetName(),
			wire.Fatalf(wire.ReasonBadOutput, "output is Files, but the step has no command or script, and its input is not files"))
	}
	for _, path := range in.files {
		_, name, _ := strings.Cut(strings.TrimPrefix(path, in.dir+"/"), "/")
		target := filepath.Join(outputDir, name)
		err := os.MkdirAll(filepath.Dir(target), 0o777)
		if err == nil {
			err = os.Link(path, target) // Unlike a rename, it replaces nothing.
		}
		if errors.Is(err, syscall.EEXIST) || errors.Is(err, syscall.ENOTDIR) {
			return wire.Fatalf(wire.ReasonBadOutput, "two of the step's parents left a file or folder at %q", name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
