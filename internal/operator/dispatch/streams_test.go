package dispatch

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/stats"
	"google.golang.org/grpc/status"
	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/coordinator"
	"github.com/millrace-dev/millrace/internal/operator/review"
	"github.com/millrace-dev/millrace/internal/protocol/auth"
	"github.com/millrace-dev/millrace/internal/protocol/link"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const (
	patience = 30 * time.Second
	// A token is "pod:" and a pod's UID. The coordinator knows only these two.
	taskToken, storeToken = "pod:task", "pod:store"
)

// operator is a dispatcher on loopback, and the API server that it asks about tokens.
type operator struct {
	*WithT
	*Dispatcher
	t       *testing.T
	address string
	started time.Time
	// reviewError, if set, says how the review of a token fails.
	reviewError func(token string) error
	// messages counts those that the server has taken in and decoded.
	messages atomic.Int64
}

func (o *operator) Create(_ context.Context, question *authenticationv1.TokenReview, _ metav1.CreateOptions) (*authenticationv1.TokenReview, error) {
	if o.reviewError != nil {
		if err := o.reviewError(question.Spec.Token); err != nil {
			return nil, err
		}
	}
	pod, valid := strings.CutPrefix(question.Spec.Token, "pod:")
	return &authenticationv1.TokenReview{Status: authenticationv1.TokenReviewStatus{
		Authenticated: valid, Audiences: []string{wire.Audience},
		User: authenticationv1.UserInfo{Username: "system:serviceaccount:team:default", Extra: map[string]authenticationv1.ExtraValue{
			"authentication.kubernetes.io/pod-name": {pod}, "authentication.kubernetes.io/pod-uid": {pod},
		}},
	}}, nil
}

func (*operator) TagRPC(ctx context.Context, _ *stats.RPCTagInfo) context.Context   { return ctx }
func (*operator) TagConn(ctx context.Context, _ *stats.ConnTagInfo) context.Context { return ctx }
func (*operator) HandleConn(context.Context, stats.ConnStats)                       {}
func (o *operator) HandleRPC(_ context.Context, event stats.RPCStats) {
	if _, ok := event.(*stats.InPayload); ok {
		o.messages.Add(1)
	}
}

func startOperator(t *testing.T, reviewError func(token string) error) *operator {
	o := &operator{WithT: NewWithT(t), t: t, started: time.Now(), reviewError: reviewError}
	authority, err := auth.NewAuthority(time.Now())
	o.Expect(err).NotTo(HaveOccurred())
	o.Dispatcher = New(Config{Epoch: 1, Authority: authority, Reviewer: review.New(o), HeartbeatTimeout: time.Hour, GrantLifetime: time.Hour})
	o.Do(func(d *coordinator.Coordinator) {
		o.Expect(d.SyncJob(coordinator.JobView{Job: &v1alpha1.Job{ObjectMeta: metav1.ObjectMeta{UID: "job"}}})).To(Succeed())
		d.SyncPods("job", []coordinator.Pod{{UID: "task", Node: "node"}})
		d.SyncCluster(coordinator.Cluster{StorePods: map[types.UID]coordinator.StorePod{"store": {Node: "node"}}})
	})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	o.Expect(err).NotTo(HaveOccurred())
	o.address = listener.Addr().String()
	server := grpc.NewServer(append(link.ServerOptions(authority.ServerTLS(time.Now, time.Hour)), grpc.StatsHandler(o))...)
	wire.RegisterDispatchServer(server, o.Dispatcher)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return o
}

// call runs one session on a connection of its own.
func (o *operator) call(token string, session link.Session) (err error) {
	config := link.Config{Address: o.address, CA: o.config.Authority.CAPEM(), TokenFile: filepath.Join(o.t.TempDir(), "token")}
	o.Expect(os.WriteFile(config.TokenFile, []byte(token), 0o600)).To(Succeed())
	caller, err := link.New(config)
	o.Expect(err).NotTo(HaveOccurred())
	ctx, cancel := context.WithTimeout(o.t.Context(), patience)
	defer cancel()
	caller.Maintain(ctx, func(ctx context.Context, client wire.DispatchClient) error {
		defer cancel()
		err = session(ctx, client)
		return nil
	}, func(error) {})
	return err
}

// sayHello waits for the operator's first order.
func sayHello(hello *wire.RunnerHello) link.Session {
	return func(ctx context.Context, client wire.DispatchClient) error {
		stream, err := client.Run(ctx)
		if err != nil {
			return err
		}
		_ = stream.Send(&wire.RunnerReport{Report: &wire.RunnerReport_Hello{Hello: hello}}) // A refusal comes from Recv.
		_, err = stream.Recv()
		return err
	}
}

