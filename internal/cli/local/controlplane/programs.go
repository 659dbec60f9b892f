package controlplane

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const (
	condaVersion   = "1.34.3"
	envtestVersion = "1.34.1"
	setupEnvtest   = "sigs.k8s.io/controller-runtime/tools/setup-envtest@v0.25.3"
)

// findPrograms returns the folder that holds etcd and kube-apiserver, fetching them on first use.
func findPrograms(ctx context.Context, announce func(string)) (string, error) {
	if dir := os.Getenv("KUBEBUILDER_ASSETS"); dir != "" {
		return filepath.Abs(dir)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "millrace", "control-plane-1.34")
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}

	source, fetch := "setup-envtest", fetchWithSetupEnvtest
	if _, err := exec.LookPath("micromamba"); err == nil {
		source, fetch = "micromamba", fetchFromConda
	}
	announce(fmt.Sprintf("fetching etcd and kube-apiserver with %s, once, into %s", source, dir))
	return dir, install(ctx, fetch, dir)
}

// install fetches into a temporary folder and then renames it to dir, so that neither an interrupted
// fetch nor two at once can leave dir incomplete.
func install(ctx context.Context, fetch func(ctx context.Context, work string) (string, error), dir string) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	work, err := os.MkdirTemp(filepath.Dir(dir), "fetching-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(work) }()

	fetched, err := fetch(ctx, work)
	if err != nil {
		return err
	}
	// Both programs are statically linked, so nothing else that was fetched is needed.
	kept := filepath.Join(work, "kept")
	err = errors.Join(os.Chmod(fetched, 0o755), os.Mkdir(kept, 0o755))
	for _, program := range []string{"etcd", "kube-apiserver"} {
		err = errors.Join(err, os.Rename(filepath.Join(fetched, program), filepath.Join(kept, program)))
	}
	if err != nil {
		return err
	}
	if err := os.Rename(kept, dir); !os.IsExist(err) {
		return err
	}
	return nil
}

func fetchFromConda(ctx context.Context, work string) (string, error) {
	prefix := filepath.Join(work, "conda")
	_, err := output(ctx, "micromamba", "create", "--quiet", "--yes", "--prefix", prefix,
		"--override-channels", "--channel", "conda-forge", "kubernetes-server="+condaVersion, "etcd")
	return filepath.Join(prefix, "bin"), err
}

func fetchWithSetupEnvtest(ctx context.Context, work string) (string, error) {
	return output(ctx, "go", "run", setupEnvtest, "use", envtestVersion, "--bin-dir", work, "--print", "path")
}

func output(ctx context.Context, program string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", program, err, strings.TrimSpace(stderr.String()))
	}
	return strings.TrimSpace(string(stdout)), nil
}
