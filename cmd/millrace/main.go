// Command millrace plans, runs and inspects Millrace jobs. Installed as kubectl-millrace, it is a kubectl plugin.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	_ "time/tzdata" // A Stream's timeZone must not depend on what this machine has.

	"github.com/go-logr/logr"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/millrace-dev/millrace/internal/cli"
	"github.com/millrace-dev/millrace/internal/runner"
)

func main() {
	if len(os.Args) > 1 && os.Args[1] == cli.RunnerArgument {
		os.Exit(runner.Main(os.Args[2:]))
	}
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())

	// Catch SIGHUP and SIGPIPE too, or a closed terminal or pipe would end the process before it stops a local
	// cluster.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	code := cli.Run(ctx, os.Args, genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr})
	stop()
	os.Exit(code)
}
