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
	comparison{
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
	compareWithXargs(t, `steps: [{name: nothing, count: 10000, command: ["true"]}]`)
}

// TestResident should take under half the time of its floor. Like `true`, the command does nothing with a task.
func TestResident(t *testing.T) {
	compareWithXargs(t, `
image: `+harness.Python+`
steps:
- name: nothing
  count: 10000
  resident: true
  script: |
    #!/usr/bin/env python3
    import json, sys
    with open(3, "w", buffering=1) as done:
        for task in map(json.loads, sys.stdin):
            print("ok", file=done)`)
}

func compareWithXargs(t *testing.T, spec string) {
	ns := alone(t)
	ns.SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	comparison{
		spec:     spec,
		floor:    func() { ns.Shell(`seq 10000 | env -i xargs -P2 -n1 /bin/true; echo done`) },
		check:    func(job *harness.Job) { ns.Expect(job.Stage("nothing").Launched).To(BeEquivalentTo(10000)) },
		peerArgs: []string{"tasks", "10000"},
	}.run(t, ns)
}

const sortSteps = harness.NoImage + `
steps:
- {name: lines, read: {paths: ["pvc://data/in"]}}
- {name: sorted, from: [lines], shuffle: {by: Range, separator: " "}, write: {path: "pvc://data/out"}}`

func TestSort(t *testing.T) {
	ns := alone(t)
	generate(ns, *megabytes, sortLines())
	comparison{
		spec:     sortSteps,
		floor:    func() { ns.Shell(`sort -S 4G --parallel=2 -o floor in/*; echo done`) },
		check:    func(*harness.Job) { ns.Shell(`cat out/part-* | cmp - floor; rm floor; echo same`) },
		peerArgs: []string{"sort", peerPath(ns, "in"), peerPath(ns, "out")},
	}.run(t, ns)
}

// TestWords shuffles as the peer does: into six partitions, unsorted.
func TestWords(t *testing.T) {
	const (
		count = `'{ for (i = 1; i <= NF; i++) n[$i]++ } END { for (w in n) print w "\t" n[w] }'`
		sum   = `'{ n[$1] += $2 } END { for (w in n) print w "\t" n[w] }'`
	)
	ns := alone(t)
	generate(ns, *megabytes, wordLines())
	ns.Put("count.sh", "awk "+count+` "$1" >"${1#in/}.counts"`)
	comparison{
		spec: `
steps:
- {name: count, read: {paths: ["pvc://data/in"]}, command: [awk, ` + count + `]}
- {name: sum, from: [count], shuffle: {partitions: 6, unsorted: true}, command: [awk, ` + sum + `], write: {path: "pvc://data/out"}}`,
		floor:    func() { ns.Shell(`ls in/* | xargs -P2 -n1 sh count.sh; awk ` + sum + ` *.counts >floor; echo done`) },
		check:    func(*harness.Job) { ns.Shell(`sort -o floor floor; sort out/part-* | cmp - floor; echo same`) },
		peerArgs: []string{"words", peerPath(ns, "in"), peerPath(ns, "out")},
	}.run(t, ns)
}
