package changeset

import (
	"bytes"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// Fields returns the fields that one manager's entry lists.
func Fields(entry metav1.ManagedFieldsEntry) *fieldpath.Set {
	set := fieldpath.NewSet()
	if entry.FieldsV1 == nil || set.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())) != nil {
		return fieldpath.NewSet()
	}
	return set
}

// IsApplyBy reports whether the entry holds what the manager applied.
func IsApplyBy(entry metav1.ManagedFieldsEntry, manager string) bool {
	return entry.Manager == manager && entry.Operation == metav1.ManagedFieldsOperationApply && entry.Subresource == ""
}

// AppliedBy returns the fields that a manager owns by having applied them.
func AppliedBy(managed []metav1.ManagedFieldsEntry, manager string) *fieldpath.Set {
	for _, entry := range managed {
		if IsApplyBy(entry, manager) {
			return Fields(entry)
		}
	}
	return fieldpath.NewSet()
}

// WithFields returns a manager's entry with other fields.
func WithFields(entry metav1.ManagedFieldsEntry, fields *fieldpath.Set) metav1.ManagedFieldsEntry {
	encoded, _ := fields.ToJSON() // It writes to memory, and its keys were decoded from JSON.
	entry.FieldsV1 = metav1.NewFieldsV1(string(encoded))
	return entry
}

// Applying returns the entry of a manager who has just applied these fields.
func Applying(manager, apiVersion string, fields *fieldpath.Set) metav1.ManagedFieldsEntry {
	return WithFields(metav1.ManagedFieldsEntry{
		Manager: manager, Operation: metav1.ManagedFieldsOperationApply, APIVersion: apiVersion,
		Time: new(metav1.Now()), FieldsType: "FieldsV1",
	}, fields)
}

// Locate follows a managed field's path into an object. It returns the value there, and the path as [Changes] writes it.
func Locate(content map[string]any, path fieldpath.Path) (found any, written string, ok bool) {
	found = content
	for _, element := range path {
		switch node := found.(type) {
		case map[string]any:
			if element.FieldName == nil {
				return nil, "", false
			}
			if found, ok = node[*element.FieldName]; !ok {
				return nil, "", false
			}
			written = fieldPath(written, *element.FieldName)
		case []any:
			index := slices.IndexFunc(node, func(item any) bool { return Selects(element, item) })
			if index < 0 {
				return nil, "", false
			}
			found, written = node[index], itemPath(written, labels(node, itemKey(node))[index])
		default:
			return nil, "", false
		}
	}
	return found, written, true
}

// Selects reports whether a step of a managed field's path means this item of a list.
// The server gives a port that names no protocol the protocol TCP.
func Selects(element fieldpath.PathElement, item any) bool {
	if element.Value != nil {
		return value.Equals(*element.Value, value.NewValueInterface(item))
	}
	fields, isMap := item.(map[string]any)
	if element.Key == nil || !isMap {
		return false
	}
	for _, key := range *element.Key {
		field, ok := fields[key.Name]
		if !ok && key.Name == "protocol" {
			field = "TCP"
		}
		if !value.Equals(key.Value, value.NewValueInterface(field)) {
			return false
		}
	}
	return true
}
