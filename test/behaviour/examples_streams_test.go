package behaviour

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/millrace-dev/millrace/test/harness"
	"github.com/millrace-dev/millrace/test/kafkatest"
)

func checkArrivals(_ *testing.T, ns *harness.Namespace, manifest string) {
	ns.Drop("inbox/a.log", "ERROR one\nfine\n")
	ns.Apply(manifest)
	stream := ns.Stream("arrivals")
	stream.Publishes(1)
	ns.Drop("inbox/b.log", "fine\r\nERROR two")
	stream.Publishes(2)
	ns.Same(ns.Output("errors"), "ERROR one\nERROR two\n")
}

// onTopic points an example at a topic of the test's own.
func onTopic(manifest string, kafka *harness.Kafka, topic string) string {
	return strings.Replace(manifest, `["kafka:9092"], topic: clicks`, kafka.List()+", topic: "+topic, 1)
}

func checkClicks(t *testing.T, ns *harness.Namespace, manifest string) {
	kafka := ns.StartKafka(kafkatest.Options{})
	topic := kafka.CreateTopic(t, 2)
	kafka.Produce(t, topic, 0, "/home ada", "/cart ada")
	kafka.Produce(t, topic, 1, "/home bo")
	ns.Apply(onTopic(manifest, kafka, topic))
	stream := ns.Stream("clicks")
	stream.Publishes(1)
	kafka.Produce(t, topic, 1, "/home cy", "/help cy")
	stream.Publishes(2)
	ns.SameLines(ns.Output("totals"), "/home\t3\n/cart\t1\n/help\t1\n")
}

// checkNightly starts the example in the past, so that two nights are due.
func checkNightly(_ *testing.T, ns *harness.Namespace, manifest string) {
	paris, err := time.LoadLocation("Europe/Paris")
	ns.Must(err)
	year, month, day := time.Now().In(paris).Add(-3 * time.Hour).Date()
	night := func(ago int) time.Time { return time.Date(year, month, day-ago, 1, 0, 0, 0, paris) }
	for ago, lines := range []string{"a\n", "a\nb\n", "a\nb\nc\n"} {
		ns.Put("logs/"+night(ago).Format(time.DateOnly)+"/web.log", lines)
	}
	ns.Apply(strings.Replace(manifest, "spec:\n", "spec:\n  startTime: "+night(1).Format(time.RFC3339)+"\n", 1))
	for ago, count := range map[int]string{2: "3\n", 1: "2\n"} {
		ns.Eventually(func() string { return ns.Parts("reports/" + night(ago).Format(time.DateOnly)) }).Should(Equal(count))
	}
}

func checkTopic(t *testing.T, ns *harness.Namespace, manifest string) {
	kafka := ns.StartKafka(kafkatest.Options{TLS: true, User: "reader"})
	topic := kafka.CreateTopic(t, 2)
	kafka.Produce(t, topic, 1, "two\nlines", "b")
	kafka.Produce(t, topic, 0, "a")
	ns.Apply(onTopic(manifest, kafka, topic)).Succeeds()
	var got []string
	for line := range strings.Lines(ns.Output("clicks")) {
		var record struct {
			Partition, Offset int
			Value             string
		}
		ns.Must(json.Unmarshal([]byte(line), &record))
		got = append(got, fmt.Sprint(record.Partition, record.Offset, " ", record.Value))
	}
	ns.Expect(got).To(Equal([]string{"0 0 a", "1 0 two\nlines", "1 1 b"}))
}
