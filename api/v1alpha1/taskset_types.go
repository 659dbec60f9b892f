package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// TaskSet is one try at running some tasks of a Stage on given inputs. No task runs without a TaskSet,
// and only the operator writes them.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=mtaskset,categories=millrace
// +kubebuilder:printcolumn:name="Job",type=string,JSONPath=`.spec.job`
// +kubebuilder:printcolumn:name="Kind",type=string,JSONPath=`.spec.kind`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Tasks",type=string,JSONPath=`.status.progress`
// +kubebuilder:printcolumn:name="Running",type=integer,JSONPath=`.status.running`
// +kubebuilder:printcolumn:name="Launched",type=integer,JSONPath=`.status.launched`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Why",type=string,JSONPath=`.spec.why`,priority=1
type TaskSet struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says which tasks to run.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="spec is immutable"
	Spec TaskSetSpec `json:"spec"`
	// Status is the durable record of its tasks.
	// +optional
	Status TaskSetStatus `json:"status,omitzero"`
}

// TaskSetList is a list of TaskSets.
// +kubebuilder:object:root=true
type TaskSetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []TaskSet `json:"items"`
}

// TaskKind says what tasks do. All but Run are built in, and have a single task. They are tasks
// because only task pods have the user's volumes and credentials.
// +kubebuilder:validation:Enum=Probe;Check;Survey;Reuse;Run;Collect;Seal;Record;Publish;Clean
type TaskKind string

// The kinds, in the order in which a stage needs them.
const (
	// KindProbe learns the image's digest and the input files' fingerprint, for a cache key.
	KindProbe TaskKind = "Probe"
	// KindCheck makes sure that the output path is free and writable.
	KindCheck TaskKind = "Check"
	// KindSurvey lists files, or sizes up a shuffle, and divides the input into tasks.
	KindSurvey TaskKind = "Survey"
	// KindReuse finds earlier tasks that had the same input as this stage's, and takes over their output.
	KindReuse TaskKind = "Reuse"
	// KindRun runs the steps' commands.
	KindRun TaskKind = "Run"
	// KindCollect fetches the output for the Job's status.
	KindCollect TaskKind = "Collect"
	// KindSeal chooses the staged files to publish.
	KindSeal TaskKind = "Seal"
	// KindRecord commits a batch to its Stream's checkpoint, before any of it is published.
	KindRecord TaskKind = "Record"
	// KindPublish moves the sealed files into place.
	KindPublish TaskKind = "Publish"
	// KindClean removes staged files that will not be published.
	KindClean TaskKind = "Clean"
	// KindLook finds a Stream's new input. It belongs to no Job, and so its TaskSet is never in the API.
	KindLook TaskKind = "Look"
)

// Commits reports whether tasks of this kind are part of a commit, and so are tried until they work.
func (k TaskKind) Commits() bool { return k == KindRecord || k == KindPublish }

// TaskSetSpec says which tasks to run, and on what.
type TaskSetSpec struct {
	// Job is the Job's name.
	Job string `json:"job"`

	// Stage is the Stage's id.
	Stage int32 `json:"stage"`

	// Kind is Run, for the steps' commands, or one of the built-in tasks.
	Kind TaskKind `json:"kind"`

	// Attempt counts this stage's TaskSets of this kind, from 1.
	Attempt int32 `json:"attempt"`

	// Indexes are the tasks to run.
	Indexes Indexes `json:"indexes"`

	// Output is what the tasks make or act on.
	Output Output `json:"output"`

	// Inputs are what the tasks read: one for each of the Stage's inputs or, for Collect, the Stage's own output.
	// +listType=atomic
	// +optional
	Inputs []StageOutput `json:"inputs,omitempty"`

	// Survey is the block that says what each task reads.
	// +optional
	Survey *Output `json:"survey,omitempty"`

	// Sources are earlier outputs of the same steps, in which a Reuse looks. Their blocks may be gone.
	// +listType=atomic
	// +optional
	Sources []Output `json:"sources,omitempty"`

	// Finished takes the place of sources where output goes only to the log: the earlier tasks that a Reuse may choose from.
	// +optional
	Finished Indexes `json:"finished,omitempty"`

	// EarlierSurvey is the listing of the Job that is resumed, which a Survey keeps to and a Reuse compares with. It may be gone.
	// +optional
	EarlierSurvey *Output `json:"earlierSurvey,omitempty"`

	// PodOnly makes a Probe leave out the input files.
	// +optional
	PodOnly bool `json:"podOnly,omitempty"`

	// FailedBefore is how many tasks of each step have failed for good in earlier TaskSets.
	// +optional
	FailedBefore map[StepName]int32 `json:"failedBefore,omitempty"`

	// Gaps are what a Seal lists in _FAILED, or those whose files a Record lets be read again.
	// +listType=atomic
	// +optional
	Gaps []StageGaps `json:"gaps,omitempty"`

	// BadRecords are the lists of records that were left out, which a Seal adds to _FAILED.
	// +listType=atomic
	// +optional
	BadRecords []Output `json:"badRecords,omitempty"`

	// Headway is how many tasks of this stage and its descendants were done when the TaskSet was
	// submitted. A TaskSet with no more headway than an earlier one counts towards maxStageAttempts.
	// +optional
	Headway int64 `json:"headway,omitempty"`

	// Why says what made another attempt necessary.
	// +optional
	Why string `json:"why,omitempty"`
}

