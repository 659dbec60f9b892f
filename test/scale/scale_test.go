package scale

import (
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

// These limits hold on any machine, so exceeding one fails the benchmark. Speed depends on the machine, and is only reported.
const (
	maxResident        = 500e6
	maxObjectBytes     = 512 << 10
	maxWritesPerSecond = 5
	// maxGrowth is the factor by which the cost may grow for ten times the tasks.
	maxGrowth = 12
	// maxHeapKept leaves room for the maps and queues that stay at their largest size.
	maxHeapKept       = 4e6
	maxGoroutinesKept = 20
)

var (
	taskCount = flag.Int("tasks", 1_000_000, "The tasks of the large job.")
	podCount  = flag.Int("pods", 1000, "The pods of the large job.")
)

// BenchmarkOperator gives each case a cluster and an operator of its own.
func BenchmarkOperator(b *testing.B) {
	program := filepath.Join(b.TempDir(), "manager")
	if output, err := exec.Command("go", "build", "-o", program, "../../cmd/manager").CombinedOutput(); err != nil {
		b.Fatalf("building the operator: %v\n%s", err, output)
	}
	b.Run("WideShuffle", func(b *testing.B) { wideShuffle(b, start(b, program)) })
	b.Run("ManyJobs", func(b *testing.B) { manyJobs(b, start(b, program)) })
	b.Run("MillionTasks", func(b *testing.B) { millionTasks(b, start(b, program)) })
}

// millionTasks times a job from when each of its pods has a task.
func millionTasks(b *testing.B, c *cluster) {
	tasks, pods := int32(*taskCount), int32(*podCount)
	for b.Loop() {
		applied, launched := time.Now(), c.launches.Load()
		func() {
			c.gate.Lock()
			defer c.gate.Unlock()
			c.submit("million", tasks, 1, pods)
			c.await("the pods", func() bool { return c.launches.Load()-launched >= int64(pods) })
		}()
		writes, before := c.apiWrites(), c.usage()
		c.awaitSuccess(1)
		after := c.usage()
		seconds := after.at.Sub(before.at).Seconds()

		b.ReportMetric(before.at.Sub(applied).Seconds(), "s-to-start-pods")
		b.ReportMetric(float64(tasks)/seconds, "tasks/s")
		b.ReportMetric(float64(tasks)/(after.cpu-before.cpu), "tasks/operator-cpu-s")
		b.ReportMetric(float64(c.launches.Load()-launched), "launches")
		c.atMost((c.apiWrites()-writes)/seconds, maxWritesPerSecond, "API-writes/s")
		c.atMost(c.peakResident/1e6, maxResident/1e6, "peak-MB")
		c.mu.Lock()
		c.atMost(float64(c.largestObject), maxObjectBytes, "largest-object-B")
		c.mu.Unlock()
		c.deleteJobs()
	}
}

// wideShuffle compares a shuffle of 2,000 by 2,000 tasks with a shuffle of 200 by 200, which has
// a tenth of the tasks and a hundredth of the pairs.
func wideShuffle(b *testing.B, c *cluster) {
	const pods = 20
	run := func(width int32) (seconds, cpu, sent float64) {
		before, sentBefore := c.usage(), c.orderBytes.Load()
		c.submit("wide", width, width, pods)
		c.awaitSuccess(1)
		after := c.usage()
		c.deleteJobs()
		return after.at.Sub(before.at).Seconds(), after.cpu - before.cpu, float64(c.orderBytes.Load() - sentBefore)
	}
	run(pods) // The first job waits for the stores.
	for b.Loop() {
		_, narrowCPU, narrowSent := run(200)
		seconds, cpu, sent := run(2000)
		b.ReportMetric(seconds, "s")
		b.ReportMetric(cpu, "operator-cpu-s")
		c.atMost(cpu/narrowCPU, maxGrowth, "x-cpu")
		c.atMost(sent/narrowSent, maxGrowth, "x-bytes-sent")
	}
}

// manyJobs applies small jobs at once, and measures the operator's memory before them and after their deletion.
func manyJobs(b *testing.B, c *cluster) {
	const jobs = 200
	c.submit("first", 4, 2, 2)
	c.awaitSuccess(1)
	c.deleteJobs()
	for b.Loop() {
		before := c.liveUsage()
		for i := range jobs {
			c.submit(fmt.Sprint("small", i), 4, 2, 2)
		}
		c.awaitSuccess(jobs)
		finished := c.usage()
		c.deleteJobs()
		after := c.liveUsage()
		// What the stores hold is swept a moment later.
		for deadline := time.Now().Add(10 * time.Second); after.goroutines > before.goroutines+maxGoroutinesKept && time.Now().Before(deadline); {
			after = c.liveUsage()
		}
		b.ReportMetric(finished.at.Sub(before.at).Seconds(), "s")
		b.ReportMetric(finished.cpu-before.cpu, "operator-cpu-s")
		b.ReportMetric(c.peakResident/1e6, "peak-MB")
		b.ReportMetric(before.heap/1e6, "heap-before-MB")
		c.atMost(after.heap/1e6, (before.heap+maxHeapKept)/1e6, "heap-after-MB")
		c.atMost(after.goroutines-before.goroutines, maxGoroutinesKept, "more-goroutines")
	}
}

func (c *cluster) atMost(value, limit float64, unit string) {
	c.b.Helper()
	c.b.ReportMetric(value, unit)
	if value > limit {
		c.b.Errorf("%s is %.4g, over the limit of %.4g", unit, value, limit)
	}
}

func (c *cluster) submit(name string, maps, reducers, pods int32) {
	c.check(c.client.Create(c.ctx, &v1alpha1.Job{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec: v1alpha1.JobSpec{PodFields: v1alpha1.PodFields{Image: "none"}, Parallelism: pods, Steps: []v1alpha1.Step{
			{Name: "map", Count: &maps, Command: []string{"true"}},
			{Name: "reduce", From: []v1alpha1.StepName{"map"}, Shuffle: &v1alpha1.Shuffle{Partitions: reducers}, Command: []string{"true"}},
		}},
	}))
}

func (c *cluster) jobs() []v1alpha1.Job {
	var list v1alpha1.JobList
	c.check(c.cache.List(c.ctx, &list, client.UnsafeDisableDeepCopy))
	return list.Items
}

func (c *cluster) awaitSuccess(jobs int) {
	c.await("the jobs", func() bool {
		if time.Since(c.sampledAt) > time.Second {
			c.usage()
		}
		succeeded := 0
		for _, job := range c.jobs() {
			switch job.Status.Phase {
			case v1alpha1.PhaseFailed:
				c.b.Fatalf("job %s failed: %s", job.Name, job.Status.Message)
			case v1alpha1.PhaseSucceeded:
				succeeded++
			}
		}
		return succeeded == jobs
	})
}

func (c *cluster) deleteJobs() {
	c.check(c.client.DeleteAllOf(c.ctx, &v1alpha1.Job{}, client.InNamespace(namespace)))
	c.await("the jobs to go", func() bool { return len(c.jobs()) == 0 && c.pods.Load() == 0 })
}
