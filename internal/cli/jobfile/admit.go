package jobfile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/config"
	"github.com/millrace-dev/millrace/pkg/planner/nulls"
)

// generatedSuffix stands for what the API server adds to a generateName.
const generatedSuffix = "xxxxx"

// admit checks an object, against its CRD if it is one of Millrace's kinds. It returns such an object with its
// defaults, and nil for any other.
func admit(ctx context.Context, written *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	kind := written.GroupVersionKind()
	if !isMillraceKind(written) {
		return nil, admitKubernetesKind(written)
	}
	if kind.GroupVersion() != v1alpha1.GroupVersion {
		return nil, fmt.Errorf("apiVersion must be %s", v1alpha1.GroupVersion)
	}
	props, err := schemaOf(kind.Kind)
	if err != nil {
		return nil, err
	}
	// The server sets these, but they may be in a manifest that was saved from it.
	unstructured.RemoveNestedField(written.Object, "status")
	for _, name := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"} {
		unstructured.RemoveNestedField(written.Object, "metadata", name)
	}
	unstructured.RemoveNestedField(written.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	if kind.Kind == "Job" || kind.Kind == "Stream" {
		if err := nulls.Check(written.Object); err != nil {
			return nil, err
		}
	}
	structural, err := schema.NewStructural(props)
	if err != nil {
		return nil, err
	}
	// Drop the nulls that are allowed. They mean nothing, but a server-side apply would refuse them.
	defaulting.PruneNonNullableNullsWithoutDefaults(written.Object, structural)

	object := written.DeepCopy()
	if object.GetName() == "" && object.GetGenerateName() != "" {
		object.SetName(object.GetGenerateName() + generatedSuffix)
	}
	err = validate(ctx, object, props, structural)
	object.SetName(written.GetName())
	return object, err
}

// newDocument admits an object and, if it is a Job or a Stream, checks its pods too.
func newDocument(ctx context.Context, written *unstructured.Unstructured) (Document, error) {
	document := Document{Object: written}
	object, err := admit(ctx, written)
	if err != nil || object == nil {
		return document, err
	}
	switch object.GetKind() {
	case "Job":
		document.Job = &v1alpha1.Job{}
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, document.Job)
		return document, cmp.Or(err, checkPods(&document.Job.Spec))
	case "Stream":
		document.Stream = &v1alpha1.Stream{}
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, document.Stream)
		return document, cmp.Or(err, checkPods(&document.Stream.Spec.Job))
	}
	return document, nil
}

// definitions parses the CRDs only once, since that is slow and a file may hold many Jobs.
var definitions = sync.OnceValues(config.CRDs)

func schemaOf(kind string) (*apiextensions.JSONSchemaProps, error) {
	crds, err := definitions()
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(crds, func(crd *apiextensionsv1.CustomResourceDefinition) bool { return crd.Spec.Names.Kind == kind })
	if i < 0 {
		return nil, fmt.Errorf("%s has no such kind", v1alpha1.GroupVersion)
	}
	props := &apiextensions.JSONSchemaProps{}
	versioned := crds[i].Spec.Versions[0].Schema.OpenAPIV3Schema
	return props, apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(versioned, props, nil)
}

// validate makes the API server's checks in the same order, and fills in the object's defaults.
func validate(ctx context.Context, object *unstructured.Unstructured, props *apiextensions.JSONSchemaProps, structural *schema.Structural) error {
	validator, _, err := validation.NewSchemaValidator(props)
	if err != nil {
		return err
	}

	meta, _, unknown, err := objectmeta.GetObjectMetaWithOptions(object.Object, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	if err != nil {
		return fmt.Errorf("metadata: %w", err)
	}
	if meta == nil {
		return errors.New("metadata.name is required")
	}
	unknown = append(unknown, pruning.PruneWithOptions(object.Object, structural, true, schema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})...)
	if len(unknown) > 0 {
		var errs []error
		for _, path := range unknown {
			errs = append(errs, fmt.Errorf("unknown field %q", path))
		}
		return errors.Join(errs...)
	}
	defaulting.Default(object.Object, structural)

	faults := slices.Concat(
		checkMeta(*meta),
		validation.ValidateCustomResource(nil, object.Object, validator),
		listtype.ValidateListSetsAndMaps(nil, structural, object.Object))
	// CEL rules assume that the object fits the schema.
	if len(faults) == 0 {
		faults, _ = cel.NewValidator(structural, true, celconfig.PerCallLimit).
			Validate(ctx, nil, structural, object.Object, nil, celconfig.RuntimeCELCostBudget)
	}
	var errs []error
	for _, fault := range faults {
		errs = append(errs, withRemedy(fault))
	}
	return errors.Join(errs...)
}

// withRemedy explains a string field that YAML has read as another type, as it does with 1, no and y.
func withRemedy(fault *field.Error) error {
	found, _ := fault.BadValue.(string)
	if fault.Type == field.ErrorTypeTypeInvalid && strings.Contains(fault.Detail, "must be of type string") &&
		slices.Contains([]string{"boolean", "integer", "number"}, found) {
		return fmt.Errorf("%s must be text, but YAML reads it as type %s: put it in quotes", fault.Field, found)
	}
	return fault
}
