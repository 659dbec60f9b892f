// Package runner is PID 1 of a task pod. It keeps a stream to the operator, and for each attempt that
// it is ordered to launch, it fetches the input, runs the commands and stores the output. The program
// starts at [Main].
//
// A session (session.go) holds the attempts and their results, whichever stream is open. An attempt
// (attempt.go) runs a built-in task (builtin.go) or the user's commands (run.go), with package pipeline
// for the processes and package tasklog for what they print. Commands that outlive their tasks are kept in residents.go.
package runner

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/millrace-dev/millrace/internal/protocol/link"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const usage = `usage:
  runner                            take tasks from the operator
  runner install PATH               copy this program to PATH
  runner wait                       do nothing until stopped, to keep a pod for debugging
  runner debug FILE [-- COMMAND...] prepare the task that FILE describes, then start a shell or COMMAND`

const (
	// stopTimeout is how long attempts get to end after SIGTERM.
	stopTimeout = 2 * time.Second
	// lastLogTimeout is how long after SIGTERM the runner waits for logs to reach a store. It leaves
	// time to send the last results before the kubelet kills the pod.
	lastLogTimeout = wire.PodGrace - time.Second
	// lastResultTimeout is how long the runner then waits for those results to be sent. It waits all
	// of this time if the operator cannot be reached.
	lastResultTimeout = 400 * time.Millisecond
)

// Main runs the program with the arguments that follow its name, and returns its exit code.
// It takes over the process: its signals, its children and its memory limit.
func Main(args []string) int {
	var err error
	switch {
	case len(args) == 0:
		err = serve()
	case len(args) == 2 && args[0] == "install":
		err = install(args[1])
	case len(args) == 1 && args[0] == "wait":
		wait()
	case len(args) == 2 && args[0] == "debug":
		err = replay(args[1], nil)
	case len(args) > 3 && args[0] == "debug" && args[2] == "--":
		err = replay(args[1], args[3:])
	default:
		fmt.Fprintln(os.Stderr, usage)
		return 2
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "runner:", err)
		return 1
	}
	return 0
}

// serve takes tasks until it is told to stop.
func serve() error {
	ctx, stop := untilSignalled()
	defer stop()
	settings, err := readSettings(os.Environ())
	if err != nil {
		return err
	}
	if settings.link.Address == "" || settings.link.TokenFile == "" {
		return fmt.Errorf("%s and %s must be set", wire.EnvOperator, wire.EnvTokenFile)
	}
	operator, err := link.New(settings.link)
	if err != nil {
		return err
	}
	debug.SetMemoryLimit(settings.heapLimit())
	services, err := newServices(settings, os.Stdout)
	if err != nil {
		return err
	}
	session := newSession(ctx, services)

	// The link must outlast ctx, to report the attempts that are interrupted when ctx ends.
	linkCtx, hangUp := context.WithCancel(context.Background())
	defer hangUp()
	log := slog.New(slog.NewTextHandler(os.Stderr, nil))
	go operator.Maintain(linkCtx, func(streamCtx context.Context, dispatch wire.DispatchClient) error {
		err := link.Exchange(streamCtx, dispatch.Run, session.apply, session.report)
		if session.isClosing() {
			hangUp()
		}
		return err
	}, func(err error) { log.Warn("no stream to the operator; dialing again", "error", err) })

	<-ctx.Done()
	logCtx, cancel := context.WithTimeout(context.Background(), lastLogTimeout)
	defer cancel()
	awaitResidents := services.residents.close()
	session.shutDown(stopTimeout)
	awaitResidents(logCtx)
	services.logger.Flush(logCtx)
	select {
	case <-linkCtx.Done():
	case <-time.After(lastResultTimeout):
	}
	return nil
}

// untilSignalled returns a context that ends when the runner is told to stop.
func untilSignalled() (context.Context, context.CancelFunc) {
	return signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
}

// wait keeps a pod running for `runner debug`, even if its image has no sleep or shell.
func wait() {
	ctx, stop := untilSignalled()
	defer stop()
	<-ctx.Done()
}

// install copies this program to where a container of any user can run it.
func install(path string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	from, err := os.Open(self)
	if err != nil {
		return err
	}
	defer func() { _ = from.Close() }()
	// An init container can run twice, and must never leave half a program.
	to, err := os.CreateTemp(filepath.Dir(path), ".runner-")
	if err != nil {
		return err
	}
	defer func() { _, _ = to.Close(), os.Remove(to.Name()) }()
	if _, err := io.Copy(to, from); err != nil {
		return err
	}
	if err := to.Chmod(0o555); err != nil {
		return err
	}
	if err := to.Close(); err != nil {
		return err
	}
	return os.Rename(to.Name(), path)
}
