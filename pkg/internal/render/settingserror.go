package render

import (
	"cmp"
	"encoding/json"
	"errors"
	"reflect"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// settingsError finds the line of a field that is unknown or has the wrong type.
func settingsError(err error, root *trace.Node) error {
	if _, quoted, found := strings.Cut(err.Error(), "json: unknown field "); found {
		key, _ := strconv.Unquote(quoted)
		field := findNode(root, func(node *trace.Node, _ trace.Trail) bool { return node.Key == key })
		if strings.ContainsAny(key, "= ") {
			return failure(field.At, "check its indentation", "kustomize knows no such field")
		}
		return failure(field.At, fixForUnknown(key), "kustomize knows no field %q here", key)
	}
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return explain(err, root.At, "", "")
	}
	keys := strings.Split(mismatch.Field, ".")
	key, kind := keys[len(keys)-1], kindNamed(mismatch.Value)
	field := findNode(root, func(node *trace.Node, above trace.Trail) bool {
		// Of a list of texts, the error names the list and means an item.
		inside := len(above) > 0 && strings.EqualFold(above.Up(1).Key, key)
		return node.Kind == kind && (inside || strings.EqualFold(node.Key, key))
	})
	wanted, fix := wantedType(mismatch.Type.Kind())
	return failure(field.At, fix, "%s needs %s here", cmp.Or(key, "the file"), wanted)
}

func fixForUnknown(key string) string {
	var known []string
	for _, t := range []reflect.Type{
		reflect.TypeFor[types.Kustomization](), reflect.TypeFor[types.SecretArgs](), reflect.TypeFor[types.GeneratorOptions](),
		reflect.TypeFor[types.Image](), reflect.TypeFor[types.Label](), reflect.TypeFor[types.Patch](), reflect.TypeFor[types.Selector](),
		reflect.TypeFor[types.TargetSelector](), reflect.TypeFor[types.Replacement](), reflect.TypeFor[types.Replica](),
	} {
		for _, field := range reflect.VisibleFields(t) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			known = append(known, name)
		}
	}
	if nearest, ok := manifest.Nearest(key, known); ok && !strings.EqualFold(nearest, key) {
		return "did you mean " + nearest + "?"
	}
	return "check its spelling and its indentation"
}

func kindNamed(jsonType string) trace.Kind {
	name, _, _ := strings.Cut(jsonType, " ")
	return map[string]trace.Kind{
		"string": trace.String, "number": trace.Number, "bool": trace.Bool, "object": trace.Map, "array": trace.List,
	}[name]
}

func wantedType(goKind reflect.Kind) (wanted, fix string) {
	switch goKind {
	case reflect.String:
		return "text", "put the value in quotes"
	case reflect.Slice:
		return "a list", "start each item with a dash"
	case reflect.Map, reflect.Struct:
		return "a map", "write it as key: value"
	case reflect.Bool:
		return "true or false", "write one of the two, with no quotes"
	default:
		return "a whole number", "write one, with no quotes"
	}
}

// findNode returns the first node that matches, or the root.
func findNode(root *trace.Node, matches func(*trace.Node, trace.Trail) bool) *trace.Node {
	var found *trace.Node
	root.Walk(func(node *trace.Node, above trace.Trail) bool {
		if found == nil && matches(node, above) {
			found = node
		}
		return found == nil
	})
	return cmp.Or(found, root)
}
