package scheduler

import (
	"slices"
	"time"
)

// Speculation says when a task is slow enough to copy.
type Speculation struct {
	Quantile, Multiplier float64
}

// watchStragglers judges a set's running attempts, and reports whether it asked for a copy.
func (s *Scheduler) watchStragglers(now time.Time, set *set) (copied bool) {
	rules := set.job.Speculation
	if !set.runnable() || (rules == nil && set.pace.successes < minSamples) {
		return false
	}
	// Tasks that an earlier scheduler saw succeed count too, though they give no median.
	quorum := rules != nil && set.doneCount >= int(rules.Quantile*float64(set.size))
	for _, e := range set.job.pods {
		for _, a := range e.attempts {
			if a.set != set || a.Killed {
				continue
			}
			lag := s.diagnose(now, a)
			silent := rules != nil && e.contact == Silent
			slow := quorum && !a.Copy && lag > rules.Multiplier
			if (silent || slow) && a.copyWanted.IsZero() && !set.hasLiveTwin(a) {
				a.copyWanted, copied = now, true
				set.copies = append(set.copies, a)
			}
		}
	}
	return copied
}

func (set *set) hasLiveTwin(a *Attempt) bool {
	return slices.ContainsFunc(set.running[a.Index], func(twin *Attempt) bool {
		return twin != a && twin.pod.contact != Silent
	})
}

// wantedCopies returns the attempts that still wait for their copy.
func (set *set) wantedCopies() []*Attempt {
	set.copies = slices.DeleteFunc(set.copies, func(a *Attempt) bool {
		return !slices.Contains(set.running[a.Index], a) || set.hasLiveTwin(a)
	})
	return set.copies
}

func (set *set) takeCopy(e *pod) (index uint32, ok bool) {
	for i, original := range set.wantedCopies() {
		if set.suitsCopy(e, original) {
			set.copies = slices.Delete(set.copies, i, i+1)
			return original.Index, true
		}
	}
	return 0, false
}

// suitsCopy keeps a copy off the nodes where its task has been tried, unless it is the original's
// pod that is in doubt, rather than its node.
func (set *set) suitsCopy(e *pod, original *Attempt) bool {
	task := set.retries.tasks[original.Index]
	if e.Tier != original.pod.Tier {
		return false
	}
	return original.pod.contact == Silent ||
		(e.Node != original.Node && (task == nil || !slices.Contains(task.failedOn, e.Node)))
}
