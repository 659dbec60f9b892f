package coordinator

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/scheduler"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// effort is what explains the time that a batch takes. A new leader knows only what has happened since it began.
type effort struct {
	// waited is how long TaskSets have waited for pods to start, up to waitedUntil.
	waited      time.Duration
	waitedUntil time.Time
	report      v1alpha1.BatchReport
}

// Effort returns the parts of a batch's report that are about its attempts.
func (c *Coordinator) Effort(uid types.UID) (report v1alpha1.BatchReport) {
	if j := c.batches[uid]; j != nil {
		report = j.report
		report.WaitingMillis = j.waited.Milliseconds()
	}
	return report
}

// noteWait is told of a launch. It counts the time until the pod was there as a wait, if the Job had nothing else running.
// What followed, such as the pause before a retry, is not the pod's doing.
func (c *Coordinator) noteWait(s *set, p *taskPod) {
	if j := s.job; p.firstHeard.After(s.busyAt) && !c.scheduler.RunningBefore(j.id(), c.now) {
		j.waited += max(min(p.firstHeard.Sub(s.busyAt), p.firstHeard.Sub(j.waitedUntil)), 0)
		j.waitedUntil = c.now
	}
	s.busyAt = c.now
}

func (c *Coordinator) noteEnd(s *set, a *scheduler.Attempt, event *wire.Event) {
	report := &s.job.report
	if s.busyAt = c.now; event.GetOutcome() == OutcomeFailed || event.GetOutcome() == OutcomeDisrupted {
		report.Retries++
	} else if s.Spec.Kind == v1alpha1.KindRun && (report.Slowest == nil || event.GetElapsedMillis() > report.Slowest.Millis) {
		report.Slowest = &v1alpha1.SlowestTask{Steps: s.stage().Pipeline, Node: a.Node, Millis: event.GetElapsedMillis()}
	}
}

// noteRead adds what a batch's task has read from files or Kafka to its TaskSet's status.
func (s *set) noteRead(progress *wire.Progress) {
	first := s.job.Spec.Step(s.stage().Steps[0])
	if s.job.Spec.Batch == nil || s.Spec.Kind != v1alpha1.KindRun || s.stage().Relay || (first.Read == nil && first.Kafka == nil) {
		return
	}
	sum := v1alpha1.Amount{Records: progress.GetInputRecords(), Bytes: progress.GetInputBytes()}
	if s.read != nil {
		sum.Records, sum.Bytes = sum.Records+s.read.Records, sum.Bytes+s.read.Bytes
	}
	s.read, s.job.report.BrokerMillis = &sum, max(s.job.report.BrokerMillis, progress.GetBrokerMillis())
}
