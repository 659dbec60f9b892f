package coordinator

import (
	"fmt"
	"slices"
	"time"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// ReasonLoading is why a Job waits when a resident command has yet to take its first task.
const ReasonLoading = "Loading"

// longLoad is how long a command loads before the Job's status says so.
const longLoad = 5 * time.Second

// residentStep returns the name of the TaskSet's resident step, or "".
func (s *set) residentStep() v1alpha1.StepName {
	steps := s.stage().Steps
	at := slices.IndexFunc(steps, func(name v1alpha1.StepName) bool { return s.job.Spec.Step(name).Resident })
	if at < 0 || s.stage().Relay || s.Spec.Kind != v1alpha1.KindRun {
		return ""
	}
	return steps[at]
}

// noteWaits takes from a heartbeat whether one of the pod's attempts waits for Kafka, or for a command that has been loading for long.
func (p *taskPod) noteWaits(beat *wire.RunnerHeartbeat) {
	p.waits = v1alpha1.Cause{}
	for _, progress := range beat.GetRunning() {
		switch s, obstacle := p.launches[p.fromWire(progress.GetAttemptId())].set, progress.GetObstacle(); {
		case s == nil:
		case obstacle != nil:
			p.waits = v1alpha1.Cause{Reason: obstacle.GetReason(), Message: obstacle.GetMessage()}
		case progress.GetLoadingMillis() >= longLoad.Milliseconds() && s.residentStep() != "":
			p.waits = v1alpha1.Cause{Reason: ReasonLoading, Message: fmt.Sprintf(
				"the resident command of step %s, in pod %s on node %s, has yet to read its first task from standard input; "+
					"no timeout applies while it loads, and what it prints is in the log", s.residentStep(), p.Name, p.Node)}
		}
	}
}
