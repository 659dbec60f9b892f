package runner

import (
	"context"
	"errors"
	"io"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// serve opens one stream and serves it until it breaks.
func (s *session) serve(ctx context.Context, dispatch wire.DispatchClient) error {
	group, ctx := errgroup.WithContext(ctx)
	stream, err := dispatch.Run(ctx)
	if err != nil {
		return err
	}
	hello := s.hello()
	group.Go(func() error {
		// When the operator ends the stream, Send says only that, and Recv says why.
		if err := s.send(ctx, stream, hello); !errors.Is(err, io.EOF) {
			return err
		}
		return nil
	})
	group.Go(func() error {
		for {
			order, err := stream.Recv()
			if err != nil {
				return err
			}
			if err := s.apply(order); err != nil {
				return err
			}
		}
	})
	return group.Wait()
}

func (s *session) send(ctx context.Context, stream wire.Dispatch_RunClient, hello *wire.RunnerHello) error {
	if err := stream.Send(&wire.RunnerReport{Report: &wire.RunnerReport_Hello{Hello: hello}}); err != nil {
		return err
	}
	ticker := time.NewTicker(wire.HeartbeatInterval)
	defer ticker.Stop()
	for {
		var heartbeat, last bool
		select {
		case <-ctx.Done():
			return nil
		case <-s.resultReady:
		case <-ticker.C:
			heartbeat = true
		case <-s.closing:
			last = true
		}
		for _, report := range s.reports(heartbeat) {
			if err := stream.Send(report); err != nil {
				return err
			}
		}
		if last {
			return stream.CloseSend()
		}
	}
}
