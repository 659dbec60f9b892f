package diagnosis

import (
	"cmp"
	"slices"
	"time"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/indexes"
	"github.com/millrace-dev/millrace/internal/control/lineage"
	"github.com/millrace-dev/millrace/internal/operator/events"
)

// Report is a Job's state, and where its time has gone.
type Report struct {
	Job
	Stages []Stage `json:"stages"`
	// Failures has the one that failed the Job first. Under keepGoing there can be several.
	Failures []Failure `json:"failures,omitempty"`
	// CriticalPath is the chain of stages that the last stage to end had to wait for, first to last.
	CriticalPath []Leg        `json:"criticalPath,omitempty"`
	Skews        []Skew       `json:"skews,omitempty"`
	Bottlenecks  []Bottleneck `json:"bottlenecks,omitempty"`
	SlowNodes    []SlowNode   `json:"slowNodes,omitempty"`
	Retries      []Retry      `json:"retries,omitempty"`
	// TaskMillis is the total time of all attempts, including those in Retries.
	TaskMillis int64 `json:"taskMillis"`
	// NotCounted says what the report could not take into account. Its name in JSON is older than the gaps of a Stage.
	NotCounted []string `json:"gaps,omitempty"`
}

// Job is a Job in brief.
type Job struct {
	Namespace string         `json:"namespace"`
	Name      string         `json:"name"`
	UID       string         `json:"uid"`
	Phase     v1alpha1.Phase `json:"phase"`
	Reason    string         `json:"reason,omitempty"`
	Message   string         `json:"message,omitempty"`
	Tasks     string         `json:"tasks,omitempty"`
	// Waiting is true while Reason and Message say what the Job waits for.
	Waiting  bool `json:"waiting,omitempty"`
	Deleting bool `json:"deleting,omitempty"`
	// FailedTasks is how many tasks have failed for good while the job went on.
	FailedTasks int32     `json:"failedTasks,omitempty"`
	Created     time.Time `json:"created"`
	Millis      int64     `json:"millis"`
	// Stream is set if the Job is one of a Stream's batches.
	Stream string `json:"stream,omitempty"`
}

// Stage is a Stage in brief. Its phase is Waiting also while its tasks cannot start, and Stopped if it was
// running when something else failed the Job. Its figures are those of the tasks that have succeeded,
// except that the longest may still be running.
type Stage struct {
	ID        int32               `json:"id"`
	Name      string              `json:"name"`
	Steps     []v1alpha1.StepName `json:"steps"`
	Pipeline  string              `json:"pipeline"`
	Parents   []int32             `json:"parents,omitempty"`
	Phase     v1alpha1.Phase      `json:"phase"`
	Reason    string              `json:"reason,omitempty"`
	Message   string              `json:"message,omitempty"`
	Tasks     int32               `json:"tasks"`
	Succeeded int32               `json:"succeeded"`
	Attempts  int32               `json:"attempts"`
	// Failed, Gaps, Reused and NotReused are from the Stage's status. NotRun counts the tasks that had no input left.
	Failed    int32          `json:"failed,omitempty"`
	Gaps      []v1alpha1.Gap `json:"gaps,omitempty"`
	Reused    int32          `json:"reused,omitempty"`
	NotReused string         `json:"notReused,omitempty"`
	NotRun    int32          `json:"notRun,omitempty"`

	MedianMillis  int64 `json:"medianMillis"`
	LongestMillis int64 `json:"longestMillis"`
	InputBytes    int64 `json:"inputBytes"`
	OutputBytes   int64 `json:"outputBytes"`

	done             []Attempt
	medianInputBytes int64
	// busy is true while one of the stage's attempts runs.
	busy bool
	// start and end span the stage's Survey and Run attempts. longest is its longest Run attempt.
	start, end int64
	longest    *Attempt
	// runMillis is the total time of its Run attempts.
	runMillis int64
}

// Leg is one stage of the critical path.
type Leg struct {
	Stage int32 `json:"stage"`
	// WaitedMillis is the time from the end of the previous leg, or the Job's creation, to the stage's first task.
	WaitedMillis int64 `json:"waitedMillis"`
	RanMillis    int64 `json:"ranMillis"`
	// Longest is the stage's longest Run attempt, if it had any.
	Longest *Attempt `json:"longest,omitempty"`
}

