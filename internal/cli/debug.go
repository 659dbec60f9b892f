package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli/inspect"
	"github.com/millrace-dev/millrace/internal/control/podspec"
)

// maxCandidates is how many tasks are shown when --input matches several.
const maxCandidates = 10

// debugger is one use of `millrace debug`.
type debugger struct {
	*inspector
	dryRun bool
	format *outputFormat
	// The task is the one with this input or, if that is nil, this index.
	input *string
	index uint32
	// command is empty for a shell.
	command []string
}

func (a *app) debugCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "debug JOB STEP (INDEX | --input GLOB) [-- COMMAND...]",
		Short: "Open a shell with one task's image, environment and input",
		Long: `Starts a pod like the task's, fetches the task's exact input, and runs a shell or COMMAND in it.
There, $MILLRACE_STDIN is the step's standard input and "sh $MILLRACE_REPLAY" runs the step on it.
Nothing is stored, and the pod is removed afterwards. The exit code is the command's.

A Job keeps the input of its tasks while it runs, and after it has failed or ended with gaps. On a
local cluster the command runs on this machine, as its tasks did. As JOB, mstream/NAME means the
latest Job of a Stream.`,
		Example: `  millrace debug wordcount counts 3
  millrace debug weblogs parse --input 2026-03-14.log.gz
  millrace debug wordcount counts 3 -- sh -c 'cat $MILLRACE_STDIN' >input.txt`,
		Args: func(cmd *cobra.Command, args []string) error {
			wanted := 3
			if cmd.Flags().Changed("input") {
				wanted = 2
			}
			if dash := cmd.ArgsLenAtDash(); dash != wanted && (dash >= 0 || len(args) != wanted) {
				return errors.New("debug takes JOB, STEP and either INDEX or --input, and a command only after --")
			}
			return nil
		},
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) == 0 {
				return a.completeJob(cmd, args, typed)
			}
			return a.completeStep(cmd, args, typed)
		},
	}
	d := &debugger{inspector: a.newInspector(cmd), format: addOutputFlag(cmd)}
	cmd.Flags().BoolVar(&d.dryRun, "dry-run", false, "Only print the pod, as YAML or with -o json")
	input := addInputFlag(cmd, "The task with an item or file that matches `GLOB`, in place of INDEX")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if d.input, d.command = input(), args[2:]; d.input == nil {
			index, err := strconv.ParseUint(args[2], 10, 32)
			if err != nil {
				return invalid(fmt.Errorf("INDEX must be a whole number, not %q", args[2]))
			}
			d.index, d.command = uint32(index), args[3:]
		}
		if d.format.value != formatText && !d.dryRun {
			return invalid(errors.New("--output needs --dry-run"))
		}
		return d.task(cmd.Context(), args[0], args[1])
	}
	return cmd
}

func (d *debugger) task(ctx context.Context, name, step string) error {
	job, err := d.openJob(ctx, name)
	if err != nil {
		return err
	}
	if err := checkStep(job, step); err != nil {
		return err
	}
	if d.input != nil {
		if d.index, err = d.findIndex(ctx, job, step); err != nil {
			return err
		}
	}
	replay, err := d.operator.Replay(ctx, job, step, d.index)
	if errors.Is(err, inspect.ErrBadRequest) {
		return invalid(err)
	} else if err != nil {
		return err
	}
	params, err := d.podParams(ctx, job, replay.Stage)
	if err != nil {
		return err
	}
	secret := replaySecret(job, replay.Order)
	pod := replay.Pods.BuildDebug(params, secret.Name)
	pod.OwnerReferences = secret.OwnerReferences
	switch {
	case d.dryRun:
		return d.print(pod)
	case d.local != nil:
		return d.onHost(ctx, pod, replay.Order)
	}
	return d.inPod(ctx, pod, secret)
}

// findIndex returns the index of the one task of a step that has the input.
func (d *debugger) findIndex(ctx context.Context, job *v1alpha1.Job, step string) (uint32, error) {
	stages, err := d.stagesOf(ctx, job, step)
	if err != nil {
		return 0, err
	}
	stages = slices.DeleteFunc(stages, func(stage v1alpha1.Stage) bool { return stage.Spec.Relay })
	tasks, err := d.findTasks(ctx, job, stages, *d.input)
	if err != nil {
		return 0, err
	}
	if len(tasks) > 1 {
		return 0, invalid(fmt.Errorf("%d tasks of step %s have an input that matches %q; give the INDEX of one, such as these:\n%s",
			len(tasks), step, *d.input, strings.TrimSpace(tasksText(tasks[:min(len(tasks), maxCandidates)], stages, false))))
	}
	return tasks[0].Index, nil
}

func (d *debugger) podParams(ctx context.Context, job *v1alpha1.Job, stage int32) (podspec.Params, error) {
	stages, err := listStages(ctx, d.client, job)
	if err != nil {
		return podspec.Params{}, err
	}
	kinds, err := podspec.Kinds(&job.Spec, stages)
	if err != nil {
		return podspec.Params{}, err
	}
	if int(stage) >= len(kinds) {
		return podspec.Params{}, fmt.Errorf("job %s is being deleted", job.Name)
	}
	params := podspec.Params{Job: job, Kind: kinds[stage]}
	for _, name := range params.Kind.AllClaims() {
		var claim corev1.PersistentVolumeClaim
		if err := d.client.Get(ctx, client.ObjectKey{Namespace: job.Namespace, Name: name}, &claim); err != nil {
			return params, err
		}
		if !podspec.IsMultiNode(claim.Spec.AccessModes) {
			params.Placement.SingleNodeClaims = append(params.Placement.SingleNodeClaims, name)
		}
	}
	return params, nil
}

// runnerArgs returns the arguments that make the runner replay the task that a file describes.
func (d *debugger) runnerArgs(file string) []string {
	if len(d.command) == 0 {
		return []string{"debug", file}
	}
	return append([]string{"debug", file, "--"}, d.command...)
}

func exitedWith(code int) error {
	return exitError{fmt.Errorf("the command exited with code %d", code), code}
}

// onHost runs the pod's runner on this machine, as a local cluster's node would, attached to this terminal.
func (d *debugger) onHost(ctx context.Context, pod *corev1.Pod, order []byte) (err error) {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "millrace-debug-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	file := filepath.Join(dir, podspec.ReplayKey)
	if err := os.WriteFile(file, order, 0o600); err != nil {
		return err
	}
	runner := exec.CommandContext(ctx, self, append([]string{RunnerArgument}, d.runnerArgs(file)...)...)
	runner.Dir, runner.Stdin, runner.Stdout, runner.Stderr = d.local.WorkingDir(pod, dir), d.In, d.Out, d.ErrOut
	if runner.Env, err = d.local.Environ(ctx, d.client, pod, dir); err != nil {
		return err
	}
	err = runner.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return exitedWith(exit.ExitCode())
	}
	return err
}
