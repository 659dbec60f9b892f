package kafka

import (
	"io"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/test/kafkatest"
)

func TestExtentRunsFromTheLogsStartToItsLastStableOffset(t *testing.T) {
	cluster, topic, r := start(t, kafkatest.Options{Brokers: 3}, 2)
	cluster.Produce(t, topic, 0, "a", "b", "c")
	cluster.DeleteRecords(t, topic, 0, 1)
	open := cluster.Transactor(t).Produce(t, topic, 0, "d")
	cluster.Produce(t, topic, 0, "e")
	r.Expect(r.extent().ID).To(MatchRegexp(`^[0-9a-f]{32}$`))
	r.Expect(r.extent().Ranges).To(Equal([]Range{{0, 1, 3}, {1, 0, 0}}))

	open.Commit(t)
	cluster.AddPartitions(t, topic, 1)
	cluster.Produce(t, topic, 2, "f")
	r.Expect(r.extent().Ranges).To(Equal([]Range{{0, 1, 6}, {1, 0, 0}, {2, 0, 1}}))
}

func TestATopicMadeAnewIsFatal(t *testing.T) {
	cluster, topic, r := start(t, kafkatest.Options{}, 1)
	cluster.Produce(t, topic, 0, numbered(50_000)...)
	old := r.extent()
	replaced, once := beFatal(wire.ReasonTopicReplaced, topic, old.ID), true
	r.Expect(r.copyTo(writerFunc(func([]byte) error {
		if once {
			once = false
			cluster.RecreateTopic(t, topic)
			cluster.Produce(t, topic, 0, numbered(50_000)...)
		}
		return nil
	}), old)).To(replaced)

	r.Expect(r.extent().ID).NotTo(Equal(old.ID))
	r.Expect(r.copyTo(io.Discard, old)).To(replaced)
	_, err := r.FirstRecord(r.ctx, old.ID, old.Ranges[0])
	r.Expect(err).To(replaced)
}

func TestOffsetsThatAreGoneAreFatal(t *testing.T) {
	cluster, topic, r := start(t, kafkatest.Options{}, 1)
	cluster.Produce(t, topic, 0, "a", "b", "c", "d")
	cluster.DeleteRecords(t, topic, 0, 3)
	r.Expect(r.copyTo(io.Discard, span(1, 4))).To(beFatal(wire.ReasonOffsetsLost, "offsets 1 to 2 of partition 0 of topic "+topic))
	r.Expect(r.copyTo(io.Discard, span(7, 9))).To(beFatal(wire.ReasonOffsetsLost, "offsets 7 to 8", "ends at offset 4"))
	r.Expect(r.read(span(3, 4))).To(Equal("d\n"))
}

func TestStartAt(t *testing.T) {
	cluster, topic, r := start(t, kafkatest.Options{}, 2)
	base := time.Now().Truncate(time.Second)
	records := kafkatest.Records(topic, 0, "a", "b", "c", "d", "e")
	for i, record := range records {
		record.Timestamp = base.Add(time.Duration(i) * time.Second)
	}
	cluster.ProduceRecords(t, records)
	given := Extent{r.extent().ID, []Range{{0, 1, 3}, {1, 0, 0}}}
	for _, c := range []struct {
		start        wire.Kafka_Start
		millis, want int64
	}{
		{wire.Kafka_START_LATEST, 0, 3},
		{wire.Kafka_START_EARLIEST, 0, 1},
		{wire.Kafka_START_TIME, -1, 1},
		{wire.Kafka_START_TIME, base.UnixMilli() + 1001, 2},
		{wire.Kafka_START_TIME, base.UnixMilli() + 4000, 3},
		{wire.Kafka_START_TIME, base.UnixMilli() + 9000, 3},
	} {
		r.source.Start, r.source.StartMillis = c.start, c.millis
		r.Expect(r.FromStartAt(r.ctx, given)).To(Equal(Extent{given.ID, []Range{{0, c.want, 3}, {1, 0, 0}}}), "%v", c)
	}
}

func TestFirstRecordPassesOverWhatGivesNoLine(t *testing.T) {
	cluster, topic, r := start(t, kafkatest.Options{}, 1)
	cluster.Transactor(t).Produce(t, topic, 0, "aborted").Abort(t)
	cluster.ProduceRecords(t, []*kgo.Record{{Topic: topic, Key: []byte("gone")}})
	cluster.Produce(t, topic, 0, "bad\nvalue")
	cluster.Produce(t, topic, 0, numbered(30_000)...)

	r.Expect(r.FirstRecord(r.ctx, "", Range{0, 0, 2})).To(BeEquivalentTo(2))
	r.Expect(r.FirstRecord(r.ctx, "", Range{0, 0, 3})).To(BeEquivalentTo(3))
	r.source.Format = wire.Kafka_FORMAT_ENVELOPE
	r.Expect(r.FirstRecord(r.ctx, "", Range{0, 0, 9})).To(BeEquivalentTo(2))
	r.source.Format = wire.Kafka_FORMAT_LINES

	large := cluster.Fake(t).Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Observe: true, Count: -1, When: func(request kmsg.Request) bool {
		return request.(*kmsg.FetchRequest).Topics[0].Partitions[0].PartitionMaxBytes > 64<<10
	}})
	r.Expect(r.FirstRecord(r.ctx, "", Range{0, 0, 30_000})).To(BeEquivalentTo(3))
	r.Expect(large.Hits()).To(BeZero())
}
