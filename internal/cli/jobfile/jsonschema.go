package jobfile

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/millrace-dev/millrace/api/v1alpha1"
	"github.com/millrace-dev/millrace/pkg/planner/nulls"
)

// JSONSchema is the part of JSON Schema, draft 7, that [Schema] uses. That is the draft which editors know best.
type JSONSchema struct {
	Draft       string `json:"$schema,omitempty"`
	Ref         string `json:"$ref,omitempty"`
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`

	Type     types                  `json:"type,omitempty"`
	Enum     []apiextensionsv1.JSON `json:"enum,omitempty"`
	Default  *apiextensionsv1.JSON  `json:"default,omitempty"`
	Examples []string               `json:"examples,omitempty"`

	Pattern string `json:"pattern,omitempty"`
	// PatternErrorMessage is what the YAML and JSON language servers show in place of the pattern.
	PatternErrorMessage string `json:"patternErrorMessage,omitempty"`

	MinLength     *int64   `json:"minLength,omitempty"`
	MaxLength     *int64   `json:"maxLength,omitempty"`
	Minimum       *float64 `json:"minimum,omitempty"`
	Maximum       *float64 `json:"maximum,omitempty"`
	MinItems      *int64   `json:"minItems,omitempty"`
	MaxItems      *int64   `json:"maxItems,omitempty"`
	MaxProperties *int64   `json:"maxProperties,omitempty"`

	Required    []string               `json:"required,omitempty"`
	Properties  map[string]*JSONSchema `json:"properties,omitempty"`
	OtherFields *otherFields           `json:"additionalProperties,omitempty"`
	Items       *JSONSchema            `json:"items,omitempty"`

	AllOf       []*JSONSchema          `json:"allOf,omitempty"`
	If          *JSONSchema            `json:"if,omitempty"`
	Then        *JSONSchema            `json:"then,omitempty"`
	Definitions map[string]*JSONSchema `json:"definitions,omitempty"`
}

// types is written as a single name where it can be.
type types []string

func (t types) MarshalJSON() ([]byte, error) {
	if len(t) == 1 {
		return json.Marshal(t[0])
	}
	return json.Marshal([]string(t))
}

// otherFields is the schema of a map's values. With none, it refuses unknown fields.
type otherFields struct{ values *JSONSchema }

func (o otherFields) MarshalJSON() ([]byte, error) {
	if o.values == nil {
		return json.Marshal(false)
	}
	return json.Marshal(o.values)
}

// Schema derives a JSON Schema from the CRDs of the kinds that people write. It accepts any manifest of another API,
// since a job's file may hold its ConfigMaps and claims too.
func Schema() (*JSONSchema, error) {
	version := v1alpha1.GroupVersion.String()
	root := &JSONSchema{
		Draft: "http://json-schema.org/draft-07/schema#", Title: "Millrace manifest",
		Type: types{"object"}, Required: []string{"apiVersion", "kind"}, Definitions: map[string]*JSONSchema{},
		Properties: map[string]*JSONSchema{
			"apiVersion": {Type: types{"string"}, Examples: []string{version}},
			"kind":       {Type: types{"string"}, Examples: writtenKinds},
		},
		If:   having(map[string]*JSONSchema{"apiVersion": {Pattern: "^" + regexp.QuoteMeta(v1alpha1.GroupVersion.Group)}}),
		Then: having(map[string]*JSONSchema{"apiVersion": oneOf(version), "kind": oneOf(writtenKinds...)}),
	}
	for _, kind := range writtenKinds {
		crd, err := schemaOf(kind)
		if err != nil {
			return nil, err
		}
		whole := withMetadata(crd)
		whole.Required = append([]string{"metadata"}, crd.Required...)
		whole.Properties["status"] = props{Description: "Status is written by Millrace, and ignored in a manifest."}
		root.Definitions[kind] = root.convert(whole, props{}, kind == "Pool")
		root.Then.AllOf = append(root.Then.AllOf, &JSONSchema{If: having(map[string]*JSONSchema{"kind": oneOf(kind)}), Then: reference(kind)})
	}
	return root, nil
}

// embedded has the Kubernetes types in a Job, by field. The CRDs have no room for their descriptions.
var embedded = map[string]reflect.Type{
	"env":         reflect.TypeFor[[]corev1.EnvVar](),
	"resources":   reflect.TypeFor[corev1.ResourceRequirements](),
	"podTemplate": reflect.TypeFor[corev1.PodTemplateSpec](),
}

// convert translates part of a CRD, and adds what that shares with other parts to the definitions of s.
// documented describes the same value, and supplies the descriptions that the CRD lacks.
// If takesNull is true, the fields within it may be null.
func (s *JSONSchema) convert(from *props, documented props, takesNull bool) *JSONSchema {
	to := &JSONSchema{
		Description: cmp.Or(from.Description, documented.Description), Type: typesOf(from), Enum: from.Enum, Default: from.Default,
		MinLength: from.MinLength, MaxLength: from.MaxLength, Minimum: from.Minimum, Maximum: from.Maximum,
		MinItems: from.MinItems, MaxItems: from.MaxItems, MaxProperties: from.MaxProperties, Required: requiredOf(from),
	}
	to.Pattern, to.PatternErrorMessage = patternOf(from)
	switch {
	case from.Items != nil:
		var item props
		if documented.Items != nil {
			item = *documented.Items.Schema
		}
		to.Items = s.convert(from.Items.Schema, item, takesNull)
	case from.AdditionalProperties != nil:
		to.OtherFields = &otherFields{s.convert(from.AdditionalProperties.Schema, props{}, takesNull).orNull(takesNull)}
	case len(from.Properties) > 0:
		to.Properties, to.OtherFields = map[string]*JSONSchema{}, &otherFields{}
	}
	for name, field := range from.Properties {
		docs, takesNull := documented.Properties[name], takesNull || nulls.Allowed(name) || name == "metadata"
		if t, isEmbedded := embedded[name]; isEmbedded && documented.Type == "" {
			docs = schemaOfType(t)
		}
		to.Properties[name] = s.convert(&field, docs, takesNull).orNull(takesNull && !slices.Contains(to.Required, name))
	}
	// A pod is most of the schema, and stands in four places.
	if pod := to.Properties["podTemplate"]; pod != nil {
		to.Properties["podTemplate"] = &JSONSchema{Description: pod.Description, AllOf: []*JSONSchema{reference("PodTemplate")}}
		pod.Description, s.Definitions["PodTemplate"] = "", pod
	}
	return to
}

// startsWithPattern matches a CEL rule that holds only for text that matches a pattern.
var startsWithPattern = regexp.MustCompile(`^self\.matches\('([^'\\]*)'\)( &&|$)`)