// losesSilentPod reports whether the task pod, silent for a little under the timeout before a call, is lost a little after it.
func (o *operator) losesSilentPod(call func()) (lost bool) {
	o.Do(func(d *coordinator.Coordinator) {
		d.At(time.Now().Add(-time.Hour)).RestartSilenceClocks()
		o.Expect(d.RunnerHello("task", &wire.RunnerHello{Revision: wire.Revision})).To(Succeed())
	})
	call()
	o.Do(func(d *coordinator.Coordinator) {
		// A gap between ticks would count as an outage too.
		for at := o.started; at.Before(time.Now().Add(2 * time.Second)); at = at.Add(time.Second) {
			d.At(at).ExpireHeartbeats()
		}
		lost = errors.Is(d.RunnerHello("task", &wire.RunnerHello{}), coordinator.ErrLostPod)
	})
	return lost
}

func TestOnlyAnOutageRestartsTheSilenceClocks(t *testing.T) {
	failFor := func(prefix string, err error) func(string) error {
		return func(token string) error {
			if strings.HasPrefix(token, prefix) {
				return err
			}
			return nil
		}
	}
	for name, test := range map[string]struct {
		token       string
		reviewError func(string) error
		outage      bool
	}{
		"an oversized token":              {"odd" + strings.Repeat("x", 4<<20), failFor("odd", apierrors.NewRequestEntityTooLargeError("limit is 3145728")), false},
		"a token that is a bad request":   {"odd", failFor("odd", apierrors.NewBadRequest("no")), false},
		"a token that upsets a webhook":   {"odd", failFor("odd", apierrors.NewInternalError(errors.New("no"))), false},
		"a token whose review times out":  {"odd", failFor("odd", context.DeadlineExceeded), false},
		"an API server that answers none": {taskToken, failFor("", errors.New("connection refused")), true},
	} {
		t.Run(name, func(t *testing.T) {
			o := startOperator(t, test.reviewError)
			lost := o.losesSilentPod(func() { o.Expect(o.call(test.token, sayHello(&wire.RunnerHello{}))).NotTo(Succeed()) })
			o.Expect(lost).To(Equal(!test.outage))
		})
	}
}

func TestNoMessageIsReadFromAPodThatIsNotOurs(t *testing.T) {
	o := startOperator(t, nil)
	large := strings.Repeat("x", 8<<20)
	for _, token := range []string{"pod:stranger", storeToken} {
		o.Expect(status.Code(o.call(token, sayHello(&wire.RunnerHello{Node: large})))).To(Equal(codes.PermissionDenied), token)
	}
	for _, token := range []string{"pod:stranger", taskToken} {
		o.Expect(status.Code(o.call(token, func(ctx context.Context, client wire.DispatchClient) error {
			stream, err := client.Keep(ctx)
			o.Expect(err).NotTo(HaveOccurred())
			_ = stream.Send(&wire.StoreReport{Report: &wire.StoreReport_Hello{Hello: &wire.StoreHello{Id: large}}})
			_, err = stream.Recv()
			return err
		}))).To(Equal(codes.PermissionDenied), token)
	}
	o.Expect(o.messages.Load()).To(BeZero())
}

func TestTheHelloOfALargePodIsTaken(t *testing.T) {
	hello := &wire.RunnerHello{Revision: wire.Revision}
	for id := range uint64(1024) {
		hello.Running = append(hello.Running, &wire.Progress{AttemptId: id})
		for kept := range uint64(4) {
			hello.Results = append(hello.Results, &wire.Result{
				Progress: &wire.Progress{AttemptId: (kept+1)<<10 + id},
				Failure:  &wire.Failure{Message: strings.Repeat("m", 2<<10), Stderr: strings.Repeat("e", 1<<10)},
			})
		}
	}
	o := startOperator(t, nil)
	o.Expect(o.call(taskToken, sayHello(hello))).To(Succeed())
}

func TestAConnectionHasOneStreamAndAPodOneHelloAtATime(t *testing.T) {
	o := startOperator(t, nil)
	o.Expect(o.call(taskToken, func(ctx context.Context, client wire.DispatchClient) error {
		_, err := client.Run(ctx) // It never says its hello.
		o.Eventually(o.greetings, patience).Should(Equal(1))
		o.Expect(status.Code(o.call(taskToken, sayHello(&wire.RunnerHello{})))).To(Equal(codes.ResourceExhausted))

		brief, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
		defer cancel()
		_, second := client.Run(brief)
		o.Expect(status.Code(second)).To(Equal(codes.DeadlineExceeded))
		return err
	})).To(Succeed())
	o.Eventually(o.call, patience).WithArguments(taskToken, sayHello(&wire.RunnerHello{})).Should(Succeed())
}

func (o *operator) greetings() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.greeting)
}
