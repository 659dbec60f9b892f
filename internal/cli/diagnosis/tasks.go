package diagnosis

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/operator/events"
)

// The outcomes that a Task can have besides those of an attempt.
const (
	Running = "Running"
	// Unknown is for a task whose last attempt must have ended, but has no event that says how.
	Unknown = "Unknown"
)

// Task is a task that has had an attempt. Outcome and the fields after it are those of its last attempt.
type Task struct {
	Stage int32               `json:"stage"`
	Steps []v1alpha1.StepName `json:"steps"`
	Index uint32              `json:"index"`
	// Input is in short. Parts has all the files, or the whole of a long item, where Input leaves something out.
	Input    string         `json:"input,omitempty"`
	Parts    []string       `json:"parts,omitempty"`
	HotKey   *events.HotKey `json:"hotKey,omitempty"`
	Attempts int            `json:"attempts"`
	Outcome  string         `json:"outcome"`
	Node     string         `json:"node"`
	Start    time.Time      `json:"start"`
	Millis   int64          `json:"millis"`
	// Step is the one of Steps that failed, if the failure was in one.
	Step    string `json:"step,omitempty"`
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`

	// running has the attempts that have started and not ended, oldest first.
	running []startedAttempt
	// partsOf is the attempt whose events listed Parts. succeededIn is the stage attempt of the latest success.
	partsOf     v1alpha1.Hash
	succeededIn int32
}

type startedAttempt struct {
	id           v1alpha1.Hash
	stageAttempt int32
	node         string
	at           time.Time
}

// HasFailed reports whether the task's last attempt failed, by its own fault or not.
func (t *Task) HasFailed() bool { return t.Outcome == events.Failed || t.Outcome == events.Disrupted }

// Tasks holds what a Job's events say of each task that runs commands. The zero value is empty and ready to use.
type Tasks struct {
	// Missed has a message for each run of events that could not be read.
	Missed []string

	tasks map[taskID]*Task
	// ended is the latest attempt of each stage that has ended.
	ended map[int32]int32
}

type taskID struct {
	stage int32
	index uint32
}

// Add takes the next event.
func (all *Tasks) Add(e events.Event) {
	if all.tasks == nil {
		all.tasks, all.ended = map[taskID]*Task{}, map[int32]int32{}
	}
	switch {
	case e.Type == events.Missed:
		all.Missed = append(all.Missed, e.Message)
	case e.Kind != v1alpha1.KindRun || e.Stage == nil:
	case e.Type == events.TaskSetEnded:
		all.ended[*e.Stage] = max(all.ended[*e.Stage], e.StageAttempt)
	case e.Task != nil:
		id := taskID{*e.Stage, e.Task.Index}
		task := all.tasks[id]
		if task == nil {
			task = &Task{Stage: id.stage, Index: id.index}
			all.tasks[id] = task
		}
		task.add(e)
	}
}

func (t *Task) add(e events.Event) {
	t.name(e.Task)
	// At its end, an attempt's elapsed time leaves out the loading of a resident command.
	at := e.Time.Add(-time.Duration(e.Task.ElapsedMillis) * time.Millisecond)
	position := slices.IndexFunc(t.running, func(a startedAttempt) bool { return a.id == e.Task.ID })
	if position < 0 { // This is its start, or else the event for that was missed.
		position, t.Attempts = len(t.running), t.Attempts+1
		t.running = append(t.running, startedAttempt{e.Task.ID, e.StageAttempt, e.Node, at})
	}
	if e.Type != events.TaskEnded {
		return
	}
	t.running = slices.Delete(t.running, position, position+1)
	if !e.Task.Copy {
		// Only a copy starts beside a running attempt, so the earlier attempts have ended, with their events missed.
		t.running = slices.Delete(t.running, 0, position)
	}
	if len(t.running) == 0 {
		t.running = nil
	}
	if t.Outcome == events.Succeeded && e.StageAttempt <= t.succeededIn {
		return // The attempt lost to its copy.
	}
	if t.Outcome = e.Outcome; t.Outcome == events.Succeeded {
		t.succeededIn = e.StageAttempt
	}
	t.Node, t.Start, t.Millis = e.Node, at, e.Task.ElapsedMillis
	t.Step, t.Reason, t.Message = e.Step, e.Reason, e.Message
}

// name keeps what earlier attempts said, since one that is lost early says nothing of its input.
func (t *Task) name(attempt *events.Task) {
	if attempt.Input != "" && attempt.Input != t.Input {
		t.Input, t.Parts, t.HotKey = attempt.Input, nil, nil
	}
	t.HotKey = cmp.Or(attempt.HotKey, t.HotKey)
	if len(attempt.Parts) > 0 {
		if t.partsOf != attempt.ID {
			t.partsOf, t.Parts = attempt.ID, nil
		}
		t.Parts = append(t.Parts, attempt.Parts...)
	}
}

// List returns the tasks of these stages, in order of stage and index.
func (all *Tasks) List(job *v1alpha1.Job, stages []v1alpha1.Stage, now time.Time) (list []Task) {
	steps := map[int32][]v1alpha1.StepName{}
	for i := range stages {
		steps[stages[i].Spec.ID] = stages[i].Spec.Steps
	}
	// Sorting the keys is much quicker than sorting the tasks.
	ids := slices.SortedFunc(maps.Keys(all.tasks), func(a, b taskID) int { return cmp.Or(cmp.Compare(a.stage, b.stage), cmp.Compare(a.index, b.index)) })
	list = slices.Grow(list, len(ids))
	for _, id := range ids {
		if task, _ := all.Get(job, id.stage, id.index, now); steps[id.stage] != nil {
			task.Steps = steps[id.stage]
			list = append(list, task)
		}
	}
	return list
}

// Get returns one task, without its Steps, if it has had an attempt.
func (all *Tasks) Get(job *v1alpha1.Job, stage int32, index uint32, now time.Time) (Task, bool) {
	known := all.tasks[taskID{stage, index}]
	if known == nil {
		return Task{}, false
	}
	task := *known
	if n := len(task.running); n > 0 && task.running[n-1].stageAttempt > task.succeededIn {
		a := task.running[n-1]
		task.Outcome, task.Node, task.Start, task.Millis = Running, a.node, a.at, max(now.Sub(a.at).Milliseconds(), 0)
		task.Step, task.Reason, task.Message = "", "", ""
		if job.Status.Phase.Finished() || a.stageAttempt <= all.ended[task.Stage] {
			task.Outcome, task.Millis = Unknown, 0
		}
	}
	return task, true
}

// CountWithoutEvents returns how many tasks have run to their end, by their Stages' statuses, and are not in the list.
// That shows a loss which no Missed event can, such as that of all the events.
func CountWithoutEvents(list []Task, stages []v1alpha1.Stage) (missing int) {
	listed := map[int32]int{}
	for i := range list {
		listed[list[i].Stage]++
	}
	for i := range stages {
		if status := &stages[i].Status; status.Attempts > 0 {
			missing += max(int(status.Succeeded+status.Failed-status.Reused)-listed[stages[i].Spec.ID], 0)
		}
	}
	return missing
}