// patternOf returns the pattern of a field, which may be in one of its rules, and the words for it.
func patternOf(schema *props) (pattern, message string) {
	if schema.Pattern != "" {
		form := forms[schema.Pattern]
		return schema.Pattern, "this is not " + form.noun + "; write " + form.remedy
	}
	for _, rule := range schema.XValidations {
		if match := startsWithPattern.FindStringSubmatch(rule.Rule); match != nil {
			return match[1], rule.Message
		}
	}
	return "", ""
}

func (s *JSONSchema) orNull(allowed bool) *JSONSchema {
	if allowed && len(s.Type) > 0 {
		s.Type = append(s.Type, "null")
	}
	if allowed && len(s.Enum) > 0 {
		s.Enum = append(slices.Clone(s.Enum), apiextensionsv1.JSON{})
	}
	return s
}

func having(fields map[string]*JSONSchema) *JSONSchema {
	return &JSONSchema{Properties: fields, Required: slices.Sorted(maps.Keys(fields))}
}

func oneOf(choices ...string) *JSONSchema {
	schema := &JSONSchema{}
	for _, choice := range choices {
		schema.Enum = append(schema.Enum, apiextensionsv1.JSON{Raw: []byte(strconv.Quote(choice))})
	}
	return schema
}

func reference(definition string) *JSONSchema { return &JSONSchema{Ref: "#/definitions/" + definition} }
