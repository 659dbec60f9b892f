// Package term holds what one replica's time as the operator rests on: the lease that elects it,
// the authority and epoch that it takes over, and the label that leads the Service to it.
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
	// releaseTimeout bounds a courtesy: a lease that is not released expires.
	releaseTimeout = 2 * time.Second
)

// ErrLeaseLost means that the lease could not be renewed: the API server is away, or another replica has it.
var ErrLeaseLost = errors.New("the leader's lease could not be renewed")

// +kubebuilder:rbac:groups=coordination.k8s.io,namespace=millrace-system,resources=leases,verbs=create
// +kubebuilder:rbac:groups=coordination.k8s.io,namespace=millrace-system,resources=leases,resourceNames=millrace,verbs=get;update

// Election is one replica's bid to lead.
type Election struct {
	Client    kubernetes.Interface
	Namespace string
	// Identity is unique among living replicas. One that comes back with the identity in the lease
	// leads again at once.
	Identity string
	// LeaseDuration is how long the others wait for a silent leader, in whole seconds.
	LeaseDuration time.Duration
}

// Lead waits to be elected and calls lead, whose context ends with ctx or with the lease.
// The lease is released only after lead has returned, so that no successor overlaps it.
func (e Election) Lead(ctx context.Context, lead func(context.Context) error) (err error) {
	lock := &resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: e.Namespace, Name: leaseName},
		Client:     e.Client.CoordinationV1(),
		LockConfig: resourcelock.ResourceLockConfig{Identity: e.Identity},
	}
	elected := make(chan context.Context, 1)
	// ReleaseOnCancel is no use here: it releases before it tells the leader to stop.
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock:          &patientLock{Interface: lock, outage: e.LeaseDuration / 2},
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

	campaign, resign := context.WithCancel(context.WithoutCancel(ctx))
	resigned := make(chan struct{})
	go func() {
		defer close(resigned)
		elector.Run(campaign)
	}()
	defer func() {
		resign()
		<-resigned
		// A leader that only could not renew keeps its name there, to resume before any standby.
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
