package kafka

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/test/kafkatest"
)

func TestLinesAreValuesUntouched(t *testing.T) {
	cluster, topic, r := start(t, kafkatest.Options{}, 1)
	records := kafkatest.Records(topic, 0, "a\tb\\", "ended\n", "", "tombstone", "\n", "\xff\x00\r\n", "two\nlines", "twice\n\n")
	records[3].Value = nil
	records[0].Headers = []kgo.RecordHeader{{Key: "h", Value: []byte("x")}}
	cluster.ProduceRecords(t, records)
	r.Expect(r.read(span(0, 6))).To(Equal("a\tb\\\nended\n\n\n\xff\x00\r\n"))
	r.Expect(r.stats.Records.Load()).To(BeEquivalentTo(5))
	r.Expect(r.copyTo(io.Discard, span(0, 8))).To(beFatal(wire.ReasonBadInput, "offset 6 of partition 0", "Envelope"))
	r.Expect(r.copyTo(io.Discard, span(7, 8))).To(beFatal(wire.ReasonBadInput, "offset 7 of partition 0"))
}

func TestEnvelopes(t *testing.T) {
	cluster, topic, r := start(t, kafkatest.Options{}, 2)
	r.source.Format = wire.Kafka_FORMAT_ENVELOPE
	at := time.Date(2026, 3, 4, 6, 6, 7, 0, time.FixedZone("", 3600))
	cluster.ProduceRecords(t, []*kgo.Record{
		{Topic: topic, Partition: 1, Timestamp: at, Value: []byte("<é&\"\\\n\x01>")},
		{Topic: topic, Partition: 1, Timestamp: at.Add(80 * time.Millisecond), Key: []byte{}},
		{Topic: topic, Partition: 1, Timestamp: at, Key: []byte{0xff}, Value: []byte{0xc3}},
	})
	r.Expect(r.read(r.extent())).To(Equal(lines(
		`{"partition":1,"offset":0,"timestamp":"2026-03-04T05:06:07.000Z","key":null,"value":"<é&\"\\\n\u0001>"}`,
		`{"partition":1,"offset":1,"timestamp":"2026-03-04T05:06:07.080Z","key":"","value":null}`,
		`{"partition":1,"offset":2,"timestamp":"2026-03-04T05:06:07.000Z","keyBase64":"/w==","valueBase64":"ww=="}`,
	)))
}

func TestLargeFieldsSurviveAnEnvelope(t *testing.T) {
	cluster, topic, r := start(t, kafkatest.Options{}, 1)
	var ascii []byte
	for c := range byte(128) {
		ascii = append(ascii, c)
	}
	key, value := bytes.Repeat([]byte{0xff, 1}, 200_000), strings.Repeat(string(ascii)+"€", 5000)
	cluster.ProduceRecords(t, []*kgo.Record{{Topic: topic, Key: key, Value: []byte(value)}, {Topic: topic, Key: key, Value: []byte{}}, {Topic: topic, Key: key}})
	r.Expect(r.read(span(1, 3))).To(Equal("\n"))

	r.source.Format = wire.Kafka_FORMAT_ENVELOPE
	line, err := r.read(span(0, 1))
	r.Expect(err).NotTo(HaveOccurred())
	var got struct {
		KeyBase64 []byte
		Value     string
	}
	r.Expect(json.Unmarshal([]byte(line), &got)).To(Succeed())
	r.Expect(string(got.KeyBase64)).To(beText(string(key)))
	r.Expect(got.Value).To(beText(value))
}

func TestAnEnvelopesLimitCountsItsEscapes(t *testing.T) {
	const frame = len(`{"partition":0,"offset":0,"timestamp":"1970-01-01T00:00:00.000Z","key":null,"value":""}`)
	g, room := NewWithT(t), wire.MaxRecordBytes-frame
	value := append(make([]byte, room/6), strings.Repeat("x", room%6)...)
	g.Expect(envelopeFlaw(0, &kgo.Record{Value: value})).To(BeEmpty())
	g.Expect(envelopeFlaw(0, &kgo.Record{Value: append(value, 'x')})).To(Equal(flawTooLarge))
}

func TestTheLargestRecordIsReadAndLargerOnesAreNamed(t *testing.T) {
	cluster, topic, r := start(t, kafkatest.Options{}, 1)
	huge := bytes.Repeat([]byte("x"), 120<<20)
	// They are compressed, to spare the broker's memory.
	for _, values := range [][][]byte{{huge[:wire.MaxRecordBytes]}, {huge[:wire.MaxRecordBytes+1]}, {[]byte("a"), huge, []byte("b")}} {
		var records []*kgo.Record
		for _, value := range values {
			records = append(records, &kgo.Record{Topic: topic, Value: value})
		}
		cluster.ProduceRecords(t, records, kgo.ProducerBatchCompression(kgo.ZstdCompression()))
	}
	r.Expect(r.copyTo(io.Discard, span(0, 1))).To(Succeed())
	r.Expect(r.stats.Bytes.Load()).To(BeEquivalentTo(wire.MaxRecordBytes + 1))
	r.Expect(r.copyTo(io.Discard, span(1, 2))).To(beFatal(wire.ReasonBadInput, "offset 1 of partition 0", "64 MiB"))
	r.Expect(r.copyTo(io.Discard, span(2, 5))).To(beFatal(wire.ReasonBadInput, "offset 3 of partition 0", "64 MiB"))
	r.Expect(r.read(span(2, 3))).To(Equal("a\n"))
	r.Expect(r.read(span(4, 5))).To(Equal("b\n"))
}
