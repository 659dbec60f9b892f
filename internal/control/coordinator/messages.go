package coordinator

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/bytesize"
	"github.com/millrace-dev/millrace/internal/control/scheduler"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// describeSetFailure tells the user which task failed for good, where and why.
func (s *set) describeSetFailure(failed *scheduler.SetFailure) *v1alpha1.Cause {
	a := failed.Attempt
	failure := wire.FailureOf(a.Outcome.Cause)
	step := cmp.Or(failure.GetStep(), s.stage().Pipeline)
	var message strings.Builder
	if s.Spec.Kind == v1alpha1.KindRun {
		fmt.Fprintf(&message, "step %s, task %d, on node %s", step, a.Index, a.Node)
	} else {
		fmt.Fprintf(&message, "step %s, %s on node %s", step, activities[s.Spec.Kind], a.Node)
	}
	reason := failure.GetReason()
	if failed.Disrupted {
		fmt.Fprintf(&message, ", was disrupted %d times, last by this", failed.Record.Disruptions)
		if failure.GetClass() != wire.Failure_CLASS_STORE_FULL {
			reason = v1alpha1.ReasonTooManyDisruptions
		}
	} else if failed.Record.Failures > 1 {
		fmt.Fprintf(&message, ", after %d attempts", failed.Record.Failures)
	}
	return new(v1alpha1.Cause{Reason: reason, Message: message.String() + ": " + describeFailure(failure)}.Clipped())
}

var activities = map[v1alpha1.TaskKind]string{
	v1alpha1.KindProbe: "finding its cache key", v1alpha1.KindCheck: "checking its output path",
	v1alpha1.KindSurvey: "dividing its input", v1alpha1.KindCollect: "collecting its output",
	v1alpha1.KindSeal: "preparing to publish", v1alpha1.KindPublish: "publishing", v1alpha1.KindClean: "cleaning up",
}

func describeFailure(failure *wire.Failure) string {
	message := failure.GetMessage()
	if failure.ExitCode != nil {
		message += fmt.Sprintf(" (exit code %d)", failure.GetExitCode())
	}
	if stderr := strings.TrimSpace(failure.GetStderr()); stderr != "" {
		message += "; standard error ends: " + stderr
	}
	return message
}

func (s *set) describeSkew(skew *scheduler.Skew) string {
	remedy := "a few keys hold most of the records: add a field to shuffle.key, or combine records in the step before"
	switch {
	case s.work.GetRead() != nil:
		remedy = "a file that cannot be split is far larger than the rest: split it, or store it as uncompressed lines"
	case s.work.GetShuffle() == nil:
		remedy = "its parent task gave far more output than the rest: even it out with shuffle: {by: RoundRobin}"
	}
	return fmt.Sprintf("partition %d has %s of input against a median of %s, so no copy would be faster; %s",
		skew.Index, bytesize.Format(skew.Bytes), bytesize.Format(skew.MedianBytes), remedy)
}
