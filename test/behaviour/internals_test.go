//go:build !e2e

package behaviour

// These tests need a local cluster, because they use the stores' disks and the ports of the operator and the stores.

import (
	"context"
	"crypto/ed25519"
	"crypto/x509"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/auth"
	"github.com/millrace-dev/millrace/internal/protocol/link"
	"github.com/millrace-dev/millrace/internal/protocol/storeapi"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
	"github.com/millrace-dev/millrace/test/harness"
)

func TestNoBlockRemainsOfADeletedJob(t *testing.T) {
	ns := harness.New(t)
	job := startStuckJob(ns)
	ns.Expect(ns.Holders(string(job.UID))).NotTo(BeEmpty())
	job.Delete()
	ns.Eventually(ns.Holders).WithArguments(string(job.UID)).Should(BeEmpty())
}

// frozenPod starts a job and returns its one pod, frozen so that a test can call the operator with the pod's identity.
func frozenPod(t *testing.T, ns *harness.Namespace, name string) (*harness.Job, *corev1.Pod) {
	t.Helper()
	job := ns.Apply(harness.Manifest(name, "parallelism: 1\n"+`steps: [{name: a, count: 1, script: "echo private; sleep 3600"}]`))
	job.AwaitLaunches("a", 1)
	pod := &job.Pods()[0]
	ns.Must(ns.Local.FreezePod(client.ObjectKeyFromObject(pod)))
	t.Cleanup(func() { ns.Must(ns.Local.ThawPod(client.ObjectKeyFromObject(pod))) })
	return job, pod
}

func issueToken(t *testing.T, ns *harness.Namespace, audience string, pod *corev1.Pod) string {
	t.Helper()
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{Audiences: []string{audience}}}
	if pod != nil {
		request.Spec.BoundObjectRef = &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID}
	}
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: ns.Name, Name: "default"}}
	ns.Must(ns.Client.SubResource("token").Create(t.Context(), account, request))
	return request.Status.Token
}

// call makes one call to the operator with a token.
func call(t *testing.T, ns *harness.Namespace, token string, session link.Session) (err error) {
	t.Helper()
	tokenFile := filepath.Join(t.TempDir(), "token")
	ns.Must(os.WriteFile(tokenFile, []byte(token), 0o600))
	operator, err := link.New(link.Config{Address: ns.Local.OperatorAddress(), CA: ns.Local.CA(), TokenFile: tokenFile})
	ns.Must(err)
	ctx, cancel := context.WithTimeout(t.Context(), harness.Timeout)
	defer cancel()
	operator.Maintain(ctx, func(ctx context.Context, dispatch wire.DispatchClient) error {
		defer cancel()
		err = session(ctx, dispatch)
		return nil
	}, func(err error) { t.Error(err) })
	return err
}

// callAsRunner returns the grant that the operator gives the bearer of a token.
func callAsRunner(t *testing.T, ns *harness.Namespace, token string) (grant string, err error) {
	t.Helper()
	err = call(t, ns, token, func(ctx context.Context, dispatch wire.DispatchClient) error {
		stream, err := dispatch.Run(ctx)
		if err != nil {
			return err
		}
		// A refusal comes from Recv.
		_ = stream.Send(&wire.RunnerReport{Report: &wire.RunnerReport_Hello{Hello: &wire.RunnerHello{Revision: wire.Revision}}})
		order, err := stream.Recv()
		grant = order.GetGrant()
		return err
	})
	return grant, err
}

func TestOperatorAnswersOnlyItsOwnPods(t *testing.T) {
	ns := harness.New(t)
	_, pod := frozenPod(t, ns, "job")
	refused := WithTransform(status.Code, BeElementOf(codes.Unauthenticated, codes.PermissionDenied))
	for name, token := range map[string]string{
		"no token":       "",
		"not a token":    "let-me-in",
		"wrong audience": issueToken(t, ns, "example.com", pod),
		"not a pod's":    issueToken(t, ns, wire.Audience, nil),
	} {
		grant, err := callAsRunner(t, ns, token)
		ns.Expect(err).To(refused, name)
		ns.Expect(grant).To(BeEmpty(), name)
	}

	token := issueToken(t, ns, wire.Audience, pod)
	ns.Expect(callAsRunner(t, ns, token)).NotTo(BeEmpty())

	public, _, err := ed25519.GenerateKey(nil)
	ns.Must(err)
	key, err := x509.MarshalPKIXPublicKey(public)
	ns.Must(err)
	hello := &wire.StoreHello{Id: "pretender", Address: "127.0.0.1:0", PublicKey: key}
	ns.Expect(call(t, ns, token, func(ctx context.Context, dispatch wire.DispatchClient) error {
		stream, err := dispatch.Keep(ctx)
		if err == nil {
			_ = stream.Send(&wire.StoreReport{Report: &wire.StoreReport_Hello{Hello: hello}})
			_, err = stream.Recv()
		}
		return err
	})).To(refused, "a task pod as a store")
}

func TestGrantOpensOneJobOnly(t *testing.T) {
	ns := harness.New(t)
	roots, err := auth.ParseCA(ns.Local.CA())
	ns.Must(err)
	grantOf := func(pod *corev1.Pod) string {
		grant, err := callAsRunner(t, ns, issueToken(t, ns, wire.Audience, pod))
		ns.Must(err)
		return grant
	}
	job, pod := frozenPod(t, ns, "owner")
	_, stranger := frozenPod(t, ns, "stranger")
	store, err := ns.Local.Store(t.Context(), pod.Spec.NodeName)
	ns.Must(err)
	readWith := func(grant string) error {
		reader := storeapi.NewClient(storeapi.Config{Roots: roots, Grant: func() string { return grant }})
		defer reader.Close()
		_, err := reader.ReadLogs(t.Context(), store, string(job.UID), storeapi.LogFilter{}, 0)
		return err
	}

	ns.Expect(readWith(grantOf(pod))).To(Succeed())
	ns.Expect(readWith(grantOf(stranger))).To(MatchError(ContainSubstring("403 Forbidden")))
	ns.Expect(readWith("")).To(MatchError(ContainSubstring("401 Unauthorized")))
}

func TestADebugTicketBuysNoRightToWrite(t *testing.T) {
	ns := harness.New(t)
	job := ns.Start(`steps: [{name: a, items: [x]}, {name: b, from: [a], shuffle: {partitions: 1}, script: "exit 3", fatalExitCodes: [3]}]`)
	ns.Expect(job.Finishes().Phase).To(Equal(v1alpha1.PhaseFailed))
	replay, err := ns.Operator().Replay(t.Context(), job.Get(), "b", 0)
	ns.Must(err)
	order := &wire.Replay{}
	ns.Must(proto.Unmarshal(replay.Order, order))

	roots, err := auth.ParseCA(ns.Local.CA())
	ns.Must(err)
	debugger := storeapi.NewClient(storeapi.Config{Roots: roots, Grant: order.GetGrant})
	defer debugger.Close()
	store, scope := order.GetWork().GetInputs()[0].GetHoldings()[0].GetStore(), string(job.Get().UID)
	ns.Expect(debugger.ReadLogs(t.Context(), store, scope, storeapi.LogFilter{}, 0)).Error().NotTo(HaveOccurred())
	ns.Expect(debugger.Append(t.Context(), store, scope, storeapi.JournalEvents, [][]byte{{1}})).To(MatchError(ContainSubstring("403 Forbidden")))
}
