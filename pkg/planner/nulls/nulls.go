// Package nulls finds the fields of a Job that have no value, such as a bare "shuffle:" line in YAML. Kubernetes
// would silently drop such a field, which changes what the Job means. The entry point is [Find].
//
// The CRD refuses these fields too; see hack/crdtrim. A client-side `kubectl apply` drops them before the API server
// sees them, but leaves the whole manifest in an annotation, which [CheckApplied] reads.
package nulls

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// maxReported keeps the message short, whatever the length of a list of nulls.
const maxReported = 10

// Allowed reports whether a field, and all that is in it, may be null. Kubernetes' own types keep
// Kubernetes' rules, and null is the usual way to unset a field that can change.
func Allowed(field string) bool {
	return HasKubernetesType(field) ||
		slices.Contains([]string{"parallelism", "suspend", "activeDeadlineSeconds", "ttlSecondsAfterFinished", "every", "schedule"}, field)
}

// HasKubernetesType reports whether a field of a Job has one of Kubernetes' own types.
func HasKubernetesType(field string) bool {
	return slices.Contains([]string{"env", "podTemplate", "resources"}, field)
}

// ItemRemedy says what a list may have in place of null.
const ItemRemedy = "give it a value, in quotes if it is empty, null or ~, or remove it"

// Null is a field with no value.
type Null struct{ Path, Remedy string }

// Find returns the first nulls in the spec of a Job, which is given as decoded JSON.
func Find(job map[string]any) (found []Null) {
	var visit func(path string, value any, remedy string)
	visit = func(path string, value any, remedy string) {
		switch value := value.(type) {
		case nil:
			if len(found) < maxReported {
				found = append(found, Null{path, remedy})
			}
		case map[string]any:
			for _, field := range slices.Sorted(maps.Keys(value)) {
				if !Allowed(field) {
					visit(path+"."+field, value[field], Remedy(field))
				}
			}
		case []any:
			for i, item := range value {
				visit(fmt.Sprintf("%s[%d]", path, i), item, ItemRemedy)
			}
		}
	}
	if spec := job["spec"]; spec != nil { // The schema refuses a missing spec.
		visit("spec", spec, "")
	}
	return found
}

// CheckApplied refuses the nulls that `kubectl apply` dropped from a Job or a Stream.
func CheckApplied(job metav1.Object) error {
	var applied map[string]any
	_ = json.Unmarshal([]byte(job.GetAnnotations()[corev1.LastAppliedConfigAnnotation]), &applied) // With no annotation, there is nothing to check.
	var faults []error
	for _, null := range Find(applied) {
		faults = append(faults, fmt.Errorf("%s is null: %s", null.Path, null.Remedy))
	}
	if err := errors.Join(faults...); err != nil {
		return fmt.Errorf("in the manifest that kubectl applied, %w", err)
	}
	return nil
}

// Remedy says what a field may have in place of null.
func Remedy(field string) string {
	if slices.Contains([]string{"cache", "retry", "shuffle", "speculation"}, field) {
		return "write " + field + ": {} for its defaults, or remove it"
	}
	return "give it a value, or remove it"
}
