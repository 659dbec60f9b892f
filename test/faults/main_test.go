// Package faults breaks a local cluster under running jobs, and checks that the promises hold.
package faults

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/internal/cli/local"
	"github.com/millrace-dev/millrace/internal/operator"
	"github.com/millrace-dev/millrace/test/harness"
)

const (
	heartbeatTimeout = 8 * time.Second
	// lifetime is so short that grants and certificates are renewed under every test.
	lifetime = 10 * time.Second
)

func TestMain(m *testing.M) {
	harness.MainLocal(m, local.Options{StoreQuota: 16 << 20, Operator: func(o *operator.Options) {
		o.HeartbeatTimeout, o.GrantLifetime, o.CertificateLifetime = heartbeatTimeout, lifetime, lifetime
		o.ImagePullGrace = 3 * time.Second
	}})
}

// gateScript is what a step runs as $GATE. It notes the run, then waits while the step's gate is shut.
const gateScript = `cd "$(dirname "$0")"
echo "$HOSTNAME" >>"runs-$MILLRACE_STEP"
while [ -e "shut-$MILLRACE_STEP" ]; do sleep 0.1; done
`

// rig holds tasks at a gate while a test breaks something, and counts their runs independently of the operator.
type rig struct {
	*harness.Namespace
	t *testing.T
}

func beside(t *testing.T) rig { return rig{harness.New(t), t} }

func alone(t *testing.T) rig { return rig{harness.Alone(t), t} }

// start starts a job with the gates of these steps shut.
func (r rig) start(name, spec string, shut ...string) *harness.Job {
	r.t.Helper()
	r.Put("gates/gate", gateScript)
	for _, step := range shut {
		r.Put("gates/shut-"+step, "")
	}
	return r.Apply(harness.Manifest(name, "env: [{name: GATE, value: sh "+r.Dir+"/gates/gate}]\n"+strings.TrimSpace(spec)))
}

func (r rig) open(step string) {
	r.t.Helper()
	r.Must(os.Remove(filepath.Join(r.Dir, "gates", "shut-"+step)))
}

// runs returns the pod of each run of a step so far.
func (r rig) runs(step string) []string {
	pods, _ := os.ReadFile(filepath.Join(r.Dir, "gates", "runs-"+step))
	return strings.Fields(string(pods))
}

// awaitRun waits for a step's nth run, and returns its pod.
func (r rig) awaitRun(step string, n int) *corev1.Pod {
	r.t.Helper()
	r.Eventually(func() int { return len(r.runs(step)) }).Should(BeNumerically(">=", n), "runs of %s", step)
	pod := &corev1.Pod{}
	r.Must(r.Client.Get(r.t.Context(), r.Key(r.runs(step)[n-1]), pod))
	return pod
}

func (r rig) events() (messages []string) {
	var events corev1.EventList
	r.Must(r.Client.List(r.t.Context(), &events, client.InNamespace(r.Name)))
	for _, event := range events.Items {
		messages = append(messages, event.InvolvedObject.Name+": "+event.Reason+": "+event.Message)
	}
	return messages
}

// sumJob adds up 1 to 100 six times, with a pause between the stages. No command may fail even once.
const sumJob = `
parallelism: 3
retry: {maxAttempts: 1}
steps:
- {name: numbers, count: 6, script: $GATE; seq 100}
- {name: pause, count: 1, after: [numbers], script: $GATE}
- {name: sum, from: [numbers], after: [pause], shuffle: {by: Single}, script: "awk '{ n += $1 } END { print n }'", collect: true}
`

func (r rig) expectSum(job *harness.Job) {
	r.t.Helper()
	r.Same(job.Succeeds().Result("sum"), "30300\n")
}
