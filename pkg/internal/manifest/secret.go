package manifest

import (
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Mask stands where a Secret's value would.
const Mask = "***"

// Comparable returns the content of two versions of an object, fit to be shown: a Secret's values are masked,
// yet differ where the real ones do. Either version may be nil.
func Comparable(before, after *unstructured.Unstructured) (from, to map[string]any) {
	from, to = Content(before), Content(after)
	if isSecret(before) || isSecret(after) {
		return maskSecrets(from, to)
	}
	return from, to
}

func isSecret(object *unstructured.Unstructured) bool {
	return object != nil && RefOf(object).GroupKind() == Secret
}

// maskSecrets replaces the top-level fields that hold values, so its arguments must be copies from [Content].
func maskSecrets(before, after map[string]any) (from, to map[string]any) {
	for _, field := range []string{"data", "stringData"} {
		was, is := MapAt(before, field), MapAt(after, field)
		if before[field] != nil {
			before[field] = masked(was, is, " (before)")
		}
		if after[field] != nil {
			after[field] = masked(is, was, " (after)")
		}
	}
	return before, after
}

func masked(values, others map[string]any, ifDifferent string) map[string]any {
	masks := make(map[string]any, len(values))
	for key, value := range values {
		masks[key] = Mask
		if other, ok := others[key]; ok && !reflect.DeepEqual(value, other) {
			masks[key] = Mask + ifDifferent
		}
	}
	return masks
}
