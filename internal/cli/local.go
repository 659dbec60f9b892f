package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/go-logr/logr/funcr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/millrace-dev/millrace/internal/cli/local"
	"github.com/millrace-dev/millrace/internal/cli/local/controlplane"
)

// RunnerArgument is the first argument that makes the program a local pod's runner.
const RunnerArgument = "runner"

// localFlags describe a local cluster, for `local` and `run --local`.
type localFlags struct {
	set        *pflag.FlagSet
	claims     []string
	nodes      int
	storeQuota resource.QuantityValue
	logs       bool
	verbose    bool
}

func addLocalFlags(cmd *cobra.Command) *localFlags {
	f := &localFlags{set: pflag.NewFlagSet("local", pflag.ContinueOnError)}
	f.storeQuota.Quantity = *resource.NewQuantity(local.DefaultStoreQuota, resource.BinarySI)
	f.set.StringArrayVar(&f.claims, "claim", nil, "Make a folder the claim pvc://NAME of the local cluster, as `NAME=DIR`; repeatable")
	f.set.IntVar(&f.nodes, "nodes", local.DefaultNodes, "How many nodes the local cluster has")
	f.set.Var(&f.storeQuota, "store-quota", "How much shuffle data each local node may keep, in the temporary folder")
	f.set.BoolVar(&f.logs, "logs", false, "Print what local task pods print, on standard error")
	f.set.BoolVar(&f.verbose, "verbose", false, "Print the logs of the local operator, stores and nodes, on standard error")
	cmd.Flags().AddFlagSet(f.set)
	return f
}

// given returns the name of one of the flags that the user has set, if any.
func (f *localFlags) given() (name string) {
	f.set.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			name = flag.Name
		}
	})
	return name
}

func (a *app) localOptions(f *localFlags) (local.Options, error) {
	options := local.Options{
		Nodes:      f.nodes,
		StoreQuota: f.storeQuota.Value(),
		Claims:     map[string]string{},
		Announce:   func(message string) { a.notef("%s", message) },
	}
	if options.Nodes < 1 || options.Nodes > 100 {
		return options, invalid(errors.New("--nodes must be from 1 to 100"))
	}
	if options.StoreQuota < 1 {
		return options, invalid(errors.New("--store-quota must be positive"))
	}
	for _, claim := range f.claims {
		name, dir, _ := strings.Cut(claim, "=")
		if dir == "" || len(validation.IsDNS1123Subdomain(name)) > 0 {
			return options, invalid(fmt.Errorf("--claim %s: must be NAME=DIR, with a lower-case name", claim))
		}
		if _, twice := options.Claims[name]; twice {
			return options, invalid(fmt.Errorf("--claim %s: that name is given twice", claim))
		}
		if !isFolder(dir) {
			return options, invalid(fmt.Errorf("--claim %s: there is no such folder", claim))
		}
		options.Claims[name] = dir
	}
	if f.logs {
		options.PodOutput = a.ErrOut
	}
	if f.verbose {
		options.Log = funcr.New(func(name, line string) { a.notef("%s %s", name, line) }, funcr.Options{LogTimestamp: true})
	}
	self, err := os.Executable()
	options.Runner = []string{self, RunnerArgument}
	return options, err
}

// withLocalCluster is serveLocalCluster for a cluster that lasts for one command. Nobody can add to it what a job lacks,
// so the context of use also ends if a job would wait for ever.
func withLocalCluster(ctx context.Context, options local.Options, use func(context.Context, *local.Cluster) error) error {
	return serveLocalCluster(ctx, options, func(ctx context.Context, cluster *local.Cluster) error {
		ctx, cancel := context.WithCancel(ctx)
		deadEnd := make(chan error)
		go func() {
			err := cluster.AwaitDeadEnd(ctx)
			cancel()
			deadEnd <- err
		}()
		err := use(ctx, cluster)
		cancel()
		if cause := <-deadEnd; cause != nil {
			return invalid(cause)
		}
		return err
	})
}

// serveLocalCluster starts a cluster, calls use, and stops the cluster. The context of use ends if the cluster
// breaks.
func serveLocalCluster(ctx context.Context, options local.Options, use func(context.Context, *local.Cluster) error) error {
	options.Announce("starting a local cluster")
	cluster, err := local.Start(ctx, options)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	var broken error
	var watcher sync.WaitGroup
	watcher.Go(func() {
		select {
		case broken = <-cluster.Failed():
			cancel()
		case <-ctx.Done():
		}
	})
	err = use(ctx, cluster)
	cancel()
	watcher.Wait()
	return errors.Join(cmp.Or(broken, err), cluster.Stop())
}

func (a *app) localCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "local",
		Short: "Run a cluster on this machine until Ctrl-C",
		Long: `Starts a Kubernetes control plane, the operator, stores and stand-in nodes on loopback, and prints
the line that points kubectl and millrace at them. Your own kubeconfig is neither read nor changed.
If your PATH has no kubectl, one is fetched, and that line adds it.

Commands run as your own processes, with the programs on your PATH. Images and limits do not apply,
and other containers do not run. A job that mounts a volume at a path of its own fails, and says what
to do instead. Ctrl-C removes everything but what jobs have published, and the checkpoints of streams.`,
		Example: "  millrace local --claim data=./data",
		Args:    cobra.NoArgs,
	}
	flags := addLocalFlags(cmd)
	format := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		options, err := a.localOptions(flags)
		if err != nil {
			return err
		}
		return serveLocalCluster(cmd.Context(), options, func(ctx context.Context, cluster *local.Cluster) error {
			result := map[string]string{"kubeconfig": cluster.Kubeconfig(), "logs": cluster.LogDir()}
			export := "export KUBECONFIG=" + shellQuoted(cluster.Kubeconfig())
			if _, err := exec.LookPath("kubectl"); err != nil {
				if result["kubectl"], err = controlplane.FindKubectl(ctx, options.Announce); err != nil {
					a.notef("warning: your PATH has no kubectl, and none could be had; millrace's own commands work without it: %v", err)
				} else {
					export += ` PATH="$PATH":` + shellQuoted(filepath.Dir(result["kubectl"]))
				}
			}
			a.notef("The cluster is up until Ctrl-C. Pods' logs are in %s.", cluster.LogDir())
			err := writeResult(a.Out, format, result, export+"\n")
			if err == nil {
				<-ctx.Done()
			}
			return err
		})
	}
	return cmd
}
