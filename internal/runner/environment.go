package runner

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/internal/runner/pipeline"
)

// The variables that the runner sets for a command.
const (
	envJob     = "MILLRACE_JOB"
	envStep    = "MILLRACE_STEP"
	envIndex   = "MILLRACE_INDEX"
	envTasks   = "MILLRACE_TASKS"
	envAttempt = "MILLRACE_ATTEMPT"
	envKey     = "MILLRACE_KEY"
	envItem    = "MILLRACE_ITEM"
	envInputs  = "MILLRACE_INPUTS"
	envOutput  = "MILLRACE_OUTPUT"
	envFiles   = "MILLRACE_FILES"
	envTempDir = "TMPDIR"
	// envWorkingDir is set only for a command that starts in a folder of its own.
	envWorkingDir = "PWD"
)

// maxItemBytes is the longest item that Linux lets a variable hold.
const maxItemBytes = 128<<10 - len(envItem+"=\x00")

func isTaskVariable(name string) bool {
	return slices.Contains([]string{envJob, envStep, envIndex, envTasks, envAttempt, envKey, envItem, envInputs, envOutput, envFiles, envTempDir}, name)
}

// without returns the environment less the named variables.
func without(environ []string, names ...string) []string {
	return slices.DeleteFunc(slices.Clone(environ), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(names, name)
	})
}

// commands returns a Command for each step that has a command or script.
func (a *attempt) commands(ctx context.Context, steps []*wire.Step, in *input, outputDir string) ([]pipeline.Command, error) {
	var commands []pipeline.Command
	for _, step := range steps {
		if !pipeline.Runs(step) {
			continue
		}
		command, err := a.newCommand(step, in, outputDir)
		if err == nil {
			err = a.resolver.Resolve(ctx, &command)
		}
		if err != nil {
			return nil, toFailure(step.GetName(), err)
		}
		commands = append(commands, command)
	}
	return commands, nil
}

// newCommand gives a step its folders and environment. Each fused step gets its own folders, so that
// fusing changes nothing that a command can see.
func (a *attempt) newCommand(step *wire.Step, in *input, outputDir string) (pipeline.Command, error) {
	c, err := a.newStepCommand(step, &a.folders)
	if err != nil {
		return c, err
	}
	c.Env = withBatch(c.Env, step.GetVariables())
	if step.GetFiles() {
		c.OutputDir = outputDir
	}
	c.Env, err = a.taskEnvironment(c, in)
	return c, err
}

// newStepCommand returns a command with folders from a workspace, and the variables that all of a step's tasks share.
func (a *attempt) newStepCommand(step *wire.Step, folders *workspace) (c pipeline.Command, err error) {
	c.Step = step
	if c.TempDir, err = folders.makeTemp(); err != nil {
		return c, err
	}
	c.Env = append(make([]string, 0, len(a.settings.environ)+12), a.settings.environ...)
	job, outlastsJob := a.work.GetJob(), step.GetResident() && a.work.GetBatch() != nil
	if outlastsJob {
		job = a.work.GetBatch().GetStream()
	}
	c.Env = append(c.Env, envJob+"="+job, envStep+"="+step.GetName(), envTempDir+"="+c.TempDir)
	if !a.work.GetByInput() && !outlastsJob {
		c.Env = append(c.Env, envTasks+"="+strconv.Itoa(int(a.work.GetTasks())))
	}
	if digest := a.work.GetFilesDigest(); digest != "" {
		if a.files.GetDigest() != digest {
			return c, interruption("the runner was not sent the Job's files")
		}
		if c.FilesDir, err = folders.makeFiles(a.files); err != nil {
			return c, err
		}
		c.Files, c.Env = a.files.GetTexts(), append(c.Env, envFiles+"="+c.FilesDir)
	}
	if a.settings.freshDirs {
		if c.Dir = c.FilesDir; c.Dir == "" {
			c.Dir, err = folders.makeTemp()
		}
		c.Env = append(c.Env, envWorkingDir+"="+c.Dir)
	}
	return c, err
}

// withBatch sets a batch's variables. It also puts them in the values of others, in place of their stand-ins.
func withBatch(env []string, variables map[string]string) []string {
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		env = without(env, name)
		for i := range env {
			env[i] = strings.ReplaceAll(env[i], wire.StandIn(name), variables[name])
		}
		env = append(env, name+"="+variables[name])
	}
	return env
}

// taskEnvironment adds the task's own variables to the command's.
func (a *attempt) taskEnvironment(c pipeline.Command, in *input) ([]string, error) {
	step := c.Step
	env := append(c.Env, envKey+"="+in.KeyText(), envAttempt+"="+strconv.Itoa(int(a.task.GetAttempt())))
	if !a.work.GetByInput() {
		env = append(env, envIndex+"="+strconv.Itoa(int(a.task.GetIndex())))
	}
	if in.dir != "" {
		env = append(env, envInputs+"="+in.dir)
	}
	if c.OutputDir != "" {
		env = append(env, envOutput+"="+c.OutputDir)
	}
	if in.item == nil {
		return env, nil
	}
	problem := itemProblem(*in.item)
	if problem == "" {
		return append(env, envItem+"="+*in.item), nil
	}
	usesItem := func(name string) bool { return strings.Contains(c.Files[name], envItem) }
	if strings.Contains(strings.Join(step.GetCommand(), " ")+step.GetScript(), envItem) || slices.ContainsFunc(c.NamedFiles(), usesItem) {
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
