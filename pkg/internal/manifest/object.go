// Package manifest is the vocabulary that the stages share: objects, their identities and where they came from.
package manifest

import (
	"cmp"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Object is one rendered object.
type Object struct {
	*unstructured.Unstructured
	// Source is where the object was first declared.
	Source Position
	// Generated is true when kustomize gave the name a hash suffix.
	Generated bool
}

// Ref returns the object's identity.
func (o Object) Ref() Ref { return RefOf(o.Unstructured) }

// Position is a place in a file. Line counts from 1, and is 0 when unknown.
type Position struct {
	File string
	Line int
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return p.File + ":" + strconv.Itoa(p.Line)
}

// Ref identifies an object, whichever API version it is read in.
type Ref struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// RefOf returns an object's identity.
func RefOf(object *unstructured.Unstructured) Ref {
	return NewRef(object.GroupVersionKind().GroupKind(), object.GetNamespace(), object.GetName())
}

// NewRef returns the identity of the named object of a kind.
func NewRef(kind schema.GroupKind, namespace, name string) Ref {
	return Ref{Group: kind.Group, Kind: kind.Kind, Namespace: namespace, Name: name}
}

// GroupKind returns the object's kind.
func (r Ref) GroupKind() schema.GroupKind { return schema.GroupKind{Group: r.Group, Kind: r.Kind} }

// String returns Kind/name, as messages name an object.
func (r Ref) String() string { return r.Kind + "/" + r.Name }

// Compare orders objects by namespace, kind and name.
func (r Ref) Compare(other Ref) int {
	return cmp.Or(
		cmp.Compare(r.Namespace, other.Namespace),
		cmp.Compare(r.Kind, other.Kind),
		cmp.Compare(r.Name, other.Name),
		cmp.Compare(r.Group, other.Group),
	)
}

// As converts an object to its API type.
func As[T any](object *unstructured.Unstructured) (*T, error) {
	typed := new(T)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, typed); err != nil {
		return nil, err
	}
	return typed, nil
}
