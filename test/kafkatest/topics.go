package kafkatest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
)

// TopicName returns a name that no topic has, on a real cluster too.
func TopicName() string { return "topic-" + strings.ToLower(rand.Text()[:10]) }

// CreateTopic creates a topic and returns its name. Each setting is like "cleanup.policy=compact".
func (c *Cluster) CreateTopic(t testing.TB, partitions int, settings ...string) string {
	t.Helper()
	topic := TopicName()
	c.CreateNamedTopic(t, topic, partitions, settings...)
	return topic
}

// CreateNamedTopic is for a name from [TopicName] that has been handed out already.
func (c *Cluster) CreateNamedTopic(t testing.TB, topic string, partitions int, settings ...string) {
	t.Helper()
	configs := map[string]*string{"max.message.bytes": new(fmt.Sprint(maxBatchBytes))}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		configs[name] = &value
	}
	c.administer(t, func(admin *kadm.Client) error {
		_, err := admin.CreateTopic(t.Context(), int32(partitions), -1, configs, topic)
		return err
	})
	if c.fake == nil {
		t.Cleanup(func() {
			c.administer(t, func(admin *kadm.Client) error {
				_, err := admin.DeleteTopic(context.Background(), topic) // The test's context has ended.
				return err
			})
		})
	}
}

// AddPartitions adds so many.
func (c *Cluster) AddPartitions(t testing.TB, topic string, count int) {
	t.Helper()
	c.administer(t, func(admin *kadm.Client) error {
		added, err := admin.CreatePartitions(t.Context(), count, topic)
		return errors.Join(err, added.Error())
	})
}

// DeleteRecords moves the start of a partition's log to offset, as retention does.
func (c *Cluster) DeleteRecords(t testing.TB, topic string, partition int32, offset int64) {
	t.Helper()
	var starts kadm.Offsets
	starts.AddOffset(topic, partition, offset, -1)
	c.administer(t, func(admin *kadm.Client) error {
		deleted, err := admin.DeleteRecords(t.Context(), starts)
		return errors.Join(err, deleted.Error())
	})
}

// RecreateTopic replaces a topic with an empty one that has another id, and as many partitions.
func (c *Cluster) RecreateTopic(t testing.TB, topic string) {
	t.Helper()
	partitions := len(c.Fake(t).PartitionInfos(topic))
	must(t, c.fake.DeleteTopic(topic))
	c.CreateNamedTopic(t, topic, partitions)
}

// Compact compacts each topic that has "cleanup.policy=compact", except for its last batch. Records with no key go.
// Unlike Kafka, kfake then moves the log's start to the first batch that is left.
func (c *Cluster) Compact(t testing.TB) {
	t.Helper()
	c.Fake(t).Compact()
}

// MoveLeaders gives each partition of a topic to the next broker.
func (c *Cluster) MoveLeaders(t testing.TB, topic string) {
	t.Helper()
	for _, p := range c.Fake(t).PartitionInfos(topic) {
		must(t, c.fake.MoveTopicPartition(topic, p.Partition, (p.Leader+1)%int32(len(c.brokers))))
	}
}