// Summarize describes a Job without its stages.
func Summarize(job *v1alpha1.Job, now time.Time) Job {
	status, created, stream := job.Status, job.CreationTimestamp.Time, ""
	if batch := job.Spec.Batch; batch != nil { // A creationTimestamp has only whole seconds, and a batch may take less.
		created, stream = batch.Started.Time, batch.Stream
	}
	if status.CompletionTime != nil {
		now = job.EndTime()
	}
	return Job{
		Namespace: job.Namespace, Name: job.Name, UID: string(job.UID), Phase: cmp.Or(status.Phase, v1alpha1.PhasePending),
		Reason: status.Reason, Message: status.Message, Tasks: status.Tasks, FailedTasks: status.FailedTasks,
		Created: created.UTC(), Millis: max(now.Sub(created).Milliseconds(), 0), Stream: stream,
		Waiting: status.Reason != "" && !job.Ending() && !HasFailed(job), Deleting: job.DeletionTimestamp != nil,
	}
}

// Diagnose builds the report of a Job. The Stages must be in order of id.
func Diagnose(job *v1alpha1.Job, stages []v1alpha1.Stage, history *History, now time.Time) Report {
	report := Report{Job: Summarize(job, now), Stages: []Stage{}}
	for i := range stages {
		// While the Stages are being created some may be missing. Stop at the first gap, so that every parent
		// exists.
		if int(stages[i].Spec.ID) == len(report.Stages) {
			report.Stages = append(report.Stages, summarizeStage(&stages[i]))
		}
	}
	ended := make([]Attempt, 0, len(history.Ended))
	for _, a := range history.Ended {
		if report.count(a) {
			ended = append(ended, a)
		}
	}
	for _, a := range history.Running {
		if a.Millis = max(now.UnixMilli()-a.Start, 0); !report.Phase.Finished() && report.count(a) {
			stage := &report.Stages[a.Stage]
			if stage.busy = true; a.Kind == v1alpha1.KindRun {
				stage.LongestMillis = max(stage.LongestMillis, a.Millis)
			}
		}
	}
	for i := range report.Stages {
		stage := &report.Stages[i]
		stage.measure()
		if job.Spec.Batch != nil && stages[i].Status.Phase == "" {
			stage.infer(history.tasks[stage.ID], job)
		}
		stage.noteWaiting(&report.Job, stages[i].Status.Launched)
		if skew, found := findSkew(stage, &stages[i], &job.Spec); found {
			report.Skews = append(report.Skews, skew)
		}
		if bottleneck, found := findBottleneck(stage, &stages[i].Spec, &job.Spec); found {
			report.Bottlenecks = append(report.Bottlenecks, bottleneck)
		}
	}
	report.Failures = findFailures(job, report.Stages, ended)
	report.CriticalPath = criticalPath(report.Stages, report.Created.UnixMilli())
	report.SlowNodes = findSlowNodes(report.Stages, history.Incidents)
	report.Retries = findRetries(ended, history.Incidents)
	for _, incident := range history.Incidents {
		if incident.Type == events.Missed {
			report.NotCounted = append(report.NotCounted, incident.Message)
		}
	}
	return report
}

func summarizeStage(stage *v1alpha1.Stage) Stage {
	spec, status := &stage.Spec, &stage.Status
	parents := slices.Clone(spec.After)
	for _, input := range spec.Inputs {
		parents = append(parents, input.Stage)
	}
	slices.Sort(parents)
	phase := cmp.Or(status.Phase, v1alpha1.PhasePending)
	if phase == v1alpha1.PhaseFailed && status.Reason == lineage.ReasonJobFailed {
		phase = v1alpha1.PhaseStopped
	}
	return Stage{
		ID: spec.ID, Name: stage.Name, Steps: spec.Steps, Pipeline: spec.Pipeline, Parents: slices.Compact(parents),
		Phase: phase, Reason: status.Reason, Message: status.Message,
		Tasks: status.Tasks, Succeeded: status.Succeeded, Attempts: status.Attempts,
		Failed: status.Failed, Gaps: status.Gaps, Reused: status.Reused, NotReused: status.NotReused, NotRun: NotRun(status),
	}
}

