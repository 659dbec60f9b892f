package v1alpha1

import (
	"fmt"
	"sort"
	"strconv"
	"strings"
)

// Phase sums up a Job, Stream, Stage or TaskSet in a word.
type Phase string

// The phases. Only a Job is ever Committing or Failing, only a Stage Waiting or Skipped, only a TaskSet Stopped,
// and only a Stream Idle or Stalled.
const (
	PhasePending    Phase = "Pending"
	PhaseWaiting    Phase = "Waiting"
	PhaseRunning    Phase = "Running"
	PhaseSuspended  Phase = "Suspended"
	PhaseCommitting Phase = "Committing"
	PhaseSucceeded  Phase = "Succeeded"
	PhaseFailing    Phase = "Failing"
	PhaseFailed     Phase = "Failed"
	PhaseSkipped    Phase = "Skipped"
	PhaseStopped    Phase = "Stopped"
	PhaseIdle       Phase = "Idle"
	PhaseStalled    Phase = "Stalled"
)

// Finished reports whether the phase is Succeeded or Failed.
func (p Phase) Finished() bool { return p == PhaseSucceeded || p == PhaseFailed }

// Condition types.
const (
	// ConditionComplete is true once a Job's output is published.
	ConditionComplete = "Complete"
	// ConditionFailed is true once a Job has failed.
	ConditionFailed = "Failed"
	// ConditionFailureTarget is true once a Job is certain to fail, while its tasks are stopped and
	// its staged files removed. Its phase is Failing meanwhile.
	ConditionFailureTarget = "FailureTarget"
	// ConditionReconciling is true until a Job has finished. Its reason says what the Job waits for.
	ConditionReconciling = "Reconciling"
	// ConditionStalled repeats a Job's ConditionFailed, or a Stream's phase Stalled, for tools that follow kstatus.
	ConditionStalled = "Stalled"
	// ConditionReady is true on a Stream that has not stalled, and waits for nothing but its next batch.
	ConditionReady = "Ready"
	// ConditionInputIgnored is true on a Stream with files that it does not read: they have changed since they were read,
	// have a temporary name, or wait for the rest of their group.
	ConditionInputIgnored = "InputIgnored"
	// ConditionSkewed is true on a Stage with a task that is slow because it has far more input than most.
	ConditionSkewed = "Skewed"
)

// Reasons for which the operator fails a Job. Package wire has those that tasks report.
const (
	ReasonInvalidSpec           = "InvalidSpec"
	ReasonDeadlineExceeded      = "DeadlineExceeded"
	ReasonStageAttemptsExceeded = "StageAttemptsExceeded"
	ReasonTooManyDisruptions    = "TooManyDisruptions"
	ReasonImagePullFailed       = "ImagePullFailed"
	ReasonPodFailed             = "PodFailed"
	ReasonLimitExceeded         = "LimitExceeded"
	ReasonCannotResume          = "CannotResume"
)

// ReasonSucceededWithGaps is the reason of a Job that has succeeded without some of its tasks or records.
const ReasonSucceededWithGaps = "SucceededWithGaps"

// Cause says why something failed or waits.
type Cause struct {
	// Reason is the cause in one CamelCase word.
	Reason string `json:"reason"`
	// Message is the cause in full.
	Message string `json:"message"`
}

// Hash is a 64-bit hash in hexadecimal.
// +kubebuilder:validation:Pattern=`^[0-9a-f]{16}$`
type Hash string

// Indexes is a set of task indexes: ranges such as "0-7,9", or, where that would be long,
// "roaring:" and a roaring bitmap in base64.
type Indexes string

// maxMessageBytes bounds a message. A failed Job's status holds four copies of it.
const maxMessageBytes = 8 << 10

// Clipped returns the cause with a message that is short enough for any status.
func (c Cause) Clipped() Cause {
	if StoredTextBytes(c.Message) <= maxMessageBytes {
		return c
	}
	fits := sort.Search(min(len(c.Message), maxMessageBytes), func(n int) bool { return StoredTextBytes(c.Message[:n]) > maxMessageBytes })
	c.Message = ClipText(c.Message, fits-1) + "..."
	return c
}

// NewHash formats a value as a Hash.
func NewHash(value uint64) Hash { return Hash(fmt.Sprintf("%016x", value)) }

// Uint64 undoes NewHash. An unset Hash gives 0, and the schema admits no other invalid one.
func (h Hash) Uint64() uint64 {
	value, _ := strconv.ParseUint(string(h), 16, 64)
	return value
}

// ClipText cuts text to at most maxBytes of valid UTF-8, for a field or an Event with a limit in bytes.
func ClipText(text string, maxBytes int) string {
	return strings.ToValidUTF8(text[:min(len(text), maxBytes)], "")
}
