package operator_test

import (
	"context"
	"flag"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/config"
	"github.com/millrace-dev/millrace/internal/cli/local/controlplane"
	"github.com/millrace-dev/millrace/internal/operator"
	"github.com/millrace-dev/millrace/internal/protocol/link"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/test/planetest"
)

const timeout = time.Minute

func newOptions(g Gomega) operator.Options {
	options := operator.DefaultOptions()
	for _, address := range []*string{&options.ListenAddress, &options.APIAddress, &options.HealthAddress, &options.MetricsAddress, &options.PprofAddress} {
		var err error
		*address, err = controlplane.FreeAddress()
		g.Expect(err).NotTo(HaveOccurred())
	}
	options.AdvertiseAddress, options.RunnerImage = options.ListenAddress, "millrace:test"
	return options
}

type cluster struct {
	*controlplane.Plane
	t *testing.T
	g Gomega
}

func newCluster(t *testing.T) cluster {
	c := cluster{Plane: planetest.Start(t), t: t, g: NewWithT(t)}
	c.g.Expect(c.InstallRBAC(t.Context())).To(Succeed())
	return c
}

// startReplica runs the operator as the named pod, with the manager's rights.
func (c cluster) startReplica(name string) (options operator.Options, stop func()) {
	c.g.Expect(c.Client.Create(c.t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: config.Namespace, Name: name},
		Spec: corev1.PodSpec{
			ServiceAccountName: config.ManagerServiceAccount,
			Containers:         []corev1.Container{{Name: "manager", Image: "millrace:test"}},
		},
	})).To(Succeed())
	options = newOptions(c.g)
	options.PodName, options.LeaseDuration = name, 10*time.Second

	ctx, cancel := context.WithCancel(c.t.Context())
	outcome := make(chan error, 1)
	go func() { outcome <- operator.Run(ctx, c.ManagerConfig(), options) }()
	stop = sync.OnceFunc(func() {
		if len(outcome) > 0 {
			c.t.Errorf("%s ended by itself: %v", name, <-outcome)
			return
		}
		cancel()
		c.g.Eventually(outcome, timeout).Should(Receive(BeNil()))
	})
	return options, stop
}

func (c cluster) leaders() ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := c.Client.List(c.t.Context(), &pods, client.HasLabels{v1alpha1.LeaderLabel})
	return pods.Items, err
}

// call opens a stream with a made-up token, and returns the code that ends the stream. The code is
// Unauthenticated only if a server with the published CA listens and can reach the API server.
func (c cluster) call(address string, ca []byte) (code codes.Code) {
	token := filepath.Join(c.t.TempDir(), "token")
	c.g.Expect(os.WriteFile(token, []byte("made-up"), 0o600)).To(Succeed())
	operatorLink, err := link.New(link.Config{Address: address, CA: ca, TokenFile: token})
	c.g.Expect(err).NotTo(HaveOccurred())

	ctx, cancel := context.WithCancel(c.t.Context())
	defer cancel()
	operatorLink.Maintain(ctx, func(ctx context.Context, dispatch wire.DispatchClient) error {
		stream, err := dispatch.Run(ctx)
		if err == nil {
			// Recv reports why the stream ended, if it has.
			_ = stream.Send(&wire.RunnerReport{Report: &wire.RunnerReport_Hello{Hello: &wire.RunnerHello{}}})
			_, err = stream.Recv()
		}
		code = status.Code(err)
		cancel()
		return err
	}, func(error) {})
	return code
}

func listening(address string) bool {
	conn, err := net.Dial("tcp", address)
	return err == nil && conn.Close() == nil
}

func get(address, path string) (*http.Response, error) { return http.Get("http://" + address + path) }

