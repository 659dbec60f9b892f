package kafka

import (
	"crypto/rand"
	"io"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/test/kafkatest"
)

// codecs are in the order of their numbers.
var codecs = []struct {
	name  string
	codec kgo.CompressionCodec
}{
	{"none", kgo.NoCompression()}, {"gzip", kgo.GzipCompression()}, {"snappy", kgo.SnappyCompression()},
	{"lz4", kgo.Lz4Compression()}, {"zstd", kgo.ZstdCompression()},
}

func (r *reader) storedCodec() int {
	var batch kmsg.RecordBatch
	r.Expect(batch.ReadFrom(r.storedBatch())).To(Succeed())
	return int(batch.Attributes & 0b111)
}

func TestEveryCodec(t *testing.T) {
	values, noise := numbered(20_000), make([]string, 300_000)
	for i := range noise {
		noise[i] = rand.Text()
	}
	// These make a batch that is larger than a fetch even when it is compressed.
	large := []string{"before", strings.Join(noise, ""), strings.Repeat("x", 8<<20), "after"}
	for number, c := range codecs {
		t.Run(c.name, func(t *testing.T) {
			cluster, topic, r := start(t, kafkatest.Options{}, 2)
			compressed := kgo.ProducerBatchCompression(c.codec)
			cluster.ProduceRecords(t, kafkatest.Records(topic, 0, values...), compressed)
			cluster.ProduceRecords(t, kafkatest.Records(topic, 1, large...), compressed, kgo.ProducerBatchMaxBytes(32<<20))
			r.Expect(r.storedCodec()).To(Equal(number))
			r.Expect(r.read(span(7, 15_000))).To(beText(lines(values[7:15_000]...)))
			r.Expect(r.read(r.extent())).To(beText(lines(values...) + lines(large...)))
		})
	}
}

func TestWellPackedBatchesAreUnpackedAFewAtATime(t *testing.T) {
	cluster, topic, r := start(t, kafkatest.Options{}, 1)
	values, zstd := slices.Repeat([]string{strings.Repeat("x", 100_000)}, 300), kgo.ProducerBatchCompression(kgo.ZstdCompression())
	cluster.Transactor(t, zstd).Produce(t, topic, 0, values...).Abort(t)
	cluster.ProduceRecords(t, kafkatest.Records(topic, 0, values...), zstd)
	e := r.extent()
	fetches := cluster.Fake(t).Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Observe: true, Count: -1})
	r.Expect(r.read(e)).To(beText(lines(values...)))
	r.Expect(fetches.Hits()).To(BeNumerically(">", 10))
}

func TestABatchTooLargeToHoldIsNamed(t *testing.T) {
	cluster, topic, r := start(t, kafkatest.Options{}, 1)
	cluster.Produce(t, topic, 0, "a")
	cluster.ProduceRecords(t, []*kgo.Record{{Topic: topic, Value: make([]byte, maxBatchBytes)}}, kgo.ProducerBatchCompression(kgo.SnappyCompression()))
	r.Expect(r.read(span(0, 1))).To(Equal("a\n"))
	r.Expect(r.copyTo(io.Discard, span(0, 2))).To(beFatal(wire.ReasonBadInput, "offset 1 of partition 0", "256 MiB"))

	answerFetches(cluster.Fake(t), func(_ int64, _ *kmsg.FetchResponse, p *kmsg.FetchResponseTopicPartition) bool {
		p.RecordBatches = make([]byte, maxBatchBytes)
		return true
	})
	r.Expect(r.copyTo(io.Discard, span(1, 2))).To(beFatal(wire.ReasonBadInput, "offset 1 of partition 0", "256 MiB"))
}

func TestKcatsMockAndProducer(t *testing.T) {
	t.Parallel()
	mock, values := kafkatest.StartKcatMock(t), numbered(5000)
	for number, c := range codecs {
		t.Run(c.name, func(t *testing.T) {
			r := newReader(t, mock.Brokers(), c.name)
			mock.Produce(t, c.name, 0, lines(values...), "-X", "compression.codec="+c.name, "-X", "batch.num.messages=1000", "-X", "linger.ms=100")
			mock.Produce(t, c.name, 2, "k:v\ngone:\n", "-K", ":", "-Z", "-H", "header=ignored")
			r.Expect(r.storedCodec()).To(Equal(number))
			r.Expect(r.extent()).To(Equal(Extent{Ranges: []Range{{0, 0, 5000}, {1, 0, 0}, {2, 0, 2}, {3, 0, 0}}}))
			r.Expect(r.read(r.extent())).To(beText(lines(values...) + "v\n"))
			r.Expect(r.read(span(1500, 3001))).To(beText(lines(values[1500:3001]...)))
			r.source.Format = wire.Kafka_FORMAT_ENVELOPE
			r.Expect(r.read(Extent{Ranges: []Range{{2, 0, 2}}})).To(MatchRegexp(`"key":"k","value":"v"}\n.*"key":"gone","value":null}\n$`))
		})
	}
	t.Run("no topic is created", func(t *testing.T) {
		r := newReader(t, mock.Brokers(), "absent")
		_, err := r.Extent(r.ctx)
		r.Expect(err).To(beFatal(wire.ReasonNoInput))
	})
}
