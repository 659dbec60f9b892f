package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"google.golang.org/grpc"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	ctrlconfig "sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/millrace-dev/millrace/controllers"
	"github.com/millrace-dev/millrace/internal/control/podspec"
	"github.com/millrace-dev/millrace/internal/operator/dispatch"
	"github.com/millrace-dev/millrace/internal/operator/review"
	"github.com/millrace-dev/millrace/internal/operator/term"
	"github.com/millrace-dev/millrace/internal/protocol/link"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// shutdownTimeout leaves time to release the lease within the pod's grace period.
const shutdownTimeout = 5 * time.Second

// +kubebuilder:rbac:groups="",resources=namespaces,verbs=get

// lead runs one term. The coordinator, the caches and the servers that it builds do not outlive the term.
func (r *replica) lead(ctx context.Context) error {
	o := r.options
	current, err := term.Begin(ctx, r.client, o.Namespace)
	if err != nil {
		return err
	}
	home, err := r.client.CoreV1().Namespaces().Get(ctx, o.Namespace, metav1.GetOptions{})
	if err != nil {
		return fmt.Errorf("reading the manager's own namespace: %w", err)
	}
	mgr, err := r.newManager(ctx)
	if err != nil {
		return fmt.Errorf("creating the manager: %w", err)
	}
	dispatcher := dispatch.New(dispatch.Config{
		Epoch:               current.Epoch,
		Authority:           current.Authority,
		Reviewer:            review.New(r.client.AuthenticationV1().TokenReviews()),
		HeartbeatTimeout:    o.HeartbeatTimeout,
		GrantLifetime:       o.GrantLifetime,
		CertificateLifetime: o.CertificateLifetime,
		Log:                 o.Log.WithName("dispatch"),
	})
	pods := podspec.Settings{
		RunnerImage:      o.RunnerImage,
		RunnerPullPolicy: o.RunnerPullPolicy,
		Operator:         o.AdvertiseAddress,
		CA:               current.Authority.CAPEM(),
	}
	_, port, _ := net.SplitHostPort(o.ListenAddress) // The options have been validated.
	if err := controllers.Setup(mgr, dispatcher, dispatcher, controllers.Options{
		HeartbeatCheck:  dispatch.TickInterval,
		SystemNamespace: o.Namespace,
		Installation:    cmp.Or(o.Installation, string(home.UID)),
		ManagerPort:     port,
		Pods:            pods,
		ImagePullGrace:  o.ImagePullGrace,
		CleanupTimeout:  o.CleanupTimeout,
	}); err != nil {
		return fmt.Errorf("setting up the controllers: %w", err)
	}
	if err := r.observe(mgr, current, dispatcher, pods); err != nil {
		return fmt.Errorf("setting up events and metrics: %w", err)
	}

	// The manager starts these once its caches are filled.
	for _, run := range []manager.RunnableFunc{
		dispatcher.Start,
		func(ctx context.Context) error { return r.serveDispatch(ctx, current, dispatcher) },
		func(ctx context.Context) error { return r.confirmTerm(ctx, current) },
	} {
		if err := mgr.Add(run); err != nil {
			return err
		}
	}
	o.Log.Info("Leading", "epoch", current.Epoch)
	return mgr.Start(ctx)
}

func (r *replica) newManager(ctx context.Context) (manager.Manager, error) {
	return manager.New(r.config, manager.Options{
		Scheme:   controllers.NewScheme(),
		Logger:   r.options.Log,
		Cache:    controllers.CacheOptions(),
		NewCache: stoppable(ctx, cache.New),
		// The replica serves metrics, also between terms.
		Metrics: metricsserver.Options{BindAddress: "0"},
		// Every term registers the same controllers again.
		Controller:              ctrlconfig.Controller{SkipNameValidation: new(true)},
		GracefulShutdownTimeout: new(shutdownTimeout),
	})
}

// serveDispatch serves runners and stores. It closes their streams when ctx ends, so that they dial the next leader.
func (r *replica) serveDispatch(ctx context.Context, current *term.Term, dispatcher wire.DispatchServer) error {
	server := grpc.NewServer(link.ServerOptions(current.Authority.ServerTLS(time.Now, r.options.CertificateLifetime))...)
	wire.RegisterDispatchServer(server, dispatcher)
	defer server.Stop()
	return listenAndServe(ctx, "runners and stores", r.options.ListenAddress, server.Serve, server.Stop)
}

// confirmTerm keeps the Service pointed at this pod, and ends the term if a later one has begun. It checks
// repeatedly, because a previous leader's write to the epoch or to the leader label can arrive after this term began.
func (r *replica) confirmTerm(ctx context.Context, current *term.Term) error {
	ticker := time.NewTicker(r.options.LeaseDuration / 3)
	defer ticker.Stop()
	for {
		err := current.Check(ctx)
		if err == nil && r.options.PodName != "" {
			err = current.Route(ctx, r.options.PodName)
		}
		switch {
		case errors.Is(err, term.ErrSuperseded):
			return err
		case err != nil && ctx.Err() == nil:
			r.options.Log.Error(err, "Could not confirm the term")
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
	}
}
