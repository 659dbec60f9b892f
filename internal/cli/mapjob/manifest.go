package mapjob

import (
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
	dropEmpty(fields)
	// The usual way, through JSON, would refuse the control characters that a script may have.
	return yaml.Marshal(fields)
}

func dropEmpty(value any) {
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			dropEmpty(element)
		}
	case map[string]any:
		for key, field := range value {
			dropEmpty(field)
			if object, isObject := field.(map[string]any); field == nil || isObject && len(object) == 0 {
				delete(value, key)
			}
		}
	}
}
