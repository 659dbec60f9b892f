// Package controlplane runs etcd and an API server with Millrace's CRDs, which only the current user can reach.
// [Start] starts both, and downloads the programs on first use.
package controlplane

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/millrace-dev/millrace/config"
	"github.com/millrace-dev/millrace/internal/cli/local/loopback"
)

// etcdSocket is relative to the plane's private folder. etcd gets no TCP port, because it has no
// authentication and anyone who writes to it can run commands. It requires even a socket's name to look like host:port.
const etcdSocket = "unix://etcd:0"

// Plane is a running control plane.
type Plane struct {
	// Config, Kubeconfig and Client are an administrator's. Client is uncached.
	Config     *rest.Config
	Kubeconfig []byte
	Client     client.WithWatch

	env *envtest.Environment
	dir string
}

// Start starts a control plane. It calls announce before anything slow, such as a first download.
// As on a real cluster, a pod is admitted only if its ServiceAccount exists.
func Start(ctx context.Context, announce func(string)) (_ *Plane, err error) {
	// The CRDs are large, so they are parsed while the API server starts.
	parsedCRDs := sync.OnceValues(config.CRDs)
	go func() { _, _ = parsedCRDs() }()
	p := &Plane{env: &envtest.Environment{UseExistingCluster: new(false), ControlPlaneStartTimeout: 2 * time.Minute}}
	programs, err := findPrograms(ctx, announce)
	if err != nil {
		return nil, fmt.Errorf("fetching etcd and kube-apiserver (or set KUBEBUILDER_ASSETS to a folder that has them): %w", err)
	}
	if p.dir, err = os.MkdirTemp("", "millrace-plane-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, p.Stop())
		}
	}()
	if err := p.configure(programs); err != nil {
		return nil, err
	}
	if p.Config, err = p.env.Start(); err != nil {
		return nil, err
	}
	p.Kubeconfig = p.env.KubeConfig
	// On loopback, compressing large responses only costs CPU time.
	p.Config.DisableCompression = true
	crds, err := parsedCRDs()
	if err != nil {
		return nil, err
	}
	if err := installCRDs(ctx, p.Config, crds); err != nil {
		return nil, err
	}
	if p.Client, err = NewClient(p.Config); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *Plane) configure(programs string) error {
	health, err := FreeAddress()
	if err != nil {
		return err
	}
	etcd := &envtest.Etcd{DataDir: filepath.Join(p.dir, "data"), URL: &url.URL{Scheme: "http", Host: health}}
	p.env.ControlPlane.Etcd = etcd
	etcd.Configure().
		Set("listen-metrics-urls", etcd.URL.String()).
		Set("listen-client-urls", etcdSocket).
		Set("advertise-client-urls", etcdSocket).
		Set("listen-peer-urls", "unix://peer:0")

	// envtest would choose an ephemeral port, which an outgoing connection could take while the server is not listening.
	port, err := loopback.FreePort()
	if err != nil {
		return err
	}
	server := p.env.ControlPlane.GetAPIServer()
	server.Address, server.Port, server.CertDir = "127.0.0.1", strconv.Itoa(port), p.dir
	server.Configure().
		Set("etcd-servers", etcdSocket).
		Set("advertise-address", "127.0.0.1").
		Set("endpoint-reconciler-type", "none").
		// These would add finalizers and taints that no controller is here to remove.
		Set("enable-garbage-collector", "false").
		Set("disable-admission-plugins", "StorageObjectInUseProtection,TaintNodesByCondition").
		Set("enable-admission-plugins", "OwnerReferencesPermissionEnforcement").
		// conda-forge's etcd is too old for streaming lists.
		Set("feature-gates", "WatchList=false")

	if etcd.Path, err = p.launcher(filepath.Join(programs, "etcd")); err != nil {
		return err
	}
	server.Path, err = p.launcher(filepath.Join(programs, "kube-apiserver"))
	return err
}

// launchScript runs a program in the plane's folder. A watcher in the program's process group kills the
// group if this process dies, since envtest stops its programs only when asked. The watcher also turns
// envtest's SIGTERM into a kill, since a graceful shutdown takes seconds and saves nothing that is needed.
// With the usual GOGC, a third of the processor time of a start goes to collecting garbage.
const launchScript = `#!/bin/sh
cd "$(dirname "$0")" || exit
if [ "$1" != --help ]; then
	(trap 'kill -KILL 0' TERM; while kill -0 $PPID && kill -0 $$; do sleep 1; done; kill -KILL 0) >/dev/null 2>&1 &
fi
GOGC=${GOGC:-200} exec '%s' "$@"
`

func (p *Plane) launcher(program string) (string, error) {
	if _, err := os.Stat(program); err != nil {
		return "", fmt.Errorf("the control plane needs %s: %w", filepath.Base(program), err)
	}
	path := filepath.Join(p.dir, filepath.Base(program))
	// A child forked during the write would inherit the open file, and running the script would fail with ETXTBSY.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return path, os.WriteFile(path, fmt.Appendf(nil, launchScript, strings.ReplaceAll(program, "'", `'\''`)), 0o700)
}

// StopAPIServer begins an outage. etcd keeps its data.
func (p *Plane) StopAPIServer() error { return p.env.ControlPlane.APIServer.Stop() }

// StartAPIServer ends an outage, at the same address.
func (p *Plane) StartAPIServer() error { return p.env.ControlPlane.APIServer.Start() }

// Stop ends both programs and removes their data.
func (p *Plane) Stop() error { return errors.Join(p.env.Stop(), os.RemoveAll(p.dir)) }

// FreeAddress returns a loopback address that nothing listens on now.
func FreeAddress() (string, error) {
	port, err := loopback.FreePort()
	return fmt.Sprintf("127.0.0.1:%d", port), err
}
