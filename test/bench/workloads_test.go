//go:build e2e

package bench

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/millrace-dev/millrace/test/harness"
)

func TestHello(t *testing.T) {
	ns := alone(t)
	ns.SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	contest{
		spec: `
steps:
- {name: greet, items: [a, b, a, b], command: [cat]}
- {name: gather, from: [greet], shuffle: {partitions: 2}, command: [cat], collect: true}`,
		floor: func() {
			job := &batchv1.Job{Spec: batchv1.JobSpec{Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{
				RestartPolicy: corev1.RestartPolicyNever,
				Containers:    []corev1.Container{{Name: "task", Image: ns.Image(harness.Debian), Command: []string{"true"}}},
			}}}}
			job.GenerateName = "floor-"
			ns.Create(job)
			await(ns, job, func() bool { return job.Status.CompletionTime != nil })
		},
		check:    func(job *harness.Job) { ns.SameLines(job.Result("gather"), "a\na\nb\nb\n") },
		peerArgs: []string{"hello"},
	}.run(t, ns)
}

func TestTasks(t *testing.T) {
	ns := alone(t)
	contest{
		spec:     `steps: [{name: nothing, count: 10000, command: ["true"]}]`,
		floor:    func() { ns.Shell(`seq 10000 | env -i xargs -P2 -n1 /bin/true; echo done`) },
		check:    func(job *harness.Job) { ns.Expect(job.Stage("nothing").Launched).To(BeEquivalentTo(10000)) },
		peerArgs: []string{"tasks", "10000"},
	}.run(t, ns)
}

const sortSteps = `
steps:
- {name: lines, read: {paths: ["pvc://data/in"]}}
- {name: sorted, from: [lines], shuffle: {by: Range, separator: " "}, write: {path: "pvc://data/out"}}`

func TestSort(t *testing.T) {
	ns := alone(t)
	generate(ns, sortLines())
	contest{
		spec:     sortSteps,
		floor:    func() { ns.Shell(`sort -S 4G --parallel=2 -o floor in/*; echo done`) },
		check:    func(*harness.Job) { ns.Shell(`cat out/part-* | cmp - floor; rm floor; echo same`) },
		peerArgs: []string{"sort", peerPath(ns, "in"), peerPath(ns, "peer")},
	}.run(t, ns)
}

// TestSortInLittleMemory sends all the input through one reducer, in pods limited to 256Mi.
func TestSortInLittleMemory(t *testing.T) {
	ns := alone(t)
	generate(ns, sortLines())
	took := seconds(func() {
		ns.Start(`
parallelism: 3
retry: {maxAttempts: 1}
resources: {limits: {memory: 256Mi}}
steps:
- {name: lines, read: {paths: ["pvc://data/in"]}}
- {name: sorted, from: [lines], shuffle: {by: Single, sortBy: [{field: 1}, {field: 2}]}, write: {path: "pvc://data/out"}}`).Succeeds()
	})
	ns.Shell(`sort -c out/part-00000; test $(cat in/* | wc -c) = $(wc -c <out/part-00000); echo sorted`)
	t.Logf("%d MB in %.1f s", *megabytes, took)
}

func TestWords(t *testing.T) {
	const (
		count = `'{ for (i = 1; i <= NF; i++) n[$i]++ } END { for (w in n) print w "\t" n[w] }'`
		sum   = `'{ n[$1] += $2 } END { for (w in n) print w "\t" n[w] }'`
	)
	ns := alone(t)
	generate(ns, wordLines())
	ns.Put("count.sh", "awk "+count+` "$1" >"${1#in/}.counts"`)
	contest{
		spec: `
steps:
- {name: count, read: {paths: ["pvc://data/in"]}, command: [awk, ` + count + `]}
- {name: sum, from: [count], shuffle: {unsorted: true}, command: [awk, ` + sum + `], write: {path: "pvc://data/out"}}`,
		floor:    func() { ns.Shell(`ls in/* | xargs -P2 -n1 sh count.sh; awk ` + sum + ` *.counts >floor; echo done`) },
		check:    func(*harness.Job) { ns.Shell(`sort -o floor floor; sort out/part-* | cmp - floor; echo same`) },
		peerArgs: []string{"words", peerPath(ns, "in"), peerPath(ns, "peer")},
	}.run(t, ns)
}

func TestManyFiles(t *testing.T) {
	ns := alone(t)
	ns.Shell(`mkdir in; seq 100000 | split -l 1 -a 5 - in/; echo done`)
	var job *harness.Job
	took := seconds(func() {
		job = ns.Start(sixSlots + `steps:
- {name: lines, read: {paths: ["pvc://data/in"]}}
- {name: total, from: [lines], shuffle: {by: Single}, command: [awk, '{ s += $1 } END { printf "%.0f\n", s }'], collect: true}`).Succeeds()
	})
	ns.Expect(job.Result("total")).To(Equal("5000050000\n"))
	t.Logf("100,000 files in %.1f s", took)
}

func TestWideShuffle(t *testing.T) {
	ns := alone(t)
	var job *harness.Job
	took := seconds(func() {
		job = ns.Start(sixSlots + `steps:
- {name: map, count: 2000, command: [seq, "2000"]}
- {name: reduce, from: [map], shuffle: {partitions: 2000}, command: [wc, -l]}
- {name: total, from: [reduce], shuffle: {by: Single}, command: [awk, "{ s += $1 } END { print s }"], collect: true}`).Succeeds()
	})
	ns.Expect(job.Result("total")).To(Equal("4000000\n"))
	t.Logf("2,000 by 2,000 tasks in %.1f s", took)
}
