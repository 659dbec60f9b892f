// Package store is the daemon that keeps one node's blocks and journals, so that they outlive task
// pods, and serves them to any caller with a grant. It reports what it holds to the operator and frees
// what the operator orders, but goes on serving while the operator is away. Before it stops, or its node is
// drained, other stores take over what it holds. Its entry point is [Run].
// docs/reference/block-format.md describes the files on disk. For object stores such as S3, see data/buckets.
package store

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-dev/millrace/internal/protocol/auth"
	"github.com/millrace-dev/millrace/internal/protocol/link"
	"github.com/millrace-dev/millrace/internal/protocol/storeapi"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// Config is all that a store needs to run.
type Config struct {
	// Dir is the store's folder.
	Dir  string
	Room Room
	// Listen is a host:port. With port 0, the port that is chosen is the one advertised.
	Listen string
	// AdvertiseHost is the host that clients dial. It defaults to the host of Listen.
	AdvertiseHost string
	// Operator is a host:port, CA the PEM certificate that the operator's certificate chains to, and
	// TokenFile the store's service account token.
	Operator  string
	CA        []byte
	TokenFile string
	// HealthListen is a host:port for probes and the guard, or empty for none.
	HealthListen string
	// Stop, when closed, has the store hand its data to others and then end.
	Stop <-chan struct{}
	// HeartbeatInterval defaults to wire.HeartbeatInterval.
	HeartbeatInterval time.Duration
	// Log defaults to slog.Default.
	Log *slog.Logger
}

// Run serves a store until it has stopped or ctx ends, and then returns nil.
func Run(ctx context.Context, config Config) error {
	log := cmp.Or(config.Log, slog.Default())
	operator, err := link.New(link.Config{Address: config.Operator, CA: config.CA, TokenFile: config.TokenFile})
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", config.Listen)
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }() // Serve closes it too, if things get that far.
	bound := listener.Addr().(*net.TCPAddr)
	if config.AdvertiseHost == "" && bound.IP.IsUnspecified() {
		return fmt.Errorf("a store that listens on %q needs a host to advertise", config.Listen)
	}
	address := net.JoinHostPort(cmp.Or(config.AdvertiseHost, bound.IP.String()), strconv.Itoa(bound.Port))
	server, err := NewServer(config.Dir, config.Room, log)
	if err != nil {
		return err
	}
	roots, err := auth.ParseCA(config.CA)
	if err != nil {
		return err
	}
	peers := storeapi.NewClient(storeapi.Config{Roots: roots})
	defer peers.Close()
	use := server.disk.heartbeat()
	log.Info("Serving", "id", server.id, "address", address, "usedBytes", use.GetUsedBytes(), "quotaBytes", use.GetQuotaBytes())

	report := func(ctx context.Context, stream wire.Dispatch_KeepClient) error {
		return server.report(ctx, stream.Send, address, cmp.Or(config.HeartbeatInterval, wire.HeartbeatInterval))
	}
	ctx, end := context.WithCancel(ctx)
	defer end()
	group, ctx := errgroup.WithContext(ctx)
	if config.HealthListen != "" {
		group.Go(func() error { return server.serveHealth(ctx, config.HealthListen) })
	}
	group.Go(func() error {
		select {
		case <-config.Stop:
			log.Info("Handing off before stopping")
			server.handOff(ctx)
			log.Info("Stopping", "usedBytes", server.disk.heartbeat().GetUsedBytes())
			end()
		case <-ctx.Done():
		}
		return nil
	})
	group.Go(func() error { return server.Serve(listener) })
	group.Go(func() error {
		operator.Maintain(ctx,
			func(ctx context.Context, client wire.DispatchClient) error {
				ctx, endMoves := context.WithCancel(ctx)
				defer endMoves()
				return link.Exchange(ctx, client.Keep, func(order *wire.StoreOrder) error { return server.apply(ctx, peers, order) }, report)
			},
			func(err error) { log.Warn("No link to the operator", "error", err) })
		return server.Close()
	})
	return group.Wait()
}
