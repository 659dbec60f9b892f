// Package runner is the first process of a task pod. It keeps a stream to the operator, and for each
// task that it is given, it fetches the input, runs the commands and stores the output.
//
// A session (session.go, stream.go) owns the attempts and their results. An executor (executor.go)
// carries out one attempt, with packages pipeline for its commands and tasklog for what they print.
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
	// stopPatience is how long tasks get to end after SIGTERM.
	stopPatience = 2 * time.Second
	// lastLogPatience is how long after SIGTERM their logs may still reach a store. It leaves time to say farewell.
	lastLogPatience = wire.PodGrace - time.Second
	// farewellPatience is how much longer their results get. It is all spent if the operator is away.
	farewellPatience = 400 * time.Millisecond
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
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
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
	executor, err := newExecutor(settings, os.Stdout)
	if err != nil {
		return err
	}
	session := newSession(ctx, executor)

	// The link outlasts ctx, to report the tasks that its end interrupts.
	linkCtx, hangUp := context.WithCancel(context.Background())
	defer hangUp()
	log := slog.New(slog.NewTextHandler(os.Stderr, nil))
	go operator.Maintain(linkCtx, func(streamCtx context.Context, dispatch wire.DispatchClient) error {
		err := session.serve(streamCtx, dispatch)
		if session.hasLeft() {
			hangUp()
		}
		return err
	}, func(err error) { log.Warn("no stream to the operator; dialing again", "error", err) })

	<-ctx.Done()
	logCtx, cancel := context.WithTimeout(context.Background(), lastLogPatience)
	defer cancel()
	session.leave(stopPatience)
	executor.logger.Flush(logCtx)
	select {
	case <-linkCtx.Done():
	case <-time.After(farewellPatience):
	}
	return nil
}

// wait keeps a pod open for `runner debug`, whatever its image lacks.
func wait() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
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
