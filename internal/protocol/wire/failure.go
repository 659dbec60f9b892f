package wire

import (
	"errors"
	"fmt"
)

// Reasons that a task gives for failing. They become the reason of the Job's Failed condition.
const (
	ReasonCommandFailed     = "CommandFailed"
	ReasonFatalExitCode     = "FatalExitCode"
	ReasonTimeout           = "Timeout"
	ReasonLeftRunning       = "LeftRunning"
	ReasonBadAnswer         = "BadAnswer"
	ReasonLoadFailed        = "LoadFailed"
	ReasonOutOfMemory       = "OutOfMemory"
	ReasonProgramNotFound   = "ProgramNotFound"
	ReasonNoInput           = "NoInput"
	ReasonBadInput          = "BadInput"
	ReasonInputChanged      = "InputChanged"
	ReasonAccessDenied      = "AccessDenied"
	ReasonBadOutput         = "BadOutput"
	ReasonOutputNotEmpty    = "OutputNotEmpty"
	ReasonOutputNotWritable = "OutputNotWritable"
	ReasonLimitExceeded     = "LimitExceeded"
	ReasonIOError           = "IOError"
	ReasonInterrupted       = "Interrupted"
	ReasonBlocksLost        = "BlocksLost"
	ReasonStoreUnreachable  = "StoreUnreachable"
	ReasonStoreFull         = "StoreFull"

	ReasonOffsetsLost     = "OffsetsLost"
	ReasonTopicReplaced   = "TopicReplaced"
	ReasonStateMissing    = "StateMissing"
	ReasonBadCheckpoint   = "BadCheckpoint"
	ReasonCheckpointTaken = "CheckpointTaken"
)

// Reasons for which a task waits for Kafka.
const (
	ReasonBrokerUnavailable = "BrokerUnavailable"
	ReasonBrokerRefused     = "BrokerRefused"
	ReasonUnknownTopic      = "UnknownTopic"
)

// exitNotFound is what a shell exits with when a script names a program that the image lacks.
const exitNotFound = 127

// BlamesTask reports whether a failure with this reason and exit code says something about the task's own input or
// command. Only such a task may become a gap: after any other failure, good input would be left out of the output.
func BlamesTask(reason string, exitCode *int32) bool {
	switch reason {
	case ReasonProgramNotFound, ReasonLoadFailed, ReasonIOError, ReasonOutputNotWritable, ReasonNotAsProbed, ReasonOffsetsLost, ReasonTopicReplaced:
		return false
	}
	return exitCode == nil || *exitCode != exitNotFound
}

// Error lets any layer of a task return a Failure, for the runner to find with [FailureOf].
// Other errors are reported as CLASS_FAILED with ReasonIOError.
func (f *Failure) Error() string { return f.GetMessage() }

// Fatalf returns a failure that no retry can fix.
func Fatalf(reason, format string, args ...any) error {
	return &Failure{Class: Failure_CLASS_FATAL, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// FailureOf returns the Failure that err is or wraps, or nil.
func FailureOf(err error) *Failure {
	failure, _ := errors.AsType[*Failure](err)
	return failure
}

// IsFatal reports whether err is a failure that no retry can fix.
func IsFatal(err error) bool { return FailureOf(err).GetClass() == Failure_CLASS_FATAL }

// EndsStandbys reports whether a failure is not the task's own, so that the tasks on standby would meet it too.
func (f *Failure) EndsStandbys() bool {
	return f != nil && f.GetClass() != Failure_CLASS_FAILED && f.GetClass() != Failure_CLASS_FATAL
}
