// Package diagnosis explains where a Job's time went. Add the Job's events to a [History], and give that and its
// Stages to [Diagnose]. [DiagnoseStream] does the same for a Stream's batches. The package has no clock, and reads
// nothing but time zones.
package diagnosis

import (
	"maps"
	"slices"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/operator/events"
)

// Attempt is one run of a task. Its times are in Unix milliseconds.
type Attempt struct {
	Stage        int32             `json:"stage"`
	StageAttempt int32             `json:"stageAttempt"`
	Kind         v1alpha1.TaskKind `json:"kind"`
	Index        uint32            `json:"index"`
	Number       uint32            `json:"attempt"`
	Copy         bool              `json:"copy,omitempty"`
	Node         string            `json:"node"`
	Start        int64             `json:"start"`
	// Input is the task's input as messages give it, if that is known.
	Input string `json:"input,omitempty"`
	// The remaining fields are set once the attempt has ended.
	Millis  int64  `json:"millis"`
	Outcome string `json:"outcome,omitempty"`
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	// Step is the one of its stage's steps that failed, if the failure was in one.
	Step        string `json:"step,omitempty"`
	InputBytes  int64  `json:"inputBytes"`
	OutputBytes int64  `json:"outputBytes"`
	// HasHotKey is true if most of its input has one key, which Input then names.
	HasHotKey bool `json:"hasHotKey,omitempty"`
}

// History holds the attempts and incidents that a Job's events describe. The zero value is empty and ready to use.
type History struct {
	// Ended is only appended to, so callers may keep slices of it.
	Ended   []Attempt
	Running map[v1alpha1.Hash]Attempt
	// Incidents are the events that are not about a single task or TaskSet, including Missed events.
	Incidents []events.Event
	// tasks is how many tasks each stage began with.
	tasks map[int32]int32
}

// Add takes the next event.
func (h *History) Add(e events.Event) {
	switch e.Type {
	case events.TaskStarted:
		if h.Running == nil {
			h.Running = map[v1alpha1.Hash]Attempt{}
		}
		h.Running[e.Task.ID] = attemptOf(e)
	case events.TaskInput:
		if running, seen := h.Running[e.Task.ID]; seen {
			running.Input, running.HasHotKey = events.DescribeInput(e.Task.Input, e.Task.HotKey), e.Task.HotKey != nil
			h.Running[e.Task.ID] = running
		}
	case events.TaskEnded:
		// The start event's time is not used, since a resident command may have been loading after it.
		delete(h.Running, e.Task.ID)
		if len(h.Ended) == cap(h.Ended) {
			h.Ended = slices.Grow(h.Ended, len(h.Ended)) // Left to append, a long list is copied far more often.
		}
		h.Ended = append(h.Ended, attemptOf(e))
	case events.TaskSetStarted:
		if h.tasks == nil {
			h.tasks = map[int32]int32{}
		}
		if e.Kind == v1alpha1.KindRun && e.Stage != nil {
			h.tasks[*e.Stage] = max(h.tasks[*e.Stage], int32(e.Count))
		}
	case events.TaskSetEnded:
		// Drop the TaskSet's attempts whose end events were missed, or they would seem to run for ever.
		maps.DeleteFunc(h.Running, func(_ v1alpha1.Hash, a Attempt) bool {
			return e.Stage != nil && a.Stage == *e.Stage && a.Kind == e.Kind && a.StageAttempt <= e.StageAttempt
		})
	default:
		h.Incidents = append(h.Incidents, e)
	}
}

func attemptOf(e events.Event) Attempt {
	return Attempt{
		Stage: *e.Stage, StageAttempt: e.StageAttempt, Kind: e.Kind, Index: e.Task.Index, Number: e.Task.Attempt, Copy: e.Task.Copy, Node: e.Node,
		Start: e.Time.UnixMilli() - e.Task.ElapsedMillis, Millis: e.Task.ElapsedMillis, Input: events.DescribeInput(e.Task.Input, e.Task.HotKey),
		Outcome: e.Outcome, Reason: e.Reason, Message: e.Message, Step: e.Step, InputBytes: e.Task.InputBytes, OutputBytes: e.Task.OutputBytes,
		HasHotKey: e.Task.HotKey != nil,
	}
}

func (a Attempt) end() int64 { return a.Start + a.Millis }

func (a Attempt) isCommandSuccess() bool {
	return a.Kind == v1alpha1.KindRun && a.Outcome == events.Succeeded
}
