package jobfile

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/millrace-dev/millrace/internal/spelling"
	"github.com/millrace-dev/millrace/pkg/planner/nulls"
)

// Kubernetes' own libraries decide whether a manifest is refused, but their errors show regular expressions and Go
// types. So a manifest that they refuse is compared with its schema once more here, to say what is wrong in plain words.

type props = apiextensionsv1.JSONSchemaProps

// explain returns the faults behind a library's refusal of an object, or that refusal itself if it finds none.
func (s source) explain(refusal error, object map[string]any, schema *props) Faults {
	if faults := s.misfits("", object, schema, nil); len(faults) > 0 {
		return faults
	}
	return faultsOf(refusal)
}

// misfits finds where a decoded JSON value does not fit its schema. outer is the schema of the object around it.
func (s source) misfits(path string, value any, schema, outer *props) Faults {
	if value == nil { // The package nulls knows which fields may be null.
		return nil
	}
	if allowed := typesOf(schema); len(allowed) > 0 && !slices.Contains(allowed, typeOf(value)) {
		return faultf(path, "%s", s.wrongType(path, value, schema))
	}
	var message string
	switch value := value.(type) {
	case map[string]any:
		return s.objectMisfits(path, value, schema, outer)
	case []any:
		return s.listMisfits(path, value, schema, outer)
	case string:
		message = textMisfit(value, schema)
	case int64:
		message = numberMisfit(value, schema)
	}
	if message == "" {
		return nil
	}
	return faultf(path, "%s", message)
}

func (s source) objectMisfits(path string, object map[string]any, schema, outer *props) (faults Faults) {
	if most := schema.MaxProperties; most != nil && int64(len(object)) > *most {
		return faultf(path, "has %d entries, and may have at most %d", len(object), *most)
	}
	var meant []string
	for _, name := range slices.Sorted(maps.Keys(object)) {
		field, known := schema.Properties[name]
		switch {
		case known:
			faults = append(faults, s.misfits(join(path, name), object[name], &field, schema)...)
		case schema.AdditionalProperties != nil:
			faults = append(faults, s.misfits(join(path, name), object[name], schema.AdditionalProperties.Schema, nil)...)
		case len(schema.Properties) > 0:
			meant = append(meant, spelling.Nearest(name, fieldNames(schema)))
			faults = append(faults, faultf(join(path, name), "unknown field; %s", remedyForUnknown(name, schema, outer))...)
		}
	}
	for _, name := range requiredOf(schema) {
		if object[name] == nil && !slices.Contains(meant, name) {
			faults = append(faults, faultf(join(path, name), "is missing; add it")...)
		}
	}
	return faults
}

// maxListedFields is how many names a remedy may list.
const maxListedFields = 12

func remedyForUnknown(name string, schema, outer *props) string {
	names := fieldNames(schema)
	homes := slices.DeleteFunc(slices.Clone(names), func(field string) bool {
		inner := schema.Properties[field]
		if inner.Items != nil {
			inner = *inner.Items.Schema
		}
		return field == "status" || !slices.Contains(fieldNames(&inner), name)
	})
	switch misspelt := spelling.Nearest(name, names) != ""; {
	case !misspelt && len(homes) > 0:
		return "it belongs under " + spelling.Either(homes)
	case !misspelt && outer != nil && slices.Contains(fieldNames(outer), name):
		return "it belongs one level further out"
	case misspelt || len(names) <= maxListedFields:
		return spelling.Hint(name, names)
	}
	return "remove it, or look up its name in the API reference"
}

func (s source) listMisfits(path string, list []any, schema, outer *props) (faults Faults) {
	switch count := int64(len(list)); {
	case schema.MinItems != nil && count < *schema.MinItems:
		return faultf(path, "has %d items, and needs at least %d", count, *schema.MinItems)
	case schema.MaxItems != nil && count > *schema.MaxItems:
		return faultf(path, "has %d items, and may have at most %d", count, *schema.MaxItems)
	case schema.Items == nil:
		return nil
	}
	for i, item := range list {
		at := fmt.Sprintf("%s[%d]", path, i)
		if item == nil {
			faults = append(faults, nullFault(nulls.Null{Path: at, Remedy: nulls.ItemRemedy})...)
		}
		faults = append(faults, s.misfits(at, item, schema.Items.Schema, outer)...)
	}
	return faults
}

func nullFault(null nulls.Null) Faults { return faultf(null.Path, "has no value; %s", null.Remedy) }

