//go:build e2e

package bench

import (
	"fmt"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/test/harness"
)

// halfANode returns the resources of a pod so large that only two fit on a node.
func halfANode(t *testing.T, ns *harness.Namespace) string {
	t.Helper()
	var node corev1.Node
	ns.Must(ns.Client.Get(t.Context(), client.ObjectKey{Name: ns.Workers()[0]}, &node))
	return fmt.Sprintf("resources: {requests: {cpu: %s}}\n", resource.NewMilliQuantity(node.Status.Allocatable.Cpu().MilliValue()*2/5, resource.DecimalSI))
}

// inPool starts a job of one-second tasks in a new pool.
func inPool(t *testing.T, ns *harness.Namespace, name string, weight int32, tasks int) *harness.Job {
	t.Helper()
	pool := &v1alpha1.Pool{Spec: v1alpha1.PoolSpec{Weight: weight}}
	pool.GenerateName = name + "-"
	ns.Create(pool)
	job := ns.Apply(harness.Manifest(name, fmt.Sprintf(`%s%spool: %s
steps: [{name: work, count: %d, script: 'eval "$RECORD_START"; sleep 1'}]`, harness.Ledger, halfANode(t, ns), pool.Name, tasks)))
	return job
}

func TestPoolWeights(t *testing.T) {
	ns := alone(t)
	light := inPool(t, ns, "light", 1, 10000)
	defer light.Delete()
	light.AwaitStarts("work", 12)
	heavy := inPool(t, ns, "heavy", 2, 10000)
	defer heavy.Delete()
	const warmUp, measured = 40, 100
	heavy.AwaitStarts("work", warmUp)
	before := len(light.Starts("work"))
	heavy.AwaitStarts("work", warmUp+measured)
	ran := len(light.Starts("work")) - before
	ns.Expect(ran).To(BeNumerically(">", 0))
	t.Logf("while the pool of weight 2 ran %d tasks, that of weight 1 ran %d: a ratio of %.2f", measured, ran, measured/float64(ran))
}

func TestSmallJobInAFullCluster(t *testing.T) {
	ns := alone(t)
	long := inPool(t, ns, "long", 1, 10000)
	defer long.Delete()
	long.AwaitMessage("Insufficient cpu")
	long.AwaitStarts("work", 18)
	start := time.Now()
	small := inPool(t, ns, "small", 1, 2)
	t.Logf("the small job's first task started after %.1f s", small.AwaitStarts("work", 1)[0].At.Sub(start).Seconds())
	small.Succeeds()

	started := map[int]bool{}
	for _, attempt := range long.Starts("work") {
		ns.Expect(started).NotTo(HaveKey(attempt.Index), "no task is killed to make room")
		started[attempt.Index] = true
	}
}

func TestSlowNode(t *testing.T) {
	ns := alone(t)
	slow := ns.NonLeaderNode()
	run := func(name, settings string) (took float64, job *harness.Job) {
		took = seconds(func() {
			job = ns.Apply(harness.Manifest(name, harness.Ledger+settings+`
slotsPerPod: 2
steps:
- name: work
  count: 24
  script: eval "$RECORD_START"; if [ $NODE = `+slow+` ] && [ $MILLRACE_JOB != healthy ]; then sleep 30; else sleep 3; fi`)).Succeeds()
		})
		return took, job
	}
	healthy, _ := run("healthy", "parallelism: 4")
	speculating, job := run("speculating", "parallelism: 6\nspeculation: {}")
	ns.Expect(slices.ContainsFunc(job.Starts("work"), func(s harness.LedgerEntry) bool { return s.Node == slow })).To(BeTrue())
	t.Logf("four healthy slots: %.1f s; with two more on a node ten times slower, and speculation: %.1f s; ratio %.2f", healthy, speculating, speculating/healthy)
}

func TestCacheAndLocality(t *testing.T) {
	ns := alone(t)
	run := func(name, reader string) *harness.Job {
		return ns.Apply(harness.Manifest(name, harness.Ledger+capacity()+`steps:
- {name: make, count: 48, script: 'eval "$RECORD_START"; seq $MILLRACE_INDEX 1000000; sleep 1', cache: {ttl: 10m}}
- {name: use, from: [make], script: "`+reader+`", collect: true}`)).Succeeds()
	}
	first := run("first", "cksum")
	held := map[string]int{}
	for _, attempt := range first.Starts("make") {
		held[attempt.Node]++
	}
	t.Logf("cached blocks by node: %v", held)
	// A quick reader gets less locality, because its first pod takes tasks of other nodes while their pods are starting.
	for name, reader := range map[string]string{"quick": "cksum", "slow": "cksum; sleep 1"} {
		again := run(name, reader)
		ns.Expect(again.Starts("make")).To(BeEmpty())
		ns.Expect(again.Stage("make").Phase).To(Equal(v1alpha1.PhaseSkipped))
		ns.Same(again.Result("use"), first.Result("use"))
		use := again.Stage("use")
		t.Logf("the reader %q got %.0f%% of its bytes locally", reader, 100*float64(use.LocalBytes)/float64(use.LocalBytes+use.RemoteBytes))
	}
}
