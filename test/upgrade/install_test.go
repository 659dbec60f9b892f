//go:build e2e

package upgrade

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/config"
	"github.com/millrace-dev/millrace/test/harness"
)

// workingTree is the repository's root, from this package's folder.
const workingTree = "../.."

// overlay gives each store a folder of its own that outlasts its pod.
const overlay = `
resources: [install.yaml]
patches:
- patch: |
    {apiVersion: v1, kind: Namespace, metadata: {name: %[1]s, labels: {pod-security.kubernetes.io/enforce: privileged}}}
- patch: |
    apiVersion: apps/v1
    kind: DaemonSet
    metadata: {name: millrace-store, namespace: %[1]s}
    spec:
      template:
        spec:
          volumes: [{name: blocks, emptyDir: null, hostPath: {path: %[2]q}}]
          containers:
          - name: store
            env: [{name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]
            volumeMounts: [{name: blocks, mountPath: /var/lib/millrace, subPathExpr: $(NODE)}]
`

// version is a source tree and the image that was built from it.
type version struct{ source, image string }

// installer puts versions of Millrace on the cluster, and uninstalls the last version when the test ends.
type installer struct {
	t *testing.T
	// disks is a namespace whose folder holds the stores' folders.
	disks *harness.Namespace
}

func newInstaller(t *testing.T) installer {
	i := installer{t, harness.Alone(t)}
	if i.run(workingTree, "kubectl", "get", "crd", "jobs.millrace.dev", "--ignore-not-found", "-o", "name") != "" {
		t.Fatal("Millrace is installed on this cluster, and this test must begin without it: run `make undeploy` there first")
	}
	t.Cleanup(func() {
		if t.Failed() {
			logs, _ := i.try(workingTree, "kubectl", "-n", config.Namespace, "logs", "-l", "app.kubernetes.io/name=millrace", "--prefix", "--tail=30")
			t.Log(logs)
		}
		i.run(workingTree, "make", "undeploy")
	})
	return i
}

func (i installer) try(dir string, command ...string) (string, error) {
	var stdout, stderr bytes.Buffer
	// The test's own context has ended by the time of its clean-up.
	cmd := exec.CommandContext(context.WithoutCancel(i.t.Context()), command[0], command[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &stdout, &stderr
	kubeconfig, err := filepath.Abs(i.disks.Kubeconfig)
	if err != nil {
		return "", err
	}
	cmd.Env = append(os.Environ(), "KUBECONFIG="+kubeconfig)
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", strings.Join(command, " "), err, &stdout, &stderr)
	}
	return stdout.String(), nil
}

func (i installer) run(dir string, command ...string) string {
	i.t.Helper()
	output, err := i.try(dir, command...)
	i.disks.Must(err)
	return output
}

func (i installer) setting(name string) string {
	i.t.Helper()
	value := os.Getenv(name)
	if value == "" {
		i.t.Fatalf("%s is not set: run this test with `make test-upgrade`", name)
	}
	return value
}

// buildRelease unpacks and builds the released commit.
func (i installer) buildRelease() version {
	commit, source := i.setting("RELEASED_COMMIT"), i.t.TempDir()
	archive := filepath.Join(i.t.TempDir(), "release.tar")
	if _, err := i.try(workingTree, "git", "archive", "--output", archive, commit); err != nil {
		i.t.Fatalf("cannot read the released commit %s; if this is a shallow clone, run `git fetch --unshallow`: %v", commit, err)
	}
	i.run(source, "tar", "-xf", archive)
	return i.build(source, "release-"+commit)
}

// buildWorkingTree takes a new tag each time, since nodes would not pull an old tag again.
func (i installer) buildWorkingTree() version {
	source, err := filepath.Abs(workingTree)
	i.disks.Must(err)
	return i.build(source, fmt.Sprint("upgrade-", time.Now().Unix()))
}

func (i installer) build(source, tag string) version {
	built := version{source, i.setting("E2E_REPOSITORY") + ":" + tag}
	i.run(workingTree, append(strings.Fields(i.setting("E2E_BUILD")), built.image, built.source)...)
	i.t.Log("Built", built.image)
	return built
}

// install does what that version's `make deploy` does, but with the overlay.
func (i installer) install(v version) {
	ctx, dir := i.t.Context(), i.t.TempDir()
	var claim corev1.PersistentVolumeClaim
	var volume corev1.PersistentVolume
	i.disks.Must(i.disks.Client.Get(ctx, i.disks.Key("data"), &claim))
	i.disks.Must(i.disks.Client.Get(ctx, client.ObjectKey{Name: claim.Spec.VolumeName}, &volume))
	for name, content := range map[string]string{
		"install.yaml":       i.run(v.source, "go", "run", "./hack/render", "install", v.image),
		"kustomization.yaml": fmt.Sprintf(overlay, config.Namespace, volume.Spec.HostPath.Path),
	} {
		i.disks.Must(os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	i.run(dir, "kubectl", "apply", "-k", ".")
	for _, workload := range []string{"deployment/millrace-manager", "daemonset/millrace-store"} {
		i.run(dir, "kubectl", "-n", config.Namespace, "rollout", "status", workload, "--timeout=5m")
	}
	// A roll-out counts as done while the last old manager is still stopping, and perhaps leading.
	i.disks.Eventually(func() []string {
		return strings.Fields(i.run(dir, "kubectl", "-n", config.Namespace, "get", "pods", "-o", "jsonpath={.items[*].spec.containers[*].image}"))
	}).Should(HaveEach(v.image))
	i.t.Log("Installed", v.image)
}
