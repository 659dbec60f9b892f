package link

import (
	"crypto/tls"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/peer"

	"github.com/millrace-dev/millrace/internal/protocol/preauth"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// maxUnauthenticated is how many connections may be waiting to authenticate. After a change of leader
// all pods dial at once, and those that are refused dial again.
const maxUnauthenticated = 1024

// ServerOptions configures the operator's end of links. The TLS settings come from auth.Authority.ServerTLS.
//
// A connection is under the limits of package preauth until its stream's handler first receives a
// message. So a handler must authenticate the caller before it calls Recv.
func ServerOptions(serverTLS *tls.Config) []grpc.ServerOption {
	limiter := preauth.NewLimiter(maxUnauthenticated)
	return []grpc.ServerOption{
		grpc.Creds(limitedTLS{credentials.NewTLS(serverTLS), limiter}),
		grpc.StreamInterceptor(func(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
			return handle(service, &admittingStream{ServerStream: stream, limiter: limiter})
		}),
		grpc.MaxConcurrentStreams(1), grpc.MaxHeaderListSize(preauth.MaxHeaderBytes),
		grpc.StaticStreamWindowSize(windowBytes), grpc.StaticConnWindowSize(windowBytes),
		grpc.WriteBufferSize(writeBufferBytes), grpc.ReadBufferSize(readBufferBytes),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: serverPingAfter, Timeout: pingTimeout, MaxConnectionIdle: preauth.Timeout}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: clientPingAfter / 2}),
		grpc.MaxRecvMsgSize(wire.MaxMessageBytes),
		grpc.MaxSendMsgSize(wire.MaxMessageBytes),
	}
}

// limitedTLS adds connections to a limiter. Wrapping the listener instead would hide the TCP socket
// from gRPC, which needs the socket to set TCP_USER_TIMEOUT.
type limitedTLS struct {
	credentials.TransportCredentials
	limiter *preauth.Limiter
}

func (g limitedTLS) ServerHandshake(plain net.Conn) (net.Conn, credentials.AuthInfo, error) {
	waiting, err := g.limiter.Add(plain)
	if err != nil {
		return nil, nil, err
	}
	return g.TransportCredentials.ServerHandshake(waiting)
}

type admittingStream struct {
	grpc.ServerStream
	limiter  *preauth.Limiter
	admitted bool
}

func (s *admittingStream) RecvMsg(message any) error {
	if !s.admitted {
		if caller, ok := peer.FromContext(s.Context()); ok {
			s.limiter.Admit(caller.Addr.String())
		}
		s.admitted = true
	}
	return s.ServerStream.RecvMsg(message)
}
