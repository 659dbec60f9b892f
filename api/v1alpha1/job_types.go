package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Job is a graph of commands, run as tasks in pods with data shuffled between them.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=mjob,categories=millrace
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Stages",type=string,JSONPath=`.status.stages`
// +kubebuilder:printcolumn:name="Tasks",type=string,JSONPath=`.status.tasks`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.message`,priority=1
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 45",message="metadata.name is too long: at most 45 characters leave room for the names of its Stages, TaskSets and pods"
type Job struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the work to do. Only parallelism, suspend, activeDeadlineSeconds and
	// ttlSecondsAfterFinished may change.
	Spec JobSpec `json:"spec"`
	// Status is how far the work has come.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status JobStatus `json:"status,omitzero"`
}

// MaxJobNameLength leaves room for the names of a Job's children.
const MaxJobNameLength = 45

// MaxFilesBytes is the most text that a Job's files may hold in all, and MaxFiles the most files.
const (
	MaxFilesBytes = 512 << 10
	MaxFiles      = 100
)

// JobList is a list of Jobs.
// +kubebuilder:object:root=true
type JobList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Job `json:"items"`
}

// JobSpec is the work to do.
//
// +kubebuilder:validation:XValidation:rule="has(self.image) == has(oldSelf.image) && (!has(self.image) || self.image == oldSelf.image)",message="image is immutable"
// +kubebuilder:validation:XValidation:rule="has(self.env) == has(oldSelf.env) && (!has(self.env) || self.env == oldSelf.env)",message="env is immutable"
// +kubebuilder:validation:XValidation:rule="has(self.resources) == has(oldSelf.resources) && (!has(self.resources) || self.resources == oldSelf.resources)",message="resources is immutable"
// +kubebuilder:validation:XValidation:rule="has(self.podTemplate) == has(oldSelf.podTemplate) && (!has(self.podTemplate) || self.podTemplate == oldSelf.podTemplate)",message="podTemplate is immutable"
// +kubebuilder:validation:XValidation:rule="(has(self.files) ? self.files : {}) == (has(oldSelf.files) ? oldSelf.files : {})",message="files is immutable"
// +kubebuilder:validation:XValidation:rule="has(self.tasksPerPod) == has(oldSelf.tasksPerPod) && (!has(self.tasksPerPod) || self.tasksPerPod == oldSelf.tasksPerPod)",message="tasksPerPod is immutable"
// +kubebuilder:validation:XValidation:rule="has(self.heartbeatTimeout) == has(oldSelf.heartbeatTimeout) && (!has(self.heartbeatTimeout) || duration(self.heartbeatTimeout) == duration(oldSelf.heartbeatTimeout))",message="heartbeatTimeout is immutable"
// +kubebuilder:validation:XValidation:rule="has(self.speculation) == has(oldSelf.speculation) && (!has(self.speculation) || self.speculation == oldSelf.speculation)",message="speculation is immutable"
// +kubebuilder:validation:XValidation:rule="(has(self.keepGoing) && self.keepGoing) == (has(oldSelf.keepGoing) && oldSelf.keepGoing)",message="keepGoing is immutable"
// +kubebuilder:validation:XValidation:rule="has(self.resume) == has(oldSelf.resume) && (!has(self.resume) || self.resume == oldSelf.resume)",message="resume is immutable"
// +kubebuilder:validation:XValidation:rule="has(self.batch) == has(oldSelf.batch) && (!has(self.batch) || self.batch == oldSelf.batch)",message="batch is immutable"
// +kubebuilder:validation:XValidation:rule="self.steps.map(s, s.name) == oldSelf.steps.map(s, s.name)",message="steps is immutable: none can be added, removed, renamed or moved"
type JobSpec struct {
	// Steps are the commands, and say how data flows between them. They may be listed in any order. Each has exactly one
	// source of input: count, items, read, kafka, previous or from.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=200
	// +listType=map
	// +listMapKey=name
	Steps []Step `json:"steps"`

	// The defaults for every step's pods.
	PodFields `json:",inline"`

	// Files are small scripts and other text for every step's command, by name, such as up.py or lib/util.py. They are
	// in the folder $MILLRACE_FILES, and in the working directory if the task has one of its own. They may hold 512 KiB in all.
	// +kubebuilder:validation:MaxProperties=100
	// +kubebuilder:validation:XValidation:rule="self.map(name, size(self[name])).sum() <= 524288",message="files may hold at most 512 KiB in all; put larger ones in the image, on a volume or in a bucket"
	// +kubebuilder:validation:XValidation:rule="self.all(name, !name.matches('(^|/)[.]{0,2}(/|$)'))",message="a name in files must be a relative path such as up.py or lib/util.py, with no . or .. in it"
	// +optional
	Files map[string]string `json:"files,omitempty"`

	// Parallelism is the most tasks that run at once.
	// +kubebuilder:default=8
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100000
	// +optional
	Parallelism int32 `json:"parallelism,omitempty"`

	// SlotsPerPod is how many tasks one pod runs at once. They share its resources.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1024
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="slotsPerPod is immutable"
	// +optional
	SlotsPerPod int32 `json:"slotsPerPod,omitempty"`

	// TasksPerPod is how many tasks a pod runs before it is replaced; 1 gives every task a fresh
	// pod. Left out, there is no limit.
	// +kubebuilder:validation:Minimum=1
	// +optional
	TasksPerPod int32 `json:"tasksPerPod,omitempty"`

	// Pool names the Pool that the job queues in.
	// +kubebuilder:default=default
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="pool is immutable"
	// +optional
	Pool string `json:"pool,omitempty"`

	// Retry limits how often failed work is tried again.
	// +kubebuilder:default={}
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="retry is immutable"
	// +optional
	Retry Retry `json:"retry,omitzero"`

	// HeartbeatTimeout is how long a task pod may send no heartbeat before it counts as lost. Left
	// out, it is the operator's setting, which is 120s by default.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^[-+]?(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$') && duration(self) >= duration('3s')",message="heartbeatTimeout must be a duration of at least 3s, such as 30s"
	// +optional
	HeartbeatTimeout *metav1.Duration `json:"heartbeatTimeout,omitempty"`

	// LocalityWait is the longest that a task waits for a slot near its data.
	// +kubebuilder:default="3s"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^[-+]?(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$') && duration(self) >= duration('0s')",message="localityWait must be a duration such as 3s"
	// +kubebuilder:validation:XValidation:rule="duration(self) == duration(oldSelf)",message="localityWait is immutable"
	// +optional
	LocalityWait *metav1.Duration `json:"localityWait,omitempty"`

	// Speculation runs a second copy of slow tasks on another node. `{}` turns it on.
	// +optional
	Speculation *Speculation `json:"speculation,omitempty"`

	// KeepGoing is like make -k. After a task has failed for good, everything that does not depend on it still runs. The
	// job then fails, and publishes nothing.
	// +optional
	KeepGoing bool `json:"keepGoing,omitempty"`

	// Resume takes over the finished tasks of a failed Job, so that only what is missing runs.
	// +optional
	Resume *Resume `json:"resume,omitempty"`

	// Suspend stops the running tasks and deletes the pods. Finished work is kept.
	// +optional
	Suspend bool `json:"suspend,omitempty"`

	// ActiveDeadlineSeconds fails the job this long after it started or was last unsuspended, unless
	// it is already committing.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=2147483647
	// +optional
	ActiveDeadlineSeconds *int64 `json:"activeDeadlineSeconds,omitempty"`

	// TTLSecondsAfterFinished deletes the Job this long after it has succeeded or failed.
	// +kubebuilder:validation:Minimum=0
	// +optional
	TTLSecondsAfterFinished *int32 `json:"ttlSecondsAfterFinished,omitempty"`

	// Batch says which batch of a Stream this Job runs. The Stream sets it, so leave it out of your own Jobs.
	// +optional
	Batch *Batch `json:"batch,omitempty"`
}

