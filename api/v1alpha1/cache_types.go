package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Cache is a step's output, kept in the stores for later jobs of the namespace. The operator
// creates Caches. Deleting one frees the blocks once no running job reads them.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=mcache,categories=millrace
// +kubebuilder:printcolumn:name="Step",type=string,JSONPath=`.spec.step`
// +kubebuilder:printcolumn:name="Job",type=string,JSONPath=`.spec.job`
// +kubebuilder:printcolumn:name="Tasks",type=integer,JSONPath=`.spec.output.tasks`
// +kubebuilder:printcolumn:name="Bytes",type=integer,JSONPath=`.spec.bytes`
// +kubebuilder:printcolumn:name="Expires",type=string,JSONPath=`.spec.expires`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Cache struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec is what is kept. The Cache's name is its key.
	Spec CacheSpec `json:"spec"`
}

// CacheList is a list of Caches.
// +kubebuilder:object:root=true
type CacheList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Cache `json:"items"`
}

// CacheSpec is what a Cache keeps.
type CacheSpec struct {
	// Job is the Job that made the output.
	Job string `json:"job"`
	// Step is the step whose output is kept.
	Step StepName `json:"step"`
	// Per is Input if each block is kept under its own task's input. Such a Cache belongs to the last Job that made or
	// used its blocks, and its name is the step's key followed by a number for that Job.
	// +optional
	Per CacheUnit `json:"per,omitempty"`

	// Output identifies the blocks.
	Output Output `json:"output"`
	// Sources are the digests of all the outputs that this one descends from, by step.
	// +optional
	Sources map[StepName]Hash `json:"sources,omitempty"`
	// Bytes is the size of the blocks.
	Bytes int64 `json:"bytes"`
	// Expires is when the Cache is deleted.
	Expires metav1.Time `json:"expires"`
}