func TestReplicasTakeOverAndOutlastTheAPIServer(t *testing.T) {
	g := NewWithT(t)
	c := newCluster(t)

	first, stopFirst := c.startReplica("first")
	defer stopFirst()
	g.Eventually(c.leaders, timeout).Should(ConsistOf(HaveField("Name", "first")))
	var published corev1.ConfigMap
	g.Expect(c.Client.Get(t.Context(), client.ObjectKey{Namespace: config.Namespace, Name: operator.CAConfigMap}, &published)).To(Succeed())
	ca := []byte(published.Data[operator.CAKey])
	g.Eventually(c.call, timeout).WithArguments(first.ListenAddress, ca).Should(Equal(codes.Unauthenticated))
	g.Expect(get(first.MetricsAddress, "/metrics")).To(HaveHTTPBody(ContainSubstring("rest_client_requests_total")))
	g.Expect(get(first.PprofAddress, "/debug/pprof/heap")).To(HaveHTTPStatus(http.StatusOK))

	t.Log("A standby is ready, but does not listen.")
	second, stopSecond := c.startReplica("second")
	defer stopSecond()
	g.Eventually(get, timeout).WithArguments(second.HealthAddress, "/readyz").Should(HaveHTTPStatus(http.StatusOK))
	g.Consistently(listening, 500*time.Millisecond).WithArguments(second.ListenAddress).Should(BeFalse())

	t.Log("The standby takes over, with the same CA.")
	stopFirst()
	g.Expect(listening(first.ListenAddress)).To(BeFalse())
	g.Eventually(c.leaders, timeout).Should(ConsistOf(HaveField("Name", "second")))
	g.Eventually(c.call, timeout).WithArguments(second.ListenAddress, ca).Should(Equal(codes.Unauthenticated))

	t.Log("Without the API server the leader stops listening, stays alive, and later leads again.")
	g.Expect(c.StopAPIServer()).To(Succeed())
	g.Eventually(listening, timeout, 100*time.Millisecond).WithArguments(second.ListenAddress).Should(BeFalse())
	g.Expect(get(second.HealthAddress, "/healthz")).To(HaveHTTPStatus(http.StatusOK))
	g.Expect(c.StartAPIServer()).To(Succeed())
	g.Eventually(c.call, timeout, 100*time.Millisecond).WithArguments(second.ListenAddress, ca).Should(Equal(codes.Unauthenticated))

	t.Log("An address that is taken ends a leader.")
	clash := newOptions(g)
	clash.Namespace, clash.ListenAddress = metav1.NamespaceDefault, second.ListenAddress
	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	defer cancel()
	g.Expect(operator.Run(ctx, c.Config, clash)).To(MatchError(ContainSubstring("cannot listen for runners and stores")))
}

func TestBadFlagsAreNamed(t *testing.T) {
	g := NewWithT(t)
	for _, arg := range []string{
		"--namespace=", "--runner-image=", "--runner-pull-policy=Sometimes", "--listen=7443", "--advertise-address=",
		"--lease-duration=1500ms", "--heartbeat-timeout=1s", "--grant-lifetime=0", "--certificate-lifetime=-1h",
		"--image-pull-grace=0", "--cleanup-timeout=0",
	} {
		options := newOptions(g)
		flags := flag.NewFlagSet("manager", flag.ContinueOnError)
		options.BindFlags(flags)
		g.Expect(flags.Parse([]string{arg})).To(Succeed())
		name, _, _ := strings.Cut(arg, "=")
		g.Expect(operator.Run(t.Context(), nil, options)).To(MatchError(HavePrefix(name + " ")))
	}
}

func TestEveryFlagIsInTheManual(t *testing.T) {
	g := NewWithT(t)
	manual, err := os.ReadFile("../../docs/reference/settings.md")
	g.Expect(err).NotTo(HaveOccurred())
	options, flags := operator.DefaultOptions(), flag.NewFlagSet("manager", flag.ContinueOnError)
	options.BindFlags(flags)
	flags.VisitAll(func(f *flag.Flag) { g.Expect(string(manual)).To(ContainSubstring("`--%s`", f.Name)) })
}
