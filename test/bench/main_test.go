//go:build e2e

// Package bench measures whole jobs on a real cluster. It checks every output, and prints its
// figures rather than asserting them.
package bench

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/test/harness"
)

var (
	rounds    = flag.Int("rounds", 3, "how often to run each workload and its floor")
	megabytes = flag.Int("megabytes", 1000, "the size of the input of sort and words")
	peer      = flag.String("peer", "", "a command that runs `WORKLOAD [ARGUMENT...]` on another engine, and prints total_seconds and work_seconds")
	peerData  = flag.String("peer-data", "/data", "where the peer sees E2E_DATA")
)

func TestMain(m *testing.M) { harness.Main(m) }

// sixSlots is three pods of two slots, as the peer has.
const sixSlots = "parallelism: 6\nslotsPerPod: 2\n"

// contest is one workload.
type contest struct {
	// spec is Millrace's Job, and floor the least that the work could take.
	spec  string
	floor func()
	// check compares the output of the two.
	check    func(job *harness.Job)
	peerArgs []string
}

func alone(t *testing.T) *harness.Namespace {
	t.Helper()
	ns := harness.Alone(t)
	ns.SetDefaultEventuallyTimeout(30 * time.Minute)
	ns.SetDefaultEventuallyPollingInterval(250 * time.Millisecond) // Polling takes CPU from what it times.
	return ns
}

// run alternates the floor and the job, so that a noisy machine slows both.
func (c contest) run(t *testing.T, ns *harness.Namespace) {
	t.Helper()
	var floors, jobs []float64
	for range *rounds {
		floors = append(floors, seconds(c.floor))
		var job *harness.Job
		jobs = append(jobs, seconds(func() { job = ns.Start(sixSlots + strings.TrimSpace(c.spec)).Succeeds() }))
		ns.Eventually(job.Pods).Should(BeEmpty())
		c.check(job)
		job.Delete()
		ns.Must(os.RemoveAll(path.Join(ns.Dir, "out")))
	}
	t.Logf("floor %.2f s %.2f; Millrace %.2f s %.2f; ratio %.2f", median(floors), floors, median(jobs), jobs, median(jobs)/median(floors))
	if *peer != "" && c.peerArgs != nil {
		total, work := runPeer(t, c.peerArgs)
		t.Logf("peer %.1f s, of which work %.1f s; Millrace is %.1f times as fast", total, work, total/median(jobs))
	}
}

func runPeer(t *testing.T, args []string) (total, work float64) {
	t.Helper()
	command := strings.Fields(*peer)
	output, err := exec.CommandContext(t.Context(), command[0], append(command[1:], args...)...).CombinedOutput()
	for line := range strings.Lines(string(output)) {
		_, _ = fmt.Sscanf(line, "total_seconds %g", &total) // Other lines are the peer's own business.
		_, _ = fmt.Sscanf(line, "work_seconds %g", &work)
	}
	if err != nil || total == 0 {
		t.Fatalf("the peer failed: %v\n%s", err, output)
	}
	return total, work
}

func peerPath(ns *harness.Namespace, name string) string { return path.Join(*peerData, ns.Name, name) }

// await polls an object until it is as wanted.
func await(ns *harness.Namespace, object client.Object, wanted func() bool) {
	ns.Eventually(func() (bool, error) {
		err := ns.Client.Get(context.Background(), client.ObjectKeyFromObject(object), object)
		return wanted(), err
	}).Should(BeTrue())
}

func seconds(run func()) float64 {
	start := time.Now()
	run()
	return time.Since(start).Seconds()
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
