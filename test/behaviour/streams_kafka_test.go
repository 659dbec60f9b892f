package behaviour

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/test/harness"
	"github.com/millrace-dev/millrace/test/kafkatest"
)

// relayOf appends a topic's values to a folder. more has further fields of `kafka`.
func relayOf(brokers, topic, more string) string {
	return onePod + fmt.Sprintf(`steps: [{name: new, kafka: {brokers: %s, topic: %s, %s}, write: {path: "pvc://data/out", append: true}}]`, brokers, topic, more)
}

func awaitLines(ns *harness.Namespace, want ...string) {
	ns.Eventually(func() []string { return strings.Fields(ns.Parts("out")) }).Should(ConsistOf(want))
}

func awaitReason(stream *harness.Stream, reason string) {
	stream.Await("waited with "+reason, func(status v1alpha1.StreamStatus) bool { return status.Reason == reason })
}

func expectNoFailedBatch(ns *harness.Namespace, stream *harness.Stream) {
	ns.Expect(stream.Jobs()).To(HaveEach(And(HaveField("Spec.Batch.Retry", BeZero()), HaveField("Status.Phase", Not(Equal(v1alpha1.PhaseFailed))))))
}

func TestOnlyCommittedRecordsMakeBatches(t *testing.T) {
	ns := harness.New(t)
	kafka := ns.StartKafka(kafkatest.Options{Brokers: 2})
	topic := kafka.CreateTopic(t, 1)
	writer := kafka.Transactor(t)
	writer.Produce(t, topic, 0, "a", "b").Commit(t)
	stream := ns.StartStream(quickly, relayOf(kafka.List(), topic, ""))
	ns.Expect(stream.Publishes(1).Recent[0].Records).To(BeEquivalentTo(2))

	writer.Produce(t, topic, 0, "aborted").Abort(t)
	kafka.ProduceRecords(t, []*kgo.Record{{Topic: topic, Key: []byte("tombstone")}})
	writer.Produce(t, topic, 0, "open")
	kafka.AddPartitions(t, topic, 1)
	kafka.Produce(t, topic, 1, "added")
	stream.Publishes(2)
	ns.Same(ns.Output("out"), "a\nb\nadded\n")

	writer.Commit(t)
	ns.Expect(stream.Publishes(3).Lag).To(HaveValue(BeZero()))
	ns.Same(ns.Output("out"), "a\nb\nadded\nopen\n")
}

func TestACompactedTopicIsReadToItsEnd(t *testing.T) {
	ns := harness.New(t)
	kafka := ns.StartKafka(kafkatest.Options{})
	topic := kafka.CreateTopic(t, 1, "cleanup.policy=compact")
	for _, pair := range []string{"first=kept", "a=1", "a=2", "b=1", "a=3", "b=2"} {
		key, _, _ := strings.Cut(pair, "=")
		kafka.ProduceRecords(t, []*kgo.Record{{Topic: topic, Key: []byte(key), Value: []byte(pair)}})
	}
	kafka.Compact(t)
	stream := ns.StartStream(quickly, relayOf(kafka.List(), topic, "maxRecordsPerBatch: 1"))
	stream.Await("caught up", func(status v1alpha1.StreamStatus) bool { return status.Batches > 0 && *status.Lag == 0 })
	ns.Eventually(func() string { return ns.Parts("out") }).Should(And(HavePrefix("first=kept\n"), HaveSuffix("a=3\nb=2\n"), Not(ContainSubstring("a=1"))))
}

func TestAStreamWaitsForItsTopicAndItsBrokers(t *testing.T) {
	ns := harness.New(t)
	kafka, topic := ns.StartKafka(kafkatest.Options{Brokers: 3}), kafkatest.TopicName()
	stream := ns.StartStream(quickly, relayOf(kafka.List(), topic, ""))
	awaitReason(stream, wire.ReasonUnknownTopic)
	kafka.CreateNamedTopic(t, topic, 2)
	kafka.Produce(t, topic, 0, "a")
	awaitLines(ns, "a")

	kafka.MoveLeaders(t, topic)
	kafka.Produce(t, topic, 1, "b")
	awaitLines(ns, "a", "b")

	kafka.Stop(t)
	awaitReason(stream, wire.ReasonBrokerUnavailable)
	kafka.Produce(t, topic, 0, "c")
	kafka.Resume(t)
	awaitLines(ns, "a", "b", "c")
	awaitReason(stream, "")
	expectNoFailedBatch(ns, stream)
}

func TestCredentialsRotateInMidStream(t *testing.T) {
	ns := harness.New(t)
	kafka := ns.StartKafka(kafkatest.Options{ClientCertificates: true, User: "reader"})
	topic := kafka.CreateTopic(t, 1)
	var want []string
	produce := func() {
		for range 3 {
			want = append(want, fmt.Sprint(len(want)))
			kafka.Produce(t, topic, 0, want[len(want)-1])
		}
	}
	produce()
	stream := ns.StartStream("every: 0s\nhistory: 100\ncheckpoint: pvc://data/checkpoint", relayOf(kafka.List(), topic, "secret: kafka, maxRecordsPerBatch: 1"))
	ns.Eventually(func() string { return ns.Parts("out") }).ShouldNot(BeEmpty())
	pod := stream.Pods()[0].UID
	for _, rotate := range []func(testing.TB){kafka.RotatePassword, kafka.RotateCertificates} {
		produce()
		rotate(t)
		awaitReason(stream, wire.ReasonBrokerRefused) // The old ones stop working before the Secret has the new.
		kafka.UpdateSecret()
		awaitLines(ns, want...)
		awaitReason(stream, "")
	}
	expectNoFailedBatch(ns, stream)
	ns.Expect(stream.Pods()).To(ContainElement(HaveField("UID", pod)))
}

