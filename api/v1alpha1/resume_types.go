package v1alpha1

import "k8s.io/apimachinery/pkg/types"

// Resume names a failed Job whose finished tasks need not run again.
type Resume struct {
	// Job is a failed Job of the namespace. Only one Job can resume it.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=45
	Job string `json:"job"`

	// Keep lists steps whose finished tasks are reused although their command, script, files, image or env has changed.
	// Any other step that has changed starts over.
	// +kubebuilder:validation:MaxItems=200
	// +listType=atomic
	// +optional
	Keep []StepName `json:"keep,omitempty"`
}

// Successor is the Job that resumes a failed one.
type Successor struct {
	// Name is the Job's name.
	Name string `json:"name"`

	// UID is the Job's UID.
	UID types.UID `json:"uid"`

	// Staging names the staging areas that it has taken.
	// +listType=atomic
	// +optional
	Staging []string `json:"staging,omitempty"`
}

// EarlierWork is what a failed Job has left for a Stage of the Job that resumes it.
type EarlierWork struct {
	// Staging names the staging area that the stage takes over.
	// +optional
	Staging string `json:"staging,omitempty"`

	// Unusable says why none of the work can be reused. The fields below are then left out, unless the reason is an
	// edit to a step, which a later Job may undo or keep.
	// +optional
	Unusable string `json:"unusable,omitempty"`

	// MadeBy identifies the steps as they were before such an edit, in the stage's order.
	// +listType=atomic
	// +optional
	MadeBy []StepHashes `json:"madeBy,omitempty"`

	// Output is where the finished tasks' output is.
	// +optional
	Output *Output `json:"output,omitempty"`

	// InCache is true if a Cache keeps that output.
	// +optional
	InCache bool `json:"inCache,omitempty"`

	// Done are the finished tasks of a stage whose output goes only to the log.
	// +optional
	Done Indexes `json:"done,omitempty"`

	// Survey is the block that says what each task read.
	// +optional
	Survey *Output `json:"survey,omitempty"`

	// Paths are the patterns that it was listed by.
	// +listType=atomic
	// +optional
	Paths []string `json:"paths,omitempty"`

	// Parallelism is what the stage's splits and partitions were sized by.
	// +optional
	Parallelism int32 `json:"parallelism,omitempty"`

	// Parents are the digests of the stage's inputs.
	// +listType=atomic
	// +optional
	Parents []Hash `json:"parents,omitempty"`

	// After is a hash of the input of the stages that had to succeed first.
	// +optional
	After Hash `json:"after,omitempty"`

	// Pod is what the tasks ran in. It is left out if that may change.
	// +optional
	Pod *PodContents `json:"pod,omitempty"`

	// Key is the cache key that the tasks ran under.
	// +optional
	Key string `json:"key,omitempty"`

	// Cacheable is true if the tasks ran this very step, and each checked its pod against a Probe.
	// +optional
	Cacheable bool `json:"cacheable,omitempty"`
}

// NothingHadFinished is why a stage for which the failed Job had done nothing reuses nothing.
const NothingHadFinished = "none of its tasks had finished"

// Usable reports whether there is work that the stage's spec allows it to reuse.
func (w *EarlierWork) Usable() bool { return w != nil && w.Unusable == "" }

// StepHashes identify what a step makes of its input.
type StepHashes struct {
	// Program covers the command, script, files, image and env.
	Program Hash `json:"program"`

	// Rest covers all else that bears on a task's output.
	Rest Hash `json:"rest"`
}

// PodContents is what a Job's spec leaves open about its pods.
type PodContents struct {
	// Image is the image's digest, if the pod's status has given it.
	// +optional
	Image string `json:"image,omitempty"`

	// Configuration is a salted hash of what the pod gets from ConfigMaps and Secrets.
	// +optional
	Configuration Hash `json:"configuration,omitempty"`

	// Mixed is true if the pods did not all have the same.
	// +optional
	Mixed bool `json:"mixed,omitempty"`
}

// Reuse is the result of a Reuse task.
type Reuse struct {
	// Tasks are those that need not run, because they have an earlier task's output.
	// +optional
	Tasks Indexes `json:"tasks,omitempty"`

	// Empty are the tasks that must not run, because their files have been removed.
	// +optional
	Empty Indexes `json:"empty,omitempty"`

	// Added is a file that the failed Job did not read, which makes the stage start over.
	// +optional
	Added string `json:"added,omitempty"`
}
