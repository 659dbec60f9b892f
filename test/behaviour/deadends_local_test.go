//go:build !e2e

package behaviour

import (
	"context"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/cli"
	"github.com/millrace-dev/millrace/internal/cli/local"
	"github.com/millrace-dev/millrace/test/harness"
)

const mountsAConfigMap = `podTemplate: {spec: {volumes: [{name: v, configMap: {name: m}}], containers: [{name: task, volumeMounts: [{name: v, mountPath: /etc/app}]}]}}`

func TestALocalJobFailsOnAMountThatItCannotHave(t *testing.T) {
	harness.New(t).Start(mountsAConfigMap+"\nsteps: [{name: a, count: 1, command: [ls]}]").
		Fails(v1alpha1.ReasonInvalidSpec, "cannot mount the volume v at /etc/app", "the Job's files")
}

func TestRunLocalEndsAtADeadEnd(t *testing.T) {
	m := newMachine(t)
	manifest := harness.Manifest("j", "env: [{name: A, valueFrom: {secretKeyRef: {name: keys, key: a}}}]\n"+
		"podTemplate: {spec: {initContainers: [{name: warm, image: tools}]}}\nsteps: [{name: a, count: 1, command: [ls]}]")
	var stderr strings.Builder
	cmd := m.millrace(manifest, "run", "--local", "-")
	cmd.Stderr = &stderr
	m.Expect(cmd.Run()).NotTo(Succeed())
	m.Expect(cmd.ProcessState.ExitCode()).To(Equal(cli.ExitInvalid))
	m.Expect(stderr.String()).To(And(ContainSubstring("would wait for ever"), ContainSubstring("add the Secret")))
	m.Expect(strings.Count(stderr.String(), "warning: container warm does not run")).To(Equal(1))
	m.expectNothingLeft()
}

func TestEveryDeadEndOfALocalClusterIsFound(t *testing.T) {
	t.Parallel()
	cluster := harness.StartLocal(t, local.Options{})
	ns := cluster.Namespace(t)
	closed := &v1alpha1.Pool{Spec: v1alpha1.PoolSpec{MaxSlots: new(int32(0))}}
	closed.Name = "closed"
	ns.Must(ns.Client.Create(t.Context(), closed))
	for fields, want := range map[string]string{
		"suspend: true\n" + mountsAConfigMap:                                                    "step a: a local cluster has no containers",
		"podTemplate: {spec: {nodeSelector: {gpu: a100}}}":                                      "leave out any nodeSelector",
		"suspend: true\npodTemplate: {spec: {nodeName: worker}}":                                "leave out nodeName",
		"podTemplate: {spec: {serviceAccountName: reader}}":                                     `"reader"`,
		"podTemplate: {spec: {schedulingGates: [{name: a.b/c}]}}":                               "leave out schedulingGates",
		"podTemplate: {spec: {volumes: [{name: v, persistentVolumeClaim: {claimName: gone}}]}}": "--claim NAME=DIR",
		"pool: absent":  "add the Pool",
		"pool: closed":  "maxSlots above 0",
		"suspend: true": "leave out suspend",
	} {
		job := ns.Start(fields + "\nsteps: [{name: a, count: 1, command: [ls]}]")
		ctx, cancel := context.WithTimeout(t.Context(), harness.Timeout)
		ns.Expect(cluster.Local.AwaitDeadEnd(ctx)).To(MatchError(ContainSubstring(want)), fields)
		cancel()
		job.Delete()
	}
}
