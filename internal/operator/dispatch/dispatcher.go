// Package dispatch runs the pure coordinator in a concurrent program, and makes no decision of its own.
// [LockedCoordinator] gives it a lock and a clock. [Dispatcher] adds the timer, the gRPC streams of
// runners and stores, and the callbacks that wake reconcilers.
package dispatch

import (
	"context"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"

	"github.com/millrace-dev/millrace/internal/control/coordinator"
	"github.com/millrace-dev/millrace/internal/control/tracker"
	"github.com/millrace-dev/millrace/internal/operator/review"
	"github.com/millrace-dev/millrace/internal/protocol/auth"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// TickInterval is the resolution of the coordinator's timers.
const TickInterval = 100 * time.Millisecond

// Reviewer says which pod a caller's token belongs to.
type Reviewer interface {
	Review(ctx context.Context, token string) (review.Caller, error)
	// Works reports whether tokens can be reviewed at all.
	Works(ctx context.Context) bool
}

// Config is fixed for a leader's term.
type Config struct {
	Epoch     uint64
	Authority *auth.Authority
	Reviewer  Reviewer

	HeartbeatTimeout, GrantLifetime, CertificateLifetime time.Duration

	Log logr.Logger
}

// Dispatcher serves runners and stores.
type Dispatcher struct {
	wire.UnimplementedDispatchServer
	*LockedCoordinator
	config Config
	// probing is held while the Reviewer is asked whether it works.
	probing sync.Mutex

	// The coordinator's lock guards the rest too.
	runners sessions[types.UID, *wire.RunnerOrder]
	stores  sessions[tracker.StoreID, *wire.StoreOrder]
	// greeting are the pods whose hello is being read.
	greeting map[types.UID]bool
	wakers   map[coordinator.Reconciler]func(types.NamespacedName)
	sinks    []func([]*wire.Event)
}

// New returns a dispatcher. Its timers run once Start is called.
func New(config Config) *Dispatcher {
	d := &Dispatcher{
		config:   config,
		runners:  sessions[types.UID, *wire.RunnerOrder]{},
		stores:   sessions[tracker.StoreID, *wire.StoreOrder]{},
		greeting: map[types.UID]bool{},
		wakers:   map[coordinator.Reconciler]func(types.NamespacedName){},
	}
	d.LockedCoordinator = NewLockedCoordinator(coordinator.Config{
		Epoch: config.Epoch, HeartbeatTimeout: config.HeartbeatTimeout,
		GrantLifetime: config.GrantLifetime, Grant: config.Authority.Grant, Salt: config.Authority.Salt,
	}, clock.RealClock{}, d.carryOut)
	return d
}

// Start ticks the coordinator until ctx ends.
func (d *Dispatcher) Start(ctx context.Context) error {
	d.Do((*coordinator.Coordinator).RestartSilenceClocks)
	wait.NonSlidingUntil(func() { d.Do((*coordinator.Coordinator).Tick) }, TickInterval, ctx.Done())
	return nil
}

// OnWake has wake called with each Job for which this reconciler should run. It must not block.
func (d *Dispatcher) OnWake(reconciler coordinator.Reconciler, wake func(job types.NamespacedName)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.wakers[reconciler] = wake
}

// OnEvents has sink called with all events, in order. It must not block, nor change them.
func (d *Dispatcher) OnEvents(sink func([]*wire.Event)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.sinks = append(d.sinks, sink)
}

func (d *Dispatcher) carryOut(out coordinator.Outbox) {
	for _, order := range out.ToRunners {
		d.runners[order.Pod].post(order.Order)
	}
	for _, order := range out.ToStores {
		d.stores[order.Store].post(order.Order)
	}
	for job, woken := range out.Wake {
		for reconciler, wake := range d.wakers {
			if woken&reconciler != 0 {
				wake(job)
			}
		}
	}
	for _, sink := range d.sinks {
		if len(out.Events) > 0 {
			sink(out.Events)
		}
	}
}
