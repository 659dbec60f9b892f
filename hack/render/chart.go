package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

const header = "# Generated from config/ by `make manifests`. DO NOT EDIT.\n"

// `make dist` sets the real version when it packs the chart.
const chartMetadata = `apiVersion: v2
name: millrace
description: Data-parallel batch jobs for any container, with Spark's scheduler.
type: application
version: 0.0.0-dev
kubeVersion: ">=1.30.0-0"
`

// chartFiles maps paths inside a chart to their contents.
type chartFiles map[string]string

func chart(config fs.FS, image string) (chartFiles, error) {
	resources, err := build(config, image)
	if err != nil {
		return nil, err
	}
	var w workloads
	var templates []*yaml.RNode
	for _, resource := range resources.ToRNodeSlice() {
		switch resource.GetKind() {
		case "Namespace":
			continue // Helm needs it before the chart is installed.
		case "CustomResourceDefinition":
			// The CRDs are templates because Helm never upgrades what is in crds/. They are kept after an uninstall,
			// because deleting them would leave Jobs stuck on their finalizer.
			if err := resource.PipeE(yaml.SetAnnotation("helm.sh/resource-policy", "keep")); err != nil {
				return nil, err
			}
		case "Deployment":
			w.manager = resource
		case "DaemonSet":
			w.store = resource
		}
		templates = append(templates, resource)
	}
	if w.manager == nil || w.store == nil {
		return nil, errors.New("config/default needs a Deployment and a DaemonSet")
	}

	t := &templater{values: yaml.NewMapRNode(nil), expressions: map[string]string{}}
	if t.parameterize(w); t.err != nil {
		return nil, t.err
	}
	return t.files(templates)
}

func (t *templater) files(templates []*yaml.RNode) (chartFiles, error) {
	values, err := t.values.String()
	if err != nil {
		return nil, err
	}
	schema, err := json.MarshalIndent(valuesSchema(t.values), "", "  ")
	if err != nil {
		return nil, err
	}
	files := chartFiles{
		"Chart.yaml":         header + chartMetadata,
		"values.yaml":        header + values,
		"values.schema.json": string(schema) + "\n",
	}

	pairs := []string{"{{", `{{ "{{" }}`, "namespace: millrace-system", "namespace: {{ toJson .Release.Namespace }}"}
	for placeholder, expression := range t.expressions {
		pairs = append(pairs, placeholder, "{{ "+expression+" | toJson }}")
	}
	substitute := strings.NewReplacer(pairs...)
	for _, resource := range templates {
		text, err := resource.String()
		if err != nil {
			return nil, err
		}
		name := fmt.Sprintf("templates/%s-%s.yaml", strings.ToLower(resource.GetKind()), resource.GetName())
		files[name] = header + substitute.Replace(text)
	}
	return files, nil
}

// valuesSchema makes Helm refuse a value whose name is misspelt. The values' contents are left to the API server.
func valuesSchema(values *yaml.RNode) apiextensionsv1.JSONSchemaProps {
	schema := onlyFieldsOf(values)
	for _, group := range []string{"manager", "store"} {
		schema.Properties[group] = onlyFieldsOf(values.Field(group).Value)
	}
	// Helm adds this to a chart that another one depends on.
	schema.Properties["global"] = apiextensionsv1.JSONSchemaProps{}
	return schema
}

func onlyFieldsOf(mapping *yaml.RNode) apiextensionsv1.JSONSchemaProps {
	schema := apiextensionsv1.JSONSchemaProps{
		Type:                 "object",
		Properties:           map[string]apiextensionsv1.JSONSchemaProps{},
		AdditionalProperties: &apiextensionsv1.JSONSchemaPropsOrBool{Allows: false},
	}
	for i := 0; i < len(mapping.Content()); i += 2 {
		schema.Properties[mapping.Content()[i].Value] = apiextensionsv1.JSONSchemaProps{}
	}
	return schema
}

// write writes the chart to a folder, after removing the templates of an earlier run.
func (files chartFiles) write(folder string) error {
	templates := filepath.Join(folder, "templates")
	if err := os.RemoveAll(templates); err != nil {
		return err
	}
	if err := os.MkdirAll(templates, 0o755); err != nil {
		return err
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}
