package kafka

import (
	"context"
	"crypto/tls"
	"maps"
	"net"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
)

const (
	connectTimeout = 10 * time.Second
	// answerTimeout is that of Kafka's own client.
	answerTimeout = 30 * time.Second
	// maxBatchBytes bounds a batch, packed or not. It is below what a TLS alert would claim if read as a length.
	maxBatchBytes = 256 << 20
)

// A client serves one call at a time, since a broker answers a connection's fetches in turn.
type client struct {
	*kgo.Client
	credentials
	// seed is the one broker that is asked about the cluster.
	seed   string
	secret secret
	// createsTopics is set if the broker is so old that to ask about a topic would create it.
	createsTopics bool
	// lastKey is that of the last request, or dialing. It tells what a broker meant by hanging up.
	lastKey atomic.Int32
}

const dialing = -1

func newClient(seed string, s secret) (cl *client, err error) {
	cl = &client{seed: seed, secret: s}
	if cl.credentials, err = s.credentials(); err != nil {
		return nil, err
	}
	// librdkafka's mock garbles later versions of these two, and they add nothing that is needed.
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(kmsg.ApiVersions.Int16(), 2)
	versions.SetMaxKeyVersion(kmsg.ListOffsets.Int16(), 3)
	options := []kgo.Opt{
		kgo.SeedBrokers(seed), kgo.ClientID("millrace"), kgo.DisableClientMetrics(), kgo.Dialer(cl.dial), kgo.WithHooks(cl),
		kgo.RequestTimeoutOverhead(answerTimeout), kgo.BrokerMaxReadBytes(maxBatchBytes), kgo.MaxDecompressBatchBytes(maxBatchBytes),
		kgo.MaxVersions(versions),
		kgo.RequestRetries(0), // A call retries by itself, to report what it waits for.
	}
	if cl.login != nil {
		options = append(options, kgo.SASL(cl.login))
	}
	if cl.Client, err = kgo.NewClient(options...); err != nil {
		return nil, unreachable(seed, err.Error())
	}
	return cl, nil
}

func (cl *client) dial(ctx context.Context, network, address string) (net.Conn, error) {
	cl.lastKey.Store(dialing)
	dialer := &net.Dialer{Timeout: connectTimeout}
	if cl.tls == nil {
		return dialer.DialContext(ctx, network, address)
	}
	return (&tls.Dialer{NetDialer: dialer, Config: cl.tls}).DialContext(ctx, network, address)
}

// OnBrokerWrite is a hook of kgo's.
func (cl *client) OnBrokerWrite(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, _ error) {
	cl.lastKey.Store(int32(key))
}

// A broker has no address if it is down.
type broker struct {
	*kgo.Broker
	address string
}

func (cl *client) broker(b kmsg.MetadataResponseBroker) broker {
	return broker{cl.Broker(int(b.NodeID)), net.JoinHostPort(b.Host, strconv.Itoa(int(b.Port)))}
}

// destination is what sources must have in common to share a client.
type destination struct{ brokers, secret string }

func (t *Topic) destination() destination {
	return destination{strings.Join(t.source.GetBrokers(), ","), t.source.GetSecret()}
}

// take returns an idle client that was made with this version of the Secret, or nil.
func (c *Clients) take(d destination, s secret) *client {
	c.mu.Lock()
	defer c.mu.Unlock()
	for n := len(c.idle[d]); n > 0; n-- {
		cl := c.idle[d][n-1]
		if c.idle[d] = c.idle[d][:n-1]; maps.Equal(cl.secret.values, s.values) {
			return cl
		}
		cl.Close()
	}
	return nil
}

// put keeps a client for good. kgo closes its connections when they have been idle for half a minute or so.
func (c *Clients) put(d destination, cl *client) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.idle[d] = append(c.idle[d], cl)
}
