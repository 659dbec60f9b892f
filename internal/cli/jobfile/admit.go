package jobfile

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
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
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/config"
	"github.com/millrace-dev/millrace/internal/spelling"
	"github.com/millrace-dev/millrace/pkg/planner/nulls"
)

// generatedSuffix stands for what the API server adds to a generateName.
const generatedSuffix = "xxxxx"

// writtenKinds are the kinds that people write.
var writtenKinds = []string{"Job", "Stream", "Pool"}

// admit checks a document. For a Job or a Stream it fills in the typed object, and checks its pods too.
func (d *Document) admit(ctx context.Context) error {
	if !isMillraceKind(d.Object) {
		return d.admitKubernetesKind()
	}
	object, err := d.admitMillraceKind(ctx)
	if err != nil {
		return err
	}
	switch object.GetKind() {
	case "Job":
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &d.Job)
	case "Stream":
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &d.Stream)
	}
	if err != nil || !d.Runs() {
		return err
	}
	return d.checkPods().orNil()
}

// admitMillraceKind checks an object against its CRD, and returns it with its defaults.
func (d *Document) admitMillraceKind(ctx context.Context) (*unstructured.Unstructured, error) {
	written, kind := d.Object, d.Object.GetKind()
	if written.GroupVersionKind().GroupVersion() != v1alpha1.GroupVersion {
		return nil, faultf("apiVersion", "there is no %s; write %s", quote(written.GetAPIVersion()), v1alpha1.GroupVersion)
	}
	crd, err := schemaOf(kind)
	if err != nil {
		return nil, err
	}
	// The server sets these, but they may be in a manifest that was saved from it.
	unstructured.RemoveNestedField(written.Object, "status")
	for _, name := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"} {
		unstructured.RemoveNestedField(written.Object, "metadata", name)
	}
	unstructured.RemoveNestedField(written.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	if kind == "Job" || kind == "Stream" {
		var faults Faults
		for _, null := range nulls.Find(written.Object) {
			faults = append(faults, nullFault(null)...)
		}
		if len(faults) > 0 {
			return nil, faults
		}
	}

	object, refusal := d.validate(ctx, crd)
	if refusal != nil {
		return nil, d.source.explain(refusal, written.Object, withMetadata(crd))
	}
	return object, nil
}

// definitions parses the CRDs only once, since that is slow and a file may hold many Jobs.
var definitions = sync.OnceValues(config.CRDs)

func schemaOf(kind string) (*props, error) {
	crds, err := definitions()
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(crds, func(crd *apiextensionsv1.CustomResourceDefinition) bool { return crd.Spec.Names.Kind == kind })
	if i < 0 {
		return nil, faultf("kind", "Millrace has no kind %s; %s", quote(kind), spelling.Hint(kind, writtenKinds))
	}
	return crds[i].Spec.Versions[0].Schema.OpenAPIV3Schema, nil
}

// withMetadata adds the fields of metadata, which a CRD leaves to the API server.
func withMetadata(crd *props) *props {
	whole := *crd
	whole.Properties = maps.Clone(crd.Properties)
	metadata := schemaOfType(reflect.TypeFor[metav1.ObjectMeta]())
	metadata.Description = "Metadata gives the object its name, or a generateName for a new name on each run."
	whole.Properties["metadata"] = metadata
	return &whole
}

// validate makes the API server's checks in the same order, and returns the object with its defaults.
func (d *Document) validate(ctx context.Context, crd *props) (*unstructured.Unstructured, error) {
	internal := &apiextensions.JSONSchemaProps{}
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(crd, internal, nil); err != nil {
		return nil, err
	}
	structural, err := schema.NewStructural(internal)
	if err != nil {
		return nil, err
	}
	validator, _, err := validation.NewSchemaValidator(internal)
	if err != nil {
		return nil, err
	}
	// Drop the nulls that are allowed. They mean nothing, but a server-side apply would refuse them.
	defaulting.PruneNonNullableNullsWithoutDefaults(d.Object.Object, structural)

	object := d.Object.DeepCopy()
	meta, _, unknown, err := objectmeta.GetObjectMetaWithOptions(object.Object, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	if err != nil {
		return nil, err
	}
	if meta == nil {
		meta = &metav1.ObjectMeta{}
	}
	if meta.Name == "" {
		object.SetName(meta.GenerateName + generatedSuffix)
	}
	unknown = append(unknown, pruning.PruneWithOptions(object.Object, structural, true, schema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})...)
	if len(unknown) > 0 {
		return nil, fmt.Errorf("unknown field %q", unknown[0])
	}
	defaulting.Default(object.Object, structural)

	if errs := slices.Concat(
		checkMeta(*meta),
		validation.ValidateCustomResource(nil, object.Object, validator),
		listtype.ValidateListSetsAndMaps(nil, structural, object.Object)); len(errs) > 0 {
		return nil, d.source.reword(errs)
	}
	// CEL rules assume that the object fits the schema. Their messages are Millrace's own.
	broken, _ := cel.NewValidator(structural, true, celconfig.PerCallLimit).
		Validate(ctx, nil, structural, object.Object, nil, celconfig.RuntimeCELCostBudget)
	var faults Faults
	for _, rule := range broken {
		faults = append(faults, d.source.narrow(rule.Detail, pathOf(rule)))
	}
	object.SetName(meta.Name)
	return object, faults.orNil()
}
