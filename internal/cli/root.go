// Package cli is the millrace command. [Run] runs one command line. Each verb is in the file of its name.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/controllers"
)

// Exit codes.
const (
	// ExitJobFailed means that a job ran and failed or a stream stalled, or that either was deleted.
	ExitJobFailed = 1
	// ExitInvalid means that the command line or the file is wrong, and no job was started.
	ExitInvalid = 2
	// ExitError means anything else, such as a cluster that refuses or cannot be reached.
	ExitError = 3
	// ExitTimedOut means that --timeout has passed. It is the code of timeout(1).
	ExitTimedOut = 124
	// ExitInterrupted means Ctrl-C.
	ExitInterrupted = 130
	// ExitBrokenPipe means that whatever read the output, such as head, has stopped reading.
	ExitBrokenPipe = 141
)

// exitError gives an error an exit code other than ExitError.
type exitError struct {
	error
	code int
}

func (e exitError) Unwrap() error { return e.error }

func invalid(err error) error { return exitError{err, ExitInvalid} }

// app is what all verbs share.
type app struct {
	genericiooptions.IOStreams
	kube *genericclioptions.ConfigFlags
	// program and kubeFlags are for the command lines that are suggested to the user.
	program   string
	kubeFlags *pflag.FlagSet
	// writing is for the writers that shared returns.
	writing sync.Mutex
}

// Run runs a command line, which starts with the program's name, and returns the exit code.
func Run(ctx context.Context, args []string, streams genericiooptions.IOStreams) int {
	a := &app{IOStreams: streams, kube: genericclioptions.NewConfigFlags(true)}
	root := a.root()
	if strings.HasPrefix(filepath.Base(args[0]), "kubectl-") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl millrace"}
	}
	a.program, a.kubeFlags = root.DisplayName(), root.PersistentFlags()
	// An error that comes before any verb has begun is a mistake in the command line.
	begun := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		begun = err == nil
		return err
	}
	root.SetArgs(args[1:])
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	} else if write, _ := errors.AsType[*fs.PathError](err); write != nil && errors.Is(write, syscall.EPIPE) {
		return ExitBrokenPipe
	}
	a.notef("error: %v", err)

	var exit exitError
	switch {
	case !begun:
		a.notef("See '%s --help'.", cmd.CommandPath())
		return ExitInvalid
	case ctx.Err() != nil:
		return ExitInterrupted
	case errors.As(err, &exit):
		return exit.code
	}
	return ExitError
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "millrace",
		Short: "Run data-parallel batch jobs on Kubernetes",
		Long: `Millrace runs graphs of ordinary commands as data-parallel jobs on Kubernetes.

Exit codes: 0 success; 1 a job failed or a stream stalled; 2 the command line or the file is wrong;
3 any other error; 124 --timeout has passed; 130 interrupted.`,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetIn(a.In)
	root.SetOut(a.Out)
	root.SetErr(a.ErrOut)
	a.kube.AddFlags(root.PersistentFlags())
	root.AddCommand(
		a.mapCommand(),
		a.planCommand(),
		a.schemaCommand(),
		a.runCommand(),
		a.listCommand(),
		a.waitCommand(),
		a.resultsCommand(),
		a.resumeCommand(),
		a.statusCommand(),
		a.tasksCommand(),
		a.logsCommand(),
		a.eventsCommand(),
		a.debugCommand(),
		a.uiCommand(),
		a.localCommand(),
		a.versionCommand(),
	)
	return root
}

// connect returns a client and the namespace that the flags and the kubeconfig select.
func (a *app) connect() (client.WithWatch, string, error) {
	namespace, _, err := a.kube.ToRawKubeConfigLoader().Namespace()
	if err != nil {
		return nil, "", err
	}
	config, err := a.kube.ToRESTConfig()
	if err != nil {
		return nil, "", err
	}
	config.QPS = -1 // Leave rate limiting to the API server.
	c, err := client.NewWithWatch(config, client.Options{Scheme: controllers.NewScheme()})
	return c, namespace, err
}

// shared returns a writer that several goroutines may use.
func (a *app) shared(w io.Writer) io.Writer { return lockedWriter{w, &a.writing} }

// notef tells the user something on standard error, which leaves standard output to results.
func (a *app) notef(format string, args ...any) {
	_, _ = io.WriteString(a.shared(a.ErrOut), printable(fmt.Sprintf(format, args...))+"\n")
}
