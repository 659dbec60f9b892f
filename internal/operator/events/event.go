package events

import (
	"strings"
	"time"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/internal/control/coordinator"
	"github.com/millrace-dev/millrace/internal/protocol/wire"
)

// Type says what happened.
type Type string

// The types of event.
const (
	TaskSetStarted Type = "TaskSetStarted"
	TaskSetEnded   Type = "TaskSetEnded"
	TaskStarted    Type = "TaskStarted"
	TaskInput      Type = "TaskInput"
	TaskEnded      Type = "TaskEnded"
	OutputLost     Type = "OutputLost"
	PodLost        Type = "PodLost"
	NodeAvoided    Type = "NodeAvoided"
	NodeSlow       Type = "NodeSlow"
	// Missed stands for Count events that the reader will not get, or with no Count, for an unknown number.
	Missed Type = "Missed"
)

// The outcomes of an attempt.
const (
	Succeeded = coordinator.OutcomeSucceeded
	Failed    = coordinator.OutcomeFailed
	Disrupted = coordinator.OutcomeDisrupted
	Killed    = coordinator.OutcomeKilled
)

var types = map[wire.Event_Type]Type{
	wire.Event_TYPE_TASK_SET_STARTED: TaskSetStarted, wire.Event_TYPE_TASK_SET_ENDED: TaskSetEnded,
	wire.Event_TYPE_TASK_STARTED: TaskStarted, wire.Event_TYPE_TASK_INPUT: TaskInput, wire.Event_TYPE_TASK_ENDED: TaskEnded,
	wire.Event_TYPE_OUTPUT_LOST: OutputLost, wire.Event_TYPE_POD_LOST: PodLost,
	wire.Event_TYPE_NODE_AVOIDED: NodeAvoided, wire.Event_TYPE_NODE_SLOW: NodeSlow,
}

// Event is a wire.Event as users see it. docs/reference/events.md describes its fields.
type Event struct {
	Time      time.Time `json:"time"`
	Type      Type      `json:"type"`
	Namespace string    `json:"namespace"`
	Job       string    `json:"job"`
	// Stage is nil for an event that concerns no single stage.
	Stage        *int32            `json:"stage,omitempty"`
	TaskSet      string            `json:"taskSet,omitempty"`
	Kind         v1alpha1.TaskKind `json:"kind,omitempty"`
	StageAttempt int32             `json:"stageAttempt,omitempty"`
	// Task is nil unless the type is TaskStarted, TaskInput or TaskEnded.
	Task    *Task  `json:"task,omitempty"`
	Pod     string `json:"pod,omitempty"`
	Node    string `json:"node,omitempty"`
	Outcome string `json:"outcome,omitempty"`
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	Count   uint64 `json:"count,omitempty"`
	// Step is the step that an attempt failed in.
	Step string `json:"step,omitempty"`
	// Unreported means that an attempt ended with no word from its pod, so its log does not say why.
	Unreported bool `json:"unreported,omitempty"`
}

// Task is one attempt of a task.
type Task struct {
	Index         uint32        `json:"index"`
	Attempt       uint32        `json:"attempt"`
	ID            v1alpha1.Hash `json:"id"`
	Copy          bool          `json:"copy,omitempty"`
	WaitedMillis  int64         `json:"waitedMillis,omitempty"`
	ElapsedMillis int64         `json:"elapsedMillis,omitempty"`
	InputBytes    int64         `json:"inputBytes,omitempty"`
	LocalBytes    int64         `json:"localBytes,omitempty"`
	RemoteBytes   int64         `json:"remoteBytes,omitempty"`
	OutputBytes   int64         `json:"outputBytes,omitempty"`
	// Input is the task's input in short, if that is known. Parts are some of its files, or all of a long item.
	Input  string   `json:"input,omitempty"`
	Parts  []string `json:"parts,omitempty"`
	HotKey *HotKey  `json:"hotKey,omitempty"`
}

// HotKey is the key that has most of a partition's bytes, as far as a sample of them shows.
type HotKey struct {
	Key     string `json:"key"`
	Percent uint32 `json:"percent"`
}

// DescribeInput returns an input as messages give it.
func DescribeInput(short string, hot *HotKey) string {
	if hot == nil {
		return short
	}
	return wire.DescribeInput(short, &wire.HotKey{Key: hot.Key, Percent: hot.Percent})
}

func fromWire(e *wire.Event) Event {
	event := Event{
		Time: time.UnixMilli(e.GetUnixMillis()).UTC(), Type: types[e.GetType()], Namespace: e.GetNamespace(), Job: e.GetJob(),
		TaskSet: e.GetTaskSet(), Kind: v1alpha1.TaskKind(e.GetKind()), StageAttempt: e.GetStageAttempt(), Pod: e.GetPod(), Node: e.GetNode(),
		Outcome: e.GetOutcome(), Reason: e.GetReason(), Message: e.GetMessage(), Count: uint64(e.GetCount()),
		Step: e.GetStep(), Unreported: e.GetUnreported(),
	}
	isTask := event.Type == TaskStarted || event.Type == TaskInput || event.Type == TaskEnded
	if isTask || event.TaskSet != "" || event.Type == OutputLost {
		event.Stage = new(e.GetStage())
	}
	if isTask {
		event.Task = &Task{
			Index: e.GetIndex(), Attempt: e.GetAttempt(), ID: v1alpha1.NewHash(e.GetAttemptId()), Copy: e.GetCopy(),
			WaitedMillis: e.GetWaitedMillis(), ElapsedMillis: e.GetElapsedMillis(), InputBytes: e.GetInputBytes(),
			LocalBytes: e.GetLocalBytes(), RemoteBytes: e.GetRemoteBytes(), OutputBytes: e.GetOutputBytes(), Input: e.GetInput(),
		}
		if parts := e.GetInputParts(); parts != "" {
			event.Task.Parts = strings.Split(parts, "\n")
		}
		if hot := e.GetHotKey(); hot != nil {
			event.Task.HotKey = &HotKey{Key: hot.GetKey(), Percent: hot.GetPercent()}
		}
	}
	return event
}
