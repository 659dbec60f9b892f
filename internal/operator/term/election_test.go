package term_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/millrace-dev/millrace/config"
	"github.com/millrace-dev/millrace/internal/operator/term"
)

// These tests run on synctest's clock, so their sleeps take no time.

const lease = 15 * time.Second

// leasedTo returns a cluster whose API server fails while down is set.
func leasedTo(holder string) (c cluster, down *atomic.Bool) {
	api := fake.NewClientset(&coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: config.Namespace, Name: "millrace"},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: &holder, LeaseDurationSeconds: new(int32(lease.Seconds()))},
	})
	down = new(atomic.Bool)
	api.PrependReactor("*", "*", func(clienttesting.Action) (bool, runtime.Object, error) {
		return down.Load(), nil, errors.New("connection refused")
	})
	return cluster{admin: api, manager: api}, down
}

func leadUntilStopped(ctx context.Context) error {
	<-ctx.Done()
	return nil
}

func TestAStandbyWaitsAWholeLeaseAfterAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		c, down := leasedTo("leader")
		c.runElection(t.Context(), "standby", lease, leadUntilStopped)
		time.Sleep(time.Second)
		down.Store(true)
		time.Sleep(time.Minute)
		down.Store(false)

		time.Sleep(lease - time.Second)
		g.Expect(c.holder(t.Context())).To(Equal("leader"))
		time.Sleep(lease / 2)
		g.Expect(c.holder(t.Context())).To(Equal("standby"))
	})
}

func TestBriefErrorsDoNotProtectADeadLeader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, down := leasedTo("leader")
		c.runElection(t.Context(), "standby", lease, leadUntilStopped)
		for range 6 {
			down.Store(true)
			time.Sleep(time.Second / 2)
			down.Store(false)
			time.Sleep(5 * time.Second)
		}
		NewWithT(t).Expect(c.holder(t.Context())).To(Equal("standby"))
	})
}

func TestALeaderThatCouldNotRenewKeepsItsNameOnTheLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := NewWithT(t)
		c, down := leasedTo("leader")
		outcome := c.runElection(t.Context(), "leader", lease, func(ctx context.Context) error {
			down.Store(true)
			defer down.Store(false)
			return leadUntilStopped(ctx)
		})
		g.Expect(<-outcome).To(MatchError(term.ErrLeaseLost))
		g.Expect(c.holder(t.Context())).To(Equal("leader"))
	})
}
