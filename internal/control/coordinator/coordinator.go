// Package coordinator joins the scheduler and the tracker to the protocol and to the API's objects. Like
// them it is pure and disposable: messages, objects and the time go in, and an Outbox comes out.
//
// Its caller makes one call at a time, carries out Flush after each, and calls Tick several times
// a second. What a driver knows of tasks is durable only once it is in a TaskSet's status, so
// runners keep their results until the caller says Recorded.
package coordinator

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/scheduler"
	"github.com/millrace-dev/millrace/internal/control/tracker"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

const (
	// quietAfter is the silence after which a runner or store is given no new work.
	quietAfter = 3 * wire.HeartbeatInterval
	// suspectAfter is the silence that, with a second sign of trouble, means loss.
	suspectAfter = 5 * wire.HeartbeatInterval
	// speculateAfter is the silence that a job with speculation does not wait out.
	speculateAfter = 10 * time.Second
	// stallOfOurOwn is a gap between ticks in which the silence may have been ours.
	stallOfOurOwn = 2 * time.Second
	// staleAtMost is longer than a deposed leader takes to notice. One that is still here after it
	// does lead: the epochs have started again, with a new installation.
	staleAtMost = time.Minute
)

// Config is fixed for a driver's life.
type Config struct {
	Epoch uint64
	// HeartbeatTimeout is for stores, and for the pods of jobs that set none.
	HeartbeatTimeout time.Duration
	GrantLifetime    time.Duration
	Grant            func(scopes []string, expires time.Time) string
	Salt             func(namespace string) []byte
}

// Loop is a set of reconcilers.
type Loop uint8

// The reconcilers that a driver can have news for.
const (
	JobLoop Loop = 1 << iota
	StageLoop
	TaskSetLoop
	PodLoop
)

// Outbox is what the caller must do.
type Outbox struct {
	ToRunners []RunnerOrder
	ToStores  []StoreOrder
	Wake      map[types.NamespacedName]Loop
	Events    []*wire.Event
}

// RunnerOrder is for the runner of a pod. With no Order, its stream is to be closed.
type RunnerOrder struct {
	Pod   types.UID
	Order *wire.RunnerOrder
}

// StoreOrder is for a store. With no Order, its stream is to be closed.
type StoreOrder struct {
	Store tracker.StoreID
	Order *wire.StoreOrder
}

// Coordinator holds every job of a cluster.
type Coordinator struct {
	Config
	scheduler *scheduler.Scheduler
	blocks    *tracker.Tracker

	jobs    map[types.UID]*job
	sets    map[scheduler.SetID]*set
	runners map[types.UID]*runner
	// makers are the sets whose tasks store into each dataset. Jobs can share one, through a cache.
	makers map[tracker.Dataset][]*set
	cluster

	born, now, lastTick time.Time
	// listeningSince is when the operator, or the API that authenticates callers, last came back.
	listeningSince time.Time
	// outrankedAt is when a later leader's write was first seen.
	outrankedAt time.Time
	out         Outbox
}

// New returns a driver that knows of nothing.
func New(config Config, now time.Time) *Coordinator {
	return &Coordinator{
		Config: config, scheduler: scheduler.New(config.Epoch), blocks: tracker.New(),
		jobs: map[types.UID]*job{}, sets: map[scheduler.SetID]*set{}, runners: map[types.UID]*runner{},
		makers: map[tracker.Dataset][]*set{}, cluster: newCluster(),
		born: now, now: now, lastTick: now, listeningSince: now,
	}
}

// At sets the time of the calls that follow.
func (d *Coordinator) At(now time.Time) *Coordinator {
	d.now = now
	return d
}

// Outage restarts every silence clock, because callers could not have got through.
func (d *Coordinator) Outage() { d.listeningSince = d.now }

// Leads returns this leader's epoch, and whether it may decide, given who has written a Job's Stages.
func (d *Coordinator) Leads(stages []v1alpha1.Stage) (epoch int64, leads bool) {
	epoch = int64(d.Epoch)
	if !slices.ContainsFunc(stages, func(stage v1alpha1.Stage) bool { return stage.Status.Epoch > epoch }) {
		return epoch, true
	}
	if d.outrankedAt.IsZero() {
		d.outrankedAt = d.now
	}
	return epoch, d.now.Sub(d.outrankedAt) >= staleAtMost
}

// Tick does what waits for time to pass.
func (d *Coordinator) Tick() {
	if d.now.Sub(d.lastTick) > stallOfOurOwn {
		d.Outage()
	}
	if end := d.outrankedAt.Add(staleAtMost); d.lastTick.Before(end) && !d.now.Before(end) {
		d.wakeStages()
	}
	d.lastTick = d.now
	d.watchStores()
	for _, j := range inOrder(d.jobs) {
		d.watchRunners(j)
		d.refresh(j)
		if slices.ContainsFunc(j.sets, func(s *set) bool { return s.reportDue(d.now) }) {
			d.wake(j, TaskSetLoop)
		}
	}
	d.scheduler.Tick(d.now)
}

// Flush schedules, and returns all that is to be done since the last Flush.
func (d *Coordinator) Flush() Outbox {
	ready := d.scheduler.Schedule(d.now)
	for _, a := range ready.Ended {
		d.ended(a)
	}
	for _, a := range ready.Kills {
		if r := d.runners[types.UID(a.Pod)]; r != nil && d.scheduler.Attempt(a.ID) == a {
			d.kill(r, a.ID)
		}
	}
	for _, a := range ready.Launches {
		d.launch(a)
	}
	for _, notice := range ready.Notices {
		d.noticed(notice)
	}
	for _, id := range ready.Reallocate {
		if j := d.jobs[types.UID(id)]; j != nil {
			d.wake(j, PodLoop)
		}
	}
	out := d.out
	d.out = Outbox{}
	return out
}

// Blocks is for reading only.
func (d *Coordinator) Blocks() *tracker.Tracker { return d.blocks }

// SetPools replaces the pools.
func (d *Coordinator) SetPools(pools []scheduler.PoolSpec) { d.scheduler.SetPools(pools) }

// PoolUses returns every pool's use.
func (d *Coordinator) PoolUses() map[string]scheduler.PoolUse { return d.scheduler.PoolUses() }

func (d *Coordinator) wake(j *job, loops Loop) {
	if d.out.Wake == nil {
		d.out.Wake = map[types.NamespacedName]Loop{}
	}
	d.out.Wake[types.NamespacedName{Namespace: j.Namespace, Name: j.Name}] |= loops
}

// silence is how long something that was last heard at this time has had to speak.
func (d *Coordinator) silence(heard time.Time) time.Duration {
	return min(d.now.Sub(heard), d.now.Sub(d.listeningSince))
}

// inOrder makes equal calls give equal outboxes.
func inOrder[K ~string, V any](m map[K]V) []V {
	values := make([]V, 0, len(m))
	for _, key := range sortedKeys(m) {
		values = append(values, m[key])
	}
	return values
}

func sortedKeys[K ~string, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }
