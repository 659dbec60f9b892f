// Package nulls finds the fields of a Job that have no value, as a bare "shuffle:" line has in YAML.
// Kubernetes drops such a field in silence, and the Job then means something else than was written.
//
// The CRD refuses them; see hack/crdtrim. A client-side `kubectl apply` drops them before the API
// server can, but leaves the whole manifest in an annotation, which the planner checks.
package nulls

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

// maxReported keeps the message short, whatever the length of a list of nulls.
const maxReported = 10

// Allowed reports whether a field, and all that is in it, may be null. Kubernetes' own types keep
// Kubernetes' rules, and null is the usual way to unset a field that can change.
func Allowed(field string) bool {
	return slices.Contains([]string{
		"env", "podTemplate", "resources",
		"parallelism", "suspend", "activeDeadlineSeconds", "ttlSecondsAfterFinished",
	}, field)
}

// Check refuses the nulls in the spec of a Job, which is given as decoded JSON.
func Check(job map[string]any) error {
	var faults []error
	var visit func(path string, value any, remedy string)
	visit = func(path string, value any, remedy string) {
		switch value := value.(type) {
		case nil:
			if len(faults) < maxReported {
				faults = append(faults, fmt.Errorf("%s is null: %s", path, remedy))
			}
		case map[string]any:
			for _, field := range slices.Sorted(maps.Keys(value)) {
				if !Allowed(field) {
					visit(path+"."+field, value[field], Remedy(field))
				}
			}
		case []any:
			for i, item := range value {
				visit(fmt.Sprintf("%s[%d]", path, i), item, "give it a value, in quotes if it is empty, null or ~, or remove it")
			}
		}
	}
	if spec := job["spec"]; spec != nil { // The schema requires it.
		visit("spec", spec, "")
	}
	return errors.Join(faults...)
}

// CheckApplied refuses the nulls that `kubectl apply` dropped from a Job.
func CheckApplied(job *v1alpha1.Job) error {
	var applied map[string]any
	_ = json.Unmarshal([]byte(job.Annotations[corev1.LastAppliedConfigAnnotation]), &applied) // Without it, there is nothing to check.
	if err := Check(applied); err != nil {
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
