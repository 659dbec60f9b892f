package v1alpha1

import "slices"

// Shuffle regroups a step's input among its tasks. A record is a line, or a file whose key is the first part of its path.
type Shuffle struct {
	// By says which task a record goes to. Hash sends equal keys to the same task, sorted by key. Range sorts all the
	// records, and gives each task one range of them. RoundRobin spreads them evenly. Single sends them all to one task.
	// Each makes a task for every record, which is that task's item.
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

	// Key lists the fields that make up the key, counted from 1. Left out, the key is the first field. There are two
	// exceptions, which then have no key: a Range with sortBy, and a Single with aggregate.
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

	// SortBy lists the fields to sort by. Hash, and Range with a key, sort by them within each key. Single, and Range
	// with no key, sort all the records by them.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	SortBy []SortField `json:"sortBy,omitempty"`

	// Unsorted skips the sort of a Hash shuffle: records come in the order of the tasks that made them.
	// +optional
	Unsorted bool `json:"unsorted,omitempty"`

	// Aggregate turns all of a key's records into one line, which has the key's fields and then these results. It applies
	// only to the steps in from. Most of the work is done before the shuffle, so a very common key slows nothing down.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	// +listType=atomic
	// +optional
	Aggregate []Aggregate `json:"aggregate,omitempty"`

	// SplitHotKeys lets the records of a very common key be divided among several tasks. Each of those tasks gets all of
	// that key's records from the steps in join.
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
