// Package jobfile reads a file of manifests and, with no cluster, checks Millrace's kinds as the API server would.
// Its entry point is [Read].
package jobfile

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

// maxBytes is far more than the API server takes for one object.
const maxBytes = 16 << 20

var errNoJob = fmt.Errorf("no Job or Stream of apiVersion %s in it", v1alpha1.GroupVersion)

// Document is one manifest.
type Document struct {
	// Object is as the user wrote it. It can be of any kind, such as a Secret that a Job needs.
	Object *unstructured.Unstructured
	// Job or Stream is the object with its defaults, if it is of that kind.
	Job    *v1alpha1.Job
	Stream *v1alpha1.Stream
}

// Runs reports whether the document is a Job or a Stream.
func (d Document) Runs() bool { return d.Job != nil || d.Stream != nil }

// An Edit changes a manifest, as a command line's flags ask, before it is checked.
type Edit func(*unstructured.Unstructured)

// Read returns the documents of a YAML or JSON file, at least one of them a Job or a Stream.
func Read(ctx context.Context, r io.Reader, edits ...Edit) ([]Document, error) {
	objects, err := Objects(r)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(objects, isMillraceKind) {
		return nil, errNoJob
	}
	var documents []Document
	named := map[string]bool{}
	for _, object := range objects {
		for _, edit := range edits {
			edit(object)
		}
		document, err := newDocument(ctx, object)
		if err != nil {
			return nil, fmt.Errorf("%s %q: %w", object.GetKind(), object.GetName()+object.GetGenerateName(), err)
		}
		if document.Runs() {
			key := object.GetKind() + "/" + object.GetNamespace() + "/" + object.GetName()
			if named[key] && object.GetName() != "" {
				return nil, fmt.Errorf("two %ss are named %q", object.GetKind(), object.GetName())
			}
			named[key] = true
		}
		documents = append(documents, document)
	}
	if len(named) == 0 {
		return nil, errNoJob
	}
	return documents, nil
}

func isMillraceKind(object *unstructured.Unstructured) bool {
	return object.GroupVersionKind().Group == v1alpha1.GroupVersion.Group
}

// Objects returns the manifests of a file, unchecked. It takes UTF-8 or UTF-16 and either line end,
// skips empty documents and unpacks Lists.
func Objects(r io.Reader) ([]*unstructured.Unstructured, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxBytes {
		return nil, fmt.Errorf("larger than %d MiB", maxBytes>>20)
	}
	var objects []*unstructured.Unstructured
	reader := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))
	for number := 1; ; number++ {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return objects, nil
		}
		if err == nil {
			objects, err = appendObjects(objects, document)
		}
		if err != nil {
			return nil, fmt.Errorf("document %d: %w", number, err)
		}
	}
}

func appendObjects(objects []*unstructured.Unstructured, document []byte) ([]*unstructured.Unstructured, error) {
	// Files that were joined end to end have a byte-order mark in each document.
	data, err := yaml.YAMLToJSONStrict(bytes.TrimPrefix(document, []byte("\ufeff")))
	if err != nil || string(data) == "null" {
		return objects, err
	}
	object := &unstructured.Unstructured{}
	if json.Unmarshal(data, &object.Object) != nil || object.GetAPIVersion() == "" || object.GetKind() == "" {
		return nil, errors.New("not a manifest: it needs apiVersion and kind")
	}
	if object.GetKind() != "List" {
		return append(objects, object), nil
	}
	err = object.EachListItem(func(item runtime.Object) error {
		objects = append(objects, &unstructured.Unstructured{Object: item.(runtime.Unstructured).UnstructuredContent()})
		return nil
	})
	return objects, err
}
