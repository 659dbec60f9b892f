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
	if failure.GetClass() == wire.Failure_CLASS_OUT_OF_MEMORY {
		step = s.stage().Pipeline // Nobody knows which of its steps took the memory.
	}
	var message strings.Builder
	switch {
	case s.stage().ListsBadRecords:
		fmt.Fprintf(&message, "step %s, listing its bad records on node %s", step, a.Node)
	case s.Spec.Kind == v1alpha1.KindRun:
		fmt.Fprintf(&message, "step %s, %s, on node %s", step, wire.NameTask(a.Index, a.Input), a.Node)
	default:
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
	if charged := s.chargedStep(failure); s.Spec.Kind == v1alpha1.KindRun && !s.stage().Relay && charged.AllowsGaps() && !failed.Disrupted && wire.BlamesTask(reason, failure.ExitCode) {
		fmt.Fprintf(&message, ", with %d failed before it, which is all that maxFailedTasks allows", s.failedTasks(charged.Name))
	}
	return new(v1alpha1.Cause{Reason: reason, Message: message.String() + ": " + describeFailure(failure)}.Clipped())
}

// describeLookFailure names no node, so that a failure which lasts does not change the Stream's status with each Look.
func describeLookFailure(failed *scheduler.SetFailure) *v1alpha1.Cause {
	failure := wire.FailureOf(failed.Attempt.Outcome.Cause)
	return &v1alpha1.Cause{Reason: cmp.Or(failure.GetReason(), wire.ReasonIOError), Message: failure.GetMessage()}
}

var activities = map[v1alpha1.TaskKind]string{
	v1alpha1.KindProbe: "finding its cache key", v1alpha1.KindCheck: "checking its output path",
	v1alpha1.KindSurvey: "dividing its input", v1alpha1.KindReuse: "looking for earlier output", v1alpha1.KindCollect: "collecting its output",
	v1alpha1.KindSeal: "preparing to publish", v1alpha1.KindPublish: "publishing", v1alpha1.KindClean: "cleaning up",
	v1alpha1.KindRecord: "writing the checkpoint",
}

func describeFailure(failure *wire.Failure) string {
	message := failure.GetMessage()
	if failure.ExitCode != nil {
		message += fmt.Sprintf(" (exit code %d)", failure.GetExitCode())
	}
	if stderr := strings.TrimSpace(failure.GetStderr()); stderr != "" {
		message += "; standard error ends: " + stderr
	} else if stdout := strings.TrimSpace(failure.GetStdout()); stdout != "" {
		message += "; standard output ends: " + stdout
	}
	return message
}

// maxNamedTasks is how many tasks the message about a lost pod names.
const maxNamedTasks = 3

// describeLoss says why a pod was lost, and which tasks it was running.
func (p *taskPod) describeLoss(attempts []*scheduler.Attempt, why *wire.Failure) string {
	var tasks []string
	for _, a := range attempts {
		if s := p.launches[a.ID].set; s != nil && s.Spec.Kind == v1alpha1.KindRun {
			tasks = append(tasks, fmt.Sprintf("step %s, %s", s.stage().Pipeline, wire.NameTask(a.Index, a.Input)))
		}
	}
	if len(tasks) == 0 {
		return why.GetMessage()
	}
	if more := len(tasks) - maxNamedTasks; more > 0 {
		tasks = append(tasks[:maxNamedTasks], fmt.Sprintf("and %d more", more))
	}
	return why.GetMessage() + "; it was running " + strings.Join(tasks, "; ")
}

func (s *set) describeSkew(skew *scheduler.Skew) string {
	return fmt.Sprintf("%s has %s of input against a median of %s, so no copy would be faster; %s",
		cmp.Or(skew.Input, wire.NameTask(skew.Index, "")), bytesize.Format(skew.Bytes), bytesize.Format(skew.MedianBytes), SkewRemedy(&s.job.Spec, s.stage()))
}

// SkewRemedy says why a task of this stage can have far more input than the rest, and what to change.
func SkewRemedy(job *v1alpha1.JobSpec, stage *v1alpha1.StageSpec) string {
	switch first := job.Step(stage.Steps[0]); {
	case stage.Relay:
	case first.Read != nil && first.Read.Format.LeavesFilesWhole():
		return "each task gets whole files, and one is far larger than the rest: store it as several"
	case first.Read != nil && first.Read.FilesPerTask > 0:
		return "each task gets whole files, and one is far larger than the rest: if the command can take part of a file, remove read.filesPerTask (in map, set --split-size well below its size)"
	case first.Read != nil || first.Previous != "":
		return "a file that cannot be split is far larger than the rest: split it, or store it as uncompressed lines"
	case first.Shuffle != nil:
		return "a few keys hold most of the records: add a field to shuffle.key, or to count or add up, set shuffle.aggregate. For a join, set shuffle.splitHotKeys and no partitions"
	}
	return "its parent task gave far more output than the rest: even it out with shuffle: {by: RoundRobin}"
}
