package scheduler

import (
	"slices"
	"time"
)

// Speculation says when a task is slow enough to copy.
type Speculation struct {
	Quantile, Multiplier float64
}

// watchStragglers measures a set's running attempts, and reports whether it asked for a copy of any.
func (s *Scheduler) watchStragglers(now time.Time, set *set) (copied bool) {
	rules := set.job.Speculation
	if !set.runnable() || (rules == nil && set.pace.successes < minSamples) {
		return false
	}
	// Tasks that succeeded under an earlier leader count towards the quantile, though not towards the median.
	quorum := rules != nil && set.doneCount >= int(rules.Quantile*float64(set.size))
	for _, p := range set.job.pods {
		attempts := p.attempts
		if p.contact == PresumedLost {
			attempts = slices.Concat(attempts, p.standbys)
		}
		for _, a := range attempts {
			if a.set != set || a.Killed {
				continue
			}
			lag := s.measureLag(now, a)
			silent := rules != nil && p.contact == PresumedLost
			slow := quorum && !a.Copy && lag > rules.Multiplier
			if (silent || slow) && a.copyWanted.IsZero() && !set.hasOtherLiveAttempt(a) {
				a.copyWanted, copied = now, true
				set.copies = append(set.copies, a)
			}
		}
	}
	return copied
}

func (set *set) hasOtherLiveAttempt(a *Attempt) bool {
	return slices.ContainsFunc(set.running[a.Index], func(other *Attempt) bool {
		return other != a && other.pod.contact != PresumedLost
	})
}

// wantedCopies returns the attempts that still wait for their copy.
func (set *set) wantedCopies() []*Attempt {
	set.copies = slices.DeleteFunc(set.copies, func(a *Attempt) bool {
		return !slices.Contains(set.running[a.Index], a) || set.hasOtherLiveAttempt(a)
	})
	return set.copies
}

func (set *set) takeCopy(p *pod) (index uint32, ok bool) {
	for i, original := range set.wantedCopies() {
		if set.suitsCopy(p, original) {
			set.copies = slices.Delete(set.copies, i, i+1)
			return original.Index, true
		}
	}
	return 0, false
}

// suitsCopy reports whether a copy may run on a pod. A copy keeps off the nodes where its task has been tried,
// unless the original's pod is silent, which is no evidence against a node.
func (set *set) suitsCopy(p *pod, original *Attempt) bool {
	task := set.retries.tasks[original.Index]
	if p.Tier != original.pod.Tier {
		return false
	}
	return original.pod.contact == PresumedLost ||
		(p.Node != original.Node && (task == nil || !slices.Contains(task.failedOn, p.Node)))
}
