package link

import (
	"crypto/tls"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/peer"

	"github.com/millrace-dev/millrace/internal/protocol/lobby"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// maxStrangers is how many connections may be waiting to be known. After a change of leader all pods
// dial at once, and those that find no place dial again.
const maxStrangers = 1024

// ServerOptions configures the operator's end of links. The TLS settings come from auth.Authority.ServerTLS.
//
// A connection stays in a lobby until its stream's handler first asks for a message. So a handler
// must not do that before it knows the caller.
func ServerOptions(serverTLS *tls.Config) []grpc.ServerOption {
	strangers := lobby.New(maxStrangers)
	return []grpc.ServerOption{
		grpc.Creds(guardedTLS{credentials.NewTLS(serverTLS), strangers}),
		grpc.StreamInterceptor(func(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
			return handle(service, &admittingStream{ServerStream: stream, lobby: strangers})
		}),
		grpc.MaxConcurrentStreams(1), grpc.MaxHeaderListSize(lobby.MaxHeaderBytes),
		grpc.StaticStreamWindowSize(windowBytes), grpc.StaticConnWindowSize(windowBytes),
		grpc.WriteBufferSize(writeBufferBytes), grpc.ReadBufferSize(readBufferBytes),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: serverPingAfter, Timeout: pingTimeout, MaxConnectionIdle: lobby.Patience}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: clientPingAfter / 2}),
		grpc.MaxRecvMsgSize(wire.MaxMessageBytes),
		grpc.MaxSendMsgSize(wire.MaxMessageBytes),
	}
}

// guardedTLS sends connections through a lobby. A listener that did so would hide the socket from
// gRPC, which sets the kernel's limit for unacknowledged data on it.
type guardedTLS struct {
	credentials.TransportCredentials
	lobby *lobby.Lobby
}

func (g guardedTLS) ServerHandshake(plain net.Conn) (net.Conn, credentials.AuthInfo, error) {
	waiting, err := g.lobby.Enter(plain)
	if err != nil {
		return nil, nil, err
	}
	return g.TransportCredentials.ServerHandshake(waiting)
}

type admittingStream struct {
	grpc.ServerStream
	lobby    *lobby.Lobby
	admitted bool
}

func (s *admittingStream) RecvMsg(message any) error {
	if !s.admitted {
		if caller, ok := peer.FromContext(s.Context()); ok {
			s.lobby.Admit(caller.Addr.String())
		}
		s.admitted = true
	}
	return s.ServerStream.RecvMsg(message)
}
