package behaviour

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/test/harness"
)

func TestDiamondRunsItsSharedParentOnce(t *testing.T) {
	ns := harness.New(t)
	putBooks(t, ns)
	job := ns.Start(`
parallelism: 4
steps:
- {name: counts, from: [short, long], shuffle: {by: Hash, partitions: 3}, command: [uniq, -c], write: {path: "pvc://data/out"}}
- {name: short, from: [words], command: [grep, -axE, ".{1,4}"], successExitCodes: [0, 1]}
- {name: long, from: [words], script: "awk 'length > 3' | tr A-Z a-z"}
- {name: words, read: {paths: ["pvc://data/books"], splitSize: 200Ki}, command: [grep, -aoE, "[A-Za-z]+"]}
`).Succeeds()

	ns.SameLines(ns.Output("out"), ns.Shell(`cat books/* | tr -cs A-Za-z '\n' >words
		{ grep -xE '.{1,4}' words; grep .... words | tr A-Z a-z; } | sort | uniq -c`))
	words := job.Stage("words")
	ns.Expect(job.Stages()).To(HaveLen(4))
	ns.Expect(words.Tasks).To(BeNumerically(">", 1))
	ns.Expect(words.Launched).To(BeEquivalentTo(words.Tasks))
}

func TestChainOfThreeShuffles(t *testing.T) {
	ns := harness.New(t)
	putBooks(t, ns)
	job := ns.Start(`
parallelism: 4
steps:
- {name: words, read: {paths: ["pvc://data/books/*.txt"]}, command: [awk, "{ for (i = 1; i <= NF; i++) print $i }"]}
- {name: frequencies, from: [words], shuffle: {by: Hash}, script: "uniq -c | awk '{ print $1 }'"}
- {name: histogram, from: [frequencies], shuffle: {by: Hash, partitions: 3}, script: "uniq -c | awk '{ print $2, $1 }'"}
- {name: ordered, from: [histogram], shuffle: {by: Single}, command: [sort, -n], collect: true}
`).Succeeds()

	ns.Same(job.Result("ordered"), ns.Shell(bookWords+` | sort | uniq -c | awk '{ print $1 }' | sort -n | uniq -c | awk '{ print $2, $1 }'`))
}

func TestManyTasksNeedFewPodsAndFewAPIWrites(t *testing.T) {
	ns := harness.New(t)
	run := func(tasks int) *harness.Job {
		job := ns.Apply(harness.Manifest(fmt.Sprint("tasks-", tasks), fmt.Sprintf(`
parallelism: 4
steps:
- {name: many, count: %d, command: [printenv, MILLRACE_INDEX, POD], collect: true}
env: [{name: POD, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}]
`, tasks))).Succeeds()
		ns.Expect(job.Stage("many").Launched).To(BeEquivalentTo(tasks))
		ns.Eventually(job.Pods).Should(BeEmpty())
		return job
	}
	start := time.Now()
	job := run(2000)
	seconds := time.Since(start).Seconds()

	lines := strings.Fields(job.Result("many"))
	ns.Expect(lines).To(HaveLen(2 * 2000))
	pods := map[string]bool{}
	for index := range 2000 {
		ns.Expect(lines[2*index]).To(Equal(fmt.Sprint(index)))
		pods[lines[2*index+1]] = true
	}
	ns.Expect(len(pods)).To(BeNumerically("<=", 4))

	if ns.Local == nil {
		return // Only a local cluster counts the operator's writes.
	}
	many := ns.Local.APIWrites(ns.Name)
	run(20)
	few := ns.Local.APIWrites(ns.Name) - many
	t.Logf("20 tasks took %d writes; 2,000 took %d, in %.1f s", few, many, seconds)
	ns.Expect(few).To(BeNumerically(">", 0))
	// Status is written at intervals, so the writes may grow with a job's duration but not with its tasks.
	ns.Expect(many).To(BeNumerically("<=", float64(few)+5*seconds))
}

func TestTasksPerPodGivesFreshPods(t *testing.T) {
	ns := harness.New(t)
	job := ns.Start(`
parallelism: 2
tasksPerPod: 1
steps:
- {name: each, count: 4, command: [printenv, HOSTNAME]}
- {name: pods, from: [each], shuffle: {by: Single}, script: sort -u | wc -l, collect: true}
`).Succeeds()
	ns.Same(job.Result("pods"), "4\n")
}

func TestCommandsGetTheirEnvironment(t *testing.T) {
	ns := harness.New(t)
	job := ns.Apply(`
apiVersion: v1
kind: Secret
metadata: {name: words}
stringData: {greeting: "good day"}
---
` + harness.Manifest("job", `
env:
- {name: GREETING, valueFrom: {secretKeyRef: {name: words, key: greeting}}}
- {name: WHO, value: all}
steps:
- name: first
  items: ["a b", "$(WHO); *"]
  env: [{name: WHO, value: "$(GREETING) to you"}]
  command: [echo, "$(MILLRACE_JOB)|$(MILLRACE_STEP)|$(MILLRACE_INDEX)/$(MILLRACE_TASKS)|$(MILLRACE_ATTEMPT)|$(WHO)"]
- name: second
  from: [first]
  script: echo "$(cat)|$MILLRACE_ITEM|$WHO|$(ls -A "$TMPDIR")"; touch "$TMPDIR/used"
  collect: true
`)).Succeeds()
	ns.Same(job.Result("second"), "job|first|0/2|1|good day to you|a b|all|\njob|first|1/2|1|good day to you|$(WHO); *|all|\n")
}

func TestEarlyExitAndRetryAreNoFailure(t *testing.T) {
	ns := harness.New(t)
	job := ns.Start(`
steps:
- {name: endless, count: 1, command: ["yes"]}
- {name: first, from: [endless], command: [head, -n, "2"], collect: true}
- {name: flaky, count: 1, script: 'echo "attempt $MILLRACE_ATTEMPT"; [ "$MILLRACE_ATTEMPT" = 2 ]', collect: true}
`).Succeeds()
	ns.Same(job.Result("first"), "y\ny\n")
	ns.Same(job.Result("flaky"), "attempt 2\n")
	ns.Expect(job.Stage("flaky").Launched).To(BeEquivalentTo(2))
}
