//go:build e2e

package bench

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/test/harness"
)

var reusedTasks = flag.Int("reused", 100_000, "how many tasks the first run of a cached or resumed job has")

const sumOfNumbers = `
- {name: total, from: [numbers], shuffle: {by: Hash}, command: [awk, '{ s += $1 } END { printf "%.0f\n", s }']}
- {name: sum, from: [total], shuffle: {by: Single}, command: [awk, '{ s += $1 } END { printf "%.0f\n", s }'], collect: true}`

// putNumbers puts each of the numbers from first to last in a file of its own.
func putNumbers(ns *harness.Namespace, first, last int, suffix string) {
	ns.Shell(fmt.Sprintf(`mkdir -p in; seq %d %d | split -l 1 -d -a 6 --additional-suffix=%s - in/; echo done`, first, last, suffix))
	reset(ns)
}

func sumUpTo(n int) string { return fmt.Sprintln(n * (n + 1) / 2) }

func logSecondRun(t *testing.T, first, second float64) {
	t.Helper()
	t.Logf("the first run took %.1f s, and the second %.1f s; ratio %.3f", first, second, second/first)
}

func TestCacheByInput(t *testing.T) {
	ns, files := alone(t), *reusedTasks
	spec := `steps:
- {name: numbers, read: {paths: ["pvc://data/in"]}, command: [cat], cache: {per: Input}}` + sumOfNumbers
	putNumbers(ns, 1, files, ".old")
	job, first := timeJob(ns, spec)
	ns.Expect(job.Result("sum")).To(Equal(sumUpTo(files)))
	job.Delete()

	// The new files sort among the first of the old ones, so nearly every task gets another index.
	putNumbers(ns, files+1, files+100, ".new")
	job, second := timeJob(ns, spec)
	ns.Expect(job.Result("sum")).To(Equal(sumUpTo(files + 100)))
	ns.Expect(job.Stage("numbers").Launched).To(BeEquivalentTo(100))
	logSecondRun(t, first, second)
}

// TestResume repairs ten files of a job that has run all its other tasks, for each place that output can go to.
func TestResume(t *testing.T) {
	files := *reusedTasks
	const step = `keepGoing: true
steps:
- {name: numbers, read: {paths: ["pvc://data/in"], format: Bytes}, command: [grep, -v, bad], fatalExitCodes: [1]%s}`
	for _, output := range []struct {
		name, spec string
		sum        func(*harness.Namespace, *harness.Job) string
	}{
		{"shuffle", fmt.Sprintf(step, "") + sumOfNumbers, func(_ *harness.Namespace, job *harness.Job) string { return job.Result("sum") }},
		{"write", fmt.Sprintf(step, `, write: {path: "pvc://data/out"}`), func(ns *harness.Namespace, _ *harness.Job) string {
			return ns.Shell(`find out -name 'part-*' -exec cat {} + | awk '{ s += $1 } END { printf "%.0f\n", s }'`)
		}},
		{"log", fmt.Sprintf(step, ""), nil},
	} {
		t.Run(output.name, func(t *testing.T) {
			ns := alone(t)
			putNumbers(ns, 1, files, ".txt")
			setTen := func(content func(index int) string) {
				for index := 0; index < files; index += files / 10 {
					ns.Put(fmt.Sprintf("in/%06d.txt", index), content(index))
				}
			}
			setTen(func(int) string { return "bad\n" })
			first := seconds(func() { ns.Start(capacity()+output.spec).Fails(wire.ReasonFatalExitCode, "10 of") })

			setTen(func(index int) string { return fmt.Sprintln(index + 1) })
			var job *harness.Job
			second := seconds(func() {
				job = ns.Apply(harness.Manifest("resumed", "resume: {job: job}\n"+capacity()+strings.TrimSpace(output.spec))).Succeeds()
			})
			ns.Expect(job.Stage("numbers").Launched).To(BeEquivalentTo(10))
			if output.sum != nil {
				ns.Expect(output.sum(ns, job)).To(Equal(sumUpTo(files)))
			}
			logSecondRun(t, first, second)
		})
	}
}
