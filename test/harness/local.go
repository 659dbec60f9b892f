package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/go-logr/logr/funcr"

	"github.com/millrace-dev/millrace/internal/cli/local"
)

// exclusive is the suite's second local cluster, which the first call of Exclusive starts.
var exclusive struct {
	sync.Mutex
	options local.Options
	cluster *Cluster
}

// Exclusive marks a test as parallel and gives it a namespace of a second local cluster, which only one
// test uses at a time. The test may break that cluster, but must repair it. Unlike with Alone, the tests
// of the shared cluster run meanwhile.
func Exclusive(t *testing.T) *Namespace {
	t.Helper()
	t.Parallel()
	exclusive.Lock()
	t.Cleanup(exclusive.Unlock)
	if exclusive.cluster == nil {
		var err error
		if exclusive.cluster, err = startLocal(t.Context(), exclusive.options); err != nil {
			t.Fatal(err)
		}
	}
	return exclusive.cluster.Namespace(t)
}

// StartLocal starts a local cluster for one test, which is free to break it. It fills in Runner and Log.
func StartLocal(t testing.TB, options local.Options) *Cluster {
	t.Helper()
	cluster, err := startLocal(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := cluster.stop(); err != nil {
			t.Error(err)
		}
	})
	return cluster
}

func startLocal(ctx context.Context, options local.Options) (*Cluster, error) {
	runner, err := Program("runner")
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	var logged []string
	options.Runner = []string{runner}
	options.Log = funcr.New(func(name, line string) {
		mu.Lock()
		defer mu.Unlock()
		logged = append(logged, name+" "+line)
	}, funcr.Options{LogTimestamp: true})
	options.Announce = func(message string) { fmt.Fprintln(os.Stderr, message) }
	cluster, err := local.Start(ctx, options)
	if err != nil {
		mu.Lock()
		defer mu.Unlock()
		return nil, fmt.Errorf("%w\n%s", err, tail(strings.Join(logged, "\n")))
	}

	describePods := func(namespace string) string {
		mu.Lock()
		defer mu.Unlock()
		var lines []string
		for _, line := range logged {
			if strings.Contains(line, namespace) {
				lines = append(lines, line)
			}
		}
		text := "operator:\n" + tail(strings.Join(lines, "\n"))
		files, _ := filepath.Glob(filepath.Join(cluster.LogDir(), namespace, "*.log"))
		for _, file := range files {
			if log, _ := os.ReadFile(file); len(log) > 0 {
				text += "\n" + filepath.Base(file) + ":\n" + tail(string(log))
			}
		}
		return text
	}
	return &Cluster{
		Config: cluster.Config, Kubeconfig: cluster.Kubeconfig(), Client: cluster.Client, Local: cluster,
		hostData: tempDir, nodeData: tempDir, describePods: describePods,
	}, nil
}

// stop stops a local cluster, and reports any part of it that had failed. It does nothing to a nil or a real cluster.
func (c *Cluster) stop() error {
	if c == nil || c.Local == nil {
		return nil
	}
	select {
	case err := <-c.Local.Failed():
		return errors.Join(err, c.Local.Stop())
	default:
		return c.Local.Stop()
	}
}

func tail(text string) string { return text[max(0, len(text)-3000):] }
