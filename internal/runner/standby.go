package runner

import (
	"slices"
	"time"

	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// reportDelay is the longest that a success is held back, to be reported with others.
const reportDelay = 50 * time.Millisecond

// standbys are the tasks that wait for an attempt of their Work to end, so that its slot need not wait for the
// operator. The session's lock guards them. See wire.Standbys for the rules.
type standbys struct {
	// work is the Work of all the tasks, and slots how many of its attempts may run at once.
	work  string
	slots int
	tasks []standby
	// expiry fires when the first of the tasks may have waited too long.
	expiry *time.Timer
}

type standby struct {
	*wire.Task
	since time.Time
}

func (s *session) addStandbys(order *wire.Standbys) {
	held, now := &s.standbys, time.Now()
	for _, task := range order.GetTasks() {
		if task.GetWork() != held.work {
			s.withdrawAll()
		}
		held.work, held.slots = task.GetWork(), int(order.GetSlots())
		held.tasks = append(held.tasks, standby{task, now})
	}
	for a := s.nextStandby(); a != nil; a = s.nextStandby() {
		s.runOnWorker(a)
	}
	s.expireStandbys()
}

// runningOf counts the attempts of a Work.
func (s *session) runningOf(work string) (count int) {
	for _, a := range s.running {
		if a.task.GetWork() == work {
			count++
		}
	}
	return count
}

// nextStandby accepts the first standby if there is a slot for it, and otherwise returns nil.
func (s *session) nextStandby() *attempt {
	held := &s.standbys
	if s.ctx.Err() != nil {
		s.withdrawAll()
	}
	if len(held.tasks) == 0 || s.runningOf(held.work) >= held.slots {
		return nil
	}
	task := held.tasks[0].Task
	held.tasks = held.tasks[1:]
	return s.accept(task)
}

// expireStandbys withdraws the tasks that have waited too long, and sets the timer for the rest.
func (s *session) expireStandbys() {
	held := &s.standbys
	s.withdraw(func(task standby) bool { return time.Since(task.since) >= wire.StandbyPatience })
	if len(held.tasks) == 0 || held.expiry != nil {
		return
	}
	held.expiry = time.AfterFunc(wire.StandbyPatience-time.Since(held.tasks[0].since), func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		held.expiry = nil
		s.expireStandbys()
	})
}

func (s *session) withdrawAll() { s.withdraw(func(standby) bool { return true }) }

func (s *session) withdraw(chosen func(standby) bool) {
	s.standbys.tasks = slices.DeleteFunc(s.standbys.tasks, func(task standby) bool {
		if !chosen(task) {
			return false
		}
		s.withdrawn = append(s.withdrawn, task.GetAttemptId())
		s.reportNow()
		return true
	})
}

// reportSoon has the unsent results reported. Successes wait for others until half of the standbys are used up,
// which leaves the operator the other half in which to send more.
func (s *session) reportSoon(latest *wire.Result) {
	switch {
	case latest.GetFailure() != nil || len(s.unsent) >= len(s.standbys.tasks):
		s.reportNow()
	case len(s.unsent) == 1:
		s.reportLater.Reset(reportDelay)
	}
}
