package simulation

import (
	"errors"
	"math/bits"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/millrace-dev/millrace/internal/control/coordinator"
	"github.com/millrace-dev/millrace/internal/control/tracker"
)

// operator is one term of one leader. It stands in for internal/operator/dispatch and for the work queues.
type operator struct {
	world  *world
	driver *coordinator.Coordinator
	dead   bool

	cache  objects
	seenBy [kinds]time.Duration
	queues [4][maxJobs]queue
	// jobWorkerBusy stands for the lock under which Jobs take their output paths.
	jobWorkerBusy bool

	runners map[types.UID]*stream
	stores  map[tracker.StoreID]*stream
}

type queue struct {
	queued, running bool
	// timer is when the earliest requeue is due.
	timer time.Duration
}

// pass is one reconcile. Its writes follow one by one, with the world moving on in between.
type pass struct {
	writes []write
	// requeue is when to come again, or 0.
	requeue time.Duration
}

type write struct {
	do func() error
	// then, if set, hears how the write went, and the pass goes on whatever it was.
	then func(error)
}

func (p *pass) write(do func() error) { p.writes = append(p.writes, write{do: do}) }

// elect starts a leader with no memory. An earlier one that still runs is now stale.
func (w *world) elect() {
	w.whenAPIIsUp(func() {
		w.epoch++
		w.note("epoch %d begins", w.epoch)
		o := &operator{world: w, cache: w.api.objects, runners: map[types.UID]*stream{}, stores: map[tracker.StoreID]*stream{}}
		o.driver = coordinator.New(coordinator.Config{
			Epoch: w.epoch, HeartbeatTimeout: heartbeatTimeout, GrantLifetime: time.Minute,
			Salt: func(namespace string) []byte { return []byte(namespace) },
			Grant: func(scopes []string, expires time.Time) string {
				return expires.Format(time.RFC3339) + " " + strings.Join(scopes, " ")
			},
		}, w.now())
		w.leader, w.operators = o, append(w.operators, o)
		o.do(func(d *coordinator.Coordinator) { d.SetPools(w.pools) })
		o.after(w.between(0, 20*ms), o.syncCluster)
		for n := range w.jobs {
			o.after(w.between(0, 20*ms), func() {
				o.wake(coordinator.JobLoop|coordinator.StageLoop|coordinator.TaskSetLoop|coordinator.PodLoop, n)
			})
		}
		w.every(time.Second, func() bool {
			if !o.dead {
				o.do((*coordinator.Coordinator).Tick)
				o.sweep()
			}
			return !o.dead
		})
	})
}

func (o *operator) kill() {
	w := o.world
	o.dead, w.operators = true, slices.DeleteFunc(w.operators, func(other *operator) bool { return other == o })
	if w.leader == o {
		w.leader = nil
	}
	for _, s := range w.streams() {
		if s.operator == o {
			s.snap()
		}
	}
}

func (w *world) restartOperator(downFor time.Duration) {
	if w.leader != nil {
		w.note("FAULT the operator dies")
		w.leader.kill()
		w.after(downFor, w.elect)
	}
}

func (o *operator) after(delay time.Duration, do func()) {
	o.world.after(delay, func() {
		if !o.dead {
			do()
		}
	})
}

// do lends out the driver, and then carries out what it has decided.
func (o *operator) do(use func(*coordinator.Coordinator)) {
	use(o.driver.At(o.world.now()))
	out := o.driver.Flush()
	for _, order := range out.ToRunners {
		if s := o.runners[order.Pod]; s != nil && order.Order == nil {
			s.hangUp()
		} else if s != nil {
			s.toPeer(func() { s.pod.obey(order.Order) })
		}
	}
	for _, order := range out.ToStores {
		if s := o.stores[order.Store]; s != nil && order.Order == nil {
			s.hangUp()
		} else if s != nil {
			s.toPeer(func() { s.store.obey(order.Order) })
		}
	}
	for _, j := range o.world.jobs {
		o.wake(out.Wake[j.name], j.number)
	}
}

func (o *operator) syncCluster() {
	o.do(func(d *coordinator.Coordinator) { d.SyncCluster(o.cache.cluster) })
}

func (o *operator) queue(loop coordinator.Loop, n int) *queue {
	return &o.queues[bits.TrailingZeros8(uint8(loop))][n]
}

func (o *operator) wake(loops coordinator.Loop, n int) {
	for loop := coordinator.JobLoop; loop <= loops; loop <<= 1 {
		if q := o.queue(loop, n); loops&loop != 0 && !q.queued {
			if q.queued = true; !q.running {
				o.after(o.world.between(ms, 25*ms), func() { o.reconcile(loop, n) })
			}
		}
	}
}

func (o *operator) reconcile(loop coordinator.Loop, n int) {
	if loop == coordinator.JobLoop && o.jobWorkerBusy {
		o.after(5*ms, func() { o.reconcile(loop, n) })
		return
	}
	q, p := o.queue(loop, n), &pass{}
	q.queued, q.running = false, true
	switch loop {
	case coordinator.JobLoop:
		o.jobWorkerBusy = true
		o.reconcileJob(p, n)
	case coordinator.StageLoop:
		o.reconcileStages(p, n)
	case coordinator.TaskSetLoop:
		o.reconcileTaskSets(p, n)
	default:
		o.reconcilePods(p, n)
	}
	o.carryOut(p, loop, n)
}

func (o *operator) carryOut(p *pass, loop coordinator.Loop, n int) {
	if len(p.writes) == 0 {
		o.endPass(p, loop, n)
		return
	}
	w := o.world
	o.after(w.between(ms, 4*ms), func() {
		next, err := p.writes[0], errUnavailable
		if p.writes = p.writes[1:]; !w.api.down {
			if err = next.do(); w.chance(w.doubtfulWrite) {
				err = errUnavailable
			}
		}
		if o == w.leader && w.chance(w.crashAfterWrite) {
			w.restartOperator(w.between(100*ms, 2*time.Second))
			return
		}
		if next.then != nil {
			next.then(err)
		} else if err != nil {
			p.writes = nil
		}
		if errors.Is(err, errConflict) || w.api.down {
			p.requeue = 2 * time.Second
		} else if err != nil {
			p.requeue = 10 * ms
		}
		o.carryOut(p, loop, n)
	})
}

func (o *operator) endPass(p *pass, loop coordinator.Loop, n int) {
	q, clock := o.queue(loop, n), o.world.clock
	if q.running = false; loop == coordinator.JobLoop {
		o.jobWorkerBusy = false
	}
	if q.queued {
		q.queued = false
		o.wake(loop, n)
	}
	if due := clock + p.requeue; p.requeue > 0 && (q.timer <= clock || due < q.timer) {
		q.timer = due
		o.after(p.requeue, func() {
			if q.timer == due {
				o.wake(loop, n)
			}
		})
	}
}
