package dispatch

import (
	"context"
	"errors"
	"io"
	"sync"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// maxBacklog is how many orders may wait before the stream is ended. Only a peer that has stopped reading gets there.
const maxBacklog = 1 << 16

var errHungUp = status.Error(codes.Unavailable, "the operator has ended this stream")

// session queues one stream's orders, so that a slow peer delays no other.
type session[Order comparable] struct {
	mu      sync.Mutex
	backlog []Order
	closed  bool
	posted  chan struct{}
}

func newSession[Order comparable]() *session[Order] {
	return &session[Order]{posted: make(chan struct{}, 1)}
}

// post queues an order. A nil order ends the stream. On a nil session it does nothing.
func (s *session[Order]) post(order Order) {
	if s == nil {
		return
	}
	var none Order
	s.mu.Lock()
	if s.closed = s.closed || order == none || len(s.backlog) == maxBacklog; !s.closed {
		s.backlog = append(s.backlog, order)
	}
	s.mu.Unlock()
	select {
	case s.posted <- struct{}{}:
	default:
	}
}

// serve sends orders, and calls receive again and again, until either fails or the session is ended.
func (s *session[Order]) serve(ctx context.Context, send func(Order) error, receive func() error) error {
	received := make(chan error, 1)
	go func() {
		err := receive()
		for err == nil {
			err = receive()
		}
		received <- err
	}()
	var orders []Order
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case err := <-received:
			if errors.Is(err, io.EOF) {
				return nil
			}
			return err
		case <-s.posted:
		}
		s.mu.Lock()
		orders, s.backlog = s.backlog, orders[:0]
		closed := s.closed
		s.mu.Unlock()
		if closed {
			return errHungUp
		}
		for _, order := range orders {
			if err := send(order); err != nil {
				return err
			}
		}
		clear(orders)
	}
}
