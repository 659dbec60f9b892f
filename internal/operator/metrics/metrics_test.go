package metrics_test

import (
	"context"
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/coordinator"
	"github.com/millrace-dev/millrace/internal/control/scheduler"
	"github.com/millrace-dev/millrace/internal/operator/metrics"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// scrape returns each of Millrace's series as "NAME" or "NAME LABEL=VALUE". A histogram gives its count.
func scrape(g Gomega) map[string]float64 {
	families, err := ctrlmetrics.Registry.Gather()
	g.Expect(err).NotTo(HaveOccurred())
	series := map[string]float64{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			name := family.GetName()
			for _, label := range metric.GetLabel() {
				name += " " + label.GetName() + "=" + label.GetValue()
			}
			if strings.HasPrefix(name, "millrace_") {
				series[name] = metric.GetCounter().GetValue() + metric.GetGauge().GetValue() + float64(metric.GetHistogram().GetSampleCount())
			}
		}
	}
	return series
}

var streams = []v1alpha1.Stream{
	{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "new"}},
	{ObjectMeta: metav1.ObjectMeta{Namespace: "b", Name: "stuck"}, Status: v1alpha1.StreamStatus{
		Phase: v1alpha1.PhaseStalled, Batches: 9, Lag: new(int64(4)), Recent: []v1alpha1.BatchReport{{Millis: 100}, {Millis: 1500}},
	}},
}

// lead reports a pool, two stores on one node and the streams, until it is stopped.
func lead(t *testing.T, g Gomega) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan struct{})
	store := coordinator.StoreUse{Store: &wire.Store{Node: "n1"}, StoreHeartbeat: &wire.StoreHeartbeat{UsedBytes: 5, QuotaBytes: 50}}
	go func() {
		defer close(done)
		metrics.Report(ctx, func() metrics.Use {
			return metrics.Use{Pools: map[string]scheduler.PoolUse{"etl": {Running: 2, Waiting: 7}}, Stores: []coordinator.StoreUse{store, store}, Streams: streams}
		})
	}()
	g.Eventually(scrape, time.Minute).Should(HaveKey("millrace_pool_running_tasks pool=etl"))
	return func() {
		cancel()
		<-done
	}
}

func TestEventsAreCounted(t *testing.T) {
	g := NewWithT(t)
	before := scrape(g)
	metrics.Observe([]*wire.Event{
		{Type: wire.Event_TYPE_TASK_SET_STARTED, Kind: "Run", StageAttempt: 1},
		{Type: wire.Event_TYPE_TASK_SET_STARTED, Kind: "Run", StageAttempt: 2},
		{Type: wire.Event_TYPE_TASK_STARTED, Kind: "Run"},
		{Type: wire.Event_TYPE_TASK_STARTED, Kind: "Run", Copy: true},
		{Type: wire.Event_TYPE_TASK_ENDED, Kind: "Run", Outcome: "Succeeded", LocalBytes: 10, RemoteBytes: 30},
		{Type: wire.Event_TYPE_TASK_ENDED, Kind: "Run", Outcome: "Failed", LocalBytes: -4},
		{Type: wire.Event_TYPE_TASK_ENDED, Kind: "Survey", Outcome: "Succeeded"},
		{Type: wire.Event_TYPE_OUTPUT_LOST, Count: 3},
		{Type: wire.Event_TYPE_POD_LOST},
	})
	grown := map[string]float64{}
	for name, value := range scrape(g) {
		if value != before[name] {
			grown[strings.TrimPrefix(name, "millrace_")] = value - before[name]
		}
	}
	g.Expect(grown).To(Equal(map[string]float64{
		"stage_resubmissions_total": 1, "task_scheduling_delay_seconds": 1, "speculative_attempts_total": 1, "task_duration_seconds": 1,
		"task_attempts_total outcome=Succeeded": 1, "task_attempts_total outcome=Failed": 1, "lost_blocks_total": 3, "lost_pods_total": 1,
		"shuffle_read_bytes_total source=local": 10, "shuffle_read_bytes_total source=remote": 30,
	}))
}

func TestGaugesLastAsLongAsATerm(t *testing.T) {
	g := NewWithT(t)
	for range 2 {
		stop := lead(t, g)
		g.Expect(scrape(g)).To(And(
			HaveKeyWithValue("millrace_pool_waiting_tasks pool=etl", 7.0), HaveKeyWithValue("millrace_store_used_bytes node=n1", 10.0)))
		stop()
		g.Expect(scrape(g)).NotTo(HaveKey(ContainSubstring("millrace_pool")))
	}
}

func TestAStreamHasASeriesForWhatItsStatusKnows(t *testing.T) {
	g := NewWithT(t)
	defer lead(t, g)()
	got := map[string]float64{}
	for series, value := range scrape(g) {
		if name, ok := strings.CutPrefix(series, "millrace_stream_"); ok {
			got[name] = value
		}
	}
	g.Expect(got).To(Equal(map[string]float64{
		"batches_total name=new namespace=a": 0, "stalled name=new namespace=a": 0,
		"batches_total name=stuck namespace=b": 9, "stalled name=stuck namespace=b": 1,
		"lag name=stuck namespace=b": 4, "last_batch_seconds name=stuck namespace=b": 1.5,
	}))
}

func TestTheDashboardAndTheManualNameExactlyTheMetricsThatExist(t *testing.T) {
	g := NewWithT(t)
	defer lead(t, g)()
	exported := map[string]bool{}
	for series := range scrape(g) {
		exported[strings.Fields(series)[0]] = true
	}
	dashboard, err := os.ReadFile("../../../config/grafana/millrace.json")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(json.Valid(dashboard)).To(BeTrue())
	manual, err := os.ReadFile("../../../docs/reference/metrics.md")
	g.Expect(err).NotTo(HaveOccurred())

	for _, text := range [][]byte{dashboard, manual} {
		named := map[string]bool{}
		for _, name := range regexp.MustCompile(`millrace_\w+`).FindAllString(string(text), -1) {
			named[strings.TrimSuffix(name, "_bucket")] = true
		}
		g.Expect(named).To(Equal(exported))
	}
}
