// Package metrics holds the operator's Prometheus metrics. [Observe] feeds the counters from task events,
// and [Report] the gauges. No label names a Job or a pod, which come and go, so the number of series
// grows only with nodes, Pools and Streams.
package metrics

import (
	"context"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/coordinator"
	"github.com/millrace-dev/millrace/internal/control/scheduler"
	"github.com/millrace-dev/millrace/internal/operator/events"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// The metrics last as long as the process, over any number of terms.
var (
	register = promauto.With(ctrlmetrics.Registry)

	attempts = counters("millrace_task_attempts_total", "Attempts of commands that have ended.",
		"outcome", events.Succeeded, events.Failed, events.Disrupted, events.Killed)
	shuffled = counters("millrace_shuffle_read_bytes_total", "Bytes that tasks have read from the store of their own node, or of another.",
		"source", "local", "remote")

	delay    = seconds("millrace_task_scheduling_delay_seconds", "How long tasks were ready before they got a slot.")
	duration = seconds("millrace_task_duration_seconds", "How long attempts that succeeded took.")

	copies        = counter("millrace_speculative_attempts_total", "Copies of slow tasks that were started.")
	resubmissions = counter("millrace_stage_resubmissions_total", "Times that a stage was submitted again.")
	lostBlocks    = counter("millrace_lost_blocks_total", "Outputs of tasks that were lost.")
	lostPods      = counter("millrace_lost_pods_total", "Task pods that were lost while they ran a task.")
	droppedEvents = counter("millrace_dropped_events_total", "Events that were dropped because no store took them in time.")

	gauges = &collector{}
)

func init() { ctrlmetrics.Registry.MustRegister(gauges) }

func counter(name, help string) prometheus.Counter {
	return register.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
}

// counters starts each series at zero, so that a rate sees its first increase.
func counters(name, help, label string, values ...string) map[string]prometheus.Counter {
	vector := register.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
	series := map[string]prometheus.Counter{}
	for _, value := range values {
		series[value] = vector.WithLabelValues(value)
	}
	return series
}

func seconds(name, help string) prometheus.Histogram {
	return register.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(0.004, 3, 14)})
}

// Observe counts events. It does not block.
func Observe(batch []*wire.Event) {
	for _, event := range batch {
		switch eventType := event.GetType(); {
		case eventType == wire.Event_TYPE_OUTPUT_LOST:
			lostBlocks.Add(float64(event.GetCount()))
		case eventType == wire.Event_TYPE_POD_LOST:
			lostPods.Inc()
		case event.GetKind() != string(v1alpha1.KindRun):
		case eventType == wire.Event_TYPE_TASK_SET_STARTED && event.GetStageAttempt() > 1:
			resubmissions.Inc()
		case eventType == wire.Event_TYPE_TASK_STARTED && event.GetCopy():
			copies.Inc()
		case eventType == wire.Event_TYPE_TASK_STARTED:
			delay.Observe(float64(event.GetWaitedMillis()) / 1000)
		case eventType == wire.Event_TYPE_TASK_ENDED:
			observeEnd(event)
		}
	}
}

func observeEnd(event *wire.Event) {
	if series, known := attempts[event.GetOutcome()]; known {
		series.Inc()
	}
	if event.GetOutcome() == events.Succeeded {
		duration.Observe(float64(event.GetElapsedMillis()) / 1000)
	}
	// A runner could report a negative size, and a counter panics if it is lowered.
	shuffled["local"].Add(float64(max(event.GetLocalBytes(), 0)))
	shuffled["remote"].Add(float64(max(event.GetRemoteBytes(), 0)))
}

// EventDropped counts an event that will be in no journal.
func EventDropped() { droppedEvents.Inc() }

// Use is the state of the pools, stores and Streams at one moment.
type Use struct {
	Pools  map[string]scheduler.PoolUse
	Stores []coordinator.StoreUse
	// Streams are only read, so they may be a cache's own.
	Streams []v1alpha1.Stream
}

// Report serves the gauges from use, which each scrape calls, until ctx ends. Only the leader calls Report.
func Report(ctx context.Context, use func() Use) {
	gauges.use.Store(&use)
	<-ctx.Done()
	gauges.use.CompareAndSwap(&use, nil)
}

var (
	poolRunning = prometheus.NewDesc("millrace_pool_running_tasks", "Slots in use in a pool.", []string{"pool"}, nil)
	poolWaiting = prometheus.NewDesc("millrace_pool_waiting_tasks", "Tasks of a pool that wait for a slot.", []string{"pool"}, nil)
	storeUsed   = prometheus.NewDesc("millrace_store_used_bytes", "What a node's store holds.", []string{"node"}, nil)
	storeQuota  = prometheus.NewDesc("millrace_store_quota_bytes", "What a node's store may hold.", []string{"node"}, nil)
)

// collector reads the gauges afresh at each scrape, so that a pool, node or Stream that is gone leaves no series behind.
type collector struct {
	use atomic.Pointer[func() Use]
}

// Describe implements prometheus.Collector.
func (*collector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{poolRunning, poolWaiting, storeUsed, storeQuota, streamBatches, streamLag, streamLastBatch, streamStalled} {
		out <- desc
	}
}

// Collect implements prometheus.Collector.
func (c *collector) Collect(out chan<- prometheus.Metric) {
	current := c.use.Load()
	if current == nil {
		return
	}
	gauge := func(desc *prometheus.Desc, label string, value int64) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), label)
	}
	use := (*current)()
	for i := range use.Streams {
		collectStream(&use.Streams[i], out)
	}
	for name, pool := range use.Pools {
		gauge(poolRunning, name, int64(pool.Running))
		gauge(poolWaiting, name, int64(pool.Waiting))
	}
	// A node has two stores while one replaces the other.
	used, quota := map[string]int64{}, map[string]int64{}
	for _, store := range use.Stores {
		used[store.GetNode()] += store.GetUsedBytes()
		quota[store.GetNode()] += store.GetQuotaBytes()
	}
	for node := range used {
		gauge(storeUsed, node, used[node])
		gauge(storeQuota, node, quota[node])
	}
}
