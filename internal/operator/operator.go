// Package operator wires the controllers and the dispatcher into a replica that can run for ever:
// it stands by until elected, leads for a term, and on any loss forgets everything and stands by again.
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
	// restartPause separates one term from the next bid, and lets another replica go first.
	restartPause = 2 * time.Second
	// requestTimeout keeps a connection to a dead API server from holding up a bid or a token review.
	requestTimeout = 10 * time.Second
)

// errListen marks the one kind of failure that starting over cannot mend.
var errListen = errors.New("cannot listen")

type replica struct {
	options Options
	config  *rest.Config
	// client reads no cache.
	client kubernetes.Interface
}

// Run runs one replica until ctx ends, and then returns nil. It fails only on bad options or an
// address that it cannot listen on. Several may run in one process, at once or in turn.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	if err := options.validate(); err != nil {
		return err
	}
	// The API server's own fairness limits us better than a client-side rate could.
	config = rest.CopyConfig(config)
	config.QPS = -1

	impatient := rest.CopyConfig(config)
	impatient.Timeout = requestTimeout
	client, err := kubernetes.NewForConfig(impatient)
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

// run starts over in the same process: after an outage of the API server, an exit would leave every
// replica in the kubelet's back-off for minutes.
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
