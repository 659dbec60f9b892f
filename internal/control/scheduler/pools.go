package scheduler

import (
	"cmp"
	"container/heap"
	"math"
	"time"
)

const unlimited = math.MaxInt

// PoolSpec is a pool's claim on slots. The caller leaves out pools whose parents form a cycle.
type PoolSpec struct {
	Name, Parent     string
	Fair             bool
	Weight, MinShare int
	// MaxSlots is nil for no limit.
	MaxSlots *int
}

// PoolUse counts the slots of a pool and those inside it.
type PoolUse struct{ Running, Waiting int }

type pool struct {
	PoolSpec
	parent  *pool
	running int
	// uncounted is how many jobs in it may be running tasks that have yet to be adopted.
	uncounted int
}

// SetPools replaces the pools. A pool that is named but not given is FIFO, with weight 1.
func (s *Scheduler) SetPools(specs []PoolSpec) {
	s.pools = map[string]*pool{}
	for _, spec := range specs {
		s.pools[spec.Name] = &pool{PoolSpec: spec}
	}
	for _, spec := range specs {
		s.pools[spec.Name].parent = s.pool(spec.Parent)
	}
	for _, j := range s.byAge {
		j.pool = nil
		s.joinPool(j)
		s.changed(j)
	}
}

// PoolUses returns every pool's use.
func (s *Scheduler) PoolUses() map[string]PoolUse {
	uses := map[string]PoolUse{}
	for _, j := range s.byAge {
		waiting := max(0, min(j.Parallelism, j.readyTasks())-j.running)
		for p := j.pool; p != nil; p = p.parent {
			uses[p.Name] = PoolUse{Running: p.running, Waiting: uses[p.Name].Waiting + waiting}
		}
	}
	return uses
}

// Queued reports whether a job has tasks ready but no share of its pool.
func (s *Scheduler) Queued(id JobID) bool {
	j := s.jobs[id]
	return j != nil && j.running == 0 && j.readyTasks() > 0 && (j.share == 0 || j.pool.full())
}

func (s *Scheduler) pool(name string) *pool {
	if name != "" && s.pools[name] == nil {
		s.pools[name] = &pool{PoolSpec: PoolSpec{Name: name, Weight: 1}}
	}
	return s.pools[name]
}

// SetAdopting says whether a job may be running tasks that have yet to be adopted. Meanwhile nothing
// starts under a cap that they would count against.
func (s *Scheduler) SetAdopting(id JobID, uncounted bool) { s.jobs[id].setUncounted(uncounted) }

func (j *job) setUncounted(uncounted bool) {
	for p := j.pool; p != nil && uncounted != j.uncounted; p = p.parent {
		if uncounted {
			p.uncounted++
		} else {
			p.uncounted--
		}
	}
	j.uncounted = uncounted
}

func (s *Scheduler) joinPool(j *job) {
	running, uncounted := j.running, j.uncounted
	j.addRunning(-running)
	j.setUncounted(false)
	j.pool = s.pool(j.Pool)
	j.addRunning(running)
	j.setUncounted(uncounted)
}

// full holds a cap even while a job that is over its share finishes its tasks.
func (p *pool) full() bool {
	return p != nil && (p.MaxSlots != nil && (p.running >= *p.MaxSlots || p.uncounted > 0) || p.parent.full())
}

func (p *pool) capped() bool { return p != nil && (p.MaxSlots != nil || p.parent.capped()) }

// shareOut gives every job its share: all that it may use, unless a cap or a shortage binds.
func (s *Scheduler) shareOut(now time.Time) {
	s.sharesStale = false
	limits := map[*job]int{}
	var capped []*job
	for _, j := range s.byAge {
		if j.pool.capped() {
			capped = append(capped, j)
		}
	}
	for j, share := range deal(capped, unlimited, (*job).demand) {
		limits[j] = share
	}
	s.limitForShortages(now, limits)
	for _, j := range s.byAge {
		share, limited := limits[j]
		if !limited {
			share = j.Parallelism
		}
		if share != j.share {
			j.share = share
			s.offerAll(j)
			s.reallocate(j)
		}
	}
}

// claimant is a job or a pool, while slots are dealt.
type claimant struct {
	PoolSpec
	job *job
	// children are in order of their oldest job.
	children      []*claimant
	demand, given int
}

// deal divides slots among jobs, given oldest first, as if the pools were sorted anew for each slot.
func deal(jobs []*job, slots int, demand func(*job) int) map[*job]int {
	root := &claimant{PoolSpec: PoolSpec{Fair: true}}
	claimants := map[*pool]*claimant{nil: root}
	var claimantOf func(p *pool) *claimant
	claimantOf = func(p *pool) *claimant {
		if claimants[p] == nil {
			claimants[p] = &claimant{PoolSpec: p.PoolSpec}
			parent := claimantOf(p.parent)
			parent.children = append(parent.children, claimants[p])
		}
		return claimants[p]
	}
	for _, j := range jobs {
		parent := claimantOf(j.pool)
		parent.children = append(parent.children, &claimant{PoolSpec: PoolSpec{Weight: 1}, job: j, demand: demand(j)})
	}
	shares := make(map[*job]int, len(jobs))
	root.given = min(slots, root.sumDemand())
	root.handDown(shares)
	return shares
}

func (c *claimant) sumDemand() int {
	for _, child := range c.children {
		c.demand += child.sumDemand()
	}
	if c.MaxSlots != nil {
		c.demand = min(c.demand, *c.MaxSlots)
	}
	return c.demand
}

func (c *claimant) handDown(shares map[*job]int) {
	if c.job != nil {
		shares[c.job] = c.given
		return
	}
	var hungry fairQueue
	total := 0
	for age, child := range c.children {
		if total += child.demand; child.demand > 0 {
			hungry = append(hungry, agedClaimant{child, age})
		}
	}
	if left := c.given; !c.Fair || left == total {
		for _, child := range c.children {
			child.given = min(child.demand, left)
			left -= child.given
		}
	} else {
		for heap.Init(&hungry); left > 0; left-- {
			if hungry[0].given++; hungry[0].given == hungry[0].demand {
				heap.Pop(&hungry)
			} else {
				heap.Fix(&hungry, 0)
			}
		}
	}
	for _, child := range c.children {
		child.handDown(shares)
	}
}

type agedClaimant struct {
	*claimant
	age int
}

// fairQueue puts first whoever is furthest below its minimum share, and then below its weight.
type fairQueue []agedClaimant

func (q fairQueue) Less(i, j int) bool {
	a, b := q[i], q[j]
	needyA, needyB := a.given < a.MinShare, b.given < b.MinShare
	if needyA != needyB {
		return needyA
	}
	behind := cmp.Compare(a.given*b.Weight, b.given*a.Weight)
	if needyA {
		behind = cmp.Compare(a.given*b.MinShare, b.given*a.MinShare)
	}
	return cmp.Or(behind, cmp.Compare(a.Name, b.Name), a.age-b.age) < 0
}
func (q fairQueue) Len() int      { return len(q) }
func (q fairQueue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *fairQueue) Push(c any)   { *q = append(*q, c.(agedClaimant)) }
func (q *fairQueue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
