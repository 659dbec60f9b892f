// Command store keeps and serves the blocks and logs of one node.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-dev/millrace/internal/protocol/preauth"
	"github.com/millrace-dev/millrace/internal/store"
)

func main() {
	log := slog.New(slog.NewJSONHandler(os.Stderr, nil))
	if err := run(log); err != nil {
		log.Error("The store cannot run", "error", err)
		os.Exit(1)
	}
}

func run(log *slog.Logger) error {
	config := store.Config{Log: log}
	flag.StringVar(&config.Dir, "dir", "", "folder to keep blocks and logs in (required)")
	quota := flag.String("quota", "", "most bytes to keep, such as 20Gi; set it below the volume's limit (required)")
	flag.StringVar(&config.Listen, "listen", ":7443", "address to serve blocks on")
	flag.StringVar(&config.AdvertiseHost, "advertise-host", "", "host at which task pods reach this store (default: that of --listen)")
	flag.StringVar(&config.Operator, "operator", "", "the operator's host:port (required)")
	caFile := flag.String("ca-file", "", "PEM certificate of the operator's CA (required)")
	flag.StringVar(&config.TokenFile, "token-file", "", "projected service account token (required)")
	healthAddress := flag.String("health-listen", ":8081", "address to serve /healthz on, in plain HTTP")
	flag.Parse()
	for _, name := range []string{"dir", "quota", "operator", "ca-file", "token-file"} {
		if flag.Lookup(name).Value.String() == "" {
			return fmt.Errorf("--%s is required", name)
		}
	}
	var err error
	if config.Quota, err = parseBytes(*quota); err != nil {
		return fmt.Errorf("--quota: %w", err)
	}
	if config.CA, err = os.ReadFile(*caFile); err != nil {
		return fmt.Errorf("--ca-file: %w", err)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return store.Run(ctx, config) })
	group.Go(func() error { return serveHealth(ctx, *healthAddress) })
	return group.Wait()
}

// serveHealth says that the process is alive. The operator's absence is no reason to restart a store.
func serveHealth(ctx context.Context, address string) error {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusOK) })
	server := preauth.HTTPServer(mux)
	server.Addr = address
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

var units = map[string]float64{
	"": 1, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "P": 1e15,
	"Ki": 1 << 10, "Mi": 1 << 20, "Gi": 1 << 30, "Ti": 1 << 40, "Pi": 1 << 50,
}

// parseBytes reads a size as Kubernetes writes them.
func parseBytes(text string) (int64, error) {
	digits := strings.TrimRight(text, "kKMGTPi")
	number, err := strconv.ParseFloat(digits, 64)
	bytes := number * units[text[len(digits):]]
	if valid := err == nil && bytes >= 1 && bytes < math.MaxInt64; !valid {
		return 0, fmt.Errorf("%q is not a positive size such as 500M or 20Gi", text)
	}
	return int64(bytes), nil
}
