package link

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/millrace-dev/millrace/internal/protocol/auth"
	"github.com/millrace-dev/millrace/internal/protocol/preauth"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const patience = 20 * time.Second

// echo answers one report with the stream's token and the report's text, then refuses the caller.
type echo struct {
	wire.UnimplementedDispatchServer
}

func (echo) Run(stream wire.Dispatch_RunServer) error {
	report, err := stream.Recv()
	if err != nil {
		return err
	}
	answer := Token(stream.Context()) + report.GetResult().GetCollected()
	if err := stream.Send(&wire.RunnerOrder{Order: &wire.RunnerOrder_Grant{Grant: answer}}); err != nil {
		return err
	}
	return status.Error(codes.Unauthenticated, "refused")
}

func newAuthority(g Gomega) *auth.Authority {
	authority, err := auth.NewAuthority(time.Now())
	g.Expect(err).NotTo(HaveOccurred())
	return authority
}

// serve starts an echo server, and returns a Config that reaches it with the token "first".
func serve(t *testing.T) Config {
	config, _ := serveAs(t, newAuthority(NewWithT(t)), echo{})
	return config
}

func serveAs(t *testing.T, authority *auth.Authority, service wire.DispatchServer) (_ Config, stop func()) {
	g := NewWithT(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	g.Expect(err).NotTo(HaveOccurred())
	server := grpc.NewServer(ServerOptions(authority.ServerTLS(time.Now, time.Hour))...)
	wire.RegisterDispatchServer(server, service)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)

	config := Config{Address: listener.Addr().String(), CA: authority.CAPEM(), TokenFile: filepath.Join(t.TempDir(), "token")}
	g.Expect(os.WriteFile(config.TokenFile, []byte("first\n"), 0o600)).To(Succeed())
	return config, server.Stop
}

// maintain sends a payload in every session, and returns what comes back.
func maintain(t *testing.T, config Config, payload string) (answers chan string, failures chan error) {
	link, err := New(config)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	answers, failures = make(chan string, 100), make(chan error, 100)
	session := func(ctx context.Context, client wire.DispatchClient) error {
		stream, err := client.Run(ctx)
		if err != nil {
			return err
		}
		if err := stream.Send(&wire.RunnerReport{Report: &wire.RunnerReport_Result{Result: &wire.Result{Collected: payload}}}); err != nil {
			return err
		}
		for {
			order, err := stream.Recv()
			if err != nil {
				return err
			}
			answers <- order.GetGrant()
		}
	}
	var running sync.WaitGroup
	running.Go(func() { link.Maintain(t.Context(), session, func(err error) { failures <- err }) })
	t.Cleanup(running.Wait)
	return answers, failures
}

func TestARefusedLinkDialsAgainWithTheLatestToken(t *testing.T) {
	g := NewWithT(t)
	config := serve(t)
	answers, failures := maintain(t, config, "")
	g.Eventually(answers, patience).Should(Receive(Equal("first")))
	g.Eventually(failures, patience).Should(Receive(And(WithTransform(status.Code, Equal(codes.Unauthenticated)), MatchError("refused"))))

	g.Expect(os.WriteFile(config.TokenFile, []byte("second"), 0o600)).To(Succeed())
	g.Eventually(answers, patience).Should(Receive(Equal("second")))
}

func TestMessagesMayExceedTheDefaultLimit(t *testing.T) {
	const size = 5 << 20
	answers, _ := maintain(t, serve(t), strings.Repeat("x", size))
	length := func(answer string) int { return len(answer) }
	NewWithT(t).Eventually(answers, patience).Should(Receive(WithTransform(length, Equal(len("first")+size))))
}

func TestAnOversizedTokenNeverReachesAHandler(t *testing.T) {
	g := NewWithT(t)
	config := serve(t)
	g.Expect(os.WriteFile(config.TokenFile, []byte(strings.Repeat("x", preauth.MaxHeaderBytes)), 0o600)).To(Succeed())
	answers, failures := maintain(t, config, "")
	g.Eventually(failures, patience).Should(Receive())
	g.Expect(answers).To(BeEmpty())
}

func TestTheTokenIsNotShownToAnotherAuthority(t *testing.T) {
	g := NewWithT(t)
	config := serve(t)
	config.CA = newAuthority(g).CAPEM()
	answers, failures := maintain(t, config, "")
	g.Eventually(failures, patience).Should(Receive(MatchError(ContainSubstring("unknown authority"))))
	g.Expect(answers).To(BeEmpty())
}

func TestNewRefusesBadSettings(t *testing.T) {
	g := NewWithT(t)
	g.Expect(New(Config{Address: "127.0.0.1", CA: newAuthority(g).CAPEM()})).Error().To(MatchError(ContainSubstring("host:port")))
	g.Expect(New(Config{Address: "127.0.0.1:1"})).Error().To(MatchError(ContainSubstring("no PEM certificate")))
}

func TestBackoffIsBoundedAndResetsAfterALongSession(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		const failures = 50
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		var pauses []time.Duration
		var ended time.Time
		redial(ctx, func() error {
			if !ended.IsZero() {
				pauses = append(pauses, time.Since(ended))
			}
			switch len(pauses) {
			case failures:
				time.Sleep(time.Minute)
			case failures + 1:
				cancel()
			}
			return errors.New("no operator")
		}, func(error) { ended = time.Now() })

		g.Expect(pauses[0]).To(Equal(50 * time.Millisecond))
		g.Expect(pauses[6:failures]).To(HaveEach(And(BeNumerically(">", time.Second), BeNumerically("<=", 2*time.Second))))
		g.Expect(pauses[failures]).To(Equal(50 * time.Millisecond))
	})
}

// introducer names other managers, and hangs up.
type introducer struct {
	wire.UnimplementedDispatchServer
	managers []string
}

func (i introducer) Run(stream wire.Dispatch_RunServer) error {
	return stream.Send(&wire.RunnerOrder{Order: &wire.RunnerOrder_Peers{Peers: &wire.Peers{Managers: i.managers}}})
}

func TestAManagerIsFoundWhenTheServiceLeadsNowhere(t *testing.T) {
	g := NewWithT(t)
	authority := newAuthority(g)
	// The first of these takes connections and never answers, and the second is some other program at a manager's old address.
	frozen, err := net.Listen("tcp", "127.0.0.1:0")
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = frozen.Close() })
	stranger := serve(t)
	next, _ := serveAs(t, authority, echo{})
	config, stop := serveAs(t, authority, introducer{managers: []string{frozen.Addr().String(), stranger.Address, next.Address}})

	answers, _ := maintain(t, config, " at the next leader")
	g.Eventually(answers, patience).Should(Receive())
	stop()
	g.Eventually(answers, patience).Should(Receive(Equal("first at the next leader")))
}
