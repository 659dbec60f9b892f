package runner

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/millrace-dev/millrace/internal/data/writers"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/internal/runner/pipeline"
)

// envUnbuffered keeps Python from holding back what a task prints until some later task.
const envUnbuffered = "PYTHONUNBUFFERED"

// pipeAround is pipe for steps of which one is resident. That command takes and gives files, so the steps before it
// run to their end first, and those after it start when it has answered.
func (a *attempt) pipeAround(ctx context.Context, steps []*wire.Step, at int, in *input, out *output) error {
	step, after := steps[at], steps[at+1:]
	paths := taskPaths{inputs: in.dir, output: out.dir}
	if in.source != nil || slices.ContainsFunc(steps[:at], pipeline.Runs) {
		paths.input = a.folders.file("in")
		if err := a.pipeToFile(ctx, steps[:at], in, paths.input); err != nil {
			return err
		}
	}
	if !step.GetFiles() {
		paths.output = a.folders.file("out")
	}
	needed := out.stream != nil || len(after) > 0 || step.GetFiles()
	if err := a.handOver(ctx, step, in, paths, needed); err != nil {
		return toFailure(step.GetName(), err)
	}
	if step.GetFiles() {
		return nil
	}

	made, err := openMade(paths.output)
	if errors.Is(err, fs.ErrNotExist) && !needed {
		return nil
	} else if err != nil {
		return toFailure(step.GetName(), err)
	}
	defer func() { _ = made.Close() }()
	rest := *in
	rest.rows = nil
	rest.source = func(_ context.Context, w io.Writer) error {
		_, err := writers.Copy(w, made)
		return err
	}
	return a.pipe(ctx, slices.Concat([]*wire.Step{{Name: step.GetName()}}, after), &rest, out)
}

// pipeToFile saves what the steps make of the input.
func (a *attempt) pipeToFile(ctx context.Context, steps []*wire.Step, in *input, path string) error {
	file, err := openPlain(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return err
	}
	return cmp.Or(a.pipe(ctx, steps, in, &output{stream: file}), file.Close())
}

// openMade opens the output that a command has left. Anything but a file could keep a reader waiting for ever.
func openMade(path string) (*os.File, error) {
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, wire.Fatalf(wire.ReasonBadOutput, "the command's `output` is not a file; for a folder, set output: Files")
	}
	return openPlain(path, os.O_RDONLY)
}

// handOver has the slot's command do the task, and starts one if need be.
func (a *attempt) handOver(ctx context.Context, step *wire.Step, in *input, paths taskPaths, needed bool) error {
	key, _ := residentOf(a.work)
	for {
		r, err := a.residents.borrow(ctx, key, a.configuration, func() (*resident, error) { return a.startResident(ctx, step, key) })
		if err != nil {
			return err
		}
		a.clock.setLoading(!r.Loaded())
		err = r.Knock(ctx, a.log)
		a.clock.setLoading(false)
		if err == nil {
			line := a.taskLine(step, in, paths.orBlanks(r))
			doubt := step.GetFiles() && !a.residents.leavesEmpty(key)
			err = r.Serve(ctx, pipeline.Handover{Line: line, Output: paths.output, Needed: needed, DoubtEmpty: doubt})
			if err == nil && doubt && pipeline.IsEmptyFolder(paths.output) {
				a.residents.noteEmpty(key)
			}
		}
		a.residents.giveBack(r, a.settings.memoryLimit/a.settings.slots)
		// A new command is never unfit, so this ends.
		if !errors.Is(err, pipeline.ErrUnfit) {
			return err
		}
	}
}

func (a *attempt) startResident(ctx context.Context, step *wire.Step, key residentKey) (*resident, error) {
	r := &resident{key: key, configuration: a.configuration, folders: a.newWorkspace()}
	command, err := a.newResidentCommand(step, r)
	if err == nil {
		err = a.resolver.Resolve(ctx, &command)
	}
	if err == nil {
		r.Resident, err = a.host.StartResident(command, a.log)
	}
	if err != nil {
		return nil, errors.Join(err, r.folders.remove())
	}
	return r, nil
}

// newResidentCommand gives r its folders, and returns a command that has none of a task's own variables.
func (a *attempt) newResidentCommand(step *wire.Step, r *resident) (pipeline.Command, error) {
	c, err := a.newStepCommand(step, &r.folders)
	if err != nil {
		return c, err
	}
	if _, set := pipeline.Lookup(c.Env, envUnbuffered); !set {
		c.Env = append(c.Env, envUnbuffered+"=1")
	}
	blanks, err := r.folders.make("blank")
	if err != nil {
		return c, err
	}
	r.blankFile, r.blankFolder = filepath.Join(blanks, "in"), filepath.Join(blanks, "inputs")
	return c, os.Mkdir(r.blankFolder, 0o555)
}

// taskPaths are the paths in a task's line. input and inputs are "" if nothing arrives there.
type taskPaths struct{ input, output, inputs string }

// orBlanks fills in the missing paths with the command's own, which saves a task from making an empty file and folder.
func (p taskPaths) orBlanks(r *resident) taskPaths {
	if p.input == "" {
		// An earlier task may have moved the file, or written to it. If it cannot be made, the command will say so.
		if info, err := os.Lstat(r.blankFile); err != nil || info.Size() > 0 {
			_, _ = os.Remove(r.blankFile), os.WriteFile(r.blankFile, nil, 0o666)
		}
		p.input = r.blankFile
	}
	p.inputs = cmp.Or(p.inputs, r.blankFolder)
	return p
}
