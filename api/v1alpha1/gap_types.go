package v1alpha1

// Gap is one or more tasks that have failed for good while their job went on. The first 50 of a TaskSet have a
// Gap each. Later ones that failed alike share one, which has no input or message.
type Gap struct {
	// Indexes are the tasks.
	Indexes Indexes `json:"indexes"`

	// Step is the step whose maxFailedTasks they count against.
	Step StepName `json:"step"`

	// Reason is the cause in a word.
	Reason string `json:"reason"`

	// ExitCode is that of the last attempt.
	// +optional
	ExitCode *int32 `json:"exitCode,omitempty"`

	// Input is the task's input, in short.
	// +optional
	Input string `json:"input,omitempty"`

	// Message is the cause.
	// +optional
	Message string `json:"message,omitempty"`
}

// StageGaps are the gaps of one stage, with what it takes to name their inputs in full.
type StageGaps struct {
	// The output that has the gaps.
	StageOutput `json:",inline"`

	// Gaps are as in the Stage's status.
	// +listType=atomic
	Gaps []Gap `json:"gaps"`

	// Parents are the stage's inputs, if it reads them one to one.
	// +listType=atomic
	// +optional
	Parents []StageOutput `json:"parents,omitempty"`

	// Survey is the block that says what each of the stage's tasks reads.
	// +optional
	Survey *Output `json:"survey,omitempty"`
}
