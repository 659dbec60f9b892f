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
	// Name is the step's name, which no other step of the Job may have.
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

	// Read runs the command over some files. It divides them into splits, each of which is a file, a part of a large file
	// or several small files, and runs one task for each split.
	// +optional
	Read *Read `json:"read,omitempty"`

	// Kafka reads a topic, with one task for each range of offsets. A Stream reads the records that are new, and a plain
	// Job reads to the end of the topic.
	// +optional
	Kafka *Kafka `json:"kafka,omitempty"`

	// Previous names a step, and reads the lines that it printed in the Stream's batch before this one. The first batch
	// gets no lines. This is how a Stream keeps state, such as running totals.
	// +optional
	Previous StepName `json:"previous,omitempty"`

	// From reads the output of these steps. Without a shuffle, this step has one task for each of their tasks, in the
	// order listed.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=200
	// +listType=atomic
	// +optional
	From []StepName `json:"from,omitempty"`

	// Shuffle divides the records of the steps in from and join anew, for example so that equal keys go to the same task.
	// +optional
	Shuffle *Shuffle `json:"shuffle,omitempty"`

	// Join lists steps whose output is shuffled and sorted along with that of from, each by its key in shuffle.joinKeys. A
	// task finds its share of each in the file $MILLRACE_INPUTS/STEP. A join needs a Hash shuffle.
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

	// Command is a program and its arguments. It runs with no shell, and $(VAR) expands as in a pod. A step with neither
	// command nor script passes its input on unchanged.
	// +kubebuilder:validation:MinItems=1
	// +listType=atomic
	// +optional
	Command []string `json:"command,omitempty"`

	// Script is the text of a script. It runs under the program on its #! line. With no such line it runs under bash, or
	// sh if there is no bash, with the options -eu -o pipefail.
	// +kubebuilder:validation:MinLength=1
	// +optional
	Script string `json:"script,omitempty"`

	// Resident starts the command once for each slot and hands it task after task, so that it loads a model only once. For
	// each task it reads a line of JSON on standard input, and answers `ok` or `bad REASON` on descriptor 3.
	// +optional
	Resident bool `json:"resident,omitempty"`

	// Output says what the step gives: the Lines of its standard output, or the Files that its command leaves in the
	// folder $MILLRACE_OUTPUT. Left out, it is Lines, except that a step with no command passes files on as files.
	// +optional
	Output OutputType `json:"output,omitempty"`

	// Write publishes the output as a folder, once the whole job has succeeded.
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

	// FatalExitCodes are the exit codes after which a task is not tried again, such as the one that your command gives for
	// bad input.
	// +kubebuilder:validation:MaxItems=256
	// +listType=atomic
	// +optional
	FatalExitCodes []ExitCode `json:"fatalExitCodes,omitempty"`

	// Timeout is how long one attempt of one task may run, such as 10m. An attempt that runs for longer has failed.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^[-+]?(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$') && duration(self) >= duration('1ms')",message="timeout must be a positive duration such as 10m"
	// +optional
	Timeout *metav1.Duration `json:"timeout,omitempty"`

	// MaxFailedTasks is how many of this step's tasks may fail for good without failing the job. It is a number, or a
	// percentage such as "5%", which is rounded down. Those tasks give no output, and are listed in the file _FAILED.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^(100|[1-9]?[0-9](\.[0-9]{1,4})?)%$`
	// +optional
	MaxFailedTasks *intstr.IntOrString `json:"maxFailedTasks,omitempty"`

	// Parallelism is the most tasks of this step that run at once. The Job's parallelism still limits all the steps
	// together.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100000
	// +optional
	Parallelism int32 `json:"parallelism,omitempty"`

	// SlotsPerPod is how many of this step's tasks one pod runs at once. Left out, it is the Job's.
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

	// TTL is how long the output is kept after it was made. With per: Input, the time starts again whenever the output is
	// used.
	// +kubebuilder:default="24h"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^[-+]?(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$') && duration(self) >= duration('1s')",message="ttl must be a duration of at least 1s, such as 24h; a week is 168h"
	// +optional
	TTL metav1.Duration `json:"ttl,omitzero"`
}
