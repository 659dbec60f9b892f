package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Stream runs a Job again and again: on a schedule, or over whatever input is new.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=mstream,categories=millrace
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Batches",type=integer,JSONPath=`.status.batches`
// +kubebuilder:printcolumn:name="Lag",type=integer,JSONPath=`.status.lag`
// +kubebuilder:printcolumn:name="Last batch",type=string,JSONPath=`.status.lastBatch`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.message`,priority=1
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 30",message="metadata.name is too long: at most 30 characters leave room for the names of its Jobs"
type Stream struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is what to run, and when. All but checkpoint may change.
	Spec StreamSpec `json:"spec"`

	// Status is how far the stream has come.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status StreamStatus `json:"status,omitzero"`
}

// StreamList is a list of Streams.
// +kubebuilder:object:root=true
type StreamList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Stream `json:"items"`
}

// StreamSpec is what a Stream runs, and when.
//
// +kubebuilder:validation:XValidation:rule="has(self.every) != has(self.schedule)",message="set exactly one of every and schedule; every: 0s runs batches back to back"
// +kubebuilder:validation:XValidation:rule="has(self.schedule) || !(has(self.startTime) || (has(self.skipMissed) && self.skipMissed))",message="startTime and skipMissed need schedule"
// +kubebuilder:validation:XValidation:rule="has(self.checkpoint) == has(oldSelf.checkpoint) && (!has(self.checkpoint) || self.checkpoint == oldSelf.checkpoint)",message="checkpoint is immutable; make a new Stream for another one"
type StreamSpec struct {
	// Job is the spec of each batch's Job. Batch N is the Job NAME-N, and NAME-N-rK when it is tried again.
	// Batches run one at a time, in order. An edit applies from the next Job.
	Job JobSpec `json:"job"`

	// Every is the least time from one batch's start to the next. 0s runs them back to back.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^(0|([0-9]+([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)$') && duration(self) >= duration('0s')",message="every must be a duration such as 1s, 10m or 24h"
	// +optional
	Every *metav1.Duration `json:"every,omitempty"`

	// Schedule says when batches run, as in a CronJob, such as "0 2 * * *". Give either schedule or every.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Schedule string `json:"schedule,omitempty"`

	// TimeZone, such as Europe/Paris, is that of the schedule and of the times and dates that commands get. Left out, it is UTC.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=64
	// +optional
	TimeZone string `json:"timeZone,omitempty"`

	// StartTime is when the schedule begins, such as 2027-01-01T00:00:00Z. If it is in the past, a new Stream first runs
	// every time since then. Left out, it is when the Stream was created.
	// +optional
	StartTime *metav1.Time `json:"startTime,omitempty"`

	// SkipMissed runs only the latest of the times that were missed. Otherwise they all run, in order.
	// +optional
	SkipMissed bool `json:"skipMissed,omitempty"`

	// Checkpoint is a folder in which the Stream records what it has read, and keeps its state. It is pvc://CLAIM/...,
	// s3://BUCKET/..., gs://BUCKET/..., az://CONTAINER/..., or an absolute path on a volume. A Stream with onlyNew, kafka
	// or previous needs one. A new Stream on an old checkpoint goes on from where the old Stream stopped.
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="self.matches('^((pvc|s3|gs|az)://|/)')",message="checkpoint must be pvc://CLAIM/FOLDER, s3://BUCKET/FOLDER, gs://BUCKET/FOLDER, az://CONTAINER/FOLDER, or an absolute path on a volume"
	// +optional
	Checkpoint string `json:"checkpoint,omitempty"`

	// Suspend stops the stream after the batch that is running.
	// +optional
	Suspend bool `json:"suspend,omitempty"`

	// History is how many finished Jobs are kept, with their logs.
	// +kubebuilder:default=10
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000
	// +optional
	History *int32 `json:"history,omitempty"`
}

// StreamStatus is how far a Stream has come.
type StreamStatus struct {
	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Phase is Idle, Running, Suspended or Stalled.
	// +optional
	Phase Phase `json:"phase,omitempty"`

	// Reason is, in a word, what the stream waits for or why it has stalled.
	// +optional
	Reason string `json:"reason,omitempty"`

	// Message is the reason in full.
	// +optional
	Message string `json:"message,omitempty"`

	// Batches is how many batches are published, those of earlier Streams on the checkpoint included.
	// +optional
	Batches int64 `json:"batches"`

	// Lag is how many files or records wait to be read, as of the last look. Kafka's are counted by their offsets.
	// +optional
	Lag *int64 `json:"lag,omitempty"`

	// LastBatch is how long the last batch took, for display.
	// +optional
	LastBatch string `json:"lastBatch,omitempty"`

	// Recent are the last 20 batches that were published, oldest first.
	// +listType=atomic
	// +optional
	Recent []BatchReport `json:"recent,omitempty"`

	// FailedTimes are the last 100 times whose batch failed, in a stream with no checkpoint. One that is run again and succeeds is removed.
	// +listType=atomic
	// +optional
	FailedTimes []string `json:"failedTimes,omitempty"`

	// LastTime is the latest time of the schedule that the stream has dealt with.
	// +optional
	LastTime *metav1.Time `json:"lastTime,omitempty"`

	// NextTime is the schedule's next time.
	// +optional
	NextTime *metav1.Time `json:"nextTime,omitempty"`

	// NextBatch is the number of the next batch.
	// +optional
	NextBatch int64 `json:"nextBatch,omitempty"`

	// Latest is the last Job that the stream has made.
	// +optional
	Latest *LatestJob `json:"latest,omitempty"`

	// CheckpointID tells the stream's checkpoint from any other that appears at its path.
	// +optional
	CheckpointID string `json:"checkpointID,omitempty"`

	// HandledRequest is the last value of the annotation millrace.dev/request that has been acted on.
	// +optional
	HandledRequest string `json:"handledRequest,omitempty"`

	// Conditions are Ready and Stalled, for kstatus, and InputIgnored.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// LatestJob is what a Stream remembers of its last Job, which may have been deleted.
type LatestJob struct {
	// Name is the Job's name.
	Name string `json:"name"`
	// UID is the Job's UID.
	UID types.UID `json:"uid"`
	// Batch is as in the Job's spec.
	Batch Batch `json:"batch"`
	// Phase is Running, Succeeded or Failed, or Stopped if the Job was deleted first.
	Phase Phase `json:"phase"`
	// Failure is why the Job failed, for as long as that stalls the stream.
	// +optional
	Failure *Cause `json:"failure,omitempty"`
	// Confirmed is true once the checkpoint says that the batch is published.
	// +optional
	Confirmed bool `json:"confirmed,omitempty"`
}
