package kafkatest

import (
	"crypto/rand"
	"math"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Records makes a record with no key of each value.
func Records(topic string, partition int32, values ...string) []*kgo.Record {
	records := make([]*kgo.Record, len(values))
	for i, value := range values {
		records[i] = &kgo.Record{Topic: topic, Partition: partition, Value: []byte(value)}
	}
	return records
}

// Produce appends a record for each value.
func (c *Cluster) Produce(t testing.TB, topic string, partition int32, values ...string) {
	t.Helper()
	c.ProduceRecords(t, Records(topic, partition, values...))
}

// ProduceRecords appends each record to the topic and partition that it names. Unless options say otherwise,
// they go in uncompressed batches of up to a megabyte more than the largest record.
func (c *Cluster) ProduceRecords(t testing.TB, records []*kgo.Record, options ...kgo.Opt) {
	t.Helper()
	largest := 0
	for _, r := range records {
		largest = max(largest, len(r.Key)+len(r.Value))
	}
	producer := c.producer(t, append([]kgo.Opt{kgo.ProducerBatchMaxBytes(int32(largest + 1e6))}, options...)...)
	defer producer.Close()
	send(t, producer, records)
}

func (c *Cluster) producer(t testing.TB, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	return c.client(t, append([]kgo.Opt{
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.ManualFlushing(), kgo.MaxBufferedRecords(math.MaxInt32), kgo.BrokerMaxWriteBytes(2 * maxBatchBytes),
	}, options...)...)
}

func send(t testing.TB, producer *kgo.Client, records []*kgo.Record) {
	t.Helper()
	var outcome kgo.FirstErrPromise
	for i, r := range records {
		if i == 0 || r.Topic != records[i-1].Topic {
			learnTopic(t, producer, r.Topic)
		}
		producer.Produce(t.Context(), r, outcome.Promise())
	}
	must(t, producer.Flush(t.Context()))
	must(t, outcome.Err())
}

// learnTopic offers a record for no partition, which is refused once the producer has looked the topic up. Until then
// it batches in the background, so a flush could send the first records by themselves, and tests rely on where batches end.
func learnTopic(t testing.TB, producer *kgo.Client, topic string) {
	refused := make(chan struct{})
	producer.Produce(t.Context(), &kgo.Record{Topic: topic, Partition: -1}, func(*kgo.Record, error) { close(refused) })
	<-refused
}

// Transactor is a producer whose records are in transactions. Each begins with the first Produce after the last ended.
type Transactor struct {
	client *kgo.Client
	open   bool
}

// Transactor returns a new producer that lasts as long as the test.
func (c *Cluster) Transactor(t testing.TB, options ...kgo.Opt) *Transactor {
	t.Helper()
	client := c.producer(t, append([]kgo.Opt{kgo.TransactionalID(rand.Text())}, options...)...)
	t.Cleanup(client.Close)
	return &Transactor{client: client}
}

// Produce appends a record for each value. It returns x, so that Commit or Abort can follow.
func (x *Transactor) Produce(t testing.TB, topic string, partition int32, values ...string) *Transactor {
	t.Helper()
	if !x.open {
		must(t, x.client.BeginTransaction())
		x.open = true
	}
	send(t, x.client, Records(topic, partition, values...))
	return x
}

// Commit ends the transaction. Its marker takes one offset in each of its partitions.
func (x *Transactor) Commit(t testing.TB) {
	t.Helper()
	x.end(t, kgo.TryCommit)
}

// Abort is like Commit, but the records are not to be read.
func (x *Transactor) Abort(t testing.TB) {
	t.Helper()
	x.end(t, kgo.TryAbort)
}

func (x *Transactor) end(t testing.TB, how kgo.TransactionEndTry) {
	t.Helper()
	x.open = false
	must(t, x.client.EndTransaction(t.Context(), how))
}
