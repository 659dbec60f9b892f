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

// StartLocal starts a local cluster for one test, which is free to break it. It fills in Runner and Log.
func StartLocal(t testing.TB, options local.Options) *Cluster {
	t.Helper()
	cluster, err := startLocal(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := stopLocal(cluster.Local); err != nil {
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

func stopLocal(cluster *local.Cluster) error {
	select {
	case err := <-cluster.Failed():
		return errors.Join(err, cluster.Stop())
	default:
		return cluster.Stop()
	}
}

func tail(text string) string { return text[max(0, len(text)-3000):] }
