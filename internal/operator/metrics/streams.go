package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

var (
	streamBatches   = ofStream("millrace_stream_batches_total", "Batches that a Stream has published, those of earlier Streams on its checkpoint included.")
	streamLag       = ofStream("millrace_stream_lag", "Files or records that wait for a Stream to read them.")
	streamLastBatch = ofStream("millrace_stream_last_batch_seconds", "How long the last batch that a Stream has published took.")
	streamStalled   = ofStream("millrace_stream_stalled", "1 if a Stream has stalled, and otherwise 0.")
)

func ofStream(name, help string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, []string{"namespace", "name"}, nil)
}

// collectStream leaves out what the status does not know, since a 0 would look like good news.
func collectStream(stream *v1alpha1.Stream, out chan<- prometheus.Metric) {
	put := func(desc *prometheus.Desc, kind prometheus.ValueType, value float64) {
		out <- prometheus.MustNewConstMetric(desc, kind, value, stream.Namespace, stream.Name)
	}
	status, stalled := &stream.Status, 0.0
	if status.Phase == v1alpha1.PhaseStalled {
		stalled = 1
	}
	put(streamStalled, prometheus.GaugeValue, stalled)
	put(streamBatches, prometheus.CounterValue, float64(status.Batches))
	if status.Lag != nil {
		put(streamLag, prometheus.GaugeValue, float64(*status.Lag))
	}
	if n := len(status.Recent); n > 0 {
		put(streamLastBatch, prometheus.GaugeValue, float64(status.Recent[n-1].Millis)/1000)
	}
}
