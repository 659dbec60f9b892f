package jobfile

import (
	"encoding/json"
	"maps"
	"math"
	"reflect"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// ownEncodings has the schemas of the types that do not look in JSON as they do in Go.
var ownEncodings = map[reflect.Type]props{
	reflect.TypeFor[resource.Quantity]():  {AnyOf: []props{{Type: "integer"}, {Type: "number"}, {Type: "string"}}, Pattern: quantityPattern},
	reflect.TypeFor[intstr.IntOrString](): {AnyOf: []props{{Type: "integer"}, {Type: "string"}}},
	reflect.TypeFor[metav1.Time]():        {Type: "string", Format: "date-time", Pattern: timePattern},
	reflect.TypeFor[[]byte]():             {Type: "string", Format: "byte"},
}

// schemaOfType describes one of Kubernetes' own types, which have no CRD: an object's metadata, or a kind such as ConfigMap.
func schemaOfType(t reflect.Type) props {
	if schema, own := ownEncodings[t]; own || reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		return schema
	}
	switch t.Kind() {
	case reflect.Pointer:
		return schemaOfType(t.Elem())
	case reflect.Struct:
		return schemaOfStruct(t)
	case reflect.Map:
		return props{Type: "object", AdditionalProperties: &apiextensionsv1.JSONSchemaPropsOrBool{Schema: new(schemaOfType(t.Elem()))}}
	case reflect.Slice:
		return props{Type: "array", Items: &apiextensionsv1.JSONSchemaPropsOrArray{Schema: new(schemaOfType(t.Elem()))}}
	case reflect.String:
		return props{Type: "string"}
	case reflect.Bool:
		return props{Type: "boolean"}
	case reflect.Int32:
		return props{Type: "integer", Minimum: new(float64(math.MinInt32)), Maximum: new(float64(math.MaxInt32))}
	case reflect.Int64:
		return props{Type: "integer"}
	default:
		return props{}
	}
}

func schemaOfStruct(t reflect.Type) props {
	var descriptions map[string]string
	if documented, ok := reflect.TypeAssert[interface{ SwaggerDoc() map[string]string }](reflect.Zero(t)); ok {
		descriptions = documented.SwaggerDoc()
	}
	schema := props{Type: "object", Properties: map[string]props{}}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		inner := schemaOfType(field.Type)
		if name == "" {
			maps.Copy(schema.Properties, inner.Properties)
			continue
		}
		inner.Description = descriptions[name]
		schema.Properties[name] = inner
	}
	return schema
}
