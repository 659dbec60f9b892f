package runner

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-dev/millrace/internal/runner/pipeline"
	"github.com/millrace-dev/millrace/internal/wire"
)

// The variables that the runner sets for a command.
const (
	envJob     = "MILLRACE_JOB"
	envStep    = "MILLRACE_STEP"
	envIndex   = "MILLRACE_INDEX"
	envTasks   = "MILLRACE_TASKS"
	envAttempt = "MILLRACE_ATTEMPT"
	envItem    = "MILLRACE_ITEM"
	envInputs  = "MILLRACE_INPUTS"
	envOutput  = "MILLRACE_OUTPUT"
	envTempDir = "TMPDIR"
)

// maxItemBytes is the longest item that Linux lets a variable hold.
const maxItemBytes = 128<<10 - len(envItem+"=\x00")

func isTaskVariable(name string) bool {
	return slices.Contains([]string{envJob, envStep, envIndex, envTasks, envAttempt, envItem, envInputs, envOutput, envTempDir}, name)
}

// commands makes ready those of the steps that run something.
func (a *attempt) commands(ctx context.Context, steps []*wire.Step, in *input, outputDir string) ([]pipeline.Command, error) {
	var commands []pipeline.Command
	for _, step := range steps {
		if !pipeline.Runs(step) {
			continue
		}
		env, err := a.environment(step, in, outputDir)
		if err != nil {
			return nil, blame(step.GetName(), err)
		}
		command, err := a.resolver.Resolve(ctx, step, env)
		if err != nil {
			return nil, blame(step.GetName(), err)
		}
		commands = append(commands, command)
	}
	return commands, nil
}

// environment makes the step's TMPDIR. Fused steps do not share one, as they would not unfused.
func (a *attempt) environment(step *wire.Step, in *input, outputDir string) ([]string, error) {
	tempDir, err := a.folders.makeTemp()
	if err != nil {
		return nil, err
	}
	env := append(make([]string, 0, len(a.settings.environ)+9), a.settings.environ...)
	env = append(env,
		envJob+"="+a.work.GetJob(),
		envStep+"="+step.GetName(),
		envIndex+"="+strconv.Itoa(int(a.task.GetIndex())),
		envTasks+"="+strconv.Itoa(int(a.work.GetTasks())),
		envAttempt+"="+strconv.Itoa(int(a.task.GetAttempt())),
		envTempDir+"="+tempDir,
	)
	if in.dir != "" {
		env = append(env, envInputs+"="+in.dir)
	}
	if step.GetFiles() {
		env = append(env, envOutput+"="+outputDir)
	}
	if in.item == nil {
		return env, nil
	}
	problem := itemProblem(*in.item)
	if problem == "" {
		return append(env, envItem+"="+*in.item), nil
	}
	if strings.Contains(strings.Join(step.GetCommand(), " ")+step.GetScript(), envItem) {
		return nil, wire.Fatalf(wire.ReasonBadInput, "$%s cannot be set, because the item %s: read it from standard input", envItem, problem)
	}
	a.log.Note(step.GetName(), fmt.Sprintf("$%s is not set, because the item %s", envItem, problem))
	return env, nil
}

// itemProblem says why no variable can hold the item, or returns "".
func itemProblem(item string) string {
	switch {
	case len(item) > maxItemBytes:
		return fmt.Sprintf("has %d bytes, where a variable holds %d", len(item), maxItemBytes)
	case strings.Contains(item, "\x00"):
		return "holds a NUL byte"
	}
	return ""
}