func textMisfit(text string, schema *props) string {
	form, fits := formOf(schema)
	switch choices, length := choicesOf(schema), int64(utf8.RuneCountInString(text)); {
	case len(choices) > 0 && !slices.Contains(choices, text):
		return fmt.Sprintf("%s is not one of the choices; %s", quote(text), spelling.Hint(text, choices))
	case fits != nil && !fits(text):
		return form.refuse(text, fits)
	case schema.MinLength != nil && length < *schema.MinLength:
		return "is empty; give it a value, or remove it"
	case schema.MaxLength != nil && length > *schema.MaxLength:
		return fmt.Sprintf("has %d characters, and may have at most %d", length, *schema.MaxLength)
	case schema.Format == "byte":
		if _, err := base64.StdEncoding.DecodeString(text); err != nil { // The value is not shown, since it may be a secret.
			return "is not base64; encode it, or put plain text under a Secret's stringData or a ConfigMap's data"
		}
	}
	return ""
}

func numberMisfit(number int64, schema *props) string {
	switch {
	case schema.Minimum != nil && float64(number) < *schema.Minimum:
		return fmt.Sprintf("%d is too small; write at least %.0f", number, *schema.Minimum)
	case schema.Maximum != nil && float64(number) > *schema.Maximum:
		return fmt.Sprintf("%d is too large; write at most %.0f", number, *schema.Maximum)
	}
	return ""
}

// typeNames has the words for each type of JSON Schema.
var typeNames = map[string]string{
	"string": "text", "integer": "a whole number", "number": "a decimal number", "boolean": "true or false", "array": "a list", "object": "a set of fields",
}

func (s source) wrongType(path string, value any, schema *props) string {
	allowed, found := typesOf(schema), typeOf(value)
	var wanted []string
	for _, name := range allowed {
		wanted = append(wanted, typeNames[name])
	}
	must := "must be " + spelling.Either(wanted)
	switch {
	case found == "object" && slices.Contains(allowed, "string"):
		return must + `, but YAML reads it as a set of fields; put it in quotes if it holds ": " or starts with {`
	case found == "object" && schema.Type == "array":
		return must + `, not a set of fields; start each item with "- "` + example("- ", schema.Items.Schema)
	case found == "array" && schema.Type == "object":
		return must + `, not a list; write each as NAME: VALUE, with no "- " before it`
	case found == "array" && slices.Contains(allowed, "string"):
		return must + ", not a list; give one value, in quotes if it starts with ["
	case found == "object" || found == "array":
		return must + ", not " + typeNames[found]
	case schema.Type == "object":
		return must + ", not a single value; write each as NAME: VALUE" + example("", schema)
	case schema.Type == "array" && schema.Items.Schema.Type == "object":
		return must + `, not a single value; start each item with "- "` + example("- ", schema.Items.Schema)
	case schema.Type == "array":
		return must + ", not a single value; put it in [ ], with commas between the items"
	}

	written := fmt.Sprint(value)
	if node := s.find(path).value; node != nil && found != "string" {
		written = cmp.Or(node.Value, written)
	}
	_, numberErr := strconv.ParseInt(written, 10, 64)
	_, boolErr := strconv.ParseBool(written)
	switch misfit := textMisfit(written, schema); {
	case slices.Contains(allowed, "string") && misfit != "":
		return misfit
	case slices.Contains(allowed, "string") && found == "boolean":
		return fmt.Sprintf("YAML reads %s as %v; put it in quotes: %[1]q", written, value)
	case slices.Contains(allowed, "string"):
		return must + ", but YAML reads it as " + typeNames[found] + "; put it in quotes"
	case found == "string" && (schema.Type == "integer" && numberErr == nil || schema.Type == "boolean" && boolErr == nil && numberErr != nil):
		return must + "; write " + strings.ToLower(written) + " with no quotes"
	case found == "string":
		written = quote(written)
	}
	return must + ", not " + written
}

// example shows how the first field that an object needs would start, if it needs any.
func example(start string, object *props) string {
	if required := requiredOf(object); len(required) > 0 {
		return fmt.Sprintf(`, as in "%s%s: ..."`, start, required[0])
	}
	return ""
}

func typeOf(value any) string {
	switch value.(type) {
	case map[string]any:
		return "object"
	case []any:
		return "array"
	case string:
		return "string"
	case bool:
		return "boolean"
	case int64:
		return "integer"
	}
	return "number"
}

// typesOf returns the types that a schema allows, or none if it allows all.
func typesOf(schema *props) (types []string) {
	for _, choice := range append([]props{{Type: schema.Type}}, schema.AnyOf...) {
		if choice.Type != "" {
			types = append(types, choice.Type)
		}
	}
	return types
}

func choicesOf(schema *props) (choices []string) {
	for _, choice := range schema.Enum {
		choices = append(choices, strings.Trim(string(choice.Raw), `"`))
	}
	return choices
}

func fieldNames(schema *props) []string { return slices.Sorted(maps.Keys(schema.Properties)) }

// requiredOf leaves out the fields that have a default, which the API server fills in before it checks.
func requiredOf(schema *props) []string {
	return slices.DeleteFunc(slices.Clone(schema.Required), func(name string) bool { return schema.Properties[name].Default != nil })
}
