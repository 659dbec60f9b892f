package behaviour

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/test/harness"
)

// startStuckJob returns a job that has stored blocks and staged a file, and has a task that never ends.
func startStuckJob(ns *harness.Namespace) *harness.Job {
	job := ns.Start(`
parallelism: 2
steps:
- {name: numbers, count: 3, command: [seq, "1000"]}
- name: stuck
  from: [numbers]
  shuffle: {by: Hash, partitions: 2}
  script: cat; echo working >&2; [ "$MILLRACE_INDEX" = 0 ] || sleep 3600
  write: {path: "pvc://data/deep/out"}
`)
	job.AwaitLaunches("stuck", 2)
	ns.Eventually(func() int32 { return job.Stage("stuck").Succeeded }).Should(BeEquivalentTo(1))
	return job
}

func TestNothingRemainsOfADeletedJob(t *testing.T) {
	ns := harness.New(t)
	job := startStuckJob(ns)
	ns.Expect(job.Pods()).NotTo(BeEmpty())
	ns.Expect(job.TaskSets()).NotTo(BeEmpty())
	ns.Expect(ns.Files()).To(And(Not(BeEmpty()), Not(ContainElement("deep/out/_SUCCESS"))))

	job.Delete()
	ns.Expect(ns.Files()).To(BeEmpty())
	ns.Eventually(job.Pods).Should(BeEmpty())
	ns.Eventually(job.Stages).Should(BeEmpty())
	ns.Eventually(job.TaskSets).Should(BeEmpty())
}

func TestDeletionKeepsWhatWasPublished(t *testing.T) {
	ns := harness.New(t)
	job := ns.Start(`steps: [{name: a, items: [kept], write: {path: "pvc://data/out"}}]`).Succeeds()
	ns.Eventually(job.Pods).Should(BeEmpty())
	job.Delete()
	ns.Expect(ns.Files()).To(Equal([]string{"out/", "out/_SUCCESS", "out/part-00000"}))
	ns.Same(ns.Output("out"), "kept\n")
}
