package operator

import (
	"context"
	"fmt"
	"net"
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
	// The probes ask nothing of the API server: a restart would not bring it back, and a standby
	// must be Ready for a roll-out to go on.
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
	listener, err := net.Listen("tcp", e.address)
	if err != nil {
		return fmt.Errorf("%w for %s: %w", errListen, e.name, err)
	}
	server := preauth.HTTPServer(e.handler)
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); ctx.Err() == nil {
		return fmt.Errorf("serving %s: %w", e.name, err)
	}
	return nil
}
