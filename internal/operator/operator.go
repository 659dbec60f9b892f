// Package operator is the manager's process. [Run] runs one replica, which stands by until it is elected and
// then leads for a term, running the controllers, the coordinator and the servers. When a term ends for any
// reason, the replica discards all its state and stands by again.
package operator

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/millrace-dev/millrace/internal/operator/term"
)

// Where Run publishes the CA's certificate, in Options.Namespace.
const (
	CAConfigMap = term.CAConfigMap
	CAKey       = term.CAKey
)

const (
	// restartPause is the wait between a term and the next election, in which another replica can take the lease.
	restartPause = 2 * time.Second
	// requestTimeout keeps a connection to a dead API server from blocking an election or a token review.
	requestTimeout = 10 * time.Second
)

type replica struct {
	options Options
	config  *rest.Config
	// client is uncached.
	client kubernetes.Interface
}

// Run runs one replica until ctx ends, and then returns nil. It fails only on bad options or an
// address that it cannot listen on. Several may run in one process, at once or in turn.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	if err := options.validate(); err != nil {
		return err
	}
	// No client-side rate limit: the API server's priority and fairness knows its real load.
	config = rest.CopyConfig(config)
	config.QPS = -1

	withTimeout := rest.CopyConfig(config)
	withTimeout.Timeout = requestTimeout
	client, err := kubernetes.NewForConfig(withTimeout)
	if err != nil {
		return fmt.Errorf("creating the API client: %w", err)
	}
	r := &replica{options: options, config: config, client: client}

	group, ctx := errgroup.WithContext(logr.NewContext(ctx, options.Log))
	for _, endpoint := range diagnostics(options) {
		group.Go(func() error { return endpoint.serve(ctx) })
	}
	group.Go(func() error { return r.run(ctx) })
	return group.Wait()
}

// run leads one term after another in the same process. If the process exited after each term, an outage of
// the API server would leave every replica in the kubelet's restart back-off for minutes.
func (r *replica) run(ctx context.Context) error {
	election := term.Election{
		Client:        r.client,
		Namespace:     r.options.Namespace,
		Identity:      r.options.PodName,
		LeaseDuration: r.options.LeaseDuration,
	}
	if election.Identity == "" {
		election.Identity = rand.Text()
	}
	for {
		var err error
		if r.options.LeaderElection {
			err = election.Lead(ctx, r.lead)
		} else {
			err = r.lead(ctx)
		}
		if ctx.Err() != nil {
			return nil
		}
		if errors.Is(err, errListen) {
			return err
		}
		r.options.Log.Error(err, "Stopped leading, starting over")
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(restartPause):
		}
	}
}
