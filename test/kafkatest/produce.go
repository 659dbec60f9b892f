package kafkatest

import (
	"context"
	"crypto/rand"
	"math"
	"sync/atomic"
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
	producer.send(t, records)
}

// A producer sends only when every record is in a batch. kgo batches in the background until it knows the topic,
// so an earlier flush could take the first records by themselves, and tests rely on where batches end.
type producer struct {
	*kgo.Client
	unbatched atomic.Int64
	batched   chan struct{}
}

func (c *Cluster) producer(t testing.TB, options ...kgo.Opt) *producer {
	t.Helper()
	p := &producer{batched: make(chan struct{}, 1)}
	p.Client = c.client(t, append([]kgo.Opt{
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.WithHooks(p),
		kgo.ManualFlushing(), kgo.MaxBufferedRecords(math.MaxInt32), kgo.BrokerMaxWriteBytes(2 * maxBatchBytes),
	}, options...)...)
	return p
}

// OnProduceRecordPartitioned is a hook of kgo's.
func (p *producer) OnProduceRecordPartitioned(*kgo.Record, int32) {
	if p.unbatched.Add(-1) == 0 {
		p.batched <- struct{}{}
	}
}

func (p *producer) send(t testing.TB, records []*kgo.Record) {
	t.Helper()
	if len(records) == 0 {
		return
	}
	ctx, fail := context.WithCancelCause(t.Context())
	defer fail(nil)
	p.unbatched.Store(int64(len(records)))
	for _, r := range records {
		p.Produce(ctx, r, func(_ *kgo.Record, err error) {
			if err != nil {
				fail(err)
			}
		})
	}
	select {
	case <-p.batched:
		must(t, p.Flush(t.Context()))
	case <-ctx.Done():
	}
	must(t, context.Cause(ctx))
}

// Transactor is a producer whose records are in transactions. Each begins with the first Produce after the last ended.
type Transactor struct {
	producer *producer
	open     bool
}

// Transactor returns a new producer that lasts as long as the test.
func (c *Cluster) Transactor(t testing.TB, options ...kgo.Opt) *Transactor {
	t.Helper()
	producer := c.producer(t, append([]kgo.Opt{kgo.TransactionalID(rand.Text())}, options...)...)
	t.Cleanup(producer.Close)
	return &Transactor{producer: producer}
}

// Produce appends a record for each value. It returns x, so that Commit or Abort can follow.
func (x *Transactor) Produce(t testing.TB, topic string, partition int32, values ...string) *Transactor {
	t.Helper()
	if !x.open {
		must(t, x.producer.BeginTransaction())
		x.open = true
	}
	x.producer.send(t, Records(topic, partition, values...))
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
	must(t, x.producer.EndTransaction(t.Context(), how))
}
