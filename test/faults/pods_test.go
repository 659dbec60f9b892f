package faults

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/internal/cli/local"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const oneTask = `
parallelism: 1
steps: [{name: work, count: 1, script: $GATE; echo "$HOSTNAME", write: {path: "pvc://data/out"}}]`

func TestDisruptionsSpendNoAttempt(t *testing.T) {
	t.Parallel()
	for name, disrupt := range map[string]func(rig, *corev1.Pod) error{
		"deleted": func(r rig, pod *corev1.Pod) error { return r.Client.Delete(r.t.Context(), pod) },
		"deleted by force": func(r rig, pod *corev1.Pod) error {
			return r.Client.Delete(r.t.Context(), pod, client.GracePeriodSeconds(0))
		},
		"drained": func(r rig, pod *corev1.Pod) error {
			return r.Client.SubResource("eviction").Create(r.t.Context(), pod, &policyv1.Eviction{})
		},
		"evicted": func(r rig, pod *corev1.Pod) error { return r.Local.EndPod(r.Key(pod.Name), local.Evicted) },
	} {
		t.Run(name, func(t *testing.T) {
			r := beside(t)
			job := r.start("job", "retry: {maxAttempts: 1}"+oneTask, "work")
			r.Must(disrupt(r, r.awaitRun("work", 1)))
			second := r.awaitRun("work", 2)
			r.open("work")
			job.Succeeds()
			r.Same(r.Output("out"), second.Name+"\n")
		})
	}
}

func TestSilentPodIsLostAndItsLateWorkChangesNothing(t *testing.T) {
	r := beside(t)
	job := r.start("job", "heartbeatTimeout: 5s\nretry: {maxAttempts: 1}"+oneTask, "work")
	first := r.awaitRun("work", 1)
	r.Must(r.Local.FreezePod(r.Key(first.Name)))
	second := r.awaitRun("work", 2)
	r.Expect(second.Name).NotTo(Equal(first.Name))
	r.open("work")
	job.Succeeds()

	// The operator may already have had the pod killed.
	_ = r.Local.ThawPod(r.Key(first.Name))
	r.Eventually(job.Pods).Should(BeEmpty())
	r.Same(r.Output("out"), second.Name+"\n")
}

func TestOutOfMemoryDoublesItUpToTheLimit(t *testing.T) {
	r := beside(t)
	job := r.start("job", "resources: {limits: {memory: 128Mi}}\nretry: {maxAttempts: 1, maxMemory: 512Mi}"+oneTask, "work")
	for i, want := range []string{"128Mi", "256Mi", "512Mi"} {
		pod := r.awaitRun("work", i+1)
		r.Expect(pod.Spec.Containers[0].Resources.Limits.Memory().String()).To(Equal(want))
		r.Must(r.Local.EndPod(r.Key(pod.Name), local.OOMKilled))
	}
	job.Fails(wire.ReasonOutOfMemory, "work")
	r.Expect(r.runs("work")).To(HaveLen(3))
}

func TestTasksThatSharedAnOutOfMemoryPodRunAloneBeforeBlame(t *testing.T) {
	r := beside(t)
	job := r.start("job", `
slotsPerPod: 2
parallelism: 2
retry: {maxAttempts: 1}
steps: [{name: work, count: 2, script: $GATE; echo "$MILLRACE_INDEX", collect: true}]`, "work")
	shared := r.awaitRun("work", 2)
	r.Expect(r.runs("work")).To(HaveEach(shared.Name))
	r.Must(r.Local.EndPod(r.Key(shared.Name), local.OOMKilled))
	r.Expect(r.awaitRun("work", 3).Name).NotTo(Equal(r.awaitRun("work", 4).Name))
	r.open("work")
	r.Same(job.Succeeds().Result("work"), "0\n1\n")
}

func TestCommandsOwnFaultsSpendAttempts(t *testing.T) {
	t.Parallel()
	for reason, c := range map[string]struct {
		step string
		runs int
	}{
		wire.ReasonCommandFailed: {`script: $GATE; exit 1`, 2},
		wire.ReasonTimeout:       {`script: $GATE; sleep 3600, timeout: 5s`, 2},
		wire.ReasonFatalExitCode: {`script: $GATE; exit 42, fatalExitCodes: [42]`, 1},
	} {
		t.Run(reason, func(t *testing.T) {
			r := beside(t)
			r.start("job", fmt.Sprintf("retry: {maxAttempts: 2}\nsteps: [{name: work, count: 1, %s}]", c.step)).Fails(reason, "work")
			r.Expect(r.runs("work")).To(HaveLen(c.runs))
		})
	}
}

func TestGrantsAndCertificatesAreRenewedUnderATask(t *testing.T) {
	r := beside(t)
	job := r.start("job", fmt.Sprintf(`
retry: {maxAttempts: 1}
steps: [{name: work, count: 1, script: $GATE; sleep %.0f; echo done, collect: true}]`, lifetime.Seconds()+2))
	r.Same(job.Succeeds().Result("work"), "done\n")
	r.Expect(r.runs("work")).To(HaveLen(1))
}
