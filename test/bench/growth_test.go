//go:build e2e

package bench

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/test/harness"
)

// grow times a workload at one size and at ten times that.
func grow(t *testing.T, size int, unit string, run func(t *testing.T, ns *harness.Namespace, size int) (seconds float64)) {
	t.Helper()
	var took []float64
	for _, size := range []int{size, 10 * size} {
		t.Run(strconv.Itoa(size), func(t *testing.T) { took = append(took, run(t, alone(t), size)) })
	}
	if len(took) == 2 {
		t.Logf("%d %s in %.1f s, ten times as many in %.1f s; ratio %.1f", size, unit, took[0], took[1], took[1]/took[0])
	}
}

func TestGrowthInTasks(t *testing.T) {
	grow(t, 10_000, "tasks", func(_ *testing.T, ns *harness.Namespace, tasks int) float64 {
		job, took := timeJob(ns, fmt.Sprintf(`steps: [{name: nothing, count: %d, command: ["true"]}]`, tasks))
		ns.Expect(job.Stage("nothing").Launched).To(BeEquivalentTo(tasks))
		return took
	})
}

func TestGrowthInFiles(t *testing.T) {
	grow(t, 20_000, "files", func(_ *testing.T, ns *harness.Namespace, files int) float64 {
		ns.Shell(fmt.Sprintf(`mkdir in; seq %d | split -l 1 -a 5 - in/; echo done`, files))
		reset(ns)
		job, took := timeJob(ns, `steps:
- {name: lines, read: {paths: ["pvc://data/in"]}}
- {name: total, from: [lines], shuffle: {by: Single}, command: [awk, '{ s += $1 } END { printf "%.0f\n", s }'], collect: true}`)
		ns.Expect(job.Result("total")).To(Equal(fmt.Sprintln(files * (files + 1) / 2)))
		return took
	})
}

func TestGrowthInBytes(t *testing.T) {
	grow(t, *megabytes, "MB sorted", func(t *testing.T, ns *harness.Namespace, megabytes int) float64 {
		t.Helper()
		generate(ns, megabytes, sortLines())
		reset(ns)
		largest := watchStores(ns)
		_, took := timeJob(ns, sortSteps)
		t.Logf("the largest store held %.1f MB of its own memory", largest()/1e6)
		checkSorted(ns)
		return took
	})
}

// TestSortInLittleMemory sends all the input through one reducer, in pods limited to 256Mi.
func TestSortInLittleMemory(t *testing.T) {
	ns := alone(t)
	generate(ns, *megabytes, sortLines())
	took := seconds(func() {
		ns.Start(`
parallelism: 3
retry: {maxAttempts: 1}
resources: {limits: {memory: 256Mi}}
steps:
- {name: lines, read: {paths: ["pvc://data/in"]}}
- {name: sorted, from: [lines], shuffle: {by: Single, sortBy: [{field: 1}, {field: 2}]}, write: {path: "pvc://data/out"}}`).Succeeds()
	})
	checkSorted(ns)
	t.Logf("%d MB in %.1f s", *megabytes, took)
}

func TestWideShuffle(t *testing.T) {
	ns := alone(t)
	job, took := timeJob(ns, `steps:
- {name: map, count: 2000, command: [seq, "2000"]}
- {name: reduce, from: [map], shuffle: {partitions: 2000}, command: [wc, -l]}
- {name: total, from: [reduce], shuffle: {by: Single}, command: [awk, "{ s += $1 } END { print s }"], collect: true}`)
	ns.Expect(job.Result("total")).To(Equal("4000000\n"))
	t.Logf("2,000 by 2,000 tasks in %.1f s", took)
}

// TestIdleRunner has a runner sort, wait while another kind of pod works, and then report its memory.
func TestIdleRunner(t *testing.T) {
	ns := alone(t)
	generate(ns, 200, sortLines())
	job := ns.Start(`
parallelism: 2
steps:
- {name: lines, read: {paths: ["pvc://data/in"]}, command: [cat]}
- {name: sorted, from: [lines], shuffle: {by: Range}, command: [wc, -l]}
- {name: pause, count: 1, after: [sorted], env: [{name: OTHER, value: pod}], command: [sleep, "10"]}
- {name: weigh, count: 1, after: [pause], script: "awk '/^(VmRSS|VmHWM|RssAnon)/ { print $2 }' /proc/1/status", collect: true}`).Succeeds()
	var peak, resident, own float64
	_, err := fmt.Fscan(strings.NewReader(job.Result("weigh")), &peak, &resident, &own)
	ns.Must(err)
	ns.Expect(peak).To(BeNumerically(">", 2*resident), "the runner that was weighed had not sorted")
	const megabyte = 1e6 / 1024
	t.Logf("after a peak of %.0f MB, %.1f MB are resident, of which %.1f MB are not the program's file", peak/megabyte, resident/megabyte, own/megabyte)
}