// TaskSetStatus is the durable record of a TaskSet's tasks.
type TaskSetStatus struct {
	// Phase is Running, Succeeded or Failed, or Stopped while its tasks are not wanted.
	// +optional
	Phase Phase `json:"phase,omitempty"`

	// Done are the tasks that have succeeded.
	// +optional
	Done Indexes `json:"done,omitempty"`

	// Succeeded is how many tasks are done.
	// +optional
	Succeeded int32 `json:"succeeded,omitempty"`

	// Gaps are the tasks that have failed for good while the others went on.
	// +listType=atomic
	// +optional
	Gaps []Gap `json:"gaps,omitempty"`

	// Progress is the tasks that are done, out of all, as "2/6".
	// +optional
	Progress string `json:"progress,omitempty"`

	// Running is how many attempts are running.
	// +optional
	Running int32 `json:"running"`

	// Launched is how many attempts have been started.
	// +optional
	Launched int64 `json:"launched"`

	// LocalBytes is what tasks read from the store of their own node.
	// +optional
	LocalBytes int64 `json:"localBytes,omitempty"`

	// RemoteBytes is what tasks read from the stores of other nodes.
	// +optional
	RemoteBytes int64 `json:"remoteBytes,omitempty"`

	// Read is what the tasks that are done have read from files or Kafka, in a Stream's Job.
	// +optional
	Read *Amount `json:"read,omitempty"`

	// Retries are the unfinished tasks that have been tried before, up to 1,000 of them.
	// +listType=atomic
	// +optional
	Retries []TaskRetry `json:"retries,omitempty"`

	// LostPods are the last ten pods that went silent, ended or were deleted while they ran tasks of this TaskSet.
	// +listType=atomic
	// +optional
	LostPods []LostPod `json:"lostPods,omitempty"`

	// LostOutputs are the last ten losses of output that this TaskSet reads or makes, including those
	// that it was submitted to make good.
	// +listType=atomic
	// +optional
	LostOutputs []LostOutput `json:"lostOutputs,omitempty"`

	// Failure is why the TaskSet failed.
	// +optional
	Failure *Cause `json:"failure,omitempty"`

	// Skew describes a task that is slow because it has far more input than most.
	// +optional
	Skew string `json:"skew,omitempty"`

	// Result is what a built-in task returned.
	// +optional
	Result string `json:"result,omitempty"`

	// Reuse is what a Reuse task found.
	// +optional
	Reuse *Reuse `json:"reuse,omitempty"`

	// Pod is what the tasks that are done ran in. A Job that resumes this one compares it with its own pods.
	// +optional
	Pod *PodContents `json:"pod,omitempty"`
}

// Amount is a quantity of input.
type Amount struct {
	// Records is how many lines, files or Kafka records it has.
	Records int64 `json:"records"`
	// Bytes is its size.
	Bytes int64 `json:"bytes"`
}

// Loss says when, where and how something was lost.
type Loss struct {
	// Time is when the operator noticed.
	Time metav1.Time `json:"time"`
	// Node is where the pod or the output was.
	// +optional
	Node string `json:"node,omitempty"`
	// Message says what happened.
	Message string `json:"message"`
}

// LostPod is a pod whose attempts had to start again elsewhere.
type LostPod struct {
	// Name is the pod's name.
	Name string `json:"name"`
	Loss `json:",inline"`
}

// LostOutput is output of finished tasks that a store no longer has.
type LostOutput struct {
	// Stage is the name of the Stage that made the output.
	Stage string `json:"stage"`
	// Tasks is how many of that Stage's tasks lost their output.
	Tasks int32 `json:"tasks"`
	// Indexes are those tasks. They are left out if the list is long.
	// +optional
	Indexes Indexes `json:"indexes,omitempty"`
	Loss    `json:",inline"`
}

// TaskRetry is the record of one task's failed attempts.
type TaskRetry struct {
	// Index is the task's index.
	Index int32 `json:"index"`
	// Failures are the attempts that failed by the task's own fault.
	// +optional
	Failures int32 `json:"failures,omitempty"`
	// Disruptions are the attempts that ended for other reasons.
	// +optional
	Disruptions int32 `json:"disruptions,omitempty"`
	// Tier is 1 if the task must have a pod to itself, and one more for each doubling of its memory.
	// +optional
	Tier int32 `json:"tier,omitempty"`
	// LastAttempt is the number of the latest attempt that is counted here, so that a new leader does not count it again.
	// +optional
	LastAttempt int32 `json:"lastAttempt,omitempty"`
}
