package operator

import (
	"context"
	"errors"
	"fmt"
	"net"
)

// errListen marks the only failure that ends [Run], since a new term would fail in the same way.
var errListen = errors.New("cannot listen")

// listenAndServe runs a server on an address, and calls stop when ctx ends. purpose names the server in errors.
func listenAndServe(ctx context.Context, purpose, address string, serve func(net.Listener) error, stop func()) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return fmt.Errorf("%w for %s: %w", errListen, purpose, err)
	}
	defer context.AfterFunc(ctx, stop)()
	if err := serve(listener); ctx.Err() == nil {
		return fmt.Errorf("serving %s: %w", purpose, err)
	}
	return nil
}
