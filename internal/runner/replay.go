package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"google.golang.org/protobuf/proto"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/internal/runner/pipeline"
)

// The variables that a replay adds to the step's environment.
const (
	// envStdin names the file that holds the step's standard input.
	envStdin = "MILLRACE_STDIN"
	// envReplay names a shell script that runs the step on that input.
	envReplay = "MILLRACE_REPLAY"
)

// replay prepares the task that a wire.Replay file describes, and then execs the command, or a shell.
func replay(path string, command []string) error {
	ctx, stop := untilSignalled()
	defer stop()
	encoded, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	order := &wire.Replay{}
	if err := proto.Unmarshal(encoded, order); err != nil {
		return fmt.Errorf("%s does not describe a task: %w", path, err)
	}
	settings, err := readSettings(os.Environ())
	if err != nil {
		return err
	}
	// Each replay needs its own folder: a pod can serve several, and none removes its files.
	if settings.scratch, err = os.MkdirTemp(settings.scratch, "debug-"); err != nil {
		return err
	}
	services, err := newServices(settings, os.Stderr)
	if err != nil {
		return err
	}
	services.grant.Store(&order.Grant)
	services.lastFiles.Store(order.GetFiles())
	services.broadcasts.hold(order.GetWork())
	task := cmp.Or(order.GetTask(), &wire.Task{})
	task.Store = nil // Not even the log is stored.

	step, err := services.newAttempt(order.GetWork(), task).prepareReplay(ctx, order.GetStep())
	if err != nil {
		failure := toFailure(order.GetStep(), err)
		return fmt.Errorf("preparing the input: step %s: %w", failure.GetStep(), failure)
	}
	return execCommand(command, step)
}

// prepareReplay leaves the named step's input on disk, says how to use it, and returns its command.
func (a *attempt) prepareReplay(ctx context.Context, name string) (*pipeline.Command, error) {
	steps := a.work.GetSteps()
	position := slices.IndexFunc(steps, func(s *wire.Step) bool { return s.GetName() == name })
	if position < 0 {
		return nil, errors.New("the task has no such step")
	}
	in := &input{}
	defer func() { _ = in.close() }()
	if err := a.openInput(ctx, in); err != nil {
		return nil, err
	}
	stdin := filepath.Join(a.settings.scratch, "stdin")
	if err := cmp.Or(a.pipeToFile(ctx, steps[:position], in, stdin), in.close()); err != nil {
		return nil, err
	}
	a.residents.close()(ctx)
	outputDir, err := a.folders.make("output")
	if err != nil {
		return nil, err
	}
	step := steps[position]
	var command pipeline.Command
	ending := ""
	if step.GetResident() {
		paths := taskPaths{input: stdin, output: outputDir, inputs: in.dir}
		stdin = filepath.Join(a.settings.scratch, "task.json")
		command, ending, err = a.replayResident(step, in, paths, stdin)
	} else {
		command, err = a.newCommand(step, in, outputDir)
	}
	if err != nil {
		return nil, err
	}

	line := "cat"
	if pipeline.Runs(step) {
		if err := a.resolver.Resolve(ctx, &command); err != nil {
			// The user may be debugging this very failure, so the shell must still start.
			command.Args = []string{"sh", "-c", `echo "$0" >&2; exit 127`, err.Error()}
		}
		line = shellLine(command.Args)
	}
	line += " < " + shellLine([]string{stdin}) + ending
	script := filepath.Join(a.settings.scratch, "replay")
	if err := os.WriteFile(script, []byte("#!/bin/sh\n"+line+"\n"), 0o755); err != nil {
		return nil, err
	}
	fmt.Fprintf(os.Stderr, "This is task %d of step %s. Its standard input is in $%s, and nothing is stored.\nTo run it: sh $%s\nThat runs: %s\n",
		a.task.GetIndex(), name, envStdin, envReplay, line)
	command.Env = append(command.Env, envStdin+"="+stdin, envReplay+"="+script)
	return &command, nil
}

// replayResident returns a resident step's command, and writes the task's line to lineFile. ending completes the shell
// line that runs the command, so that its answer shows on standard error and its output on standard output.
func (a *attempt) replayResident(step *wire.Step, in *input, paths taskPaths, lineFile string) (c pipeline.Command, ending string, err error) {
	r := &resident{folders: a.newWorkspace()}
	if c, err = a.newResidentCommand(step, r); err != nil {
		return c, "", err
	}
	show := []string{"find", paths.output, "-type", "f"}
	if !step.GetFiles() {
		paths.output = filepath.Join(paths.output, "out")
		show = []string{"cat", paths.output}
	}
	return c, " 3>&2 >&2 && " + shellLine(show), os.WriteFile(lineFile, a.taskLine(step, in, paths.orBlanks(r)), 0o644)
}

// shellLine quotes arguments for a POSIX shell.
func shellLine(args []string) string {
	quoted := make([]string, len(args))
	for i, arg := range args {
		quoted[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
	}
	return strings.Join(quoted, " ")
}

// execCommand replaces the runner with the command, or with the image's shell if there is no command.
// The new program gets the step's environment and working directory.
func execCommand(command []string, step *pipeline.Command) error {
	for _, shell := range []string{"bash", "sh"} {
		if _, err := exec.LookPath(shell); err == nil && command == nil {
			command = []string{shell}
		}
	}
	if command == nil {
		return errors.New("the image has neither bash nor sh: give a command after --")
	}
	if inFiles := filepath.Join(step.FilesDir, command[0]); step.Dir != "" && strings.Contains(command[0], "/") && step.Files[filepath.Clean(command[0])] != "" {
		command[0] = inFiles
	}
	path, err := exec.LookPath(command[0])
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err == nil && step.Dir != "" {
		err = os.Chdir(step.Dir)
	}
	if err != nil {
		return err
	}
	return fmt.Errorf("running %s: %w", path, syscall.Exec(path, command, step.Env))
}
