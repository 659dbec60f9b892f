package jobfile

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	labelvalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/pkg/planner/podtemplate"
)

// No library has the API server's rules for Kubernetes' own kinds. This file repeats the rules that a job file is
// most likely to break.

var strictDecoder = serializer.NewCodecFactory(scheme.Scheme, serializer.EnableStrict).UniversalDeserializer()

// admitKubernetesKind checks the fields and types of an object of one of Kubernetes' own kinds. For a ConfigMap or
// Secret it also checks the metadata, keys and size.
func admitKubernetesKind(written *unstructured.Unstructured) error {
	data, err := written.MarshalJSON()
	if err != nil {
		return err
	}
	object, _, err := strictDecoder.Decode(data, nil, nil)
	if runtime.IsNotRegisteredError(err) {
		return nil // A custom resource can be checked only by the cluster.
	}
	switch object := object.(type) {
	case *corev1.ConfigMap:
		return errors.Join(err, checkData(object.ObjectMeta, object.Data, object.BinaryData))
	case *corev1.Secret:
		return errors.Join(err, checkData(object.ObjectMeta, object.StringData, object.Data))
	}
	return err
}

func checkData(meta metav1.ObjectMeta, text map[string]string, binary map[string][]byte) error {
	faults, size := checkMeta(meta), 0
	sizes := map[string]int{}
	for key, value := range binary {
		sizes[key] = len(value)
	}
	for key, value := range text {
		sizes[key] = len(value)
	}
	for _, key := range slices.Sorted(maps.Keys(sizes)) {
		size += sizes[key]
		for _, fault := range validation.IsConfigMapKey(key) {
			faults = append(faults, field.Invalid(field.NewPath("data"), key, fault))
		}
	}
	if size > corev1.MaxSecretSize {
		faults = append(faults, field.TooLong(field.NewPath("data"), "", corev1.MaxSecretSize))
	}
	return faults.ToAggregate()
}

func checkMeta(meta metav1.ObjectMeta) field.ErrorList {
	if meta.Name == "" && meta.GenerateName != "" {
		meta.Name = meta.GenerateName + generatedSuffix
	}
	return metavalidation.ValidateObjectMeta(&meta, meta.Namespace != "", metavalidation.NameIsDNSSubdomain, field.NewPath("metadata"))
}

// checkPods finds mistakes that the API server would accept in a Job, but refuse in the Job's pods.
func checkPods(job *v1alpha1.JobSpec) error {
	for i := range job.Steps {
		pod, err := podtemplate.ForStep(job, &job.Steps[i])
		if err != nil {
			continue // The planner reports it.
		}
		faults := slices.Concat(
			labelvalidation.ValidateLabels(pod.Labels, field.NewPath("podTemplate", "metadata", "labels")),
			metavalidation.ValidateAnnotations(pod.Annotations, field.NewPath("podTemplate", "metadata", "annotations")),
			labelvalidation.ValidateLabels(pod.Spec.NodeSelector, field.NewPath("podTemplate", "spec", "nodeSelector")),
			checkContainer(pod.Task()))
		if len(faults) > 0 {
			return fmt.Errorf("step %s: %w", job.Steps[i].Name, faults.ToAggregate())
		}
	}
	return nil
}

func checkContainer(task *corev1.Container) (faults field.ErrorList) {
	for _, variable := range task.Env {
		for _, fault := range validation.IsRelaxedEnvVarName(variable.Name) {
			faults = append(faults, field.Invalid(field.NewPath("env"), variable.Name, fault))
		}
		if variable.Value != "" && variable.ValueFrom != nil {
			faults = append(faults, field.Invalid(field.NewPath("env"), variable.Name, "has both value and valueFrom"))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(task.Resources.Limits)) {
		if request, limit := task.Resources.Requests[name], task.Resources.Limits[name]; request.Cmp(limit) > 0 {
			faults = append(faults, field.Invalid(field.NewPath("resources", "requests", string(name)), request.String(), "is more than the limit of "+limit.String()))
		}
	}
	return faults
}
