package link

import (
	"context"
	"errors"
	"io"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
)

// Exchange opens a stream to the operator and serves it in both directions until either fails.
// It passes each order to apply, while report sends on the stream until its context ends.
func Exchange[Report, Order any](
	ctx context.Context,
	open func(context.Context, ...grpc.CallOption) (grpc.BidiStreamingClient[Report, Order], error),
	apply func(*Order) error,
	report func(context.Context, grpc.BidiStreamingClient[Report, Order]) error,
) error {
	group, ctx := errgroup.WithContext(ctx)
	stream, err := open(ctx)
	if err != nil {
		return err
	}
	group.Go(func() error {
		// When the operator ends the stream, Send returns only io.EOF, and Recv returns the reason.
		if err := report(ctx, stream); !errors.Is(err, io.EOF) {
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
			if err := apply(order); err != nil {
				return err
			}
		}
	})
	return group.Wait()
}
