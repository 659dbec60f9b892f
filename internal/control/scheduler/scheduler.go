package scheduler

import (
	"cmp"
	"slices"
	"time"
)

type (
	// JobID is chosen by the caller.
	JobID string
	// SetID is chosen by the caller.
	SetID string
	// PodID is chosen by the caller.
	PodID string
	// AttemptID is never reused, not even by a later scheduler.
	AttemptID uint64
)

// epochShift leaves room for 10^12 attempts in an epoch.
const epochShift = 40

// JobSpec is how a job wants to be scheduled.
type JobSpec struct {
	ID        JobID
	Namespace string
	Created   time.Time
	// Pool is empty for a job that queues nowhere.
	Pool string

	Parallelism, SlotsPerPod int
	// TasksPerPod is 0 for no limit.
	TasksPerPod  int
	LocalityWait time.Duration
	Speculation  *Speculation
	// Upcoming is the work that will be submitted later.
	Upcoming []Upcoming
}

// Ready is what the caller must do and know after a Schedule.
type Ready struct {
	Kills    []*Attempt
	Launches []*Attempt
	// Ended are the attempts that have got their one final state.
	Ended   []*Attempt
	Notices []Notice
	// Reallocate are the jobs for which Allocate may have a new answer.
	Reallocate []JobID
}

// Notice is a finding about a node.
type Notice struct {
	Job  JobID
	Node string
	// Slow is true for a slow node, and false for one that is avoided because tasks fail there.
	Slow bool
}

// Scheduler holds every job of a cluster.
type Scheduler struct {
	jobs      map[JobID]*job
	byAge     []*job
	sets      map[SetID]*set
	pods      map[PodID]*pod
	attempts  map[AttemptID]*Attempt
	pools     map[string]*pool
	shortages map[string]*shortage
	// short counts the jobs that lack room, by where they lack it.
	short map[string]int

	// manyNodes is false while there is no other node to send a task to.
	manyNodes   bool
	lastBlocked time.Time
	lastAttempt AttemptID
	lastSerial  int
	sharesStale bool

	// offers are the pods that may be able to launch something.
	offers []*pod
	ready  Ready
}

type job struct {
	JobSpec
	pool *pool
	sets []*set
	pods []*pod
	// parked are the pods that have found nothing for a free slot, and wait to be offered again.
	parked []*pod
	nodes  map[string]*nodeRecord

	// running leaves out the attempts of silent pods.
	running   int
	uncounted bool
	// share is the most slots that pools allow the job now.
	share int
	standing
}

// New returns a scheduler whose attempt ids are above those of every earlier epoch.
func New(epoch uint64) *Scheduler {
	return &Scheduler{
		jobs: map[JobID]*job{}, sets: map[SetID]*set{}, pods: map[PodID]*pod{},
		attempts: map[AttemptID]*Attempt{}, pools: map[string]*pool{}, shortages: map[string]*shortage{},
		lastAttempt: AttemptID(epoch << epochShift),
	}
}

// Epoch is that of the scheduler that launched the attempt.
func (id AttemptID) Epoch() uint64 { return uint64(id) >> epochShift }

// Scramble maps the ids of an epoch onto each other. The same key maps them back.
func (id AttemptID) Scramble(key uint64) AttemptID { return id ^ AttemptID(key&(1<<epochShift-1)) }

// PutJob adds a job or changes its spec.
func (s *Scheduler) PutJob(spec JobSpec) {
	j := s.jobs[spec.ID]
	if j == nil {
		j = &job{JobSpec: spec, nodes: map[string]*nodeRecord{}}
		s.jobs[spec.ID] = j
		at, _ := slices.BinarySearchFunc(s.byAge, j, olderFirst)
		s.byAge = slices.Insert(s.byAge, at, j)
	} else if j.Pool == spec.Pool && j.Parallelism == spec.Parallelism && slices.Equal(j.Upcoming, spec.Upcoming) {
		return
	}
	j.JobSpec = spec
	s.joinPool(j)
	s.changed(j)
}

