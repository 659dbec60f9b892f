// Package kafkatest gives tests a Kafka cluster. [Start] runs franz-go's kfake in the test's process,
// and [StartKcatMock] runs librdkafka's mock, as a second implementation.
//
// If $E2E_KAFKA lists brokers, separated by commas, Start uses those instead, in plain text and with no login.
// A test that needs what only kfake can do is then skipped.
package kafkatest

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"
)

const (
	envBrokers = "E2E_KAFKA"
	// The package's own clients log in as this user, whose password never changes.
	adminUser, adminPassword = "kafkatest", "kafkatest"
	maxBatchBytes            = 256 << 20
)

// Options describe a cluster. The zero value is one broker on loopback, in plain text and with no login.
type Options struct {
	// Host is where the brokers listen, and what they advertise. The default is 127.0.0.1.
	Host string
	// Listen replaces net.Listen. The test's process need not be able to dial what it returns.
	Listen  func(network, address string) (net.Listener, error)
	Brokers int

	// TLS makes the brokers speak it. ClientCertificates does too, and has them ask clients for a certificate.
	TLS, ClientCertificates bool
	// User, if set, must log in. Password has a default, and that of Mechanism is SCRAM-SHA-512.
	User, Password, Mechanism string

	// Fake is passed on to kfake.
	Fake []kfake.Opt
}

// Cluster is a running cluster. Its methods fail the test that they are given if they cannot do their work.
type Cluster struct {
	brokers []string
	// fake is nil for a real cluster.
	fake  *kfake.Cluster
	gates []*gate

	serverTLS atomic.Pointer[tls.Config]
	mu        sync.Mutex
	secret    map[string][]byte
	options   Options
}

// Start returns a cluster that lasts as long as the test.
func Start(t testing.TB, options Options) *Cluster {
	t.Helper()
	options.Host, options.TLS = cmp.Or(options.Host, "127.0.0.1"), options.TLS || options.ClientCertificates
	if options.Listen == nil {
		options.Listen = net.Listen
	}
	c := &Cluster{options: options, secret: map[string][]byte{}}
	if brokers := os.Getenv(envBrokers); brokers != "" {
		if c.brokers = strings.Split(brokers, ","); options.TLS || options.User != "" || len(options.Fake) > 0 {
			c.needFake(t)
		}
		return c
	}
	fakeOptions := []kfake.Opt{
		kfake.NumBrokers(max(options.Brokers, 1)), kfake.ListenFn(c.addGate),
		kfake.BrokerConfigs(map[string]string{"message.max.bytes": fmt.Sprint(maxBatchBytes)}),
	}
	if options.User != "" {
		mechanism, password := cmp.Or(options.Mechanism, "SCRAM-SHA-512"), cmp.Or(options.Password, "first-password")
		c.secret["mechanism"], c.secret["username"], c.secret["password"] = []byte(mechanism), []byte(options.User), []byte(password)
		fakeOptions = append(fakeOptions, kfake.EnableSASL(),
			kfake.Superuser("PLAIN", adminUser, adminPassword), kfake.User(mechanism, options.User, password))
	}
	if options.TLS {
		c.issueCertificates(t)
	}
	fake, err := kfake.NewCluster(append(fakeOptions, options.Fake...)...)
	must(t, err)
	t.Cleanup(fake.Close)
	c.fake = fake
	return c
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (c *Cluster) needFake(t testing.TB) {
	t.Helper()
	if c.fake == nil {
		t.Skipf("this needs kfake, and $%s names a real cluster", envBrokers)
	}
}

func (c *Cluster) addGate(_, _ string) (net.Listener, error) {
	g, err := newGate(c.options.Host, c.options.Listen, &c.serverTLS)
	if err != nil {
		return nil, err
	}
	c.gates, c.brokers = append(c.gates, g), append(c.brokers, g.address)
	return g, nil
}

// Brokers returns each broker's host and port.
func (c *Cluster) Brokers() []string { return slices.Clone(c.brokers) }

// Fake returns kfake itself, for injecting faults.
func (c *Cluster) Fake(t testing.TB) *kfake.Cluster {
	t.Helper()
	c.needFake(t)
	return c.fake
}

// Stop closes every broker's port and connections. The Cluster's own methods still work.
func (c *Cluster) Stop(t testing.TB) {
	t.Helper()
	c.needFake(t)
	for _, g := range c.gates {
		g.shut()
	}
}

// Resume undoes Stop, with the same ports and records.
func (c *Cluster) Resume(t testing.TB) {
	t.Helper()
	c.needFake(t)
	for _, g := range c.gates {
		must(t, g.open())
	}
}

// Disconnect closes every client's connections.
func (c *Cluster) Disconnect(t testing.TB) {
	t.Helper()
	c.needFake(t)
	for _, g := range c.gates {
		g.disconnect()
	}
}

// Connections counts those of clients: all so far, and those that are still open.
func (c *Cluster) Connections(t testing.TB) (accepted, open int) {
	t.Helper()
	c.needFake(t)
	for _, g := range c.gates {
		g.mu.Lock()
		accepted, open = accepted+g.accepted, open+len(g.conns)
		g.mu.Unlock()
	}
	return accepted, open
}

// client must be closed. It reaches kfake through memory.
func (c *Cluster) client(t testing.TB, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	base := []kgo.Opt{kgo.SeedBrokers(c.brokers...), kgo.DisableClientMetrics()}
	if c.fake != nil {
		base = append(base, kgo.Dialer(func(ctx context.Context, _, address string) (net.Conn, error) {
			if i := slices.Index(c.brokers, address); i >= 0 {
				return c.gates[i].dialInside(ctx)
			}
			return nil, fmt.Errorf("%s is none of the brokers", address)
		}))
	}
	if c.options.User != "" {
		base = append(base, kgo.SASL(plain.Auth{User: adminUser, Pass: adminPassword}.AsMechanism()))
	}
	client, err := kgo.NewClient(append(base, options...)...)
	must(t, err)
	return client
}

func (c *Cluster) administer(t testing.TB, do func(*kadm.Client) error) {
	t.Helper()
	client := c.client(t)
	defer client.Close()
	must(t, do(kadm.NewClient(client)))
}
