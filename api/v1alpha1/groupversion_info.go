// Package v1alpha1 is the millrace.dev/v1alpha1 API. Users write a [Job], a [Stream] or a [Pool]. The operator
// plans each Job into Stages, runs each [Stage] as TaskSets, and keeps reusable output as a [Cache].
// The CLI writes tickets, such as a [LogTicket]. The comments on fields are the text of `kubectl explain`.
//
// +kubebuilder:object:generate=true
// +groupName=millrace.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var (
	// GroupVersion identifies this API.
	GroupVersion = schema.GroupVersion{Group: "millrace.dev", Version: "v1alpha1"}

	// SchemeBuilder collects the kinds of this API.
	SchemeBuilder = runtime.NewSchemeBuilder(func(scheme *runtime.Scheme) error {
		metav1.AddToGroupVersion(scheme, GroupVersion)
		scheme.AddKnownTypes(GroupVersion,
			&Job{}, &JobList{}, &Stream{}, &StreamList{}, &Stage{}, &StageList{}, &TaskSet{}, &TaskSetList{},
			&Pool{}, &PoolList{}, &Cache{}, &CacheList{},
			&LogTicket{}, &LogTicketList{}, &DebugTicket{}, &DebugTicketList{})
		return nil
	})

	// AddToScheme registers the kinds of this API.
	AddToScheme = SchemeBuilder.AddToScheme
)
