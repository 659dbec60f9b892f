//go:build e2e

package behaviour

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/config"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/test/harness"
)

func TestImageNeedsNoShell(t *testing.T) {
	ns := harness.New(t)
	// Millrace's own image has no shell, and every node has it.
	var managers corev1.PodList
	ns.Must(ns.Client.List(t.Context(), &managers, client.InNamespace(config.Namespace), client.MatchingLabels{v1alpha1.ComponentLabel: v1alpha1.ComponentManager}))
	image := "image: " + managers.Items[0].Spec.Containers[0].Image + "\n"

	job := ns.Start(image + `
steps:
- {name: copy, count: 1, command: [` + wire.ImageRunnerPath + `, install, "$(TMPDIR)/copy"]}
- {name: letters, items: [b, a], after: [copy]}
- {name: sorted, from: [letters], shuffle: {by: Hash, partitions: 1}, collect: true}
`)
	scripted := ns.Apply(harness.Manifest("scripted", image+`steps: [{name: a, count: 1, script: "true"}]`))
	ns.Same(job.Succeeds().Result("sorted"), "a\nb\n")
	scripted.Fails(wire.ReasonProgramNotFound, "sh")
}

func TestAnyUserAndReadOnlyRoot(t *testing.T) {
	ns := harness.New(t)
	job := ns.Start(`
podTemplate:
  spec:
    containers:
    - {name: task, workingDir: /usr, securityContext: {runAsUser: 4321, readOnlyRootFilesystem: true}}
steps:
- {name: look, count: 1, script: 'id -u; pwd; touch /tmp/x 2>/dev/null || echo read-only; touch "$TMPDIR/x"', collect: true}
`).Succeeds()
	ns.Same(job.Result("look"), "4321\n/usr\nread-only\n")
}

func TestSidecarServesTasksAndHoldsNoJobOpen(t *testing.T) {
	ns := harness.New(t)
	job := ns.Start(`
podTemplate:
  spec:
    terminationGracePeriodSeconds: 2
    volumes: [{name: shared, emptyDir: {}}]
    containers:
    - name: helper
      image: ` + harness.Busybox + `
      command: [sh, -c, "echo from the sidecar >/shared/new; mv /shared/new /shared/note; exec sleep 3600"]
      volumeMounts: [{name: shared, mountPath: /shared}]
    - {name: task, volumeMounts: [{name: shared, mountPath: /shared}]}
steps:
- {name: ask, count: 1, script: "until cat /shared/note 2>/dev/null; do sleep 0.1; done", collect: true}
`).Succeeds()
	ns.Same(job.Result("ask"), "from the sidecar\n")
	ns.Eventually(job.Pods).Should(BeEmpty())
}

func TestStraysEndWithTheirTask(t *testing.T) {
	ns := harness.New(t)
	job := ns.Start(`
parallelism: 1
steps:
- name: stray
  count: 3
  script: cat /proc/[0-9]*/comm 2>/dev/null | grep -cx sleep || true; sleep 3600 >/dev/null 2>&1 &
  collect: true
`).Succeeds()
	ns.Same(job.Result("stray"), "0\n0\n0\n")
}
