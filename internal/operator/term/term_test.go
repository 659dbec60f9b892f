package term_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/config"
	"github.com/millrace-dev/millrace/internal/operator/term"
	"github.com/millrace-dev/millrace/test/planetest"
)

const timeout = 30 * time.Second

// cluster has an administrator's client, and a client with the manager's rights.
type cluster struct {
	admin, manager kubernetes.Interface
}

func TestOnAnAPIServer(t *testing.T) {
	g := NewWithT(t)
	plane := planetest.Start(t)
	g.Expect(plane.InstallRBAC(t.Context())).To(Succeed())
	c := cluster{admin: kubernetes.NewForConfigOrDie(plane.Config), manager: kubernetes.NewForConfigOrDie(plane.ManagerConfig())}
	g.Eventually(func() (*term.Term, error) { return term.Begin(t.Context(), c.manager, config.Namespace) }, timeout).ShouldNot(BeNil())

	t.Run("terms share an authority and follow each other", c.testSuccession)
	t.Run("no two terms have one epoch", c.testRace)
	t.Run("a deleted authority is replaced", c.testDeletedAuthority)
	t.Run("one pod is labelled", c.testRoute)
	t.Run("the lease is handed over after the leader has stopped", c.testHandOver)
	t.Run("a leader stops when its lease is taken", c.testLeaseLost)
}

func (c cluster) begin(t *testing.T) *term.Term {
	g := NewWithT(t)
	begun, err := term.Begin(t.Context(), c.manager, config.Namespace)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(c.admin.CoreV1().ConfigMaps(config.Namespace).Get(t.Context(), term.CAConfigMap, metav1.GetOptions{})).
		To(HaveField("Data", HaveKeyWithValue(term.CAKey, string(begun.Authority.CAPEM()))))
	return begun
}

func (c cluster) testSuccession(t *testing.T) {
	g := NewWithT(t)
	first := c.begin(t)
	g.Expect(first.Check(t.Context())).To(Succeed())

	g.Expect(c.admin.CoreV1().ConfigMaps(config.Namespace).Delete(t.Context(), term.CAConfigMap, metav1.DeleteOptions{})).To(Succeed())
	second := c.begin(t)
	g.Expect(second.Epoch).To(Equal(first.Epoch + 1))
	g.Expect(second.Authority.CAPEM()).To(Equal(first.Authority.CAPEM()))
	g.Expect(second.Authority.GrantKey()).To(Equal(first.Authority.GrantKey()))
	g.Expect(second.Check(t.Context())).To(Succeed())
	g.Expect(first.Check(t.Context())).To(MatchError(term.ErrSuperseded))
}

func (c cluster) testRace(t *testing.T) {
	g := NewWithT(t)
	before := c.begin(t).Epoch
	terms, errs := make([]*term.Term, 8), make([]error, 8)
	var racers sync.WaitGroup
	for i := range terms {
		racers.Go(func() { terms[i], errs[i] = term.Begin(t.Context(), c.manager, config.Namespace) })
	}
	racers.Wait()

	var got, want []uint64
	for i, err := range errs {
		if !apierrors.IsConflict(err) {
			g.Expect(err).NotTo(HaveOccurred())
			got = append(got, terms[i].Epoch)
			want = append(want, before+uint64(len(got)))
		}
	}
	g.Expect(got).To(And(Not(BeEmpty()), ConsistOf(want)))
}

func (c cluster) testDeletedAuthority(t *testing.T) {
	g := NewWithT(t)
	replace := func(old *term.Term) *term.Term {
		g.Expect(c.admin.CoreV1().Secrets(config.Namespace).Delete(t.Context(), "millrace-authority", metav1.DeleteOptions{})).To(Succeed())
		g.Expect(old.Check(t.Context())).To(MatchError(term.ErrSuperseded))
		return c.begin(t)
	}
	first := replace(c.begin(t))
	second := replace(first)
	g.Expect(second.Authority.CAPEM()).NotTo(Equal(first.Authority.CAPEM()))
	g.Expect(second.Epoch).To(Equal(first.Epoch))
	g.Expect(first.Check(t.Context())).To(MatchError(term.ErrSuperseded))
}

func (c cluster) testRoute(t *testing.T) {
	g := NewWithT(t)
	pods := c.admin.CoreV1().Pods(config.Namespace)
	for _, name := range []string{"a", "b"} {
		g.Expect(pods.Create(t.Context(), &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec: corev1.PodSpec{
				ServiceAccountName: config.ManagerServiceAccount,
				Containers:         []corev1.Container{{Name: "manager", Image: "millrace"}},
			},
		}, metav1.CreateOptions{})).Error().NotTo(HaveOccurred())
	}
	current := c.begin(t)
	for _, leader := range []string{"a", "a", "b", "a"} {
		g.Expect(current.Route(t.Context(), leader)).To(Succeed())
		g.Expect(pods.List(t.Context(), metav1.ListOptions{LabelSelector: v1alpha1.LeaderLabel})).
			To(HaveField("Items", ConsistOf(HaveField("Name", leader))))
	}
}

// runElection calls Lead in the background, and returns a channel for its outcome.
func (c cluster) runElection(ctx context.Context, identity string, lease time.Duration, lead func(context.Context) error) <-chan error {
	outcome := make(chan error, 1)
	election := term.Election{Client: c.manager, Namespace: config.Namespace, Identity: identity, LeaseDuration: lease}
	go func() { outcome <- election.Lead(ctx, lead) }()
	return outcome
}

func (c cluster) holder(ctx context.Context) (string, error) {
	lease, err := c.admin.CoordinationV1().Leases(config.Namespace).Get(ctx, "millrace", metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	return *lease.Spec.HolderIdentity, nil
}

func (c cluster) testHandOver(t *testing.T) {
	g := NewWithT(t)
	ctx, shutDown := context.WithCancel(t.Context())
	defer shutDown()
	stopping, stopped := make(chan struct{}), make(chan struct{})
	// The lease outlasts the test, so only its release can let the standby in.
	leader := c.runElection(ctx, "leader", time.Hour, func(ctx context.Context) error {
		shutDown()
		<-ctx.Done()
		close(stopping)
		<-stopped
		return nil
	})
	g.Eventually(stopping, timeout).Should(BeClosed())

	errLed := errors.New("led")
	standby := c.runElection(t.Context(), "standby", 3*time.Second, func(context.Context) error { return errLed })
	g.Consistently(c.holder, 500*time.Millisecond).WithContext(t.Context()).Should(Equal("leader"))
	g.Expect(standby).NotTo(Receive())

	close(stopped)
	g.Eventually(leader, timeout).Should(Receive(BeNil()))
	g.Eventually(standby, timeout).Should(Receive(MatchError(errLed)))
}

func (c cluster) testLeaseLost(t *testing.T) {
	g := NewWithT(t)
	leader := c.runElection(t.Context(), "leader", 3*time.Second, func(ctx context.Context) error {
		taken := []byte(`{"spec":{"holderIdentity":"other","leaseDurationSeconds":3600}}`)
		_, err := c.admin.CoordinationV1().Leases(config.Namespace).Patch(ctx, "millrace", types.MergePatchType, taken, metav1.PatchOptions{})
		if err == nil {
			<-ctx.Done()
		}
		return err
	})
	g.Eventually(leader, timeout).Should(Receive(MatchError(term.ErrLeaseLost)))
	g.Expect(c.holder(t.Context())).To(Equal("other"))
}
