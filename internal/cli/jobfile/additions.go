package jobfile

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Additions are what a command line adds to each Job of a file, and to the job of each Stream.
type Additions struct {
	// Env has only names and values.
	Env   []corev1.EnvVar
	Files map[string]string
}

// Edit is an [Edit]. It leaves alone what has the wrong shape, so that the check which follows can report it.
func (a Additions) Edit(object *unstructured.Unstructured) {
	path := map[string][]string{"Job": {"spec"}, "Stream": {"spec", "job"}}[object.GetKind()]
	found, _, _ := unstructured.NestedFieldNoCopy(object.Object, path...)
	spec, isObject := found.(map[string]any)
	if !isMillraceKind(object) || path == nil || !isObject {
		return
	}
	for name, text := range a.Files {
		if spec["files"] == nil {
			spec["files"] = map[string]any{}
		}
		if files, ok := spec["files"].(map[string]any); ok {
			files[name] = text
		}
	}
	steps, _ := spec["steps"].([]any)
	// New variables go first, since a value can refer only to those before it.
	for _, variable := range slices.Backward(a.Env) {
		if env, isList := spec["env"].([]any); !replaceVariable(spec, variable) && (isList || spec["env"] == nil) {
			spec["env"] = slices.Insert(env, 0, asObject(variable))
		}
		for _, step := range steps {
			own, _ := step.(map[string]any)
			replaceVariable(own, variable)
		}
	}
}

// replaceVariable reports whether the env of a Job or a step had the variable.
func replaceVariable(owner map[string]any, variable corev1.EnvVar) (replaced bool) {
	env, _ := owner["env"].([]any)
	for i, entry := range env {
		if fields, _ := entry.(map[string]any); fields["name"] == variable.Name {
			env[i], replaced = asObject(variable), true
		}
	}
	return replaced
}

func asObject(variable corev1.EnvVar) any {
	return map[string]any{"name": variable.Name, "value": variable.Value}
}
