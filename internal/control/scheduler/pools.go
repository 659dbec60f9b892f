package scheduler

import (
	"cmp"
	"container/heap"
	"math"
	"time"
)

const unlimited = math.MaxInt

// PoolSpec describes a pool. The caller must leave out pools whose parents form a cycle.
type PoolSpec struct {
	Name, Parent     string
	Fair             bool
	Weight, MinShare int
	// MaxSlots is nil for no limit.
	MaxSlots *int
}

// PoolUse counts the slots of a pool, including the pools inside it.
type PoolUse struct{ Running, Waiting int }

type pool struct {
	PoolSpec
	parent  *pool
	running int
	// adopting counts the jobs in the pool that may be running attempts that have yet to be adopted.
	adopting int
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

// SetAdopting says whether a job may be running attempts that have yet to be adopted. Until they are, nothing starts
// in a capped pool that holds the job, since the cap could be exceeded.
func (s *Scheduler) SetAdopting(id JobID, adopting bool) { s.jobs[id].setAdopting(adopting) }

func (j *job) setAdopting(adopting bool) {
	for p := j.pool; p != nil && adopting != j.adopting; p = p.parent {
		if adopting {
			p.adopting++
		} else {
			p.adopting--
		}
	}
	j.adopting = adopting
}

func (s *Scheduler) joinPool(j *job) {
	running, adopting := j.running, j.adopting
	j.addRunning(-running)
	j.setAdopting(false)
	j.pool = s.pool(j.Pool)
	j.addRunning(running)
	j.setAdopting(adopting)
}

// full reports whether a pool or an ancestor is at its cap. Shares alone would not keep to the cap, since a job that
// is over its share still finishes its running tasks.
func (p *pool) full() bool {
	return p != nil && (p.MaxSlots != nil && (p.running >= *p.MaxSlots || p.adopting > 0) || p.parent.full())
}

// exceeded is like full, but false for a pool that is just at its cap.
func (p *pool) exceeded() bool {
	return p != nil && (p.MaxSlots != nil && (p.running > *p.MaxSlots || p.adopting > 0) || p.parent.exceeded())
}

func (p *pool) capped() bool { return p != nil && (p.MaxSlots != nil || p.parent.capped()) }

// updateShares sets each job's share: its Parallelism, unless a pool's cap or a shortage allows less.
func (s *Scheduler) updateShares(now time.Time) {
	s.sharesStale = false
	var capped []*job
	for _, j := range s.byAge {
		if j.pool.capped() {
			capped = append(capped, j)
		}
	}
	limits := divideSlots(capped, unlimited, (*job).demand)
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

// member is a job or a pool in the tree down which divideSlots passes slots.
type member struct {
	PoolSpec
	job *job
	// children are in order of their oldest job.
	children      []*member
	demand, given int
}

// divideSlots divides slots among jobs, which must be given oldest first. The result is the same as handing out the
// slots one at a time, each to whichever pool or job is then first in line.
func divideSlots(jobs []*job, slots int, demand func(*job) int) map[*job]int {
	root := &member{PoolSpec: PoolSpec{Fair: true}}
	members := map[*pool]*member{nil: root}
	var memberOf func(p *pool) *member
	memberOf = func(p *pool) *member {
		if members[p] == nil {
			members[p] = &member{PoolSpec: p.PoolSpec}
			parent := memberOf(p.parent)
			parent.children = append(parent.children, members[p])
		}
		return members[p]
	}
	for _, j := range jobs {
		parent := memberOf(j.pool)
		parent.children = append(parent.children, &member{PoolSpec: PoolSpec{Weight: 1}, job: j, demand: demand(j)})
	}
	shares := make(map[*job]int, len(jobs))
	root.given = min(slots, root.sumDemand())
	root.distribute(shares)
	return shares
}

func (m *member) sumDemand() int {
	for _, child := range m.children {
		m.demand += child.sumDemand()
	}
	if m.MaxSlots != nil {
		m.demand = min(m.demand, *m.MaxSlots)
	}
	return m.demand
}

// distribute divides the slots given to a member among its children, and records each job's share.
func (m *member) distribute(shares map[*job]int) {
	if m.job != nil {
		shares[m.job] = m.given
		return
	}
	var queue fairQueue
	total := 0
	for age, child := range m.children {
		if total += child.demand; child.demand > 0 {
			queue = append(queue, agedMember{child, age})
		}
	}
	if left := m.given; !m.Fair || left == total {
		for _, child := range m.children {
			child.given = min(child.demand, left)
			left -= child.given
		}
	} else {
		for heap.Init(&queue); left > 0; left-- {
			if queue[0].given++; queue[0].given == queue[0].demand {
				heap.Pop(&queue)
			} else {
				heap.Fix(&queue, 0)
			}
		}
	}
	for _, child := range m.children {
		child.distribute(shares)
	}
}

type agedMember struct {
	*member
	age int
}

// fairQueue is a heap. It puts first the child that is furthest below its minimum share, and otherwise the child
// with the fewest slots for its weight.
type fairQueue []agedMember

func (q fairQueue) Less(i, j int) bool {
	a, b := q[i], q[j]
	belowMinA, belowMinB := a.given < a.MinShare, b.given < b.MinShare
	if belowMinA != belowMinB {
		return belowMinA
	}
	behind := cmp.Compare(a.given*b.Weight, b.given*a.Weight)
	if belowMinA {
		behind = cmp.Compare(a.given*b.MinShare, b.given*a.MinShare)
	}
	return cmp.Or(behind, cmp.Compare(a.Name, b.Name), a.age-b.age) < 0
}
func (q fairQueue) Len() int      { return len(q) }
func (q fairQueue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *fairQueue) Push(c any)   { *q = append(*q, c.(agedMember)) }
func (q *fairQueue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
