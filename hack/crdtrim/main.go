// Crdtrim rewrites the CRDs that controller-gen made, in place, so that they fit the annotation in
// which a client-side `kubectl apply` keeps its copy. It removes the descriptions of the Kubernetes
// types that a Job embeds, and keeps those of Millrace's own fields. It also adds the checks
// for which controller-gen has no marker.
//
//	crdtrim FILE...
package main

import (
	"fmt"
	"log"
	"os"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/millrace-dev/millrace/pkg/planner/nulls"
)

const header = "# Generated from api/ by `make manifests`. DO NOT EDIT.\n"

type schema = apiextensionsv1.JSONSchemaProps

// manifest is a CRD without its status.
type manifest struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta                            `json:"metadata"`
	Spec     apiextensionsv1.CustomResourceDefinitionSpec `json:"spec"`
}

func main() {
	for _, path := range os.Args[1:] {
		if err := rewrite(path); err != nil {
			log.Fatalf("%s: %v", path, err)
		}
	}
}

func rewrite(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var crd manifest
	if err := yaml.UnmarshalStrict(data, &crd); err != nil {
		return fmt.Errorf("parsing: %w", err)
	}
	for _, version := range crd.Spec.Versions {
		root := version.Schema.OpenAPIV3Schema
		trim(root)
		tighten(crd.Spec.Names.Kind, root)
	}
	if data, err = yaml.Marshal(crd); err != nil {
		return err
	}
	return os.WriteFile(path, append([]byte(header), data...), 0o644)
}

// tighten adds checks to the kinds that people write.
func tighten(kind string, root *schema) {
	if kind != "Job" && kind != "Stream" && kind != "Pool" {
		return
	}
	spec := root.Properties["spec"]
	keepDecodable("", &spec)
	if kind == "Stream" {
		adaptJob(&spec)
	}
	if kind != "Pool" {
		refuseNulls(&spec)
	}
	root.Properties["spec"] = spec
}

func trim(parent *schema) {
	eachChild(parent, func(name string, child *schema) {
		if name == "podTemplate" {
			// Tools that are written in Go put "creationTimestamp: null" in the templates that they print.
			child.Properties["metadata"].Properties["creationTimestamp"] = schema{Type: "string", Format: "date-time"}
		}
		if nulls.HasKubernetesType(name) {
			eachChild(child, undescribe)
		} else {
			trim(child)
		}
	})
}

func undescribe(_ string, s *schema) {
	s.Description = ""
	// A template is laid over the pod that Millrace builds, so it need not list a container.
	s.Required = slices.DeleteFunc(s.Required, func(name string) bool { return name == "containers" })
	eachChild(s, undescribe)
}

// eachChild lets visit change a schema's properties, and the nameless schemas of its elements.
func eachChild(parent *schema, visit func(name string, child *schema)) {
	for name, child := range parent.Properties {
		visit(name, &child)
		parent.Properties[name] = child
	}
	if parent.Items != nil {
		visit("", parent.Items.Schema)
	}
	if parent.AdditionalProperties != nil && parent.AdditionalProperties.Schema != nil {
		visit("", parent.AdditionalProperties.Schema)
	}
}
