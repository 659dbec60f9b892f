// Reference writes the API reference from the CRDs, so that it says what `kubectl explain` does.
//
//	reference FILE
package main

import (
	"cmp"
	"fmt"
	"log"
	"maps"
	"math"
	"os"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/millrace-dev/millrace/config"
)

const introduction = "<!-- Generated from api/ by `make manifests`. DO NOT EDIT. -->\n\n" +
	"# API reference\n\n" +
	"This page lists every field of every kind in `millrace.dev/v1alpha1`. [Jobs](../concepts/jobs.md) explains how the fields work together.\n" +
	"A cluster shows the same text:\n\n```sh\nkubectl explain mjob.spec.steps.shuffle\n```\n\n" +
	"You write three kinds: [Job](#job), [Stream](#stream) and [Pool](#pool). Millrace creates the others, which follow them.\n" +
	"Most of a Job is its [steps](#jobspecsteps), with their [`read`](#jobspecstepsread), [`shuffle`](#jobspecstepsshuffle) and [`write`](#jobspecstepswrite).\n"

// written names the kinds that people write, which come first.
var written = []string{"Job", "Stream", "Pool"}

// kubernetesTypes maps the fields whose type Kubernetes documents to that type.
var kubernetesTypes = map[string]string{
	"conditions":        "list of Condition",
	"env":               "list of EnvVar",
	"namespaceSelector": "LabelSelector",
	"podTemplate":       "PodTemplateSpec",
	"resources":         "ResourceRequirements",
}

// describedAt maps an object to another of the same type, whose tables serve for both.
var describedAt = map[string]string{"Stream.spec.job": "Job.spec"}

// escape keeps a description inside its table cell, and its text from being read as markup.
var escape = strings.NewReplacer("\n", " ", "|", `\|`, "<", "&lt;", "*", `\*`, "$", `\$`, "_", `\_`)

type schema = apiextensionsv1.JSONSchemaProps

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: reference FILE")
	}
	crds, err := config.CRDs()
	if err != nil {
		log.Fatal(err)
	}
	if err := os.WriteFile(os.Args[1], []byte(reference(crds)), 0o644); err != nil {
		log.Fatal(err)
	}
}

func reference(crds []*apiextensionsv1.CustomResourceDefinition) string {
	rank := func(crd *apiextensionsv1.CustomResourceDefinition) int {
		if slices.Contains(written, crd.Spec.Names.Kind) {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(crds, func(a, b *apiextensionsv1.CustomResourceDefinition) int { return cmp.Compare(rank(a), rank(b)) })

	var page strings.Builder
	page.WriteString(introduction)
	for _, crd := range crds {
		names, root := crd.Spec.Names, crd.Spec.Versions[0].Schema.OpenAPIV3Schema
		fmt.Fprintf(&page, "\n## %s\n\n%s\n\nScope: %s.", names.Kind, escape.Replace(root.Description), crd.Spec.Scope)
		for _, short := range names.ShortNames {
			fmt.Fprintf(&page, " Short name: `%s`.", short)
		}
		page.WriteString("\n")
		for _, part := range []string{"spec", "status"} {
			if object, ok := root.Properties[part]; ok {
				section(&page, names.Kind+"."+part, object)
			}
		}
	}
	return page.String()
}

// section writes an object's table, and then those of the objects inside it.
func section(page *strings.Builder, path string, object schema) {
	fmt.Fprintf(page, "\n### %s\n\n| Field | Type | Default | Meaning |\n|---|---|---|---|\n", path)
	var nested []string
	for _, name := range slices.Sorted(maps.Keys(object.Properties)) {
		field := object.Properties[name]
		kind, isKubernetesType := kubernetesTypes[name]
		if !isKubernetesType {
			kind = typeOf(field)
			if len(element(field).Properties) > 0 {
				heading, isDescribed := describedAt[path+"."+name]
				if !isDescribed {
					heading, nested = path+"."+name, append(nested, name)
				}
				kind = fmt.Sprintf("[%s](#%s)", kind, strings.ToLower(strings.ReplaceAll(heading, ".", "")))
			}
		}
		fallback := ""
		if field.Default != nil {
			fallback = "`" + string(field.Default.Raw) + "`"
		} else if slices.Contains(object.Required, name) {
			fallback = "required"
		}
		fmt.Fprintf(page, "| `%s` | %s%s | %s | %s |\n", name, kind, limits(field), fallback, escape.Replace(field.Description))
	}
	for _, name := range nested {
		section(page, path+"."+name, element(object.Properties[name]))
	}
}

func element(field schema) schema {
	if field.Items != nil {
		return *field.Items.Schema
	}
	return field
}

func typeOf(field schema) string {
	switch {
	case len(field.Enum) > 0:
		var choices []string
		for _, choice := range field.Enum {
			choices = append(choices, "`"+strings.Trim(string(choice.Raw), `"`)+"`")
		}
		return strings.Join(choices, ", ")
	case field.XIntOrString:
		return "quantity"
	case field.Format == "date-time":
		return "time"
	case field.Items != nil:
		return "list of " + typeOf(*field.Items.Schema)
	case field.AdditionalProperties != nil:
		return "map of " + typeOf(*field.AdditionalProperties.Schema)
	}
	return field.Type
}

func limits(field schema) string {
	switch {
	case field.Minimum != nil && field.Maximum != nil && *field.Maximum < math.MaxInt32:
		return fmt.Sprintf(", %.0f to %.0f", *field.Minimum, *field.Maximum)
	case field.Minimum != nil && *field.Minimum > math.MinInt32:
		return fmt.Sprintf(", at least %.0f", *field.Minimum)
	case field.MaxItems != nil:
		return fmt.Sprintf(", at most %d", *field.MaxItems)
	}
	return ""
}
