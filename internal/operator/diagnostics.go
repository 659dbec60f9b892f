package operator

import (
	"context"
	"net/http"
	"net/http/pprof"
	"slices"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/millrace-dev/millrace/internal/protocol/preauth"
)

// diagnosticsEndpoint is a plain HTTP server that lasts as long as the replica, leader or not.
type diagnosticsEndpoint struct {
	name    string
	address string
	handler http.Handler
}

// diagnostics returns the endpoints that are turned on.
func diagnostics(options Options) []diagnosticsEndpoint {
	// The probes always succeed. Restarting this pod would not end an outage of the API server, and a
	// roll-out stalls unless standbys are Ready too.
	alive := func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusOK) }
	health := http.NewServeMux()
	health.HandleFunc("GET /healthz", alive)
	health.HandleFunc("GET /readyz", alive)

	scrape := http.NewServeMux()
	scrape.Handle("GET /metrics", promhttp.HandlerFor(metrics.Registry, promhttp.HandlerOpts{}))

	profiles := http.NewServeMux()
	profiles.HandleFunc("/debug/pprof/", pprof.Index)
	profiles.HandleFunc("/debug/pprof/profile", pprof.Profile)
	profiles.HandleFunc("/debug/pprof/trace", pprof.Trace)

	return slices.DeleteFunc([]diagnosticsEndpoint{
		{"health probes", options.HealthAddress, health},
		{"metrics", options.MetricsAddress, scrape},
		{"profiles", options.PprofAddress, profiles},
	}, func(e diagnosticsEndpoint) bool { return e.address == "" })
}

func (e diagnosticsEndpoint) serve(ctx context.Context) error {
	server := preauth.HTTPServer(e.handler)
	return listenAndServe(ctx, e.name, e.address, server.Serve, func() { _ = server.Close() })
}
