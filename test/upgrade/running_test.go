//go:build e2e

package upgrade

import (
	"context"
	"strings"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/test/harness"
)

// A gated step has six tasks in two slots. At the upgrade two have finished, two wait at the gate in the release's
// runners, and two have yet to start. Only one may be waiting, since the release leaves a slot empty on a node that
// it has found slow.
const (
	gatedTasks, tasksPastTheGate = 6, 2

	gatedSpec = harness.Ledger + `
parallelism: 2
retry: {maxAttempts: 1}
`
	gate = `eval "$RECORD_START"; mkdir /ledger/$MILLRACE_JOB.first 2>/dev/null || mkdir /ledger/$MILLRACE_JOB.second 2>/dev/null ||` +
		` until [ -e /ledger/open ]; do sleep 0.2; done`
)

// Each of these scripts prints one task's share of the rows.
const (
	// The numbers are all different: negative ones, fractions, and many lengths.
	printNumbers = `awk -v task=$MILLRACE_INDEX 'BEGIN { for (n = task; n < 6000; n += 6) printf "%.2f\trow%d\n", (n * 7919 % 6007 - 3000) / 4, n }'`
	printOrders  = `awk -v task=$MILLRACE_INDEX 'BEGIN { for (n = task; n < 6000; n += 6) printf "order%d\t%d\n", n, n * 31 % 500 }'`
	// The release takes the key from the same field on both sides of a join.
	printCustomers = `awk -v task=$MILLRACE_INDEX 'BEGIN { for (n = task; n < 450; n += 6) printf "name%d\t%d\n", n * 7 % 450, n }'`
	joinOnField2   = `join -t "$(printf '\t')" -j 2`
)

var scripts = strings.NewReplacer("GATE", gate, "NUMBERS", printNumbers, "ORDERS", printOrders, "CUSTOMERS", printCustomers, "JOIN", joinOnField2)

// runningJob is a Job that waits at its gated step during the upgrade. It writes to a folder named after itself.
type runningJob struct {
	name, gated, steps string
	// oracle is a script that prints the expected output. The order of lines counts only if ordered is true.
	oracle  string
	ordered bool
	// remade is true if the new version must run its stages again, since numbers now sort in another way.
	remade bool

	*harness.Job
	// oldPods are the job's pods under the release, and startsWhileShut counts the tasks that began before the gate opened.
	oldPods         []string
	startsWhileShut int
}

func allTasks(script string) string {
	return "for MILLRACE_INDEX in 0 1 2 3 4 5; do " + script + "; done"
}

func runningJobs() []*runningJob {
	sorted := allTasks(printNumbers) + " | sort -k1,1n"
	return []*runningJob{{
		name: "sort-reducing", gated: "sorted", oracle: sorted, ordered: true, remade: true, steps: `
- name: numbers
  count: 6
  script: |
    NUMBERS
- name: sorted
  from: [numbers]
  shuffle: {by: Range, partitions: 6, sortBy: [{field: 1, numeric: true}]}
  script: |
    GATE; cat
  write: {path: "pvc://data/sort-reducing"}`,
	}, {
		// At the upgrade some of this Job's blocks are stored, and the release's runners are making others.
		name: "sort-mapping", gated: "numbers", oracle: sorted, ordered: true, remade: true, steps: `
- name: numbers
  count: 6
  script: |
    GATE; NUMBERS
- name: sorted
  from: [numbers]
  shuffle: {by: Range, partitions: 3, sortBy: [{field: 1, numeric: true}]}
  write: {path: "pvc://data/sort-mapping"}`,
	}, {
		name: "join", gated: "joined", steps: `
- name: orders
  count: 6
  script: |
    ORDERS
- name: customers
  count: 6
  script: |
    CUSTOMERS
- name: joined
  from: [orders]
  join: [customers]
  shuffle: {by: Hash, key: [2], partitions: 6}
  script: |
    GATE; JOIN "$MILLRACE_INPUTS/customers" -
  write: {path: "pvc://data/join"}`,
		oracle: allTasks(printCustomers) + " | sort -k2,2 >customers; " + allTasks(printOrders) + " | sort -k2,2 | " + joinOnField2 + " customers -",
	}}
}

func (r *runningJob) start(ns *harness.Namespace) {
	r.Job = ns.Apply(harness.Manifest(r.name, gatedSpec+"steps:"+scripts.Replace(r.steps)))
}

func (r *runningJob) reachesTheGate(ns *harness.Namespace) {
	r.AwaitStarts(r.gated, tasksPastTheGate+1)
	ns.Eventually(func() int32 { return r.Stage(v1alpha1.StepName(r.gated)).Succeeded }).Should(BeEquivalentTo(tasksPastTheGate))
	for _, pod := range r.Pods() {
		r.oldPods = append(r.oldPods, pod.Name)
	}
	ns.Expect(r.oldPods).NotTo(BeEmpty())
}

// stillWaits checks that the job has not ended, and that the new CRD lets its spec be changed.
func (r *runningJob) stillWaits(ctx context.Context, ns *harness.Namespace) {
	job := r.Get()
	ns.Expect(job.Status.Phase).To(Equal(v1alpha1.PhaseRunning), "%s: %s", r.name, job.Status.Message)
	ns.Must(ns.Client.Patch(ctx, job, client.RawPatch(types.MergePatchType, []byte(`{"spec": {"suspend": true}}`)), client.DryRunAll))
	r.startsWhileShut = len(r.Starts(r.gated))
}

// finishesExactly checks the output. Unless the job is remade, no gated task may have run twice, nor
// have gone to one of the release's pods after the upgrade.
func (r *runningJob) finishesExactly(ns *harness.Namespace) {
	r.Succeeds()
	if r.ordered {
		ns.Same(ns.Output(r.name), ns.Shell(r.oracle))
	} else {
		ns.SameLines(ns.Output(r.name), ns.Shell(r.oracle))
	}
	if r.remade {
		return
	}
	signed := r.Starts(r.gated)
	ns.Expect(signed).To(HaveLen(gatedTasks), r.name)
	ns.Expect(r.startsWhileShut).To(BeNumerically("<", gatedTasks), r.name)
	for _, later := range signed[r.startsWhileShut:] {
		ns.Expect(r.oldPods).NotTo(ContainElement(later.Pod), "task %d of %s went to the release's runner", later.Index, r.name)
	}
}
