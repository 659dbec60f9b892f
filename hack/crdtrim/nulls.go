package main

import (
	"maps"
	"slices"
	"strconv"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/millrace-dev/millrace/pkg/planner/nulls"
)

// refuseNulls makes the API server refuse a null in an object's optional fields, at any depth. The server drops a
// null before any check unless the field is nullable, so each field is made nullable and then checked. The server
// already refuses a null in a required field or in a list.
func refuseNulls(object *schema) {
	if object.Items != nil {
		refuseNulls(object.Items.Schema)
	}
	for _, name := range slices.Sorted(maps.Keys(object.Properties)) {
		if nulls.Allowed(name) {
			continue
		}
		field := object.Properties[name]
		refuseNulls(&field)
		if !slices.Contains(object.Required, name) {
			field.Nullable, object.AllOf = true, append(object.AllOf, notNull(name))
		}
		object.Properties[name] = field
	}
}

// notNull is a check on the object that has the field. A CEL rule could not name the field, since
// CEL takes null for absent. The API server checks a null against nothing but type and enum, so:
//   - only null gets past `not: {}`, which is how the second choice tells it from any other value;
//   - the first choice fails for every value, and is there for its error, which has the field's path and the remedy.
func notNull(name string) schema {
	remedy := apiextensionsv1.JSON{Raw: []byte(strconv.Quote("anything but null: " + nulls.Remedy(name)))}
	isNull := schema{Required: []string{name}, Properties: map[string]schema{name: {Not: &schema{}}}}
	return schema{AnyOf: []schema{
		{Properties: map[string]schema{name: {Enum: []apiextensionsv1.JSON{remedy}}}},
		{Not: &isNull},
	}}
}
