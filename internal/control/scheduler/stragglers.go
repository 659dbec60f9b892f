package scheduler

import (
	"slices"
	"time"
)

// A straggler has either too much data or a slow node. Its input's size tells which.
const (
	// minLag is the least that a task must have run to be called slow. Below it, noise decides.
	minLag = 500 * time.Millisecond
	// skewFactor times the median input is skew, once the task has also run skewLag times as long.
	skewFactor = 3
	skewLag    = 1.5
	// smallInput is the size below which all inputs count as equal: an item's length says nothing of its work.
	smallInput = 4 << 10
	// laggardsToBeSlow attempts, each laggardLag times slower than its size explains, make a node slow.
	laggardsToBeSlow = 2
	laggardLag       = 3

	minSamples = 2
	maxSamples = 1024
)

// Skew is a task that is slow because it has far more input than most.
type Skew struct {
	Index              uint32
	Bytes, MedianBytes int64
}

// pace holds the durations and input sizes of a set's latest successes.
type pace struct {
	durations []time.Duration
	sizes     []int64
	successes int

	// The medians are as of this many successes.
	asOf     int
	duration time.Duration
	size     int64

	// largest is the attempt with the most input, which may end before there is a median to hold it to.
	largest        Skew
	largestElapsed time.Duration
}

// Skew returns the set's most skewed task so far, or nil.
func (s *Scheduler) Skew(id SetID) *Skew {
	p := &s.sets[id].pace
	if p.successes < minSamples {
		return nil
	}
	duration, size := p.medians()
	if !isSkewed(p.largest.Bytes, size) || p.largestElapsed < max(minLag, time.Duration(skewLag*float64(duration))) {
		return nil
	}
	return &Skew{Index: p.largest.Index, Bytes: p.largest.Bytes, MedianBytes: size}
}

func isSkewed(bytes, median int64) bool { return bytes >= skewFactor*max(median, smallInput) }

// notePace learns from a success.
func (s *Scheduler) notePace(now time.Time, a *Attempt) {
	p, j := &a.set.pace, a.set.job
	if a.set.Builtin {
		return
	}
	lag := s.diagnose(now, a)
	if node := j.node(a.Node); lag < skewLag {
		node.keptPaceAt = a.Started.Add(now.Sub(a.Started) / 2)
		if p.successes >= minSamples {
			node.laggards, node.slow = 0, false
		}
	}
	for _, original := range a.set.running[a.Index] {
		// The same input ran at a normal pace elsewhere, which leaves only the node to blame.
		if a.Copy && lag < skewLag && original.Node != a.Node && original.pod.contact != Silent {
			s.markSlow(j, original.Node)
		}
	}
	if len(p.durations) < maxSamples {
		p.durations, p.sizes = append(p.durations, 0), append(p.sizes, 0)
	}
	p.durations[p.successes%maxSamples], p.sizes[p.successes%maxSamples] = now.Sub(a.Started), a.Usage.InputBytes
	p.successes++
}

// diagnose returns how many times longer an attempt has run than its input's size explains. That
// is 0 if it is too early to tell, and for a skewed task, which no other node would run faster.
func (s *Scheduler) diagnose(now time.Time, a *Attempt) (lag float64) {
	p, elapsed, bytes := &a.set.pace, now.Sub(a.Started), a.Usage.InputBytes
	if bytes >= p.largest.Bytes {
		p.largest, p.largestElapsed = Skew{Index: a.Index, Bytes: bytes}, elapsed
	}
	if p.successes == 0 || elapsed < minLag {
		return 0
	}
	duration, size := p.medians()
	if isSkewed(bytes, size) {
		return 0
	}
	lag = float64(elapsed) / float64(max(duration, time.Millisecond))
	if size = max(size, smallInput); bytes > size {
		lag *= float64(size) / float64(bytes)
	}
	if lag > laggardLag && !a.lagging && p.successes >= minSamples && a.pod.contact == Reached {
		a.lagging = true
		node := a.set.job.node(a.Node)
		if node.laggards++; node.laggards >= laggardsToBeSlow && a.set.job.keepsPaceElsewhere(a) {
			s.markSlow(a.set.job, a.Node)
		}
	}
	return lag
}

// keepsPaceElsewhere tells a slow node from a stage whose later tasks are simply longer.
func (j *job) keepsPaceElsewhere(laggard *Attempt) bool {
	for name, node := range j.nodes {
		if name != laggard.Node && node.laggards == 0 && node.keptPaceAt.After(laggard.Started) {
			return true
		}
	}
	return false
}

// medians takes the upper of two middle values. They are worked out again after every tenth more successes.
func (p *pace) medians() (time.Duration, int64) {
	if p.successes > p.asOf+min(p.asOf, maxSamples)/10 {
		p.asOf = p.successes
		p.duration = slices.Sorted(slices.Values(p.durations))[len(p.durations)/2]
		p.size = slices.Sorted(slices.Values(p.sizes))[len(p.sizes)/2]
	}
	return p.duration, p.size
}

func (s *Scheduler) markSlow(j *job, name string) {
	if node := j.node(name); !node.slow {
		node.slow = true
		s.ready.Notices = append(s.ready.Notices, Notice{Job: j.ID, Node: name, Slow: true})
	}
}

func (j *job) isSlow(node string) bool { return j.nodes[node] != nil && j.nodes[node].slow }

// holdsBack keeps a set's last tasks from a slow node, where they would become its tail.
func (j *job) holdsBack(e *pod, set *set) bool {
	if !j.isSlow(e.Node) {
		return false
	}
	fastSlots := 0
	for _, other := range j.pods {
		if other.standsInFor(e) && !j.isSlow(other.Node) && !j.isAvoided(other.Node) {
			fastSlots += other.slots()
		}
	}
	return fastSlots > 0 && set.unstarted() <= laggardLag*fastSlots
}
