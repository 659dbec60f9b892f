// Package jobfile reads a file of manifests and, with no cluster, checks Millrace's kinds as the API server would.
// Its entry point is [Read], whose errors are [Faults]: each has a line, a field and plain words. [Schema] describes
// the same manifests to an editor.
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
	"k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/millrace-dev/millrace/api/v1alpha1"
)

// maxBytes is far more than the API server takes for one object.
const maxBytes = 16 << 20

// Document is one manifest.
type Document struct {
	// Object is as the user wrote it. It can be of any kind, such as a Secret that a Job needs.
	Object *unstructured.Unstructured
	// Job or Stream is the object with its defaults, if it is of that kind.
	Job    *v1alpha1.Job
	Stream *v1alpha1.Stream

	source source
}

// Runs reports whether the document is a Job or a Stream.
func (d Document) Runs() bool { return d.Job != nil || d.Stream != nil }

// An Edit changes a manifest, as a command line's flags ask, before it is checked.
type Edit func(*unstructured.Unstructured)

// Read returns the documents of a YAML or JSON file, at least one of them a Job or a Stream.
func Read(ctx context.Context, r io.Reader, edits ...Edit) ([]Document, error) {
	documents, err := parse(r)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(documents, func(d Document) bool { return isMillraceKind(d.Object) }) {
		return nil, noJob(documents)
	}
	var faults Faults
	named := map[string]source{}
	for i := range documents {
		d := &documents[i]
		for _, edit := range edits {
			edit(d.Object)
		}
		faults = append(faults, d.source.place(faultsOf(d.admit(ctx)))...)
		if name := d.Object.GetName(); d.Runs() && name != "" {
			key := d.Object.GetKind() + "/" + d.Object.GetNamespace() + "/" + name
			if first, taken := named[key]; taken {
				faults = append(faults, d.At("metadata.name", "the %s on line %d is named %q too; rename one", d.Object.GetKind(), first.find("metadata.name").line, name)...)
			}
			named[key] = d.source
		}
	}
	switch {
	case len(faults) > 0:
		return nil, faults
	case !slices.ContainsFunc(documents, Document.Runs):
		return nil, noJob(nil)
	}
	return documents, nil
}

// noJob points at a Job or a Stream of another API, if there is one.
func noJob(documents []Document) Faults {
	message := fmt.Sprintf("no Job or Stream of apiVersion %s", v1alpha1.GroupVersion)
	for _, d := range documents {
		if kind := d.Object.GetKind(); kind == "Job" || kind == "Stream" {
			return d.At("apiVersion", "the file has %s, and this one is of %s", message, quote(d.Object.GetAPIVersion()))
		}
	}
	return Faults{{Message: message + " in it"}}
}

func isMillraceKind(object *unstructured.Unstructured) bool {
	return object.GroupVersionKind().Group == v1alpha1.GroupVersion.Group
}

// Objects returns the manifests of a file, unchecked.
func Objects(r io.Reader) (objects []*unstructured.Unstructured, err error) {
	documents, err := parse(r)
	for _, d := range documents {
		objects = append(objects, d.Object)
	}
	return objects, err
}

// parse takes UTF-8 or UTF-16 and either line end, skips empty documents and unpacks Lists.
func parse(r io.Reader) (documents []Document, err error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxBytes {
		return nil, faultf("", "larger than %d MiB", maxBytes>>20)
	}
	if err := checkSeparators(text); err != nil {
		return nil, err
	}
	reader := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))
	for linesBefore := 0; ; {
		text, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		// Files that were joined end to end have a byte-order mark in each document.
		found, err := parseDocument(bytes.TrimPrefix(text, []byte("\ufeff")), linesBefore)
		if err != nil {
			return nil, err
		}
		documents = append(documents, found...)
		linesBefore += bytes.Count(text, []byte("\n")) + 1 // The reader drops the --- that ends a document.
	}
}

func parseDocument(text []byte, linesBefore int) ([]Document, error) {
	from := newSource(text, linesBefore)
	data, err := toJSON(text, from)
	if err != nil {
		return nil, err
	}
	var value any
	if err := json.Unmarshal(data, &value); err != nil || value == nil {
		return nil, err
	}
	return manifestsIn(value, from)
}

// manifestsIn returns the manifest that a decoded JSON value is, or those of a List.
func manifestsIn(value any, from source) (documents []Document, err error) {
	fields, _ := value.(map[string]any)
	object := &unstructured.Unstructured{Object: fields}
	if object.GetAPIVersion() == "" || object.GetKind() == "" {
		return nil, from.place(faultf("", "not a manifest: it needs apiVersion and kind, such as apiVersion: %s and kind: Job", v1alpha1.GroupVersion))
	}
	if object.GetKind() != "List" {
		return []Document{{Object: object, source: from}}, nil
	}
	items, isList := fields["items"].([]any)
	if !isList {
		return nil, from.place(faultf("items", "must be a list of manifests"))
	}
	for i, item := range items {
		found, err := manifestsIn(item, from.item(i))
		if err != nil {
			return nil, err
		}
		documents = append(documents, found...)
	}
	return documents, nil
}
