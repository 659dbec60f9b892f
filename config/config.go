// Package config embeds the manifests that install Millrace. [CRDs] and [RBAC] give `millrace local` and the tests
// the same definitions and roles as a real cluster has.
package config

import (
	"bufio"
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Names that the manifests use.
const (
	Namespace             = "millrace-system"
	ManagerServiceAccount = "millrace-manager"
	StoreServiceAccount   = "millrace-store"
	// Service is the Service that selects the leader.
	Service = "millrace"
)

//go:embed crd/bases/*.yaml rbac/*.yaml
var manifests embed.FS

// CRDs returns the definitions of Millrace's kinds.
func CRDs() ([]*apiextensionsv1.CustomResourceDefinition, error) {
	return load[*apiextensionsv1.CustomResourceDefinition]("crd/bases/*.yaml")
}

// RBAC returns the service accounts, roles and bindings. Those with a namespace are in Namespace.
func RBAC() ([]client.Object, error) {
	return load[client.Object]("rbac/*.yaml")
}

func load[T client.Object](pattern string) ([]T, error) {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(corev1.AddToScheme, rbacv1.AddToScheme, apiextensionsv1.AddToScheme)
	if err := builder.AddToScheme(scheme); err != nil {
		return nil, err
	}
	decoder := serializer.NewCodecFactory(scheme, serializer.EnableStrict).UniversalDeserializer()

	names, err := fs.Glob(manifests, pattern)
	if err != nil {
		return nil, err
	}
	var objects []T
	for _, name := range names {
		if path.Base(name) == "kustomization.yaml" {
			continue
		}
		found, err := decodeFile[T](decoder, name)
		if err != nil {
			return nil, fmt.Errorf("config/%s: %w", name, err)
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

func decodeFile[T client.Object](decoder runtime.Decoder, name string) ([]T, error) {
	data, err := manifests.ReadFile(name)
	if err != nil {
		return nil, err
	}
	documents := yaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(bytes.TrimPrefix(data, []byte("---\n")))))
	var objects []T
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		if err != nil {
			return nil, err
		}
		decoded, err := runtime.Decode(decoder, document)
		if err != nil {
			return nil, err
		}
		object, ok := decoded.(T)
		if !ok {
			return nil, fmt.Errorf("a %T does not belong here", decoded)
		}
		objects = append(objects, object)
	}
}
