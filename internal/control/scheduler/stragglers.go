package scheduler

import (
	"slices"
	"time"
)

// An attempt that runs long has either far more input than most (skew) or a slow node. Its input's size tells which.
const (
	// minElapsed is how long an attempt must have run to be called slow. Shorter times are mostly noise.
	minElapsed = 500 * time.Millisecond
	// A task's input is skewed at skewFactor times the median. Skew reports the task once it has also run skewLag
	// times the median time.
	skewFactor = 3
	skewLag    = 1.5
	// smallInput is the size below which all inputs count as equal: an item's length says nothing of its work.
	smallInput = 4 << 10
	// A node is slow once stragglersToBeSlow attempts there have run stragglerLag times as long as their input
	// explains.
	stragglersToBeSlow = 2
	stragglerLag       = 3

	minSamples = 2
	maxSamples = 1024
)

// Skew is a task that is slow because it has far more input than most.
type Skew struct {
	Index              uint32
	Input              string
	Bytes, MedianBytes int64
}

// pace holds the durations and input sizes of a set's latest successes.
type pace struct {
	durations []time.Duration
	sizes     []int64
	successes int
	// recent is the mean duration of the last few.
	recent time.Duration

	// duration and size are the medians, which were computed after asOf successes.
	asOf     int
	duration time.Duration
	size     int64

	// largest is the attempt with the most input. It is kept because it may end before there is a median.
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
	if !HasSkewedInput(p.largest.Bytes, size) || p.largestElapsed < max(minElapsed, time.Duration(skewLag*float64(duration))) {
		return nil
	}
	return &Skew{Index: p.largest.Index, Input: p.largest.Input, Bytes: p.largest.Bytes, MedianBytes: size}
}

// HasSkewedInput reports whether a task has far more input than the median task of its stage.
func HasSkewedInput(bytes, median int64) bool { return bytes >= skewFactor*max(median, smallInput) }

// notePace records a successful attempt's duration and size, and what they show about its node.
func (s *Scheduler) notePace(now time.Time, a *Attempt) {
	p, j := &a.set.pace, a.set.job
	if a.set.Builtin {
		return
	}
	lag := s.measureLag(now, a)
	if node := j.node(a.Node); lag < skewLag {
		node.keptPaceAt = a.Started.Add(now.Sub(a.Started) / 2)
		if p.successes >= minSamples {
			node.stragglers, node.slow = 0, false
		}
	}
	for _, original := range a.set.running[a.Index] {
		// The same input ran at a normal pace elsewhere, which leaves only the node to blame.
		if a.Copy && lag < skewLag && original.Node != a.Node && original.pod.contact != PresumedLost {
			s.markSlow(j, original.Node)
		}
	}
	if len(p.durations) < maxSamples {
		p.durations, p.sizes = append(p.durations, 0), append(p.sizes, 0)
	}
	p.durations[p.successes%maxSamples], p.sizes[p.successes%maxSamples] = now.Sub(a.Started), a.Usage.InputBytes
	p.noteDuration(now.Sub(a.Started))
	p.successes++
}

// measureLag returns an attempt's lag: its running time over the time that its input's size explains. The lag is 0
// if it is too early to tell, and for a skewed task, which no other node would run faster. measureLag also tracks
// the largest input, and counts a straggler against its node.
func (s *Scheduler) measureLag(now time.Time, a *Attempt) (lag float64) {
	if a.Loading || a.Standby {
		return 0
	}
	p, elapsed, bytes := &a.set.pace, now.Sub(a.Started), a.Usage.InputBytes
	if bytes >= p.largest.Bytes {
		p.largest, p.largestElapsed = Skew{Index: a.Index, Input: a.Input, Bytes: bytes}, elapsed
	}
	if p.successes == 0 || elapsed < minElapsed {
		return 0
	}
	duration, size := p.medians()
	if HasSkewedInput(bytes, size) {
		return 0
	}
	lag = float64(elapsed) / float64(max(duration, time.Millisecond))
	if size = max(size, smallInput); bytes > size {
		lag *= float64(size) / float64(bytes)
	}
	if lag > stragglerLag && !a.lagging && p.successes >= minSamples && a.pod.contact == Reached {
		a.lagging = true
		node := a.set.job.node(a.Node)
		if node.stragglers++; node.stragglers >= stragglersToBeSlow && a.set.job.keepsPaceElsewhere(a) {
			s.markSlow(a.set.job, a.Node)
		}
	}
	return lag
}

// keepsPaceElsewhere reports whether another node has kept pace since the straggler started. If none has, the
// stage's later tasks may simply be longer.
func (j *job) keepsPaceElsewhere(straggler *Attempt) bool {
	for name, node := range j.nodes {
		if name != straggler.Node && node.stragglers == 0 && node.keptPaceAt.After(straggler.Started) {
			return true
		}
	}
	return false
}

// medians returns the median duration and input size, taking the upper of two middle values. To save sorting, they
// are computed again only when the successes have grown by a tenth of the samples.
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

// withholdsLastTasks reports whether a pod on a slow node must leave a set's last tasks to faster pods. Otherwise
// the whole set would wait for that pod. A slot whose task is overdue does not count, since nothing says when it will be free.
func (j *job) withholdsLastTasks(now time.Time, p *pod, set *set) bool {
	if !j.isSlow(p.Node) {
		return false
	}
	fastSlots := 0
	for _, other := range j.pods {
		if other.canReplace(p) && !j.isSlow(other.Node) && !j.isAvoided(other.Node) {
			fastSlots += max(0, other.slots()-other.overdueAttempts(now))
		}
	}
	return fastSlots > 0 && set.unstarted() <= stragglerLag*fastSlots
}

// overdueAttempts counts a pod's attempts that have run stragglerLag times as long as their set's median.
func (p *pod) overdueAttempts(now time.Time) (overdue int) {
	for _, a := range p.attempts {
		median, _ := a.set.pace.medians()
		if a.set.pace.successes > 0 && now.Sub(a.Started) > max(minElapsed, stragglerLag*median) {
			overdue++
		}
	}
	return overdue
}
