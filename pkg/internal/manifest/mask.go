package manifest

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Mask stands where a secret value would.
const Mask = "***"

// Masked returns an object's [Content] with its secret values masked, for a digest.
func Masked(object *unstructured.Unstructured) map[string]any {
	return masked(unmarked(object), nil, secretFields(object), secretWalk{visit: maskWith("")})
}

// Comparable returns the content of two versions of an object, fit to be shown. A field that is secret in either is
// masked in both, yet the masks differ where the values do. Either version may be nil.
func Comparable(before, after *unstructured.Unstructured) (from, to map[string]any) {
	was, is := unmarked(before), unmarked(after)
	secret := slices.Concat(secretFields(before), secretFields(after))
	if isSecret(before) || isSecret(after) {
		secret = append(secret, []string{"metadata", "labels"})
	}
	return masked(was, is, secret, secretWalk{visit: maskWith(" (before)"), itemsMayHaveMoved: true}),
		masked(is, was, secret, secretWalk{visit: maskWith(" (after)")})
}

func masked(content, other map[string]any, secret FieldPaths, walk secretWalk) map[string]any {
	if content != nil {
		content, _ = walk.over(content, other, secret).(map[string]any)
	}
	return content
}

func maskWith(ifDifferent string) func(value, other any) any {
	return func(value, other any) any {
		switch {
		case value == nil:
			return nil
		case other == nil, reflect.DeepEqual(value, other):
			return Mask
		}
		return Mask + ifDifferent
	}
}

// secretWalk goes through the secret fields of one version of an object, beside another version.
type secretWalk struct {
	// visit gets each secret scalar, and what the other version has in its place. It returns what is to stand there.
	visit func(value, other any) any
	// itemsMayHaveMoved is true for a version whose lists may not have their secret items at the listed indexes.
	itemsMayHaveMoved bool
}

// over returns a value with its secret scalars replaced. It copies what it changes.
func (w secretWalk) over(value, other any, secret FieldPaths) any {
	if len(secret) == 0 {
		return value
	}
	switch value := value.(type) {
	case map[string]any:
		others, _ := other.(map[string]any)
		fields, below := make(map[string]any, len(value)), secret.below()
		for key, field := range value {
			fields[key] = w.over(field, others[key], below(key))
		}
		return fields
	case []any:
		others, _ := other.([]any)
		return w.overItems(value, others, secret)
	}
	return w.visit(value, other)
}

func (w secretWalk) overItems(list, others []any, secret FieldPaths) []any {
	below := secret.below()
	secretIn := func(item any, index int) FieldPaths {
		return slices.Concat(below(ItemStep("", index)), below(ItemStep(nameOf(item), -1)))
	}
	isPublicInOthers := func(item any) bool {
		index := slices.IndexFunc(others, func(other any) bool { return reflect.DeepEqual(other, item) })
		return index >= 0 && len(secretIn(item, index)) == 0
	}
	items := make([]any, len(list))
	for i, item := range list {
		other, paths := counterpart(item, i, others), secretIn(item, i)
		if w.itemsMayHaveMoved && others != nil && !reflect.DeepEqual(item, other) && !isPublicInOthers(item) {
			paths = append(paths, secret.belowAnyIndex()...)
		}
		items[i] = w.over(item, other, paths)
	}
	return items
}

// counterpart returns the item of another list that has the same name, or else the same index.
func counterpart(item any, index int, others []any) any {
	name := nameOf(item)
	if name != "" && (index >= len(others) || nameOf(others[index]) != name) {
		if named := slices.IndexFunc(others, func(other any) bool { return nameOf(other) == name }); named >= 0 {
			index = named
		}
	}
	if index >= len(others) {
		return nil
	}
	return others[index]
}

func nameOf(item any) string {
	fields, _ := item.(map[string]any)
	name, _ := fields["name"].(string)
	return name
}
