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

// download is a set of programs that are fetched together, into one folder of the user's cache.
type download struct {
	folder                  string
	programs, condaPackages []string
}

var (
	servers = download{"control-plane-1.34", []string{"etcd", "kube-apiserver"}, []string{"kubernetes-server=" + condaVersion, "etcd"}}
	kubectl = download{"kubectl-1.34", []string{"kubectl"}, []string{"kubernetes-client=" + condaVersion}}
)

// findPrograms returns the folder that holds etcd and kube-apiserver, fetching them on first use.
func findPrograms(ctx context.Context, announce func(string)) (string, error) {
	return servers.find(ctx, announce)
}

// FindKubectl returns the path of a kubectl that suits the control plane, fetching it on first use.
func FindKubectl(ctx context.Context, announce func(string)) (string, error) {
	dir, err := kubectl.find(ctx, announce)
	if err != nil {
		return "", err
	}
	return exec.LookPath(filepath.Join(dir, "kubectl"))
}

func (d download) find(ctx context.Context, announce func(string)) (string, error) {
	if dir := os.Getenv("KUBEBUILDER_ASSETS"); dir != "" {
		return filepath.Abs(dir)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "millrace", d.folder)
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}

	source, fetch := "setup-envtest", fetchWithSetupEnvtest
	if _, err := exec.LookPath("micromamba"); err == nil {
		source, fetch = "micromamba", d.fetchFromConda
	}
	announce(fmt.Sprintf("fetching %s with %s, once, into %s", strings.Join(d.programs, " and "), source, dir))
	return dir, d.install(ctx, fetch, dir)
}

// install fetches into a temporary folder and then renames it to dir, so that neither an interrupted
// fetch nor two at once can leave dir incomplete.
func (d download) install(ctx context.Context, fetch func(ctx context.Context, work string) (string, error), dir string) error {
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
	// The programs are statically linked, so nothing else that was fetched is needed.
	kept := filepath.Join(work, "kept")
	err = errors.Join(os.Chmod(fetched, 0o755), os.Mkdir(kept, 0o755))
	for _, program := range d.programs {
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

func (d download) fetchFromConda(ctx context.Context, work string) (string, error) {
	prefix := filepath.Join(work, "conda")
	create := []string{"create", "--quiet", "--yes", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"}
	_, err := output(ctx, "micromamba", append(create, d.condaPackages...)...)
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
