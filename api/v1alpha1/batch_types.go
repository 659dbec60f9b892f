package v1alpha1

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Batch is a Job's place in its Stream.
type Batch struct {
	// Stream is the Stream's name.
	Stream string `json:"stream"`
	// StreamUID is the Stream's UID.
	StreamUID types.UID `json:"streamUID"`
	// Serial counts the Jobs of this Stream, from 1.
	Serial int64 `json:"serial"`
	// Number counts the batches, from 0.
	Number int64 `json:"number"`
	// Retry is how many Jobs have tried this batch before.
	// +optional
	Retry int32 `json:"retry,omitempty"`
	// Time is the batch's time, in the Stream's time zone.
	// +kubebuilder:validation:Format=date-time
	Time string `json:"time"`
	// Revision is a hash of the Stream's job, by which an edit is noticed.
	Revision Hash `json:"revision"`
	// Request is the value of the annotation millrace.dev/request that asked for this Job.
	// +optional
	Request string `json:"request,omitempty"`
	// Skip gives up the input that cannot be read.
	// +optional
	Skip bool `json:"skip,omitempty"`
	// Checkpoint is the path of the Stream's checkpoint.
	// +optional
	Checkpoint string `json:"checkpoint,omitempty"`
	// CheckpointID goes in the names of the parts that the batch appends.
	// +optional
	CheckpointID string `json:"checkpointID,omitempty"`
	// Record numbers the record in the checkpoint that says what the batch reads.
	// +optional
	Record int64 `json:"record,omitempty"`
	// Started is when the Stream began to look for the batch's input.
	Started metav1.MicroTime `json:"started"`
	// ListingMillis is how long it took to look for the batch's input.
	// +optional
	ListingMillis int64 `json:"listingMillis,omitempty"`
	// WaitingMillis is how long the Stream waited for a pod before it could look for the batch's input.
	// +optional
	WaitingMillis int64 `json:"waitingMillis,omitempty"`
}

// BatchReport says what a batch read, and where its time went.
type BatchReport struct {
	// Batch is the batch's number.
	Batch int64 `json:"batch"`
	// Job is the Job that published it.
	Job string `json:"job"`
	// Started is when the Stream began to look for its input.
	Started metav1.MicroTime `json:"started"`
	// Records is how many lines or Kafka records it read. With the formats Bytes and Paths, it counts files.
	Records int64 `json:"records"`
	// Bytes is the size of that input.
	Bytes int64 `json:"bytes"`
	// Millis is the whole time: the sum of the next four.
	Millis int64 `json:"millis"`
	// ListingMillis went into finding the input and recording it.
	ListingMillis int64 `json:"listingMillis"`
	// WaitingMillis went into waiting for pods.
	WaitingMillis int64 `json:"waitingMillis"`
	// RunningMillis went into tasks.
	RunningMillis int64 `json:"runningMillis"`
	// PublishingMillis went into the commit.
	PublishingMillis int64 `json:"publishingMillis"`
	// BrokerMillis is the longest that one task waited for Kafka.
	// +optional
	BrokerMillis int64 `json:"brokerMillis,omitempty"`
	// Retries counts the attempts that failed or were disrupted.
	// +optional
	Retries int32 `json:"retries,omitempty"`
	// FailedTasks is how many tasks failed for good.
	// +optional
	FailedTasks int32 `json:"failedTasks,omitempty"`
	// BadRecords is how many records were left out under maxBadRecords.
	// +optional
	BadRecords int64 `json:"badRecords,omitempty"`
	// Slowest is the attempt that took longest.
	// +optional
	Slowest *SlowestTask `json:"slowest,omitempty"`
}

// SlowestTask is the longest attempt of a batch.
type SlowestTask struct {
	// Steps are those of its stage.
	Steps string `json:"steps"`
	// Node is where it ran.
	Node string `json:"node"`
	// Millis is how long it took.
	Millis int64 `json:"millis"`
}

// The variables that a batch's commands and paths get.
const (
	EnvBatch     = "MILLRACE_BATCH"
	EnvTime      = "MILLRACE_TIME"
	EnvDate      = "MILLRACE_DATE"
	EnvYesterday = "MILLRACE_YESTERDAY"
)

// JobName returns the name of the batch's Job.
func (b *Batch) JobName() string {
	if b.Retry > 0 {
		return fmt.Sprintf("%s-%d-r%d", b.Stream, b.Number, b.Retry)
	}
	return fmt.Sprintf("%s-%d", b.Stream, b.Number)
}

// When returns Time, with the offset that it was written in.
func (b *Batch) When() time.Time {
	when, _ := time.Parse(time.RFC3339, b.Time) // The schema admits only times.
	return when
}

// Variables returns the batch's variables by name. A nil Batch has none.
func (b *Batch) Variables() map[string]string {
	if b == nil {
		return nil
	}
	year, month, day := b.When().Date()
	date := func(day int) string { return time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Format(time.DateOnly) }
	return map[string]string{EnvBatch: fmt.Sprintf("%08d", b.Number), EnvTime: b.Time, EnvDate: date(day), EnvYesterday: date(day - 1)}
}

// HasCheckpoint reports whether the Job is a batch that commits to a checkpoint.
func (s *JobSpec) HasCheckpoint() bool { return s.Batch != nil && s.Batch.Checkpoint != "" }
