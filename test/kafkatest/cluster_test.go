package kafkatest

import (
	"net"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	. "github.com/onsi/gomega"
)

func TestTheHostIsAdvertisedAndNeedNotBeReachable(t *testing.T) {
	t.Setenv(envBrokers, "")
	g := NewWithT(t)
	var asked []string
	cluster := Start(t, Options{Host: "kafka.invalid", Brokers: 2, TLS: true, Listen: func(network, address string) (net.Listener, error) {
		asked = append(asked, address)
		return net.Listen(network, "127.0.0.1:0")
	}})
	g.Expect(asked).To(And(HaveLen(2), HaveEach(HavePrefix("kafka.invalid:"))))
	cluster.administer(t, func(admin *kadm.Client) error {
		brokers, err := admin.ListBrokers(t.Context())
		g.Expect(brokers).To(And(HaveLen(2), HaveEach(HaveField("Host", "kafka.invalid"))))
		return err
	})

	cluster.Stop(t)
	topic := cluster.CreateTopic(t, 1)
	cluster.Produce(t, topic, 0, "a", "b")
	g.Expect(cluster.Fake(t).PartitionInfo(topic, 0).HighWatermark).To(BeEquivalentTo(2))
	cluster.Resume(t)
	g.Expect(asked[2:]).To(Equal(cluster.Brokers()))
}

func TestAClusterFromTheEnvironmentIsUsedAndLeftClean(t *testing.T) {
	t.Setenv(envBrokers, "")
	outer, topic := Start(t, Options{Brokers: 2}), ""
	t.Setenv(envBrokers, strings.Join(outer.Brokers(), ","))
	t.Run("inner", func(t *testing.T) {
		cluster := Start(t, Options{})
		topic = cluster.CreateTopic(t, 1)
		cluster.Produce(t, topic, 0, "a")
		NewWithT(t).Expect(outer.Fake(t).PartitionInfo(topic, 0).HighWatermark).To(BeEquivalentTo(1))
		cluster.Stop(t)
		t.Error("Stop did not skip the test")
	})
	NewWithT(t).Expect(outer.Fake(t).TopicInfo(topic)).To(BeNil())
}
