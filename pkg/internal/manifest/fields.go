package manifest

import "k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

// MapAt returns the map at a path in place, or nil if there is none.
func MapAt(content map[string]any, path ...string) map[string]any {
	for _, field := range path {
		content, _ = content[field].(map[string]any)
	}
	return content
}

// StringAt returns the string at a path, or "" if there is none.
func StringAt(content map[string]any, path ...string) string {
	value, _, _ := unstructured.NestedString(content, path...)
	return value
}

// MapsAt returns the maps in one of a map's lists, in place.
func MapsAt(content map[string]any, field string) []map[string]any {
	items, _ := content[field].([]any)
	var found []map[string]any
	for _, item := range items {
		if fields, ok := item.(map[string]any); ok {
			found = append(found, fields)
		}
	}
	return found
}
