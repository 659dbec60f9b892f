package controlplane

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
)

func TestInstallIsAllOrNothing(t *testing.T) {
	g := NewWithT(t)
	cache := t.TempDir()
	dir := filepath.Join(cache, "programs")
	fetch := func(content string, names ...string) func(context.Context, string) (string, error) {
		return func(_ context.Context, work string) (_ string, err error) {
			for _, name := range names {
				err = errors.Join(err, os.WriteFile(filepath.Join(work, name), []byte(content), 0o700))
			}
			return work, err
		}
	}

	g.Expect(servers.install(t.Context(), fetch("half", "etcd"), dir)).To(MatchError(ContainSubstring("kube-apiserver")))
	g.Expect(os.ReadDir(cache)).To(BeEmpty())

	// The second install stands for a process that began to fetch before the first had finished.
	for _, content := range []string{"first", "second"} {
		g.Expect(servers.install(t.Context(), fetch(content, "etcd", "kube-apiserver", "kubelet"), dir)).To(Succeed())
	}
	g.Expect(filepath.Glob(filepath.Join(cache, "*", "*"))).To(ConsistOf(filepath.Join(dir, "etcd"), filepath.Join(dir, "kube-apiserver")))
	g.Expect(os.ReadFile(filepath.Join(dir, "etcd"))).To(BeEquivalentTo("first"))
}

func TestMissingProgramIsNamed(t *testing.T) {
	g := NewWithT(t)
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	t.Setenv("KUBEBUILDER_ASSETS", temp)
	_, err := Start(t.Context(), func(message string) { t.Error(message) })
	g.Expect(err).To(MatchError(ContainSubstring("the control plane needs etcd")))
	g.Expect(os.ReadDir(temp)).To(BeEmpty())
}