// PodFields describe task pods. A step's fields override the Job's, or merge with them.
type PodFields struct {
	// Image is the container image that commands run in.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	Image string `json:"image,omitempty"`

	// Env is the commands' environment. A step's variables merge with the Job's by name.
	// +kubebuilder:validation:MaxItems=1000
	// +listType=atomic
	// +optional
	Env []corev1.EnvVar `json:"env,omitempty"`

	// Resources are for one pod, however many slots it has. A step's resources replace the Job's.
	// +optional
	Resources *corev1.ResourceRequirements `json:"resources,omitempty"`

	// PodTemplate sets anything else about the pods. Its container named "task" runs the commands;
	// image, env and resources override that container's. Other containers are sidecars. A step's template merges
	// strategically with the Job's.
	// +optional
	PodTemplate *corev1.PodTemplateSpec `json:"podTemplate,omitempty"`
}

// Retry limits how often failed work is tried again.
type Retry struct {
	// MaxAttempts is how many times a task may fail before it has failed for good. Retries back off from 1s to
	// 30s. Evictions, lost nodes and lost input do not count.
	// +kubebuilder:default=4
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000
	// +optional
	MaxAttempts int32 `json:"maxAttempts,omitempty"`

	// MaxStageAttempts is how many times in a row a stage may be run with no progress in between, as when its output keeps
	// being lost.
	// +kubebuilder:default=4
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000
	// +optional
	MaxStageAttempts int32 `json:"maxStageAttempts,omitempty"`

	// MaxMemory lets a task that runs out of memory try again with double its pod's memory limit,
	// up to this amount. Those retries do not count towards maxAttempts.
	// +optional
	MaxMemory *resource.Quantity `json:"maxMemory,omitempty"`
}

