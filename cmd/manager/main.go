// Manager is one replica of the Millrace operator. It reads its flags and calls [operator.Run].
package main

import (
	"flag"
	"fmt"
	"os"
	_ "time/tzdata" // A Stream's timeZone must not depend on what the image has.

	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"

	"github.com/millrace-dev/millrace/internal/operator"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "manager:", err)
		os.Exit(1)
	}
}

func run() error {
	options := operator.DefaultOptions()
	options.BindFlags(flag.CommandLine)
	var logging zap.Options
	logging.BindFlags(flag.CommandLine)
	flag.Parse()
	if flag.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q", flag.Arg(0))
	}

	options.Log = zap.New(zap.UseFlagOptions(&logging))
	ctrl.SetLogger(options.Log)
	klog.SetLogger(options.Log)

	config, err := ctrl.GetConfig()
	if err != nil {
		return fmt.Errorf("finding the API server: %w", err)
	}
	return operator.Run(ctrl.SetupSignalHandler(), config, options)
}
