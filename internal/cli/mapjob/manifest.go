package mapjob

import (
	"cmp"
	"maps"
	"slices"

	"go.yaml.in/yaml/v2"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

// Manifest returns a Job as YAML, without the empty fields that its Go type has.
func Manifest(job *v1alpha1.Job) ([]byte, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(job)
	if err != nil {
		return nil, err
	}
	// The usual way, through JSON, would refuse the control characters that a script may have.
	return yaml.Marshal(tidy(fields))
}

// readingOrder moves a few fields out of the alphabet's order: what a thing is called comes first, and what is long comes last.
var readingOrder = map[string]int{"name": -2, "image": -2, "read": -1, "steps": 1, "items": 1, "files": 2}

func tidy(value any) any {
	switch value := value.(type) {
	case []any:
		for i := range value {
			value[i] = tidy(value[i])
		}
	case map[string]any:
		var fields yaml.MapSlice
		for _, key := range slices.SortedFunc(maps.Keys(value), func(a, b string) int {
			return cmp.Or(cmp.Compare(readingOrder[a], readingOrder[b]), cmp.Compare(a, b))
		}) {
			field := tidy(value[key])
			if object, isObject := field.(yaml.MapSlice); field != nil && (!isObject || len(object) > 0) {
				fields = append(fields, yaml.MapItem{Key: key, Value: field})
			}
		}
		return fields
	}
	return value
}