// Speculation says when a task is slow enough to be copied.
type Speculation struct {
	// Quantile is the share of a stage's tasks that must have succeeded before any task is copied.
	// +kubebuilder:default="0.75"
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:Pattern=`^(0(\.[0-9]+)?|1(\.0+)?)$`
	// +optional
	Quantile string `json:"quantile,omitempty"`

	// Multiplier is how long a task must have run to be copied, as a multiple of the median duration
	// of the tasks that have succeeded.
	// +kubebuilder:default="1.5"
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:Pattern=`^[1-9][0-9]{0,3}(\.[0-9]+)?$`
	// +optional
	Multiplier string `json:"multiplier,omitempty"`
}

// JobStatus is how far a Job has come.
type JobStatus struct {
	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Phase is Pending, Running, Suspended, Committing, Succeeded, Failing or Failed.
	// +optional
	Phase Phase `json:"phase,omitempty"`

	// Reason is, in a word, what the job waits for or why it failed.
	// +optional
	Reason string `json:"reason,omitempty"`

	// Message is the reason in full.
	// +optional
	Message string `json:"message,omitempty"`

	// Stages is the finished stages out of all, as "1/2".
	// +optional
	Stages string `json:"stages,omitempty"`

	// Tasks is the finished tasks out of those known so far, as "10/14".
	// +optional
	Tasks string `json:"tasks,omitempty"`

	// StartTime is when the job started, or when it was last unsuspended.
	// +optional
	StartTime *metav1.Time `json:"startTime,omitempty"`

	// CompletionTime is when the job succeeded or failed.
	// +optional
	CompletionTime *metav1.Time `json:"completionTime,omitempty"`

	// FailedTasks is how many tasks have failed for good while the job went on.
	// +optional
	FailedTasks int32 `json:"failedTasks,omitempty"`

	// BadRecords is how many records have been left out under maxBadRecords.
	// +optional
	BadRecords int64 `json:"badRecords,omitempty"`

	// Resumed is true once the job has taken over the work of the Job in spec.resume, which may then be deleted.
	// +optional
	Resumed bool `json:"resumed,omitempty"`

	// ResumedBy is the Job that has taken over this job's work.
	// +optional
	ResumedBy *Successor `json:"resumedBy,omitempty"`

	// Staging names the staging areas that the job has taken over or, once it has failed, keeps for a successor.
	// +listType=atomic
	// +optional
	Staging []string `json:"staging,omitempty"`

	// HoldsOutput is true from when the job takes its output paths until it has published, or has failed and
	// removed what is not worth keeping. Jobs with overlapping paths wait meanwhile.
	// +optional
	HoldsOutput bool `json:"holdsOutput,omitempty"`

	// ExpandsPaths is true if the job's paths hold $(VAR) and it is expanded. A job that an earlier release has
	// started lacks this, and keeps its paths as they are written.
	// +optional
	ExpandsPaths bool `json:"expandsPaths,omitempty"`

	// OutputTurn is set if the job has found other jobs that write to its output folders by other paths.
	// +optional
	OutputTurn *OutputTurn `json:"outputTurn,omitempty"`

	// Commit is the staged output that the job has decided to publish.
	// +listType=atomic
	// +optional
	Commit []StageOutput `json:"commit,omitempty"`

	// Batch says what a Stream's Job has read, and where its time went, once it has run.
	// +optional
	Batch *BatchReport `json:"batch,omitempty"`

	// Results holds the output of each step with `collect`.
	// +optional
	Results map[string]string `json:"results,omitempty"`

	// Conditions are Complete and Failed, as in batch/v1, and Reconciling and Stalled for kstatus.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// OutputTurn is a job's place among the jobs that write to one folder through links, other claims or
// other namespaces.
type OutputTurn struct {
	// Rivals names the other jobs' staging areas that this job has found.
	// +listType=atomic
	Rivals []string `json:"rivals"`

	// Unowned are those of the rivals that belong to no Job of this cluster. The job removes the ones that a Job of
	// this cluster has left behind.
	// +optional
	// +listType=atomic
	Unowned []string `json:"unowned,omitempty"`

	// Waiting is true while another job goes first.
	// +optional
	Waiting bool `json:"waiting,omitempty"`

	// Round counts the times that the job was given its turn. Each time, it checks its paths again.
	// +optional
	Round int32 `json:"round,omitempty"`
}
