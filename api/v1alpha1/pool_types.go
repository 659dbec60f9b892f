package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Pool is a queue that shares task slots among jobs and other pools. Top-level pools share fairly.
// The pool "default" exists without being declared.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,shortName=mpool,categories=millrace
// +kubebuilder:printcolumn:name="Mode",type=string,JSONPath=`.spec.mode`
// +kubebuilder:printcolumn:name="Weight",type=integer,JSONPath=`.spec.weight`
// +kubebuilder:printcolumn:name="Min",type=integer,JSONPath=`.spec.minShare`
// +kubebuilder:printcolumn:name="Max",type=integer,JSONPath=`.spec.maxSlots`
// +kubebuilder:printcolumn:name="Parent",type=string,JSONPath=`.spec.parent`
// +kubebuilder:printcolumn:name="Running",type=integer,JSONPath=`.status.running`
// +kubebuilder:printcolumn:name="Waiting",type=integer,JSONPath=`.status.waiting`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Pool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is the pool's share and who may use it.
	// +kubebuilder:default={}
	// +optional
	Spec PoolSpec `json:"spec,omitzero"`
	// Status is how many slots the pool uses and waits for.
	// +optional
	Status *PoolStatus `json:"status,omitempty"`
}

// PoolList is a list of Pools.
// +kubebuilder:object:root=true
type PoolList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Pool `json:"items"`
}

// PoolMode says in which order a pool serves the jobs and pools inside it.
// +kubebuilder:validation:Enum=FIFO;Fair
type PoolMode string

// The modes.
const (
	PoolFIFO PoolMode = "FIFO"
	PoolFair PoolMode = "Fair"
)

// PoolSpec is a pool's share and who may use it.
type PoolSpec struct {
	// Mode says who gets the next slot, among the jobs and pools inside this one. FIFO serves the oldest job first. Fair
	// serves whichever is furthest below its share.
	// +kubebuilder:default=FIFO
	// +optional
	Mode PoolMode `json:"mode,omitempty"`

	// Weight is the pool's share, relative to the other pools with the same parent.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000
	// +optional
	Weight int32 `json:"weight,omitempty"`

	// MinShare is how many slots the pool gets before the rest are divided by weight.
	// +kubebuilder:validation:Minimum=0
	// +optional
	MinShare int32 `json:"minShare,omitempty"`

	// MaxSlots is the most tasks that run at once in this pool and those inside it.
	// +kubebuilder:validation:Minimum=0
	// +optional
	MaxSlots *int32 `json:"maxSlots,omitempty"`

	// Parent names the pool that this one is inside.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Parent string `json:"parent,omitempty"`

	// NamespaceSelector selects the namespaces whose jobs may use this pool and those inside it.
	// +optional
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
}

// PoolStatus counts the slots of a pool, including the pools inside it.
type PoolStatus struct {
	// Running is how many slots run a task.
	// +optional
	Running int32 `json:"running"`
	// Waiting is how many more slots the pool's jobs could use now.
	// +optional
	Waiting int32 `json:"waiting"`
}
