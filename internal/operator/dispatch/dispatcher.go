// Package dispatch holds the driver behind one lock, gives it a clock, and joins it to the streams
// of runners and stores and to the reconcilers' queues. It makes no decision of its own.
package dispatch

import (
	"context"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"

	"github.com/millrace-dev/millrace/internal/control/coordinator"
	"github.com/millrace-dev/millrace/internal/control/tracker"
	"github.com/millrace-dev/millrace/internal/operator/review"
	"github.com/millrace-dev/millrace/internal/protocol/auth"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const tickInterval = 100 * time.Millisecond

// Reviewer says whose token a caller has.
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
	config Config
	// probing is held while the Reviewer is asked whether it works.
	probing sync.Mutex

	mu      sync.Mutex
	driver  *coordinator.Coordinator
	runners map[types.UID]*session[*wire.RunnerOrder]
	stores  map[tracker.StoreID]*session[*wire.StoreOrder]
	// greeting are the pods whose hello is being read.
	greeting map[types.UID]bool
	wakers   map[coordinator.Loop]func(types.NamespacedName)
	sinks    []func([]*wire.Event)
}

// New returns a dispatcher whose clock has yet to be started.
func New(config Config) *Dispatcher {
	return &Dispatcher{
		config: config,
		driver: coordinator.New(coordinator.Config{
			Epoch: config.Epoch, HeartbeatTimeout: config.HeartbeatTimeout,
			GrantLifetime: config.GrantLifetime, Grant: config.Authority.Grant, Salt: config.Authority.Salt,
		}, time.Now()),
		runners:  map[types.UID]*session[*wire.RunnerOrder]{},
		stores:   map[tracker.StoreID]*session[*wire.StoreOrder]{},
		greeting: map[types.UID]bool{},
		wakers:   map[coordinator.Loop]func(types.NamespacedName){},
	}
}

// Start runs the driver's clock until ctx ends.
func (d *Dispatcher) Start(ctx context.Context) error {
	d.Do((*coordinator.Coordinator).Outage)
	ticker := time.NewTicker(tickInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
			d.Do((*coordinator.Coordinator).Tick)
		}
	}
}

// OnWake has wake called with each Job that the driver has news of for a loop. It must not block.
func (d *Dispatcher) OnWake(loop coordinator.Loop, wake func(job types.NamespacedName)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.wakers[loop] = wake
}

// OnEvents has sink called with all events, in order. It must not block, nor change them.
func (d *Dispatcher) OnEvents(sink func([]*wire.Event)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.sinks = append(d.sinks, sink)
}

// Do lends out the driver, and then carries out what it has decided. All scheduling waits for
// use, which must therefore do no I/O.
func (d *Dispatcher) Do(use func(*coordinator.Coordinator)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	use(d.driver.At(time.Now()))

	out := d.driver.Flush()
	for _, order := range out.ToRunners {
		d.runners[order.Pod].post(order.Order)
	}
	for _, order := range out.ToStores {
		d.stores[order.Store].post(order.Order)
	}
	for job, loops := range out.Wake {
		for loop, wake := range d.wakers {
			if loops&loop != 0 {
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
