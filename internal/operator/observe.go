package operator

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/podspec"
	"github.com/millrace-dev/millrace/internal/operator/dispatch"
	"github.com/millrace-dev/millrace/internal/operator/endpoint"
	"github.com/millrace-dev/millrace/internal/operator/events"
	"github.com/millrace-dev/millrace/internal/operator/metrics"
	"github.com/millrace-dev/millrace/internal/operator/term"
	"github.com/millrace-dev/millrace/internal/protocol/preauth"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// maxUnauthenticatedConns limits the connections to the CLI's API that have not yet presented a ticket.
const maxUnauthenticatedConns = 256

// observe adds to a term's manager the metrics, the recorder of events, and the CLI's API.
func (r *replica) observe(mgr manager.Manager, current *term.Term, dispatcher *dispatch.Dispatcher, pods podspec.Settings) error {
	journals, err := endpoint.NewJournals(current.Authority)
	if err != nil {
		return err
	}
	recorder := events.NewRecorder(events.Config{
		Epoch: current.Epoch, Append: journals.AppendEvents, Dropped: metrics.EventDropped,
		Stores: func() (stores []*wire.Store) {
			for _, use := range dispatcher.StoreUses() {
				if use.Usable {
					stores = append(stores, use.Store)
				}
			}
			return stores
		},
		Exists: func(ctx context.Context, namespace, name, uid string) bool {
			var job v1alpha1.Job
			err := mgr.GetClient().Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &job, client.UnsafeDisableDeepCopy)
			return !apierrors.IsNotFound(err) && (err != nil || string(job.UID) == uid)
		},
	})
	dispatcher.OnEvents(recorder.Record)
	dispatcher.OnEvents(metrics.Observe)
	api := &endpoint.Server{
		Cached: mgr.GetClient(), Uncached: mgr.GetAPIReader(),
		Dispatcher: dispatcher, Recorder: recorder, Journals: journals, Pods: pods, Preauth: preauth.NewLimiter(maxUnauthenticatedConns),
	}
	add := func(run manager.RunnableFunc) error { return mgr.Add(run) }
	return errors.Join(
		endpoint.ExpireTickets(mgr),
		add(func(ctx context.Context) error { return r.serveAPI(ctx, current, api) }),
		add(func(ctx context.Context) error {
			defer journals.Close()
			return recorder.Start(ctx)
		}),
		add(func(ctx context.Context) error {
			metrics.Report(ctx, func() metrics.Use {
				var streams v1alpha1.StreamList
				_ = mgr.GetCache().List(ctx, &streams, client.UnsafeDisableDeepCopy) // It fails only as the term ends.
				return metrics.Use{Pools: dispatcher.PoolUses(), Stores: dispatcher.StoreUses(), Streams: streams.Items}
			})
			return nil
		}))
}

func (r *replica) serveAPI(ctx context.Context, current *term.Term, cli *endpoint.Server) error {
	api := preauth.HTTPServer(cli.Handler())
	api.TLSConfig, api.WriteTimeout = current.Authority.ServerTLS(time.Now, r.options.CertificateLifetime), endpoint.WriteTimeout
	api.ErrorLog = slog.NewLogLogger(logr.ToSlogHandler(r.options.Log.WithName("api")), slog.LevelInfo)
	serve := func(listener net.Listener) error { return api.ServeTLS(cli.Preauth.Listener(listener), "", "") }
	return listenAndServe(ctx, "the CLI", r.options.APIAddress, serve, func() { _ = api.Close() })
}
