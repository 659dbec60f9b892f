// Package harness runs jobs for tests, on a local cluster or, with the build tag e2e, on a real one.
//
//	func TestMain(m *testing.M) { harness.Main(m) }
//
//	func TestGreeting(t *testing.T) {
//		ns := harness.New(t)
//		ns.Put("names.txt", "Ada\n")
//		job := ns.Start(`steps: [{name: greet, read: {paths: ["pvc://data/names.txt"]}, collect: true}]`)
//		ns.Expect(job.Succeeds().Result("greet")).To(Equal("Ada\n"))
//	}
//
// Tests that break a cluster have it to themselves with Alone, or start their own with StartLocal.
package harness

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/millrace-dev/millrace/internal/cli/local"
)

// The images that manifests name. A cluster may put others in their place.
const (
	Debian  = "debian:stable-slim"
	Busybox = "busybox:stable"
)

const (
	// Patience is the longest that a test waits for a condition.
	Patience     = 2 * time.Minute
	pollInterval = 100 * time.Millisecond
)

// Cluster is where tests run.
type Cluster struct {
	// Config, Kubeconfig and Client are an administrator's.
	Config     *rest.Config
	Kubeconfig string
	Client     client.Client
	// Local is nil on a real cluster.
	Local *local.Cluster

	// hostData is a folder that every node sees as nodeData.
	hostData, nodeData string
	images             map[string]string
	// describePods returns the logs that concern a namespace.
	describePods func(namespace string) string
}

var (
	shared *Cluster
	// tempDir lasts as long as the suite.
	tempDir  string
	programs sync.Map
)

// Main runs a suite whose tests share one cluster. Call it from TestMain.
func Main(m *testing.M) { exitOn(runSuite(m, connect)) }

// MainLocal is Main for a suite that needs a local cluster with these options, whatever the build tags.
func MainLocal(m *testing.M, options local.Options) {
	exitOn(runSuite(m, func() (*Cluster, error) { return startLocal(context.Background(), options) }))
}

func exitOn(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "harness:", err)
		os.Exit(1)
	}
}

func runSuite(m *testing.M, connect func() (*Cluster, error)) (err error) {
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	flag.Parse()
	// Tests mostly wait, so more of them than there are cores can run at once.
	chosen := false
	flag.Visit(func(f *flag.Flag) { chosen = chosen || f.Name == "test.parallel" })
	if !chosen {
		if err := flag.Set("test.parallel", "6"); err != nil {
			return err
		}
	}
	if tempDir, err = os.MkdirTemp("", "millrace-test-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(tempDir)) }()

	if shared, err = connect(); err != nil {
		return err
	}
	m.Run() // The test binary exits with its result when TestMain returns.
	if shared.Local != nil {
		return stopLocal(shared.Local)
	}
	return nil
}

// Program returns the path of cmd/NAME, which is built once for the suite, without the race detector.
func Program(name string) (string, error) {
	build, _ := programs.LoadOrStore(name, sync.OnceValues(func() (string, error) {
		path := filepath.Join(tempDir, name)
		output, err := exec.Command("go", "build", "-buildvcs=false", "-o", path, "github.com/millrace-dev/millrace/cmd/"+name).CombinedOutput()
		if err != nil {
			return "", fmt.Errorf("building %s: %w\n%s", name, err, output)
		}
		return path, nil
	}))
	return build.(func() (string, error))()
}
