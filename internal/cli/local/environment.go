package local

import (
	"context"
	"errors"
	"fmt"
	"maps"
	goruntime "runtime"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/millrace-dev/millrace/internal/protocol/references"
)

// environment resolves the variables of a pod's main container as a kubelet does.
type environment struct {
	reader client.Reader
	pod    *corev1.Pod
}

func (e environment) resolve(ctx context.Context) (map[string]string, error) {
	container := mainContainer(e.pod)
	variables := map[string]string{}
	for _, source := range container.EnvFrom {
		var data map[string]string
		var err error
		if ref := source.SecretRef; ref != nil {
			data, err = e.secret(ctx, ref.Name, ref.Optional)
		} else if ref := source.ConfigMapRef; ref != nil {
			data, err = e.configMap(ctx, ref.Name, ref.Optional)
		}
		if err != nil {
			return nil, err
		}
		for key, value := range data {
			variables[source.Prefix+key] = value
		}
	}
	for _, variable := range container.Env {
		if variable.ValueFrom == nil {
			variables[variable.Name] = expand(variable.Value, variables)
			continue
		}
		value, found, err := e.lookUp(ctx, variable.ValueFrom)
		if err != nil {
			return nil, err
		}
		if found {
			variables[variable.Name] = value
		}
	}
	return variables, nil
}

func (e environment) lookUp(ctx context.Context, source *corev1.EnvVarSource) (value string, found bool, err error) {
	pick := func(data map[string]string, kind, name, key string, optional *bool) (string, bool, error) {
		value, found := data[key]
		if !found && !ptr.Deref(optional, false) {
			return "", false, fmt.Errorf("couldn't find key %s in %s %s/%s", key, kind, e.pod.Namespace, name)
		}
		return value, found, nil
	}
	switch {
	case source.SecretKeyRef != nil:
		ref := source.SecretKeyRef
		data, err := e.secret(ctx, ref.Name, ref.Optional)
		if err != nil {
			return "", false, err
		}
		return pick(data, "Secret", ref.Name, ref.Key, ref.Optional)
	case source.ConfigMapKeyRef != nil:
		ref := source.ConfigMapKeyRef
		data, err := e.configMap(ctx, ref.Name, ref.Optional)
		if err != nil {
			return "", false, err
		}
		return pick(data, "ConfigMap", ref.Name, ref.Key, ref.Optional)
	case source.FieldRef != nil:
		return e.field(source.FieldRef.FieldPath), true, nil
	case source.ResourceFieldRef != nil:
		return e.resource(source.ResourceFieldRef), true, nil
	}
	return "", false, errors.New("a local cluster takes valueFrom only with secretKeyRef, configMapKeyRef, fieldRef or resourceFieldRef")
}

func (e environment) get(ctx context.Context, name string, optional *bool, kind string, object client.Object) error {
	err := e.reader.Get(ctx, client.ObjectKey{Namespace: e.pod.Namespace, Name: name}, object)
	if !apierrors.IsNotFound(err) {
		return err
	}
	if ptr.Deref(optional, false) {
		return nil
	}
	return fmt.Errorf("%s %q not found", kind, name)
}

func (e environment) secret(ctx context.Context, name string, optional *bool) (map[string]string, error) {
	var secret corev1.Secret
	err := e.get(ctx, name, optional, "secret", &secret)
	data := map[string]string{}
	for key, value := range secret.Data {
		data[key] = string(value)
	}
	return data, err
}

func (e environment) configMap(ctx context.Context, name string, optional *bool) (map[string]string, error) {
	var configMap corev1.ConfigMap
	err := e.get(ctx, name, optional, "configmap", &configMap)
	return configMap.Data, err
}

// field resolves a fieldRef. It handles every path that the API server admits.
func (e environment) field(path string) string {
	if key, ok := strings.CutPrefix(path, "metadata.labels['"); ok {
		return e.pod.Labels[strings.TrimSuffix(key, "']")]
	}
	if key, ok := strings.CutPrefix(path, "metadata.annotations['"); ok {
		return e.pod.Annotations[strings.TrimSuffix(key, "']")]
	}
	return map[string]string{
		"metadata.name":           e.pod.Name,
		"metadata.namespace":      e.pod.Namespace,
		"metadata.uid":            string(e.pod.UID),
		"spec.nodeName":           e.pod.Spec.NodeName,
		"spec.serviceAccountName": e.pod.Spec.ServiceAccountName,
		"status.hostIP":           loopback,
		"status.hostIPs":          loopback,
		"status.podIP":            loopback,
		"status.podIPs":           loopback,
	}[path]
}

// resource resolves a resourceFieldRef, rounding up. A limit that is not set defaults to the node's capacity.
func (e environment) resource(ref *corev1.ResourceFieldSelector) string {
	resources := mainContainer(e.pod).Resources
	amounts := resources.Requests
	kind, name, _ := strings.Cut(ref.Resource, ".")
	if kind == "limits" {
		amounts = nodeResources()
		maps.Copy(amounts, resources.Limits)
	}
	amount, divisor := amounts[corev1.ResourceName(name)], ref.Divisor
	if divisor.IsZero() {
		divisor = resource.MustParse("1")
	}
	return strconv.FormatInt((amount.MilliValue()+divisor.MilliValue()-1)/divisor.MilliValue(), 10)
}

// nodeResources is what a stand-in node claims to have. Nothing enforces it.
func nodeResources() corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewQuantity(int64(goruntime.NumCPU()), resource.DecimalSI),
		corev1.ResourceMemory: resource.MustParse("8Gi"),
	}
}

func expand(text string, known map[string]string) string {
	return references.Expand(text, func(name string) (string, bool) {
		value, set := known[name]
		return value, set
	})
}
