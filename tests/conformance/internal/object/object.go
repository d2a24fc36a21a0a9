// Package object reads, edits and compares Kubernetes objects as plain JSON. Go types would hide
// the difference between an absent field and an empty one, which is often what a test is about.
package object

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// Object is a JSON object, whole numbers being int64. It is a map, so edits show through copies.
type Object map[string]any

// List is the documents of a manifest, or the objects of a cluster.
type List []Object

// Kind returns the object's kind.
func (o Object) Kind() string { return o.Text("kind") }

// Name returns the object's name.
func (o Object) Name() string { return o.Text("metadata.name") }

// ID returns Kind/name.
func (o Object) ID() string { return o.Kind() + "/" + o.Name() }

// Unstructured returns a deep copy for a Kubernetes client.
func (o Object) Unstructured() *unstructured.Unstructured {
	return (&unstructured.Unstructured{Object: o}).DeepCopy()
}

// Clone returns a deep copy.
func (o Object) Clone() Object { return o.Unstructured().Object }

// OfKind returns the objects of one kind.
func (l List) OfKind(kind string) List {
	var found List
	for _, o := range l {
		if o.Kind() == kind {
			found = append(found, o)
		}
	}
	return found
}

// IDs returns the ID of each object.
func (l List) IDs() []string {
	var ids []string
	for _, o := range l {
		ids = append(ids, o.ID())
	}
	return ids
}

// Parse reads a YAML stream as kubectl does, skipping empty documents.
func Parse(stream []byte) (List, error) {
	return parse(stream, yaml.UnmarshalStrict)
}

// ParseLeniently is Parse for a stream that may repeat a key, as kubectl allows.
func ParseLeniently(stream []byte) (List, error) {
	return parse(stream, yaml.Unmarshal)
}

func parse(stream []byte, unmarshal func([]byte, any) error) (List, error) {
	var list List
	reader := yaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(stream)))
	for {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return list, nil
		}
		if err != nil {
			return nil, err
		}
		var o map[string]any
		if err := unmarshal(document, &o); err != nil {
			return nil, err
		}
		if o != nil {
			list = append(list, o)
		}
	}
}

// ReadFile parses the YAML stream in a file.
func ReadFile(path string) (List, error) {
	stream, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	list, err := Parse(stream)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return list, nil
}