// NotRun returns how many of a stage's tasks were left out, because their parent task failed or their files were
// removed. It is 0 until the other tasks have ended.
func NotRun(status *v1alpha1.StageStatus) int32 {
	if status.Output == nil {
		return 0
	}
	return max(indexes.Count(status.Output.Absent)-status.Failed, 0)
}

// count adds an attempt to its stage, and reports whether there is such a stage.
func (r *Report) count(a Attempt) bool {
	if a.Stage < 0 || int(a.Stage) >= len(r.Stages) {
		return false
	}
	r.TaskMillis += a.Millis
	stage := &r.Stages[a.Stage]
	if a.Kind != v1alpha1.KindRun && a.Kind != v1alpha1.KindSurvey {
		return true
	}
	stage.start, stage.end = min(cmp.Or(stage.start, a.Start), a.Start), max(stage.end, a.end())
	if a.Kind == v1alpha1.KindRun {
		if stage.runMillis += a.Millis; stage.longest == nil || a.Millis > stage.longest.Millis {
			stage.longest = new(a)
		}
	}
	if a.isCommandSuccess() {
		stage.done = append(stage.done, a)
	}
	return true
}

// measure computes a stage's figures, from the last success of each task.
func (s *Stage) measure() {
	slices.Reverse(s.done)
	seen := make(map[uint32]bool, len(s.done))
	s.done = slices.DeleteFunc(s.done, func(a Attempt) bool {
		again := seen[a.Index]
		seen[a.Index] = true
		return again
	})
	var millis, inputs []int64
	for _, a := range s.done {
		millis, inputs = append(millis, a.Millis), append(inputs, a.InputBytes)
		s.InputBytes, s.OutputBytes, s.LongestMillis = s.InputBytes+a.InputBytes, s.OutputBytes+a.OutputBytes, max(s.LongestMillis, a.Millis)
	}
	s.MedianMillis, s.medianInputBytes = median(millis), median(inputs)
}

// infer stands in for the status of a quick batch's Stage, which is written late or never.
func (s *Stage) infer(tasks int32, job *v1alpha1.Job) {
	s.Tasks, s.Succeeded, s.Attempts = tasks, int32(len(s.done)), min(tasks, 1)
	switch phase := job.Status.Phase; {
	case phase == v1alpha1.PhaseSucceeded || phase == v1alpha1.PhaseCommitting || (tasks > 0 && s.Succeeded == tasks):
		s.Phase, s.Succeeded = v1alpha1.PhaseSucceeded, tasks
	case tasks > 0 && job.Ending():
		s.Phase = v1alpha1.PhaseStopped
	case tasks > 0:
		s.Phase = v1alpha1.PhaseRunning
	}
}

// noteWaiting corrects the phase of a stage whose tasks may run, so that its status says Running, while none does.
func (s *Stage) noteWaiting(job *Job, launched int64) {
	switch {
	case s.Phase != v1alpha1.PhaseRunning || s.busy:
	case launched > 0 && s.start == 0: // Its events are missing, so its tasks may well be running.
	case job.Waiting:
		s.Phase, s.Reason, s.Message = v1alpha1.PhaseWaiting, job.Reason, job.Message
	case s.start == 0 && s.Succeeded == s.Reused:
		s.Phase, s.Message = v1alpha1.PhaseWaiting, "none of its tasks has started yet"
	}
}

// median sorts the values and returns the middle one, or the lower of the two in the middle.
func median[T int64 | float64](values []T) T {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return values[(len(values)-1)/2]
}

// criticalPath goes back from the stage that ended last, each time to the parent that ended last.
// Its legs do not overlap: where lost output made a parent run again, the time is the parent's.
func criticalPath(stages []Stage, created int64) (path []Leg) {
	var candidates []int32
	for _, stage := range stages {
		candidates = append(candidates, stage.ID)
	}
	var chain []*Stage
	for len(candidates) > 0 {
		last := &stages[slices.MaxFunc(candidates, func(a, b int32) int { return cmp.Compare(stages[a].end, stages[b].end) })]
		if last.end == 0 {
			break
		}
		chain, candidates = append(chain, last), last.Parents
	}
	reached := created
	for _, stage := range slices.Backward(chain) {
		start := max(stage.start, reached)
		path = append(path, Leg{Stage: stage.ID, WaitedMillis: start - reached, RanMillis: max(stage.end-start, 0), Longest: stage.longest})
		reached = max(stage.end, start)
	}
	return path
}
