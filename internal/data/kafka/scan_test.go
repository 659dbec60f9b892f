package kafka

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/test/kafkatest"
)

// expectEveryRange takes the line of each offset, or "" where there is none.
func (r *reader) expectEveryRange(atOffset ...string) {
	r.t.Helper()
	r.Expect(r.extent().Ranges).To(Equal([]Range{{0, 0, int64(len(atOffset))}}))
	for start := range atOffset {
		for end := start; end <= len(atOffset); end++ {
			want := ""
			for _, line := range strings.Fields(strings.Join(atOffset[start:end], " ")) {
				want += line + "\n"
			}
			r.Expect(r.read(span(int64(start), int64(end)))).To(Equal(want), "offsets [%d, %d)", start, end)
		}
	}
}

func TestOnlyCommittedRecordsOfTheRangeAreRead(t *testing.T) {
	cluster, topic, r := start(t, kafkatest.Options{}, 1)
	one, other := cluster.Transactor(t), cluster.Transactor(t)
	one.Produce(t, topic, 0, "a", "b").Commit(t)
	one.Produce(t, topic, 0, "no", "no")
	other.Produce(t, topic, 0, "c")
	cluster.Produce(t, topic, 0, "d", "e")
	one.Produce(t, topic, 0, "no").Abort(t)
	other.Commit(t)
	one.Produce(t, topic, 0, "f").Commit(t)
	one.Produce(t, topic, 0, "no").Abort(t)
	other.Produce(t, topic, 0, "open")
	r.expectEveryRange("a", "b", "", "", "", "c", "d", "e", "", "", "", "f", "", "", "")
}

func TestAnAbortedTransactionMaySpanFetches(t *testing.T) {
	cluster, topic, r := start(t, kafkatest.Options{}, 1)
	cluster.Transactor(t).Produce(t, topic, 0, numbered(50_000)...).Abort(t)
	cluster.Produce(t, topic, 0, "kept")
	r.Expect(r.read(r.extent())).To(beText("kept\n"))
}

func TestCompactedHolesAreCrossed(t *testing.T) {
	cluster, topic, r := start(t, kafkatest.Options{}, 1, "cleanup.policy=compact")
	for _, batch := range []string{"a1 b1 c1", "b2", "c2 d1", "b3 c3", "e1"} {
		records := kafkatest.Records(topic, 0, strings.Fields(batch)...)
		for _, record := range records {
			record.Key = record.Value[:1]
		}
		cluster.ProduceRecords(t, records)
	}
	cluster.Compact(t)
	r.expectEveryRange("a1", "", "", "", "", "d1", "b3", "c3", "e1")
}

func TestOlderBrokersAreRead(t *testing.T) {
	for name, versions := range map[string]*kversion.Versions{"1.0": kversion.V1_0_0(), "2.1": kversion.V2_1_0(), "2.4": kversion.V2_4_0(), "2.8": kversion.V2_8_0()} {
		t.Run(name, func(t *testing.T) {
			cluster, topic, r := start(t, kafkatest.Options{Fake: []kfake.Opt{kfake.MaxVersions(versions)}}, 1)
			cluster.Transactor(t).Produce(t, topic, 0, "no").Abort(t)
			cluster.Produce(t, topic, 0, "a", "b")
			r.expectEveryRange("", "", "a", "b")
			r.Expect(r.extent().ID != "").To(Equal(name == "2.8"))
		})
	}
}

func TestMovedLeadersAndDroppedConnectionsGoUnmentioned(t *testing.T) {
	cluster, topic, r := start(t, kafkatest.Options{Brokers: 3}, 1)
	values := numbered(200_000)
	cluster.Produce(t, topic, 0, values...)
	var out bytes.Buffer
	writes := 0
	r.Expect(r.copyTo(writerFunc(func(p []byte) error {
		if writes++; writes < 20 {
			cluster.MoveLeaders(t, topic)
		} else if writes%10 == 0 {
			cluster.Disconnect(t)
		}
		out.Write(p)
		return nil
	}), r.extent())).To(Succeed())
	r.Expect(out.String()).To(beText(lines(values...)))
	r.Expect(r.reported()).To(BeEmpty())
	r.Expect(r.stats.Records.Load()).To(BeEquivalentTo(len(values)))
	r.Expect(r.stats.Bytes.Load()).To(BeEquivalentTo(out.Len()))
	r.Expect(r.stats.WaitedNanos.Load()).To(BeNumerically(">", 0))
}

func TestAWritersErrorEndsTheCopy(t *testing.T) {
	cluster, topic, r := start(t, kafkatest.Options{}, 1)
	cluster.Produce(t, topic, 0, numbered(30_000)...)
	full := errors.New("full")
	for _, e := range []Extent{span(0, 1), r.extent()} {
		r.Expect(r.copyTo(writerFunc(func([]byte) error { return full }), e)).To(MatchError(full))
	}
	r.Expect(r.read(span(0, 1))).To(Equal(lines(numbered(1)...)), "a fetch in flight must not reach the next task")
}

