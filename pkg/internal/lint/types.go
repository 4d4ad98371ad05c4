package lint

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// builtInTypes answers what the Go types of the built-in kinds say of a field. It holds the fields of each struct seen,
// or nil for one that parses itself.
type builtInTypes map[reflect.Type]map[string]reflect.Type

// client-go has no type for these two kinds, so they are known down to the fields of their spec.
type (
	outline[Spec any] struct {
		metav1.TypeMeta `json:",inline"`

		Metadata metav1.ObjectMeta    `json:"metadata"`
		Spec     Spec                 `json:"spec"`
		Status   runtime.RawExtension `json:"status"`
	}
	definitionSpec struct{ Group, Names, Scope, Versions, Conversion, PreserveUnknownFields json.RawMessage }
	apiServiceSpec struct {
		Service, Group, Version, InsecureSkipTLSVerify, GroupPriorityMinimum, VersionPriority json.RawMessage

		CABundle json.RawMessage `json:"caBundle"`
	}
)

// ofObject returns the type of an object, or nil if its kind is custom.
func (builtInTypes) ofObject(root *trace.Node) reflect.Type {
	switch gvk := root.GVK(); {
	case gvk == manifest.CRD.WithVersion("v1"):
		return reflect.TypeFor[outline[definitionSpec]]()
	case gvk.Group == "apiregistration.k8s.io" && gvk.Kind == "APIService":
		return reflect.TypeFor[outline[apiServiceSpec]]()
	default:
		return scheme.Scheme.AllKnownTypes()[gvk]
	}
}

// ofNode returns the type of a value in an object, or nil if it is not known.
func (b builtInTypes) ofNode(node *trace.Node, above trace.Trail) reflect.Type {
	nodes := slices.Concat(above, trace.Trail{node})
	t := b.ofObject(nodes[0])
	for _, child := range nodes[1:] {
		t = b.ofChild(t, child)
	}
	return t
}

// ofChild returns the type of a field or an item, or nil if it is not known.
func (b builtInTypes) ofChild(parent reflect.Type, child *trace.Node) reflect.Type {
	if parent == nil {
		return nil
	}
	t := b.fields(parent)[child.Key]
	if parent.Kind() == reflect.Map || parent.Kind() == reflect.Slice && parent.Elem().Kind() != reflect.Uint8 {
		t = parent.Elem()
	}
	if t != nil && t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

// fields returns the types of a struct's fields by their keys, or nil for any other type.
func (b builtInTypes) fields(t reflect.Type) map[string]reflect.Type {
	fields, known := b[t]
	if known || t.Kind() != reflect.Struct {
		return fields
	}
	if !reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		fields = map[string]reflect.Type{}
		addFields(fields, t)
	}
	b[t] = fields
	return fields
}

func addFields(fields map[string]reflect.Type, t reflect.Type) {
	for field := range t.Fields() {
		switch key, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case key != "":
			fields[key] = field.Type
		case field.Anonymous:
			addFields(fields, field.Type)
		default:
			fields[strings.ToLower(field.Name[:1])+field.Name[1:]] = field.Type
		}
	}
}
