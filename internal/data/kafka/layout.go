package kafka

import (
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// layout is what the cluster says of the topic right now.
type layout struct {
	// id is zero if the broker gives none.
	id      [16]byte
	leaders map[int32]leader
}

type leader struct {
	broker
	epoch int32
}

func (l layout) hexID() string {
	if l.id == [16]byte{} {
		return ""
	}
	return hex.EncodeToString(l.id[:])
}

func (t *Topic) partitionName(partition int32) string {
	return fmt.Sprintf("partition %d of topic %s", partition, t.source.GetTopic())
}

func (t *Topic) leaderOf(l layout, partition int32) (leader, error) {
	if found := l.leaders[partition]; found.address != "" {
		return found, nil
	}
	return leader{}, unavailable("%s has no leader: the brokers that hold it are down", t.partitionName(partition))
}

// withLayout is one try. It fails if the topic's id is known and is not wantID, which may be empty.
func (c *call) withLayout(wantID string, use func(layout) error) (err error) {
	if err := c.connect(); err != nil {
		return err
	}
	defer func() {
		// After trouble, what the client knows of the brokers may be stale.
		if reason := reasonOf(err); reason == "" || reason == wire.ReasonUnknownTopic {
			c.clients.put(c.destination(), c.client)
		} else {
			c.client.Close()
		}
	}()
	l, err := c.askLayout()
	if err != nil {
		return err
	}
	if id := l.hexID(); id != "" && wantID != "" && id != wantID {
		return wire.Fatalf(wire.ReasonTopicReplaced, "topic %s was deleted and made anew: its id was %s, and is now %s", c.source.GetTopic(), wantID, id)
	}
	return use(l)
}

func (c *call) askLayout() (layout, error) {
	name, request, seed := c.source.GetTopic(), kmsg.NewPtrMetadataRequest(), broker{c.client.SeedBrokers()[0], c.client.seed}
	if !c.client.createsTopics { // Otherwise it is asked for all its topics.
		request.Topics = []kmsg.MetadataRequestTopic{{Topic: &name}}
	}
	var answer *kmsg.MetadataResponse
	var err error
	if c.await(seed.address, func() { answer, err = request.RequestWith(c.ctx, seed) }); err != nil {
		return layout{}, c.client.explain(seed.address, err)
	}
	i := slices.IndexFunc(answer.Topics, func(t kmsg.MetadataResponseTopic) bool { return t.Topic != nil && *t.Topic == name })
	switch {
	case len(answer.Brokers) == 0:
		return layout{}, c.client.explain(seed.address, errNoCluster)
	case i < 0 || answer.Topics[i].ErrorCode == kerr.UnknownTopicOrPartition.Code:
		return layout{}, hindrance{wire.ReasonUnknownTopic, fmt.Sprintf("there is no topic %s at %s", name, c.destination().brokers)}
	case answer.Topics[i].ErrorCode == kerr.InvalidTopicException.Code:
		return layout{}, wire.Fatalf(wire.ReasonNoInput, "%q cannot be the name of a topic", name)
	}
	topic, brokers := answer.Topics[i], map[int32]broker{}
	for _, b := range answer.Brokers {
		brokers[b.NodeID] = c.client.broker(b)
	}
	l := layout{id: topic.TopicID, leaders: make(map[int32]leader, len(topic.Partitions))}
	for _, p := range topic.Partitions {
		l.leaders[p.Partition] = leader{brokers[p.Leader], p.LeaderEpoch}
	}
	return l, codeTrouble(seed.address, "topic "+name, topic.ErrorCode)
}
