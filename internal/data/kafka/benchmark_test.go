package kafka

import (
	"io"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/test/kafkatest"
)

// BenchmarkCopy reads values of 100 bytes. Its time and allocations include the broker's, which shares the process.
func BenchmarkCopy(b *testing.B) {
	values := numbered(500_000)
	for _, c := range codecs {
		b.Run(c.name, func(b *testing.B) {
			cluster, topic, _ := start(b, kafkatest.Options{}, 1)
			cluster.ProduceRecords(b, kafkatest.Records(topic, 0, values...), kgo.ProducerBatchCompression(c.codec))
			for _, format := range []wire.Kafka_Format{wire.Kafka_FORMAT_LINES, wire.Kafka_FORMAT_ENVELOPE} {
				b.Run(format.String(), func(b *testing.B) {
					r := newReader(b, cluster.Brokers(), topic)
					r.source.Format = format
					e := r.extent()
					b.ReportAllocs()
					for b.Loop() {
						r.Expect(r.copyTo(io.Discard, e)).To(Succeed())
					}
					b.ReportMetric(float64(r.stats.Records.Load())/b.Elapsed().Seconds(), "records/s")
				})
			}
		})
	}
}
