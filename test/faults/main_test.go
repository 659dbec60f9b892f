// Package faults breaks a local cluster under running jobs, and checks that the promises of
// docs/architecture.md hold. Each test starts from a [fixture].
package faults

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/millrace-dev/millrace/internal/cli/local"
	"github.com/millrace-dev/millrace/internal/operator"
	"github.com/millrace-dev/millrace/test/harness"
)

const (
	heartbeatTimeout = 8 * time.Second
	// lifetime is so short that grants and certificates are renewed under every test.
	lifetime = 10 * time.Second
)

var clusterOptions = local.Options{StoreQuota: 16 << 20, Operator: func(o *operator.Options) {
	o.HeartbeatTimeout, o.GrantLifetime, o.CertificateLifetime = heartbeatTimeout, lifetime, lifetime
	o.ImagePullGrace = 3 * time.Second
}}

func TestMain(m *testing.M) { harness.MainLocal(m, clusterOptions) }

// gateScript is what a step runs as $GATE. It records the run, then waits while the step's gate is closed.
const gateScript = `cd "$(dirname "$0")"
echo "$HOSTNAME" >>"runs-$MILLRACE_STEP"
while [ -e "closed-$MILLRACE_STEP" ]; do sleep 0.1; done
`

// fixture holds tasks at a gate while a test breaks something, and counts their runs independently of the operator.
type fixture struct {
	*harness.Namespace
	t *testing.T
}

// shared is for tests whose faults affect only their own Jobs.
func shared(t *testing.T) fixture { return fixture{harness.New(t), t} }

// exclusive is for tests that break the operator, a store or a node.
func exclusive(t *testing.T) fixture { return fixture{harness.Exclusive(t), t} }

// start starts a job with the gates of these steps closed.
func (f fixture) start(name, spec string, closed ...string) *harness.Job {
	f.t.Helper()
	f.Put("gates/gate", gateScript)
	for _, step := range closed {
		f.Put("gates/closed-"+step, "")
	}
	return f.Apply(harness.Manifest(name, "env: [{name: GATE, value: sh "+f.Dir+"/gates/gate}]\n"+strings.TrimSpace(spec)))
}

func (f fixture) open(step string) {
	f.t.Helper()
	f.Must(os.Remove(filepath.Join(f.Dir, "gates", "closed-"+step)))
}

// runs returns the pod of each run of a step so far.
func (f fixture) runs(step string) []string {
	pods, _ := os.ReadFile(filepath.Join(f.Dir, "gates", "runs-"+step))
	return strings.Fields(string(pods))
}

// awaitRun waits for a step's nth run, and returns its pod.
func (f fixture) awaitRun(step string, n int) *corev1.Pod {
	f.t.Helper()
	f.Eventually(func() int { return len(f.runs(step)) }).Should(BeNumerically(">=", n), "runs of %s", step)
	pod := &corev1.Pod{}
	f.Must(f.Client.Get(f.t.Context(), f.Key(f.runs(step)[n-1]), pod))
	return pod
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

func (f fixture) expectSum(job *harness.Job) {
	f.t.Helper()
	f.Same(job.Succeeds().Result("sum"), "30300\n")
}
