package v1alpha1

import "slices"

// Shuffle regroups a step's input among its tasks. A record is a line, or a file whose key is the first part of its path.
type Shuffle struct {
	// By is where records go. Hash: equal keys to the same task, ordered by key. Range: to tasks in
	// sorted order. RoundRobin: evenly. Single: to one task. Each: one to a task, as its item.
	// +kubebuilder:default=Hash
	// +optional
	By ShuffleBy `json:"by,omitempty"`

	// Partitions fixes the number of tasks. Left out, it follows the size of the data.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100000
	// +optional
	Partitions int32 `json:"partitions,omitempty"`

	// Separator splits a record into fields. Left out, it is a tab.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=16
	// +optional
	Separator string `json:"separator,omitempty"`

	// Key lists the key's fields, counted from 1. Left out, the key is the first field, except
	// that a Range with sortBy then has no key, and nor has a Single with aggregate.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:Minimum=1
	// +listType=atomic
	// +optional
	Key []int32 `json:"key,omitempty"`

	// JoinKeys gives the key's fields for each step in join, by the step's name. Every such step must
	// be listed, unless key is [1]: then a step that is left out also has the key [1].
	// +kubebuilder:validation:MaxProperties=200
	// +optional
	JoinKeys map[StepName]JoinKey `json:"joinKeys,omitempty"`

	// SortBy orders records: within a key for Hash and for Range with a key, and otherwise overall.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	SortBy []SortField `json:"sortBy,omitempty"`

	// Unsorted skips the sort of a Hash shuffle: records come in the order of the tasks that made them.
	// +optional
	Unsorted bool `json:"unsorted,omitempty"`

	// Aggregate makes one line of each key's records in from: the key's fields, and then these results. Most of the
	// work is done before the shuffle, so no key is hot.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	// +listType=atomic
	// +optional
	Aggregate []Aggregate `json:"aggregate,omitempty"`

	// SplitHotKeys lets a key that is too large for one task go to several. Each gets all of that key's records in join.
	// +optional
	SplitHotKeys bool `json:"splitHotKeys,omitempty"`
}

// Aggregate is one result for each key.
type Aggregate struct {
	// Op is Count, or the Sum, Min or Max of numbers. Sums are exact decimals, and nulls are skipped.
	Op AggregateOp `json:"op"`

	// Field is the position of the number, counted from 1. Count needs none; with one, it counts the records in which
	// that field is not null.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=4096
	// +optional
	Field int32 `json:"field,omitempty"`
}

// AggregateOp says how a key's records become one value.
// +kubebuilder:validation:Enum=Count;Sum;Min;Max
type AggregateOp string

// The operations.
const (
	OpCount AggregateOp = "Count"
	OpSum   AggregateOp = "Sum"
	OpMin   AggregateOp = "Min"
	OpMax   AggregateOp = "Max"
)

// JoinKey lists as many fields as the shuffle's key has, counted from 1.
// +kubebuilder:validation:MinItems=1
// +kubebuilder:validation:MaxItems=32
// +kubebuilder:validation:items:Minimum=1
// +listType=atomic
type JoinKey []int32

// KeyFields returns the key, or its default.
func (s *Shuffle) KeyFields() []int32 {
	keyless := (s.By == ByRange && len(s.SortBy) > 0) || (s.By == BySingle && len(s.Aggregate) > 0)
	if len(s.Key) > 0 || keyless {
		return s.Key
	}
	return []int32{1}
}

// OrderVersion is the version of this shuffle's sort order. It is part of an output's hash, so that
// output sorted by an earlier version is made again, and never merged with new output. Version 0
// compared numbers as floats, and ignored the key of a Range with sortBy. A shuffle that neither
// change affects, or a nil one, is still at 0.
func (s *Shuffle) OrderVersion() uint32 {
	if s == nil {
		return 0
	}
	numeric := slices.ContainsFunc(s.SortBy, func(field SortField) bool { return field.Numeric })
	if numeric || (s.By == ByRange && len(s.Key) > 0 && len(s.SortBy) > 0) {
		return 1
	}
	return 0
}

// ShuffleBy says which task a record goes to.
// +kubebuilder:validation:Enum=Hash;Range;RoundRobin;Single;Each
type ShuffleBy string

// The shuffles.
const (
	ByHash       ShuffleBy = "Hash"
	ByRange      ShuffleBy = "Range"
	ByRoundRobin ShuffleBy = "RoundRobin"
	BySingle     ShuffleBy = "Single"
	ByEach       ShuffleBy = "Each"
)

// SortField is one field to order records by.
type SortField struct {
	// Field is the field's position, counted from 1.
	// +kubebuilder:validation:Minimum=1
	Field int32 `json:"field"`

	// Numeric compares decimal numbers exactly, and puts all other values last. Otherwise bytes are compared.
	// +optional
	Numeric bool `json:"numeric,omitempty"`

	// Descending puts the greatest first.
	// +optional
	Descending bool `json:"descending,omitempty"`
}