// RemoveJob forgets a job and all that belongs to it.
func (s *Scheduler) RemoveJob(id JobID) {
	j := s.jobs[id]
	if j == nil {
		return
	}
	for len(j.sets) > 0 {
		s.RemoveSet(j.sets[0].ID)
	}
	for _, e := range j.pods {
		for _, a := range e.attempts {
			delete(s.attempts, a.ID)
		}
		e.retired = true
		delete(s.pods, e.ID)
	}
	j.addRunning(-j.running)
	j.setUncounted(false)
	delete(s.jobs, id)
	s.byAge = slices.DeleteFunc(s.byAge, func(other *job) bool { return other == j })
	s.sharesStale = true
}

// SetNodeCount says how many nodes the cluster is known to have.
func (s *Scheduler) SetNodeCount(nodes int) { s.manyNodes = nodes > 1 }

// Tick does what waits for time to pass: back-offs, locality waits, speculation and sharing.
func (s *Scheduler) Tick(now time.Time) {
	s.sharesStale = true
	for _, j := range s.byAge {
		for _, set := range j.sets {
			woken := set.wakeRetries(now)
			if copied := s.watchStragglers(now, set); woken || copied {
				s.reallocate(j)
			}
		}
		s.offerAll(j)
	}
}

// Schedule fills the slots that can be filled. Ready is valid until the scheduler is next called.
func (s *Scheduler) Schedule(now time.Time) Ready {
	if s.sharesStale {
		s.shareOut(now)
	}
	// A pod that launches goes to the back, which spreads a job's tasks over its pods.
	for i := 0; i < len(s.offers); i++ {
		e := s.offers[i]
		e.offered = false
		if s.launchOn(now, e) {
			s.offer(e)
			continue
		}
		if !e.parked && e.hasFreeSlot() {
			e.parked, e.job.parked = true, append(e.job.parked, e)
		}
		if len(e.attempts) == 0 && e.idleSince.IsZero() {
			e.idleSince = now
			s.reallocate(e.job)
		}
	}
	clear(s.offers)
	s.offers = s.offers[:0]
	ready := s.ready
	s.ready = Ready{}
	return ready
}

// Running is how many of a job's attempts have not ended, killed ones included.
func (s *Scheduler) Running(id JobID) (running int) {
	if j := s.jobs[id]; j != nil {
		for _, e := range j.pods {
			running += len(e.attempts)
		}
	}
	return running
}

func (s *Scheduler) launchOn(now time.Time, e *pod) bool {
	j := e.job
	if !e.hasFreeSlot() || j.running >= j.share || j.pool.full() || j.benched(e) {
		return false
	}
	for _, set := range j.sets {
		if !set.runnable() || !e.serves(set.Kind) || j.holdsBack(e, set) {
			continue
		}
		if index, ok := set.takeRetry(now, e); ok {
			s.launch(now, e, set, index, false)
		} else if index, ok := set.takeFresh(now, e); ok {
			s.launch(now, e, set, index, false)
		} else if index, ok := set.takeCopy(e); ok {
			s.launch(now, e, set, index, true)
		} else {
			continue
		}
		return true
	}
	return false
}

func (s *Scheduler) offer(e *pod) {
	if !e.offered && (e.hasFreeSlot() || len(e.attempts) == 0 && e.idleSince.IsZero()) {
		e.offered = true
		s.offers = append(s.offers, e)
	}
}

// offerAll offers a job's free slots, at no cost for those that are busy. Slow nodes choose last.
func (s *Scheduler) offerAll(j *job) {
	slices.SortFunc(j.parked, func(a, b *pod) int { return cmp.Compare(a.serial, b.serial) })
	for _, slow := range []bool{false, true} {
		for _, e := range j.parked {
			if e.parked = false; j.isSlow(e.Node) == slow {
				s.offer(e)
			}
		}
	}
	clear(j.parked)
	j.parked = j.parked[:0]
}

// changed is for anything that alters what a job can run.
func (s *Scheduler) changed(j *job) {
	s.sharesStale = true
	s.offerAll(j)
	s.reallocate(j)
}

func (s *Scheduler) reallocate(j *job) {
	if n := len(s.ready.Reallocate); n == 0 || s.ready.Reallocate[n-1] != j.ID {
		s.ready.Reallocate = append(s.ready.Reallocate, j.ID)
	}
}

func (j *job) addRunning(n int) {
	j.running += n
	for p := j.pool; p != nil; p = p.parent {
		p.running += n
	}
}

func olderFirst(a, b *job) int { return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID)) }
