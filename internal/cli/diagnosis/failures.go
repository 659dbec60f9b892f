package diagnosis

import (
	"regexp"
	"slices"
	"strings"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/indexes"
	"github.com/millrace-dev/millrace/internal/control/lineage"
	"github.com/millrace-dev/millrace/internal/operator/events"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// Failure is why a Job, or one of its stages, has failed.
type Failure struct {
	// Stage is nil if no stage is to blame, as when the Job has passed its deadline.
	Stage *int32 `json:"stage,omitempty"`
	// Step is the step that failed, or all the steps of a fused stage if nobody knows which.
	Step string `json:"step,omitempty"`
	// Input is that of the task that failed. Where it is empty, Cause may still name one.
	Input string `json:"input,omitempty"`
	// Attempt is the last attempt of the task that failed, if a task did and its events can be read.
	Attempt *Attempt `json:"attempt,omitempty"`
	Reason  string   `json:"reason"`
	// Cause is the message of the status, less what the other fields say.
	Cause string `json:"cause"`
}

// failedStep matches the start of the operator's message about a task that has failed for good.
var failedStep = regexp.MustCompile(`^step (\S+)[,:] `)

// HasFailed reports whether a Job has failed for good, even if it is still cleaning up.
func HasFailed(job *v1alpha1.Job) bool {
	return job.Failing() || job.Status.Phase == v1alpha1.PhaseFailing || job.Status.Phase == v1alpha1.PhaseFailed
}

func findFailures(job *v1alpha1.Job, stages []Stage, ended []Attempt) (failures []Failure) {
	status := &job.Status
	jobFailed := HasFailed(job)
	if jobFailed {
		failures = append(failures, explain(status.Reason, status.Message, stages, ended))
	}
	for _, stage := range stages {
		switch {
		case stage.Phase != v1alpha1.PhaseFailed:
		case jobFailed && stage.Message == status.Message:
			failures[0].Stage = &stage.ID
		default:
			failure := explain(stage.Reason, stage.Message, stages, ended)
			failure.Stage = &stage.ID
			failures = append(failures, failure)
		}
	}
	return failures
}

// explain finds the attempt that a message names. Other attempts may have failed later, or in the same way.
func explain(reason, message string, stages []Stage, ended []Attempt) Failure {
	for _, stage := range stages {
		for _, gap := range stage.Gaps {
			if stage.Phase == v1alpha1.PhaseFailed && strings.HasPrefix(message, "step "+string(gap.Step)+": ") && strings.HasSuffix(message, lineage.DescribeFirstTask(gap)) {
				return explainGap(stage.ID, gap, ended)
			}
		}
	}
	failure := Failure{Reason: reason, Cause: message}
	step := failedStep.FindStringSubmatch(message)
	if step == nil {
		return failure
	}
	failure.Step, failure.Cause = step[1], message[len(step[0]):]
	for _, a := range slices.Backward(ended) {
		if !a.isCommandFailure() {
			continue
		}
		if a.Step != "" && !slices.Contains(strings.FieldsFunc(failure.Step, isStepSeparator), a.Step) {
			continue
		}
		rest, named := strings.CutPrefix(failure.Cause, wire.NameTask(a.Index, a.Input)+", on node "+a.Node)
		if named && (strings.HasPrefix(rest, ", ") || strings.HasPrefix(rest, ": ")) {
			failure.Stage, failure.Attempt, failure.Input, failure.Cause = &a.Stage, &a, a.Input, rest[len(": "):]
			break
		}
	}
	return failure
}

// explainGap is for a Job with keepGoing, whose message gives one of the failed tasks as an example.
func explainGap(stage int32, gap v1alpha1.Gap, ended []Attempt) Failure {
	failure := Failure{Stage: &stage, Step: string(gap.Step), Input: gap.Input, Reason: gap.Reason, Cause: lineage.GapMessage(gap)}
	index := indexes.Of(gap.Indexes).Minimum()
	for _, a := range slices.Backward(ended) {
		if a.Stage == stage && a.Index == index && a.isCommandFailure() {
			failure.Attempt = &a
			break
		}
	}
	return failure
}

func (a Attempt) isCommandFailure() bool {
	return a.Kind == v1alpha1.KindRun && (a.Outcome == events.Failed || a.Outcome == events.Disrupted)
}

// isStepSeparator finds the steps in a stage's pipeline, such as "parse,count" or "count(write)".
func isStepSeparator(r rune) bool { return r == ',' || r == '(' }
