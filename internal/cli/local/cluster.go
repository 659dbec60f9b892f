// Package local is a cluster on one machine, with no containers: a real control plane, operator and
// stores, and stand-in nodes that run each pod's main container as a host process. Images, init
// containers, sidecars, resource limits and volumes other than claims are ignored.
//
// [Start] starts a cluster, for `millrace local`, `millrace run --local` and the tests. The tests
// also inject faults through the methods of [Cluster].
package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli/local/controlplane"
	"github.com/millrace-dev/millrace/internal/operator"
)

// Defaults of Options.
const (
	DefaultNodes      = 3
	DefaultStoreQuota = 20 << 30
)

const (
	startTimeout = time.Minute
	// drainTimeout bounds how long Stop waits for jobs to remove what they have staged.
	drainTimeout = 30 * time.Second
)

// Options describe a cluster. Only Runner is required.
type Options struct {
	// Runner is the command that stands for the runner in a pod.
	Runner []string
	// Nodes is the number of nodes. They are named node1, node2 and so on.
	Nodes int
	// Claims maps names to host folders. Every namespace gets these claims.
	Claims map[string]string
	// StoreQuota is each store's, in bytes.
	StoreQuota int64
	// Operator may adjust the operator's options, such as its timeouts and lifetimes.
	Operator func(*operator.Options)

	// Log gets the logs of the operator, the stores and the nodes.
	Log logr.Logger
	// PodOutput gets what all pods print, from several goroutines. Each pod also has a file in LogDir.
	PodOutput io.Writer
	// Announce is called before anything slow, such as a first download.
	Announce func(string)
}

// Cluster is a running local cluster.
type Cluster struct {
	// Config and Client are an administrator's. Client is uncached.
	Config *rest.Config
	Client client.WithWatch

	options     Options
	dir         string
	plane       *controlplane.Plane
	kubelet     *kubelet
	scheduler   *scheduler
	controllers *controllerManager
	operator    *operatorHost
	stores      map[string]*storeHost
	// failed gets the error of the first part that stops by itself.
	failed chan error
	// undo is the clean-up that Stop runs, in reverse order.
	undo []func() error
}

// Start starts a cluster, which runs until Stop. The context bounds only the start.
func Start(ctx context.Context, options Options) (_ *Cluster, err error) {
	options.Nodes = cmp.Or(options.Nodes, DefaultNodes)
	options.StoreQuota = cmp.Or(options.StoreQuota, DefaultStoreQuota)
	if options.Announce == nil {
		options.Announce = func(message string) { options.Log.Info(message) }
	}
	if options.Claims, err = resolveClaims(options.Claims); err != nil {
		return nil, err
	}
	c := &Cluster{options: options, stores: map[string]*storeHost{}, failed: make(chan error, 1)}
	defer func() {
		if err != nil {
			err = errors.Join(err, c.Stop())
		}
	}()
	if err := c.startControlPlane(ctx); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for _, step := range []func(context.Context) error{c.plane.InstallRBAC, c.createNodes, c.startNodes, c.startOperator, c.publishAccess, c.startStores} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	c.undo = append(c.undo, c.deleteJobs)
	return c, nil
}

func (c *Cluster) startControlPlane(ctx context.Context) (err error) {
	if c.dir, err = os.MkdirTemp("", "millrace-local-"); err != nil {
		return err
	}
	c.undo = append(c.undo, func() error { return removeAll(c.dir) })
	if c.plane, err = controlplane.Start(ctx, c.options.Announce); err != nil {
		return err
	}
	c.undo = append(c.undo, c.plane.Stop)
	c.Config, c.Client = c.plane.Config, c.plane.Client
	return os.WriteFile(c.Kubeconfig(), c.plane.Kubeconfig, 0o600)
}

// Kubeconfig is the path of an administrator's kubeconfig.
func (c *Cluster) Kubeconfig() string { return filepath.Join(c.dir, "kubeconfig") }

// LogDir holds what each pod has printed, as NAMESPACE/POD.log, until the cluster stops.
func (c *Cluster) LogDir() string { return filepath.Join(c.dir, "logs") }

// Failed delivers the error of the operator, a store or the nodes, if any of them stops by itself.
func (c *Cluster) Failed() <-chan error { return c.failed }

// Stop deletes the Streams and Jobs, ends every process and removes every file that the cluster made for itself.
func (c *Cluster) Stop() error {
	var errs []error
	for _, undo := range slices.Backward(c.undo) {
		errs = append(errs, undo())
	}
	c.undo = nil
	return errors.Join(errs...)
}

// deleteJobs lets unfinished jobs remove what they have staged in the user's folders.
func (c *Cluster) deleteJobs() error {
	ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	var holders []string
	err := wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		unfinished, err := c.listUnfinished(ctx)
		if err != nil {
			return false, err
		}
		holders = nil
		for _, object := range unfinished {
			holders = append(holders, object.GetName())
			if object.GetDeletionTimestamp() == nil {
				if err := c.Client.Delete(ctx, object); client.IgnoreNotFound(err) != nil {
					return false, err
				}
			}
		}
		return len(holders) == 0, nil
	})
	if err != nil {
		return fmt.Errorf("%v may have left staged files beside their output: %w", holders, err)
	}
	return nil
}

// listUnfinished puts the Streams first, since a Stream makes a deleted Job again.
func (c *Cluster) listUnfinished(ctx context.Context) (objects []client.Object, err error) {
	var streams v1alpha1.StreamList
	var jobs v1alpha1.JobList
	err = errors.Join(c.Client.List(ctx, &streams), c.Client.List(ctx, &jobs))
	for i := range streams.Items {
		objects = append(objects, &streams.Items[i])
	}
	for i, job := range jobs.Items {
		if !job.Status.Phase.Finished() || job.Status.HoldsOutput {
			objects = append(objects, &jobs.Items[i])
		}
	}
	return objects, err
}

// background runs a part of the cluster, and returns the function that stops it and waits.
func (c *Cluster) background(name string, run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := run(ctx); err != nil && ctx.Err() == nil {
			c.options.Log.Error(err, "Stopped unasked", "part", name)
			select {
			case c.failed <- fmt.Errorf("%s: %w", name, err):
			default:
			}
		}
	}()
	return func() {
		cancel()
		<-done
	}
}

// await waits for a condition, unless a part of the cluster fails first.
func (c *Cluster) await(ctx context.Context, condition wait.ConditionWithContextFunc) error {
	return wait.PollUntilContextCancel(ctx, 20*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		select {
		case err := <-c.failed:
			return false, err
		default:
			return condition(ctx)
		}
	})
}

func resolveClaims(claims map[string]string) (map[string]string, error) {
	resolved := map[string]string{}
	for name, dir := range claims {
		info, err := os.Stat(dir)
		if err == nil && !info.IsDir() {
			err = fmt.Errorf("%s is not a folder", dir)
		}
		if err == nil {
			resolved[name], err = filepath.Abs(dir)
		}
		if err != nil {
			return nil, fmt.Errorf("claim %s: %w", name, err)
		}
	}
	return resolved, nil
}

// removeAll also removes folders that a command has made read-only. It follows no link.
func removeAll(dir string) error {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // RemoveAll reports what remains.
		}
		return nil
	})
	return os.RemoveAll(dir)
}
