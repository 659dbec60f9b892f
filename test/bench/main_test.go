//go:build e2e

// Package bench measures whole jobs on a real cluster. It checks every output, and prints its
// figures rather than asserting them. Run it with `make bench`.
package bench

import (
	"context"
	"flag"
	"fmt"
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
	slots     = flag.Int("slots", 6, "how many tasks a job may run at once, in pods of two slots; 0 leaves both to the defaults")
	peerData  = flag.String("peer-data", "/data", "where the peer sees E2E_DATA")
	peers     []string
)

func TestMain(m *testing.M) {
	flag.Func("peer", "a `command` that runs WORKLOAD [ARGUMENT...] on another engine, and prints total_seconds and work_seconds; may be repeated",
		func(command string) error {
			peers = append(peers, command)
			return nil
		})
	harness.Main(m)
}

// capacity gives a Job pods of two slots, to match the peer systems that it is compared with.
func capacity() string {
	if *slots == 0 {
		return ""
	}
	return fmt.Sprintf("parallelism: %d\nslotsPerPod: 2\n", *slots)
}

// comparison is one workload, to be timed in Millrace, at its floor and in the peers.
type comparison struct {
	// spec is Millrace's Job, and floor does the same work with the least possible overhead.
	spec  string
	floor func()
	// check compares the Job's output with the floor's.
	check    func(job *harness.Job)
	peerArgs []string
}

func alone(t *testing.T) *harness.Namespace {
	t.Helper()
	ns := harness.Alone(t)
	ns.SetDefaultEventuallyTimeout(30 * time.Minute)
	ns.SetDefaultEventuallyPollingInterval(250 * time.Millisecond) // Polling takes CPU time from the job that is being timed.
	return ns
}

// run times the floor, the job and the peers in turn, so that a noisy machine slows them all.
func (c comparison) run(t *testing.T, ns *harness.Namespace) {
	t.Helper()
	var floors, jobs times
	totals, works := make([]times, len(peers)), make([]times, len(peers))
	for range *rounds {
		reset(ns)
		floors = append(floors, seconds(c.floor))
		reset(ns)
		job, took := timeJob(ns, c.spec)
		jobs = append(jobs, took)
		ns.Eventually(job.Pods).Should(BeEmpty())
		c.check(job)
		job.Delete()
		for i, peer := range peers {
			reset(ns)
			total, work := runPeer(t, peer, c.peerArgs)
			totals[i], works[i] = append(totals[i], total), append(works[i], work)
		}
	}
	t.Logf("floor %s; Millrace %s; ratio %.2f", floors, jobs, jobs.median()/floors.median())
	for i, peer := range peers {
		t.Logf("%s: %s, of which work %s; Millrace is %.1f times as fast", path.Base(peer), totals[i], works[i], totals[i].median()/jobs.median())
	}
}

// reset gives each timed run the same start: no output, no dirty pages, and the input in the page cache.
func reset(ns *harness.Namespace) {
	ns.Shell(`rm -rf out; sync; [ ! -d in ] || find in -type f -exec cat {} + >/dev/null; echo done`)
}

func timeJob(ns *harness.Namespace, spec string) (job *harness.Job, took float64) {
	took = seconds(func() { job = ns.Start(capacity() + strings.TrimSpace(spec)).Succeeds() })
	return job, took
}

func runPeer(t *testing.T, peer string, args []string) (total, work float64) {
	t.Helper()
	command := strings.Fields(peer)
	output, err := exec.CommandContext(t.Context(), command[0], append(command[1:], args...)...).CombinedOutput()
	for line := range strings.Lines(string(output)) {
		_, _ = fmt.Sscanf(line, "total_seconds %g", &total) // The peer may print other lines too.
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

// times are the seconds of each round.
type times []float64

func (t times) median() float64 { return slices.Sorted(slices.Values(t))[len(t)/2] }

func (t times) String() string { return fmt.Sprintf("%.2f s %.2f", t.median(), []float64(t)) }