func TestRecordsThatAreGoneStallTheStream(t *testing.T) {
	ns := harness.New(t)
	kafka := ns.StartKafka(kafkatest.Options{})
	topic := kafka.CreateTopic(t, 1)
	kafka.Produce(t, topic, 0, "before")
	stream := ns.StartStream(quickly, relayOf(kafka.List(), topic, "startAt: Latest"))
	suspended := func(meanwhile func()) {
		stream.Patch(`{"spec": {"suspend": true}}`)
		ns.Eventually(stream.Pods).Should(BeEmpty())
		meanwhile()
		stream.Patch(`{"spec": {"suspend": false}}`)
	}
	stream.Await("saw the topic", func(status v1alpha1.StreamStatus) bool { return status.Lag != nil })
	suspended(func() {
		kafka.Produce(t, topic, 0, "lost", "lost", "a")
		kafka.DeleteRecords(t, topic, 0, 3)
	})
	stream.Stalls(wire.ReasonOffsetsLost, "/0 (offsets 1 to 2)")
	stream.Request(v1alpha1.RequestSkip)
	stream.Publishes(1)

	suspended(func() {
		kafka.RecreateTopic(t, topic)
		kafka.Produce(t, topic, 0, "b", "c", "d", "e", "f")
	})
	stream.Stalls(wire.ReasonTopicReplaced, "made anew")
	stream.Request(v1alpha1.RequestSkip)
	stream.Publishes(2)
	ns.Same(ns.Parts("out"), "a\nb\nc\nd\ne\nf\n")
	ns.Expect(strings.Split(ns.Get("out/_FAILED"), "\n")).To(HaveExactElements(ContainSubstring("offsets 1 to 2"), ContainSubstring("made anew"), ""))
}

func TestSkippingABadRecordKeepsItsNeighbours(t *testing.T) {
	ns := harness.New(t)
	kafka := ns.StartKafka(kafkatest.Options{})
	topic := kafka.CreateTopic(t, 1)
	kafka.Produce(t, topic, 0, "a", "two\nlines", "c")
	stream := ns.StartStream(quickly, relayOf(kafka.List(), topic, ""))
	stream.Stalls(wire.ReasonBadInput, "offset 1")
	stream.Request(v1alpha1.RequestSkip)
	stream.Publishes(1)
	ns.Same(ns.Parts("out"), "a\nc\n")
	ns.Expect(ns.Get("out/_FAILED")).To(ContainSubstring("offset 1"))
}

func TestALargePartitionIsSplitAndALargeRecordRead(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes long")
	}
	ns := harness.New(t)
	kafka := ns.StartKafka(kafkatest.Options{})
	topic := kafka.CreateTopic(t, 2)
	many := strings.Fields(ns.Shell("seq 45000"))
	kafka.Produce(t, topic, 0, many...)
	large := strings.Repeat("x", 5<<20)
	kafka.ProduceRecords(t, kafkatest.Records(topic, 1, large), kgo.ProducerBatchCompression(kgo.ZstdCompression()))
	job := ns.Start(strings.Replace(relayOf(kafka.List(), topic, ""), onePod, "parallelism: 4\nslotsPerPod: 4\n", 1)).Succeeds()
	ns.Expect(job.Stage("new").Tasks).To(BeNumerically(">=", 4))
	ns.Same(ns.Output("out"), strings.Join(many, "\n")+"\n"+large+"\n")
}

func TestAStreamReadsKcatsMock(t *testing.T) {
	ns := harness.New(t)
	if ns.Local == nil {
		t.Skip("the mock listens only on loopback")
	}
	mock := kafkatest.StartKcatMock(t)
	var want []string
	var stream *harness.Stream
	for i, codec := range []string{"none", "gzip", "snappy", "lz4", "zstd"} {
		lines := ns.Shell(fmt.Sprintf("seq -f %s-%%g 300", codec))
		mock.Produce(t, "events", int32(i%4), lines, "-z", codec)
		if want = append(want, strings.Fields(lines)...); stream == nil {
			stream = ns.StartStream(quickly, relayOf(fmt.Sprintf("[%q]", mock.Brokers()[0]), "events", ""))
		}
		ns.Eventually(func() int { return len(strings.Fields(ns.Parts("out"))) }).Should(BeNumerically(">=", len(want)))
	}
	ns.SameLines(ns.Parts("out"), strings.Join(want, "\n")+"\n")
}

func TestAnIdleStreamWritesNothing(t *testing.T) {
	ns := harness.New(t)
	if ns.Local == nil {
		t.Skip("only a local cluster counts the operator's writes")
	}
	kafka := ns.StartKafka(kafkatest.Options{})
	topic := kafka.CreateTopic(t, 1)
	kafka.Produce(t, topic, 0, "a")
	var requests atomic.Int64
	kafka.Fake(t).ControlKey(kmsg.ListOffsets.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		requests.Add(1)
		return nil, nil, false
	})
	ns.StartStream(quickly, relayOf(kafka.List(), topic, "")).Publishes(1)
	// The batch's last writes may yet come. A Stream that wrote for each Look, or each second, would never be quiet for twenty Looks.
	ns.Eventually(func() bool {
		writes, files, enough := ns.Local.APIWrites(ns.Name), ns.Files(), requests.Load()+40
		ns.Eventually(requests.Load).Should(BeNumerically(">=", enough))
		return ns.Local.APIWrites(ns.Name) == writes && slices.Equal(ns.Files(), files)
	}).Should(BeTrue())
}
