// Package link is the connection that runners and stores keep to the operator: gRPC over TLS, with
// the pod's token on every stream. A client calls [Link.Maintain], and the operator serves with
// [ServerOptions]. The settings of both ends are here because they must agree.
package link

import (
	"context"
	"crypto/x509"
	"fmt"
	"math/rand/v2"
	"net"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"

	"github.com/millrace-dev/millrace/internal/protocol/auth"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const (
	minBackoff = 50 * time.Millisecond
	maxBackoff = 2 * time.Second
	// dialTimeout is short because the Service can route to a dead leader until a new leader takes over.
	dialTimeout = 3 * time.Second
	// managerDialTimeout is shorter still, because the Service is not tried again until every address has failed.
	managerDialTimeout = time.Second
	// scheme names the resolver that has the operator's addresses.
	scheme = "millrace"

	// clientPingAfter is the least that gRPC allows. A dead host is noticed sooner: gRPC also gives
	// the kernel pingTimeout as the limit for unacknowledged data, and heartbeats keep data flowing.
	clientPingAfter = 10 * time.Second
	serverPingAfter = 5 * time.Second
	pingTimeout     = 5 * time.Second

	// windowBytes is fixed, because gRPC's automatic sizing answers nearly every small message with a ping.
	windowBytes = 1 << 20
	// Messages are small, and TLS already buffers reads. gRPC's default buffers would take nearly half
	// of the operator's memory.
	writeBufferBytes, readBufferBytes = 4 << 10, 0
)

// Config says where the operator is and how each side proves who it is.
type Config struct {
	// Address is the operator's host:port.
	Address string
	// CA is the PEM certificate that the operator's certificate chains to.
	CA []byte
	// TokenFile holds the pod's token. The kubelet rotates it, so it is read for each stream.
	TokenFile string
}

// Link dials the operator.
type Link struct {
	config Config
	roots  *x509.CertPool
	// peers is the latest that an operator has sent.
	peers atomic.Pointer[wire.Peers]
}

// New checks a Config. It does not dial.
func New(config Config) (*Link, error) {
	if _, _, err := net.SplitHostPort(config.Address); err != nil {
		return nil, fmt.Errorf("the operator's address must be host:port: %w", err)
	}
	roots, err := auth.ParseCA(config.CA)
	if err != nil {
		return nil, err
	}
	return &Link{config: config, roots: roots}, nil
}

// Session opens a stream and serves it until it breaks. Its context and connection end when it returns.
type Session func(context.Context, wire.DispatchClient) error

// Maintain runs one session after another, each on a new connection, until ctx ends. No error is
// final, since a refused token or certificate may only mean that the API server is away.
// Each error goes to report, and is followed by a pause that grows from 50 ms to 2 s.
func (l *Link) Maintain(ctx context.Context, session Session, report func(error)) {
	redial(ctx, func() error { return l.connect(ctx, session) }, report)
}

func redial(ctx context.Context, connect func() error, report func(error)) {
	for backoff := minBackoff; ; backoff = min(2*backoff, maxBackoff) {
		started := time.Now()
		err := connect()
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			report(wire.PlainError(err))
		}
		if time.Since(started) > maxBackoff {
			backoff = minBackoff
		}
		select {
		case <-ctx.Done():
			return
		// Jitter spreads out the pods that lost the operator at the same moment.
		case <-time.After(max(minBackoff, backoff-rand.N(backoff/4))):
		}
	}
}

func (l *Link) connect(ctx context.Context, session Session) error {
	// A custom dialer also keeps the task's HTTPS_PROXY from applying to this connection.
	conn, err := grpc.NewClient(scheme+":///"+l.config.Address,
		grpc.WithResolvers(l.addresses()), grpc.WithStreamInterceptor(l.learnPeers),
		grpc.WithContextDialer(func(ctx context.Context, address string) (net.Conn, error) {
			dialer := net.Dialer{Timeout: managerDialTimeout}
			if address == l.config.Address {
				dialer.Timeout = dialTimeout
			}
			return dialer.DialContext(ctx, "tcp", address)
		}),
		grpc.WithTransportCredentials(credentials.NewTLS(auth.ClientTLS(l.roots, wire.OperatorServerName))),
		grpc.WithPerRPCCredentials(tokenFile(l.config.TokenFile)),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: clientPingAfter, Timeout: pingTimeout}),
		grpc.WithStaticStreamWindowSize(windowBytes), grpc.WithStaticConnWindowSize(windowBytes),
		grpc.WithWriteBufferSize(writeBufferBytes), grpc.WithReadBufferSize(readBufferBytes),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(wire.MaxMessageBytes), grpc.MaxCallSendMsgSize(wire.MaxMessageBytes)),
	)
	if err != nil {
		return fmt.Errorf("dialing the operator at %s: %w", l.config.Address, err)
	}
	defer func() { _ = conn.Close() }()

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return session(ctx, wire.NewDispatchClient(conn))
}
