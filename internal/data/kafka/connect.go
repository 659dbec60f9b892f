package kafka

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// firstCarefulMetadata is the first version that can ask about a topic without creating it.
const firstCarefulMetadata = 4

// connect sets c.client. If no seed answers it gives the first refusal, which says more than a broker that is down.
func (c *call) connect() (trouble error) {
	seeds := slices.Clone(c.source.GetBrokers())
	if len(seeds) == 0 {
		return wire.Fatalf(wire.ReasonNoInput, "topic %s has no brokers", c.source.GetTopic())
	}
	s, err := readSecret(c.clients.secretsDir, c.source.GetSecret())
	if err != nil {
		return err
	}
	if idle := c.clients.take(c.destination(), s); idle != nil {
		c.client = idle
		return nil
	}
	if c.client != nil { // The seed that answered last goes first, so that a silent one does not delay every try.
		i := slices.Index(seeds, c.client.seed)
		seeds[0], seeds[i] = seeds[i], seeds[0]
	}
	for _, seed := range seeds {
		err := c.connectTo(seed, s)
		if err == nil {
			return nil
		}
		if trouble == nil || reasonOf(err) == wire.ReasonBrokerRefused && reasonOf(trouble) != wire.ReasonBrokerRefused {
			trouble = err
		}
	}
	return trouble
}

func (c *call) connectTo(seed string, s secret) error {
	cl, err := newClient(seed, s)
	if err != nil {
		return err
	}
	var answer *kmsg.MetadataResponse
	c.await(seed, func() {
		answer, err = (&kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}}).RequestWith(c.ctx, cl)
	})
	if err == nil && len(answer.Brokers) == 0 {
		err = errNoCluster
	}
	if err != nil {
		defer cl.Close()
		return cl.explain(seed, err)
	}
	c.client, cl.createsTopics = cl, answer.Version < firstCarefulMetadata
	return nil
}
