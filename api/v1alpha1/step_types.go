package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// StepName names a step.
// +kubebuilder:validation:MinLength=1
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:Pattern=`^[a-zA-Z0-9]([-_a-zA-Z0-9]*[a-zA-Z0-9])?$`
type StepName string

// Step is one command, run once for each task that its source gives it. The source is exactly one
// of count, items, read, kafka, previous and from.
//
// +kubebuilder:validation:XValidation:rule="[has(self.count), has(self.items), has(self.read), has(self.kafka), has(self.previous), has(self.from)].exists_one(x, x)",messageExpression="'step ' + self.name + ' needs exactly one source: count, items, read, kafka, previous or from'"
// +kubebuilder:validation:XValidation:rule="!(has(self.command) && has(self.script))",messageExpression="'step ' + self.name + ' has both command and script'"
// +kubebuilder:validation:XValidation:rule="has(self.command) || has(self.script) || !has(self.image)",messageExpression="'step ' + self.name + ' sets image but has no command or script: the entrypoint of an image is never run'"
// +kubebuilder:validation:XValidation:rule="!has(self.shuffle) || has(self.from)",messageExpression="'step ' + self.name + ' has shuffle, which needs from'"
// +kubebuilder:validation:XValidation:rule="!has(self.join) || (has(self.shuffle) && self.shuffle.by == 'Hash')",messageExpression="'step ' + self.name + ' has join, which needs shuffle.by: Hash'"
// +kubebuilder:validation:XValidation:rule="oldSelf.hasValue() || !has(self.join) || !has(self.shuffle) || !has(self.shuffle.key) || self.shuffle.key == [1] || self.join.all(name, has(self.shuffle.joinKeys) && name in self.shuffle.joinKeys)",optionalOldSelf=true,messageExpression="'step ' + self.name + ' has a key other than [1], so shuffle.joinKeys must give the key of each step in join, as in joinKeys: {STEP: [1]}'"
// +kubebuilder:validation:XValidation:rule="!(has(self.from) && self.name in self.from) && !(has(self.after) && self.name in self.after)",messageExpression="'step ' + self.name + ' depends on itself, which is a cycle'"
// +kubebuilder:validation:XValidation:rule="self == oldSelf",messageExpression="'step ' + self.name + ' is immutable'"
type Step struct {
	// Name is unique in the Job.
	Name StepName `json:"name"`

	// Count runs this many tasks, with empty input.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000000
	// +optional
	Count *int32 `json:"count,omitempty"`

	// Items runs one task for each item. The task's input is the item and a newline, and $MILLRACE_ITEM is the item.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=100000
	// +listType=atomic
	// +optional
	Items []string `json:"items,omitempty"`

	// Read runs one task for each split of some files.
	// +optional
	Read *Read `json:"read,omitempty"`

	// Kafka runs one task for each range of a topic's offsets: in a Stream those that are new, and otherwise all up to the end.
	// +optional
	Kafka *Kafka `json:"kafka,omitempty"`

	// Previous reads the lines that a step gave in the Stream's batch before, and nothing in the first. This is a stream's state.
	// +optional
	Previous StepName `json:"previous,omitempty"`

	// From takes the output of these steps: one task for each of their tasks, in the listed order,
	// unless shuffle regroups it.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=200
	// +listType=atomic
	// +optional
	From []StepName `json:"from,omitempty"`

	// Shuffle regroups the records of from and join.
	// +optional
	Shuffle *Shuffle `json:"shuffle,omitempty"`

	// Join shuffles and sorts the output of these steps like that of from, by shuffle.joinKeys. A task
	// gets its share of each as the file $MILLRACE_INPUTS/STEP. It needs a Hash shuffle.
	// +kubebuilder:validation:MaxItems=200
	// +listType=atomic
	// +optional
	Join []StepName `json:"join,omitempty"`

	// Broadcast gives every task the whole output of these steps, at $MILLRACE_INPUTS/STEP.
	// +kubebuilder:validation:MaxItems=200
	// +listType=atomic
	// +optional
	Broadcast []StepName `json:"broadcast,omitempty"`

	// After delays the step, and the listing of its files, until these steps have succeeded.
	// +kubebuilder:validation:MaxItems=200
	// +listType=atomic
	// +optional
	After []StepName `json:"after,omitempty"`

	// Command runs with no shell; $(VAR) expands as in a pod. With neither command nor script,
	// input passes through.
	// +kubebuilder:validation:MinItems=1
	// +listType=atomic
	// +optional
	Command []string `json:"command,omitempty"`

	// Script runs under its #! line, or else under bash (sh if there is none) with -eu -o pipefail.
	// +kubebuilder:validation:MinLength=1
	// +optional
	Script string `json:"script,omitempty"`

	// Resident starts the command once for each slot, and hands it task after task: a line of JSON on standard
	// input for each, which it answers with `ok` or `bad REASON` on descriptor 3.
	// +optional
	Resident bool `json:"resident,omitempty"`

	// Output is Lines, for standard output, or Files, for what the command leaves in the folder
	// $MILLRACE_OUTPUT. Left out, it is Lines, except that files that pass through stay files.
	// +optional
	Output OutputType `json:"output,omitempty"`

	// Write publishes the output when the job succeeds.
	// +optional
	Write *Write `json:"write,omitempty"`

	// Collect puts the output in the Job's status.results. A Job that collects over 256 KiB in all fails.
	// +optional
	Collect bool `json:"collect,omitempty"`

	// KeepOutput leaves the output, of any size, in the stores until the Job is deleted, for `millrace results` to print.
	// It has one copy, which is lost with its node, so use write for what must last.
	// +optional
	KeepOutput bool `json:"keepOutput,omitempty"`

	// Cache keeps the output for later jobs of the namespace.
	// +optional
	Cache *CachePolicy `json:"cache,omitempty"`

	// SuccessExitCodes are the exit codes that count as success. Left out, only 0 does.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	// +listType=atomic
	// +optional
	SuccessExitCodes []ExitCode `json:"successExitCodes,omitempty"`

	// FatalExitCodes fail the task with no retry.
	// +kubebuilder:validation:MaxItems=256
	// +listType=atomic
	// +optional
	FatalExitCodes []ExitCode `json:"fatalExitCodes,omitempty"`

	// Timeout limits one attempt of one task.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1ms')",message="timeout must be a positive duration such as 10m"
	// +optional
	Timeout *metav1.Duration `json:"timeout,omitempty"`

	// MaxFailedTasks is how many of this step's tasks may fail for good while the job goes on: a number, or a
	// percentage such as "5%", rounded down. They give no output, and are listed in _FAILED.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^(100|[1-9]?[0-9](\.[0-9]{1,4})?)%$`
	// +optional
	MaxFailedTasks *intstr.IntOrString `json:"maxFailedTasks,omitempty"`

	// Parallelism is the most tasks of this step that run at once. The Job's parallelism still caps the whole.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100000
	// +optional
	Parallelism int32 `json:"parallelism,omitempty"`

	// SlotsPerPod takes the place of the Job's for this step.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1024
	// +optional
	SlotsPerPod int32 `json:"slotsPerPod,omitempty"`

	// The settings of this step's pods.
	PodFields `json:",inline"`
}

// ExitCode is a command's exit code; death by signal N is 128+N.
// +kubebuilder:validation:Minimum=0
// +kubebuilder:validation:Maximum=255
type ExitCode int32

// OutputType says where a command leaves its output.
// +kubebuilder:validation:Enum=Lines;Files
type OutputType string

// The output types.
const (
	OutputLines OutputType = "Lines"
	OutputFiles OutputType = "Files"
)

// CacheUnit is what a cache keeps as one entry.
// +kubebuilder:validation:Enum=Step;Input
type CacheUnit string

// The units.
const (
	PerStep  CacheUnit = "Step"
	PerInput CacheUnit = "Input"
)

// CachePolicy says what is kept, and for how long.
type CachePolicy struct {
	// Per is Step, to keep the step's output as a whole, or Input, to keep each task's output under its own
	// input, so that a new file or item runs only its own command. Left out, it is Step.
	// +optional
	Per CacheUnit `json:"per,omitempty"`

	// TTL is how long the output is kept after it was made or, with per: Input, last used.
	// +kubebuilder:default="24h"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="ttl must be a duration of at least 1s, such as 24h"
	// +optional
	TTL metav1.Duration `json:"ttl,omitzero"`
}
