package local

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/config"
	"github.com/millrace-dev/millrace/internal/cli/local/controlplane"
	"github.com/millrace-dev/millrace/internal/operator"
)

// runnerImage is never pulled.
const runnerImage = "millrace:local"

// operatorHost is the state that is kept across the operator's restarts.
type operatorHost struct {
	admission *admission
	options   operator.Options
	ca        []byte

	killMu sync.Mutex
	// kill is nil while the operator is down.
	kill func()

	writesMu sync.Mutex
	writes   map[string]int
}

func (c *Cluster) startOperator(ctx context.Context) error {
	address, err := controlplane.FreeAddress()
	if err != nil {
		return err
	}
	options := operator.DefaultOptions()
	options.Namespace, options.RunnerImage = config.Namespace, runnerImage
	options.ListenAddress, options.AdvertiseAddress = address, address
	if options.APIAddress, err = controlplane.FreeAddress(); err != nil {
		return err
	}
	options.HealthAddress, options.MetricsAddress = "", ""
	options.LeaderElection, options.Installation = false, c.installation()
	options.Log = c.options.Log.WithName("operator")
	if c.options.Operator != nil {
		c.options.Operator(&options)
	}
	c.operator = &operatorHost{options: options, writes: map[string]int{}, admission: &admission{claims: c.options.Claims, nodes: c.Nodes(), announce: c.options.Announce}}
	c.StartOperator()
	c.undo = append(c.undo, func() error {
		c.KillOperator()
		return nil
	})

	err = c.await(ctx, func(ctx context.Context) (bool, error) {
		var published corev1.ConfigMap
		err := c.Client.Get(ctx, client.ObjectKey{Namespace: config.Namespace, Name: operator.CAConfigMap}, &published)
		c.operator.ca = []byte(published.Data[operator.CAKey])
		return len(c.operator.ca) > 0, client.IgnoreNotFound(err)
	})
	if err != nil {
		return fmt.Errorf("starting the operator: %w", err)
	}
	return nil
}

// StartOperator starts the operator, with an empty memory, unless it is running. It has the rights
// that it has on a real cluster.
func (c *Cluster) StartOperator() {
	host := c.operator
	host.killMu.Lock()
	defer host.killMu.Unlock()
	if host.kill != nil {
		return
	}
	var dead atomic.Bool
	restConfig := c.plane.ManagerConfig()
	restConfig.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return &operatorTransport{next: next, host: host, dead: &dead}
	})
	stop := c.background("operator", func(ctx context.Context) error { return operator.Run(ctx, restConfig, host.options) })
	host.kill = func() {
		dead.Store(true)
		stop()
	}
}

// KillOperator stops the operator with no chance of a last write to the API.
func (c *Cluster) KillOperator() {
	host := c.operator
	host.killMu.Lock()
	defer host.killMu.Unlock()
	if host.kill != nil {
		host.kill()
		host.kill = nil
	}
}

// OperatorAddress is the host:port that runners and stores dial.
func (c *Cluster) OperatorAddress() string { return c.operator.options.AdvertiseAddress }

// CA is the PEM certificate that the operator's and the stores' certificates chain to.
func (c *Cluster) CA() []byte { return c.operator.ca }

// APIWrites counts the operator's requests, other than reads, for objects in a namespace.
func (c *Cluster) APIWrites(namespace string) int {
	c.operator.writesMu.Lock()
	defer c.operator.writesMu.Unlock()
	return c.operator.writes[namespace]
}

// operatorTransport counts the writes of one run of the operator, and fails all its requests once it is killed.
type operatorTransport struct {
	next http.RoundTripper
	host *operatorHost
	dead *atomic.Bool
}

// RoundTrip implements http.RoundTripper.
func (t *operatorTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if t.dead.Load() {
		return nil, errors.New("the operator has been killed")
	}
	if request.Method != http.MethodGet {
		_, path, _ := strings.Cut(request.URL.Path, "/namespaces/")
		namespace, _, _ := strings.Cut(path, "/")
		t.host.writesMu.Lock()
		t.host.writes[namespace]++
		t.host.writesMu.Unlock()
	}
	if refusal := t.host.admission.refusal(request); refusal != nil {
		return refusal, request.Body.Close()
	}
	return t.next.RoundTrip(request)
}
