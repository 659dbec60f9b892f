// Package store keeps the blocks and journals of one node, so that they outlive task pods, and
// serves them to whoever has a grant. It tells the operator what it holds and frees what it is told
// to, but needs no operator to go on serving.
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-dev/millrace/internal/protocol/link"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// Config is all that a store needs to run.
type Config struct {
	// Dir is the folder that it keeps everything in, and Quota the most bytes that it puts there.
	Dir   string
	Quota int64
	// Listen is a host:port. With port 0, the port that is chosen is the one advertised.
	Listen string
	// AdvertiseHost is how others reach it. It defaults to the host of Listen.
	AdvertiseHost string
	// Operator is a host:port, CA the PEM certificate that its own chains to, and TokenFile the
	// store's proof of who it is.
	Operator  string
	CA        []byte
	TokenFile string
	// Log defaults to slog.Default.
	Log *slog.Logger
}

// Run serves a store until ctx ends, and then returns nil.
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
	server, err := NewServer(config.Dir, config.Quota, log)
	if err != nil {
		return err
	}
	log.Info("Serving", "id", server.id, "address", address, "usedBytes", server.disk.heartbeat().GetUsedBytes(), "quotaBytes", config.Quota)

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return server.Serve(listener) })
	group.Go(func() error {
		operator.Maintain(ctx,
			func(ctx context.Context, client wire.DispatchClient) error { return server.keep(ctx, client, address) },
			func(err error) { log.Warn("No link to the operator", "error", err) })
		return server.Close()
	})
	return group.Wait()
}

// keep serves one stream to the operator until it breaks.
func (s *Server) keep(ctx context.Context, client wire.DispatchClient, address string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := client.Keep(ctx)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	context.AfterFunc(ctx, cancel)
	group.Go(func() error {
		for {
			order, err := stream.Recv()
			if err != nil {
				return err
			}
			if err := s.obey(order); err != nil {
				return err
			}
		}
	})
	group.Go(func() error {
		// When the stream has ended, it is Recv that knows why.
		if err := s.report(ctx, stream.Send, address); !errors.Is(err, io.EOF) {
			return err
		}
		return nil
	})
	return group.Wait()
}

func (s *Server) obey(order *wire.StoreOrder) error {
	if highest := s.epoch.Load(); order.GetEpoch() < highest {
		return fmt.Errorf("refusing an order of epoch %d, having seen epoch %d", order.GetEpoch(), highest)
	}
	s.epoch.Store(order.GetEpoch())
	switch order := order.GetOrder().(type) {
	case *wire.StoreOrder_Credentials:
		s.SetCredentials(order.Credentials)
	case *wire.StoreOrder_Release:
		s.disk.release(order.Release.GetScope(), order.Release.GetJournals())
	case *wire.StoreOrder_InUse:
		s.disk.setInUse(order.InUse.GetScopes())
	case *wire.StoreOrder_Drop:
		indexes, err := parseIndexes(order.Drop.GetIndexes())
		if err != nil {
			return err
		}
		return s.disk.drop(datasetOf(order.Drop.GetDataset()), indexes)
	}
	return nil
}

func (s *Server) report(ctx context.Context, send func(*wire.StoreReport) error, address string) error {
	hello := &wire.StoreHello{Id: s.id, Address: address, PublicKey: s.publicKey, Epoch: s.epoch.Load()}
	if err := send(&wire.StoreReport{Report: &wire.StoreReport_Hello{Hello: hello}}); err != nil {
		return err
	}
	err := s.disk.inventory(func(batch *wire.Inventory) error {
		return send(&wire.StoreReport{Report: &wire.StoreReport_Inventory{Inventory: batch}})
	})
	if err != nil {
		return err
	}

	ticker := time.NewTicker(wire.HeartbeatInterval)
	defer ticker.Stop()
	for {
		if err := send(&wire.StoreReport{Report: &wire.StoreReport_Heartbeat{Heartbeat: s.disk.heartbeat()}}); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
		case <-s.disk.news:
		}
		for id, indexes := range s.disk.takeDropped() {
			dropped := &wire.BlockSet{Dataset: id.proto()}
			if dropped.Indexes, err = indexes.ToBytes(); err != nil {
				return err
			}
			if err := send(&wire.StoreReport{Report: &wire.StoreReport_Dropped{Dropped: dropped}}); err != nil {
				return err
			}
		}
	}
}
