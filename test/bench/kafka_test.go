//go:build e2e

package bench

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/test/kafkatest"
)

var kafkaRecords = flag.Int("records", 5_000_000, "how many records of 100 bytes TestKafka reads")

// TestKafka times a Stream's batch of a whole topic, from its Look to its publishing, beside kcat writing the same lines to a file.
func TestKafka(t *testing.T) {
	for name, codec := range map[string]kgo.CompressionCodec{"plain": kgo.NoCompression(), "lz4": kgo.Lz4Compression()} {
		t.Run(name, func(t *testing.T) {
			const partitions, lot = 4, 50_000
			ns := alone(t)
			kafka, random := ns.StartKafka(kafkatest.Options{}), rand.New(rand.NewPCG(1, 1))
			topic := kafka.CreateTopic(t, partitions)
			for i := range *kafkaRecords / lot {
				values := make([]string, lot)
				for n := range values {
					values[n] = fmt.Sprintf(`{"id":%09d,"page":"/products/%06d","user":"%016x","agent":"%-24s"}`, i*lot+n, random.IntN(1e6), random.Uint64(), "Mozilla/5.0")
				}
				kafka.ProduceRecords(t, kafkatest.Records(topic, int32(i%partitions), values...), kgo.ProducerBatchCompression(codec))
			}
			kcat := "kcat"
			if netns := os.Getenv("E2E_NETNS"); netns != "" {
				kcat = "nsenter --net=" + netns + " kcat"
			}
			var floors, batches times
			for range *rounds {
				reset(ns)
				// With its default queue, kcat pauses for a second each time that it is full.
				floors = append(floors, seconds(func() {
					ns.Shell(fmt.Sprintf(`%s -C -q -e -b %s -t %s -X queued.min.messages=10000000 -X queued.max.messages.kbytes=2000000 -X fetch.wait.max.ms=10 >floor; sync floor; echo done`,
						kcat, strings.Join(kafka.Brokers(), ","), topic))
				}))
				stream := ns.StartStream(backToBack, onePod+fmt.Sprintf(
					`steps: [{name: new, kafka: {brokers: %s, topic: %s}, write: {path: "pvc://data/out/data", append: true}}]`, kafka.List(), topic))
				report := stream.Await("had a batch", func(status v1alpha1.StreamStatus) bool { return status.Batches > 0 }).Recent[0]
				batches = append(batches, float64(report.Millis-report.WaitingMillis)/1000)
				stream.Delete()
				ns.Expect(ns.Shell(`sort out/data/part-* | cksum`)).To(Equal(ns.Shell(`sort floor | cksum; rm floor`)))
			}
			millions := float64(*kafkaRecords) / 1e6
			t.Logf("kcat %s, %.1f million a second; Millrace %s, %.1f million a second; ratio %.2f",
				floors, millions/floors.median(), batches, millions/batches.median(), batches.median()/floors.median())
		})
	}
}
