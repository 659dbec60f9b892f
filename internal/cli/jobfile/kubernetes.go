package jobfile

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	labelvalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/millrace-dev/millrace/pkg/planner/podtemplate"
)

// No library has the API server's rules for Kubernetes' own kinds. This file repeats the rules that a job file is
// most likely to break.

var strictDecoder = serializer.NewCodecFactory(scheme.Scheme, serializer.EnableStrict).UniversalDeserializer()

// admitKubernetesKind checks the fields and types of an object of one of Kubernetes' own kinds. For a ConfigMap or
// Secret it also checks the metadata, keys and size.
func (d *Document) admitKubernetesKind() error {
	data, err := d.Object.MarshalJSON()
	if err != nil {
		return err
	}
	known, isKnown := scheme.Scheme.AllKnownTypes()[d.Object.GroupVersionKind()]
	if !isKnown {
		return nil // A custom resource can be checked only by the cluster.
	}
	object, _, err := strictDecoder.Decode(data, nil, nil)
	if err != nil {
		return d.source.explain(err, d.Object.Object, new(schemaOfType(known)))
	}
	switch object := object.(type) {
	case *corev1.ConfigMap:
		return d.source.reword(checkData(object.ObjectMeta, object.Data, object.BinaryData)).orNil()
	case *corev1.Secret:
		return d.source.reword(checkData(object.ObjectMeta, object.StringData, object.Data)).orNil()
	}
	return nil
}

func checkData(meta metav1.ObjectMeta, text map[string]string, binary map[string][]byte) field.ErrorList {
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
		faults = append(faults, field.Forbidden(field.NewPath("data"),
			fmt.Sprintf("holds more than %d MiB; put large files in the image, on a volume or in a bucket", corev1.MaxSecretSize>>20)))
	}
	return faults
}

func checkMeta(meta metav1.ObjectMeta) field.ErrorList {
	if meta.Name == "" && meta.GenerateName == "" {
		return field.ErrorList{field.Required(field.NewPath("metadata", "name"), "is missing; add it, or generateName for a new name on each run")}
	}
	if meta.Name == "" {
		meta.Name = meta.GenerateName + generatedSuffix
	}
	return metavalidation.ValidateObjectMeta(&meta, meta.Namespace != "", metavalidation.NameIsDNSSubdomain, field.NewPath("metadata"))
}

// checkPods finds mistakes that the API server would accept in a Job, but refuse in the Job's pods.
func (d *Document) checkPods() (faults Faults) {
	job, jobPath := d.jobSpec()
	for i := range job.Steps {
		pod, err := podtemplate.ForStep(job, &job.Steps[i])
		if err != nil {
			continue // The planner reports it.
		}
		for _, err := range slices.Concat(
			labelvalidation.ValidateLabels(pod.Labels, field.NewPath("podTemplate", "metadata", "labels")),
			metavalidation.ValidateAnnotations(pod.Annotations, field.NewPath("podTemplate", "metadata", "annotations")),
			labelvalidation.ValidateLabels(pod.Spec.NodeSelector, field.NewPath("podTemplate", "spec", "nodeSelector")),
			checkContainer(pod.Task())) {
			faults = append(faults, d.source.inPod(err, stepPath(jobPath, i), jobPath))
		}
	}
	return faults
}

// inPod places a fault of a merged pod in the step or the Job that it comes from.
func (s source) inPod(err *field.Error, step, job string) Fault {
	value := fmt.Sprint(err.BadValue)
	homes := []string{join(step, err.Field), join(job, err.Field), join(step, "podTemplate"), join(job, "podTemplate")}
	i := slices.IndexFunc(homes, func(path string) bool { return findText(s.find(path).value, value) != nil })
	if i < 0 {
		i = max(0, slices.IndexFunc(homes, func(path string) bool { return s.find(path).value != nil }))
	}
	return Fault{Line: s.lineOfValue(homes[i], value), Field: homes[i], Message: plainly(err)}
}

func checkContainer(task *corev1.Container) (faults field.ErrorList) {
	for _, variable := range task.Env {
		for _, fault := range validation.IsRelaxedEnvVarName(variable.Name) {
			faults = append(faults, field.Invalid(field.NewPath("env"), variable.Name, fault))
		}
		if variable.Value != "" && variable.ValueFrom != nil {
			faults = append(faults, field.Invalid(field.NewPath("env"), variable.Name, "it has both value and valueFrom; remove one"))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(task.Resources.Limits)) {
		if request, limit := task.Resources.Requests[name], task.Resources.Limits[name]; request.Cmp(limit) > 0 {
			faults = append(faults, field.Invalid(field.NewPath("resources", "requests", string(name)), request.String(),
				"resources.requests."+string(name)+" is more than the limit of "+limit.String()+"; lower it, or raise the limit"))
		}
	}
	return faults
}
