package kafka

import (
	"encoding/hex"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// firstCarefulMetadata is the first version that can ask about a topic without creating it.
const firstCarefulMetadata = 4

// layout is what the cluster says of the topic right now.
type layout struct {
	// id is zero if the broker gives none.
	id      [16]byte
	leaders map[int32]leader
}

// leader has no address while its partition has none.
type leader struct {
	address string
	epoch   int32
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

// layout fails if the topic's id is known and is not wantID, which may be empty.
func (c *call) layout(wantID string) (layout, error) {
	l, err := c.askSeeds()
	if id := l.hexID(); err == nil && id != "" && wantID != "" && id != wantID {
		err = wire.Fatalf(wire.ReasonTopicReplaced, "topic %s was deleted and made anew: its id was %s, and is now %s", c.source.GetTopic(), wantID, id)
	}
	return l, err
}

// askSeeds takes the first answer. Without one it gives the first refusal, which says more than a broker that is down.
func (c *call) askSeeds() (l layout, trouble error) {
	seeds := slices.Clone(c.source.GetBrokers())
	if len(seeds) == 0 {
		return l, wire.Fatalf(wire.ReasonNoInput, "topic %s has no brokers", c.source.GetTopic())
	}
	// One that has answered lately goes first, so that a silent one does not delay every call.
	if i := slices.IndexFunc(seeds, func(seed string) bool { return c.clients.idle.has(c.endpoint(seed)) }); i > 0 {
		seeds[0], seeds[i] = seeds[i], seeds[0]
	}
	for _, seed := range seeds {
		err := c.withConn(seed, func(broker *conn) (err error) {
			l, err = c.askLayout(broker)
			return err
		})
		reason := reasonOf(err)
		if reason == "" || reason == wire.ReasonUnknownTopic {
			return l, err
		}
		if trouble == nil || reason == wire.ReasonBrokerRefused && reasonOf(trouble) != reason {
			trouble = err
		}
	}
	return l, trouble
}

func (c *call) askLayout(broker *conn) (layout, error) {
	name, request := c.source.GetTopic(), kmsg.NewPtrMetadataRequest()
	if broker.offered[kmsg.Metadata.Int16()].max >= firstCarefulMetadata { // An older broker is asked for all its topics.
		request.Topics = []kmsg.MetadataRequestTopic{{Topic: &name}}
	}
	var answer kmsg.MetadataResponse
	if err := broker.ask(request, &answer); err != nil {
		return layout{}, err
	}
	i := slices.IndexFunc(answer.Topics, func(t kmsg.MetadataResponseTopic) bool { return t.Topic != nil && *t.Topic == name })
	switch {
	case len(answer.Brokers) == 0:
		return layout{}, unreachable(broker.address, "it has not yet joined its cluster")
	case i < 0 || answer.Topics[i].ErrorCode == kerr.UnknownTopicOrPartition.Code:
		return layout{}, hindrance{wire.ReasonUnknownTopic, fmt.Sprintf("there is no topic %s at %s", name, strings.Join(c.source.GetBrokers(), ","))}
	case answer.Topics[i].ErrorCode == kerr.InvalidTopicException.Code:
		return layout{}, wire.Fatalf(wire.ReasonNoInput, "%q cannot be the name of a topic", name)
	}
	topic := answer.Topics[i]
	addresses := make(map[int32]string, len(answer.Brokers))
	for _, b := range answer.Brokers {
		addresses[b.NodeID] = net.JoinHostPort(b.Host, strconv.Itoa(int(b.Port)))
	}
	l := layout{id: topic.TopicID, leaders: make(map[int32]leader, len(topic.Partitions))}
	for _, p := range topic.Partitions {
		l.leaders[p.Partition] = leader{addresses[p.Leader], p.LeaderEpoch}
	}
	return l, codeTrouble(broker.address, "topic "+name, topic.ErrorCode)
}
