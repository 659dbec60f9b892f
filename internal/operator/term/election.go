// Package term makes one replica the leader. [Election.Lead] wins and renews the lease, [Begin] takes the
// next epoch and loads the certificate authority, and [Term.Route] points the Service at the leader's pod.
package term

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

const (
	leaseName = "millrace"
	// releaseTimeout can be short, because a lease that is not released expires by itself.
	releaseTimeout = 2 * time.Second
)

// ErrLeaseLost means that the lease could not be renewed: the API server is down, or another replica holds the lease.
var ErrLeaseLost = errors.New("the leader's lease could not be renewed")

// +kubebuilder:rbac:groups=coordination.k8s.io,namespace=millrace-system,resources=leases,verbs=create
// +kubebuilder:rbac:groups=coordination.k8s.io,namespace=millrace-system,resources=leases,resourceNames=millrace,verbs=get;update

// Election is one replica's candidacy for leader.
type Election struct {
	Client    kubernetes.Interface
	Namespace string
	// Identity is unique among running replicas. A replica that restarts while the lease still
	// has its identity leads again at once.
	Identity string
	// LeaseDuration is how long standbys wait for a silent leader, in whole seconds.
	LeaseDuration time.Duration
}

// Lead waits to be elected and calls lead, whose context ends with ctx or with the lease.
// The lease is released only after lead has returned, so that two terms never overlap.
func (e Election) Lead(ctx context.Context, lead func(context.Context) error) (err error) {
	lock := &resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: e.Namespace, Name: leaseName},
		Client:     e.Client.CoordinationV1(),
		LockConfig: resourcelock.ResourceLockConfig{Identity: e.Identity},
	}
	elected := make(chan context.Context, 1)
	// ReleaseOnCancel is not used, because it releases the lease before the leader has stopped.
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock:          &outageAwareLock{Interface: lock, outage: e.LeaseDuration / 2},
		LeaseDuration: e.LeaseDuration,
		RenewDeadline: e.LeaseDuration * 2 / 3,
		RetryPeriod:   e.LeaseDuration / 15,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(held context.Context) { elected <- held },
			OnStoppedLeading: func() {},
		},
	})
	if err != nil {
		return fmt.Errorf("setting up the election: %w", err)
	}

	electing, stopElector := context.WithCancel(context.WithoutCancel(ctx))
	electorStopped := make(chan struct{})
	go func() {
		defer close(electorStopped)
		elector.Run(electing)
	}()
	defer func() {
		stopElector()
		<-electorStopped
		// A leader that merely failed to renew leaves its identity in the lease, so that it resumes before any standby.
		if elector.IsLeader() && !errors.Is(err, ErrLeaseLost) {
			if err := release(context.WithoutCancel(ctx), lock); err != nil {
				logr.FromContextOrDiscard(ctx).Error(err, "Could not release the lease")
			}
		}
	}()

	select {
	case <-ctx.Done():
		return nil
	case held := <-elected:
		leading, stop := context.WithCancel(ctx)
		defer stop()
		defer context.AfterFunc(held, stop)()
		err := lead(leading)
		if held.Err() != nil {
			return ErrLeaseLost
		}
		return err
	}
}

func release(ctx context.Context, lock resourcelock.Interface) error {
	ctx, cancel := context.WithTimeout(ctx, releaseTimeout)
	defer cancel()
	record, _, err := lock.Get(ctx)
	if err != nil || record.HolderIdentity != lock.Identity() {
		return err
	}
	record.HolderIdentity = ""
	return lock.Update(ctx, *record)
}
