package kafka

import (
	"context"
	"net"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/test/kafkatest"
)

// together runs cases all at once. They only wait, so the limit on parallel tests would just slow them.
func together[T any](t *testing.T, cases map[string]T, run func(*testing.T, T)) {
	done := make(chan bool)
	for name, c := range cases {
		go func() { done <- t.Run(name, func(t *testing.T) { run(t, c) }) }()
	}
	for range cases {
		<-done
	}
}

func TestABrokerThatIsDownIsWaitedFor(t *testing.T) {
	t.Parallel()
	cluster, topic, r := start(t, kafkatest.Options{}, 1)
	cluster.Produce(t, topic, 0, "a")
	e := r.extent()
	cluster.Stop(t)
	result := r.readLater(e)
	down := "BrokerUnavailable: broker " + cluster.Brokers()[0] + " is unavailable: connection refused"
	r.Eventually(r.reported).Should(Equal([]string{down}))
	cluster.Resume(t)
	r.Eventually(result).Should(Receive(Equal("a\n")))
	r.Expect(r.reported()).To(Equal([]string{down, "over"}))
	r.Expect(r.stats.WaitedNanos.Load()).To(BeNumerically(">", grace))
}

func TestASilentBrokerIsReportedAndTheWaitEndsWithItsContext(t *testing.T) {
	t.Parallel()
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = silent.Close() })
	r := newReader(t, []string{silent.Addr().String()}, "clicks")
	r.clients.silenceGrace = silenceGrace
	var cancel context.CancelFunc
	r.ctx, cancel = context.WithCancel(r.ctx)
	defer cancel()
	result := r.readLater(span(0, 1))
	r.Eventually(r.reported, answerTimeout/3).Should(HaveExactElements(And(HavePrefix("BrokerUnavailable"), HaveSuffix(causeSilent))))
	cancel()
	r.Eventually(result, answerTimeout/3).Should(Receive(Equal("error: context canceled")))
}

func TestOneLiveSeedIsEnough(t *testing.T) {
	dead := kafkatest.Start(t, kafkatest.Options{})
	cluster, topic, r := start(t, kafkatest.Options{}, 1)
	dead.Stop(t)
	cluster.Produce(t, topic, 0, "a")
	r.source.Brokers = append(dead.Brokers(), cluster.Brokers()...)
	r.Expect(r.read(r.extent())).To(Equal("a\n"))
	r.Expect(r.reported()).To(BeEmpty())
}

func TestAMissingTopicIsNeverCreated(t *testing.T) {
	t.Parallel()
	together(t, map[string]bool{"awaited": true, "fatal": false}, func(t *testing.T, await bool) {
		cluster, topic := kafkatest.Start(t, kafkatest.Options{Fake: []kfake.Opt{kfake.AllowAutoTopicCreation()}}), kafkatest.TopicName()
		r := newReader(t, cluster.Brokers(), topic)
		if r.awaitTopic = await; !await {
			_, err := r.Extent(r.ctx)
			r.Expect(err).To(beFatal(wire.ReasonNoInput, "no topic "+topic))
			return
		}
		result := r.readLater(span(0, 1))
		r.Eventually(r.reported).Should(HaveExactElements(HavePrefix("UnknownTopic: there is no topic " + topic)))
		cluster.CreateNamedTopic(t, topic, 1)
		cluster.Produce(t, topic, 0, "a")
		r.Eventually(result).Should(Receive(Equal("a\n")))
	})
}

func TestDeniedAccessIsWaitedOut(t *testing.T) {
	t.Parallel()
	together(t, map[string]kmsg.Key{"describe": kmsg.Metadata, "read": kmsg.Fetch}, func(t *testing.T, key kmsg.Key) {
		cluster, topic, r := start(t, kafkatest.Options{}, 1)
		cluster.Produce(t, topic, 0, "a")
		denial := cluster.Fake(t).Fault(kfake.Fault{Keys: []kmsg.Key{key}, Err: kerr.TopicAuthorizationFailed, Count: -1})
		result := r.readLater(span(0, 1))
		r.Eventually(r.reported).Should(HaveExactElements(MatchRegexp("^BrokerRefused: .* denies access to .*" + topic)))
		denial.Remove()
		r.Eventually(result).Should(Receive(Equal("a\n")))
	})
}

func TestConnectionsAreReusedUntilTheSecretChanges(t *testing.T) {
	cluster, topic, r := start(t, kafkatest.Options{TLS: true, User: "ann"}, 1)
	cluster.Produce(t, topic, 0, numbered(30_000)...)
	connections := func() []int { accepted, open := cluster.Connections(t); return []int{accepted, open} }
	for i := range int64(20) {
		r.Expect(r.read(r.extent())).NotTo(BeEmpty())
		r.Expect(r.FirstRecord(r.ctx, "", Range{0, i, 30_000})).To(Equal(i))
	}
	r.Expect(connections()).To(Equal([]int{3, 3}), "one each for the layout, offsets and fetches")

	secret := cluster.Secret()
	secret[keyMechanism] = []byte("scram-sha-512")
	r.mount(secret)
	r.Expect(r.read(r.extent())).NotTo(BeEmpty())
	r.Eventually(connections).Should(Equal([]int{6, 3}))
}

func TestCallsMayOverlap(t *testing.T) {
	cluster, topic, r := start(t, kafkatest.Options{}, 1)
	values := numbered(30_000)
	cluster.Produce(t, topic, 0, values...)
	e := r.extent()
	for _, result := range []chan string{r.readLater(e), r.readLater(e), r.readLater(e)} {
		r.Eventually(result).Should(Receive(beText(lines(values...))))
	}
}