// answerFetches has answer fill in the partition for each fetch. If it returns false, kfake answers.
func answerFetches(fake *kfake.Cluster, answer func(offset int64, whole *kmsg.FetchResponse, p *kmsg.FetchResponseTopicPartition) bool) {
	fake.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		whole := request.ResponseKind().(*kmsg.FetchResponse)
		whole.Topics = []kmsg.FetchResponseTopic{{Partitions: make([]kmsg.FetchResponseTopicPartition, 1)}}
		return whole, nil, answer(request.(*kmsg.FetchRequest).Topics[0].Partitions[0].FetchOffset, whole, &whole.Topics[0].Partitions[0])
	})
}

// storedBatch returns what a broker gives for offset 0.
func (r *reader) storedBatch() (held []byte) {
	c := r.newCall(r.ctx)
	r.Expect(c.retry("", func(l layout) error {
		s := &scan{call: c, fetchBytes: 1, topicID: l.id, leader: l.leaders[0]}
		f, err := s.receiveFetch(s.sendFetch(r.ctx, 0, 0))
		held = f.RecordBatches
		return err
	})).To(Succeed())
	return held
}

func TestEmptyAnswersSkipNothing(t *testing.T) {
	for _, kind := range []string{"throttled", "empty", "lagging", "only the old batch", "cut short"} {
		t.Run(kind, func(t *testing.T) {
			cluster, topic, r := start(t, kafkatest.Options{}, 1)
			cluster.ProduceRecords(t, []*kgo.Record{{Topic: topic, Value: []byte("a"), Timestamp: time.Now().Add(-time.Hour)}})
			cluster.Produce(t, topic, 0, "b", "c")
			old := r.storedBatch()
			var left atomic.Int32
			left.Store(6)
			answerFetches(cluster.Fake(t), func(offset int64, whole *kmsg.FetchResponse, p *kmsg.FetchResponseTopicPartition) bool {
				switch p.LastStableOffset = 3; {
				case kind == "throttled":
					whole.ThrottleMillis, whole.Topics = 1, nil
				case kind == "lagging":
					p.LastStableOffset = 1
				case kind == "only the old batch" && offset == 0:
					p.RecordBatches = old
				case kind == "cut short":
					p.RecordBatches = old[:len(old)-1]
				}
				return left.Add(-1) >= 0
			})
			r.Expect(r.read(span(1, 3))).To(Equal("b\nc\n"))
		})
	}
}

func TestALogWhoseLastRecordsAreCompactedAwayEnds(t *testing.T) {
	for _, want := range []string{"a\nb\n", ""} {
		cluster, topic, r := start(t, kafkatest.Options{}, 1)
		cluster.Produce(t, topic, 0, strings.Fields(want)...)
		left := r.storedBatch()
		answerFetches(cluster.Fake(t), func(offset int64, _ *kmsg.FetchResponse, p *kmsg.FetchResponseTopicPartition) bool {
			if p.LastStableOffset = 1000; offset < 2 {
				p.RecordBatches = left
			}
			return true
		})
		r.Expect(r.read(span(0, 1000))).To(Equal(want))
		r.Expect(r.FirstRecord(r.ctx, "", Range{0, 700, 1000})).To(BeEquivalentTo(1000))
	}
}

func TestADamagedBatchIsAnErrorAndIsNotSkipped(t *testing.T) {
	cluster, topic, r := start(t, kafkatest.Options{}, 1)
	cluster.Produce(t, topic, 0, "value")
	good := r.storedBatch()
	var served atomic.Pointer[[]byte]
	answerFetches(cluster.Fake(t), func(_ int64, _ *kmsg.FetchResponse, p *kmsg.FetchResponseTopicPartition) bool {
		p.RecordBatches = *served.Load()
		return true
	})
	const magicAt = 16
	unknownFormat := bytes.Clone(good)
	unknownFormat[magicAt] = 9
	for _, bad := range [][]byte{bytes.Replace(good, []byte("value"), []byte("vague"), 1), unknownFormat} {
		served.Store(&bad)
		err := r.copyTo(io.Discard, span(0, 1))
		r.Expect(err).To(MatchError(HavePrefix("the batch at offset 0 of partition 0 of topic %s cannot be read", topic)))
		r.Expect(wire.IsFatal(err)).To(BeFalse())
	}

	binary.BigEndian.PutUint64(unknownFormat, 1) // Its first offset.
	served.Store(new(slices.Concat(good, unknownFormat)))
	r.Expect(r.read(span(0, 1))).To(Equal("value\n"))
	r.Expect(r.copyTo(io.Discard, span(0, 2))).To(MatchError(HavePrefix("the batch at offset 1 ")))
}
