package behaviour

import (
	"bytes"
	"context"
	"errors"
	"os/exec"
	"slices"
	"testing"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/millrace-dev/millrace/internal/cli"
	"github.com/millrace-dev/millrace/test/harness"
)

// outcome is how a command of the CLI ended.
type outcome struct {
	code           int
	stdout, stderr string
}

// inNamespace puts the flags that choose the cluster after a command line's verb.
func inNamespace(ns *harness.Namespace, args []string) []string {
	verb := slices.IndexFunc(args, func(arg string) bool { return arg != cobra.ShellCompRequestCmd })
	return slices.Insert(slices.Clone(args), verb+1, "--kubeconfig", ns.Kubeconfig, "-n", ns.Name)
}

// millrace runs the CLI in this process.
func millrace(t *testing.T, ns *harness.Namespace, args ...string) outcome {
	t.Helper()
	return millraceWithInput(t, ns, "", args...)
}

// millraceRun is `millrace run` of a manifest.
func millraceRun(t *testing.T, ns *harness.Namespace, manifest string, flags ...string) outcome {
	t.Helper()
	return millraceWithInput(t, ns, ns.WithImages(manifest), append([]string{"run", "-"}, flags...)...)
}

func millraceWithInput(t *testing.T, ns *harness.Namespace, input string, args ...string) outcome {
	t.Helper()
	return commandLine(t, input, append([]string{"millrace"}, inNamespace(ns, args)...))
}

func commandLine(t *testing.T, input string, args []string) outcome {
	t.Helper()
	streams, stdin, stdout, stderr := genericiooptions.NewTestIOStreams()
	stdin.WriteString(input)
	ctx, cancel := context.WithTimeout(t.Context(), harness.Timeout)
	defer cancel()
	code := cli.Run(ctx, args, streams)
	t.Logf("%q:\n%.2000s%s", args, stdout, stderr)
	return outcome{code, stdout.String(), stderr.String()}
}

// millraceProgram runs the CLI as a process on a local cluster, where `debug` starts its own executable as the runner.
func millraceProgram(t *testing.T, ns *harness.Namespace, args ...string) outcome {
	t.Helper()
	if ns.Local == nil {
		return millrace(t, ns, args...)
	}
	program, err := harness.Program("millrace")
	ns.Must(err)
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, inNamespace(ns, args)...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		ns.Must(err)
	}
	t.Log(&stderr)
	return outcome{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}
