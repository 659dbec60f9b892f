package store

import (
	"context"
	"fmt"
	"time"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// apply carries out an order. An error ends the stream.
func (s *Server) apply(order *wire.StoreOrder) error {
	if highest := s.epoch.Load(); order.GetEpoch() < highest {
		return fmt.Errorf("refusing an order of epoch %d, having seen epoch %d", order.GetEpoch(), highest)
	}
	s.epoch.Store(order.GetEpoch())
	switch order := order.GetOrder().(type) {
	case *wire.StoreOrder_Credentials:
		s.SetCredentials(order.Credentials)
	case *wire.StoreOrder_Release:
		s.disk.release(order.Release.GetScope(), order.Release.GetJournals())
	case *wire.StoreOrder_Ranking:
		s.disk.setRanking(order.Ranking)
	case *wire.StoreOrder_Drop:
		indexes, err := parseIndexes(order.Drop.GetIndexes())
		if err != nil {
			return err
		}
		return s.disk.drop(datasetOf(order.Drop.GetDataset()), indexes)
	}
	return nil
}

// report sends a hello and the inventory, and then heartbeats and dropped blocks until the stream ends.
func (s *Server) report(ctx context.Context, send func(*wire.StoreReport) error, address string, interval time.Duration) error {
	if err := send(&wire.StoreReport{Report: &wire.StoreReport_Hello{Hello: s.Hello(address)}}); err != nil {
		return err
	}
	err := s.disk.inventory(func(batch *wire.Inventory) error {
		return send(&wire.StoreReport{Report: &wire.StoreReport_Inventory{Inventory: batch}})
	})
	if err != nil {
		return err
	}

	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		if err := send(&wire.StoreReport{Report: &wire.StoreReport_Heartbeat{Heartbeat: s.disk.heartbeat()}}); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
		case <-s.disk.dropsPending:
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
