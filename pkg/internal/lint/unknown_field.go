package lint

import (
	"maps"
	"reflect"
	"slices"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/trace"
)

// unknownField finds fields that a built-in kind does not have.
func unknownField(c *checker) {
	for _, object := range c.Output {
		if t := c.types.ofObject(object.Root); t != nil {
			c.checkFields(object, object.Root, t, make(trace.Trail, 0, 16))
		}
	}
}

func (c *checker) checkFields(object *trace.Object, node *trace.Node, t reflect.Type, above trace.Trail) {
	fields := c.types.fields(t)
	above = append(above, node)
	for _, child := range node.Children {
		switch childType := c.types.ofChild(t, child); {
		case childType != nil && len(child.Children) > 0 && (node.Is(trace.List) == (t.Kind() == reflect.Slice)):
			c.checkFields(object, child, childType, above)
		case childType == nil && fields != nil && node.Is(trace.Map) && !isDirective(child.Key):
			c.report(addedAt(object, child), c.fixForUnknown(child, above, fields), "%s has no field %s", object.Root.Ref(), above.PathOf(child))
		}
	}
}

// addedAt returns a field's place, or that of the JSON operation whose path names it.
func addedAt(object *trace.Object, field *trace.Node) manifest.Position {
	for _, change := range object.History {
		for _, operation := range change.Patch.Items() {
			path := trace.SplitPointer(operation.Get("path").Text())
			if value := operation.Get("value"); value != nil && value.At == field.At && len(path) > 0 && path[len(path)-1] == field.Key {
				return operation.At
			}
		}
	}
	return field.At
}

func (c *checker) fixForUnknown(field *trace.Node, above trace.Trail, known map[string]reflect.Type) string {
	if nearest, ok := manifest.Nearest(field.Key, slices.Sorted(maps.Keys(known))); ok {
		return "did you mean " + nearest + "?"
	}
	for i := len(above) - 2; i > 0; i-- {
		if c.types.fields(c.types.ofNode(above[i], above[:i]))[field.Key] != nil {
			return "it is a field of " + above[:i].PathOf(above[i]).String() + ": check its indentation"
		}
	}
	return "check its spelling and its indentation"
}
