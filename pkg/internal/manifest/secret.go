package manifest

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
)

// SecretFieldsAnnotation lists the fields of an object that hold a value which was copied out of a Secret, or
// decrypted. It goes with the object to the cluster and into revisions, so that a later run, which has only the live
// object, still knows what to mask. It is never a difference between two versions.
const SecretFieldsAnnotation = "kubectl-kz/secret-fields"

// IsPublicInSecret reports whether a field of a Secret, or of its metadata, only says what the Secret is.
// Any other may hold a value: a mistyped field does, and so does the copy that a tool keeps in an annotation.
func IsPublicInSecret(field string, inMetadata bool) bool {
	if inMetadata {
		return slices.Contains([]string{"name", "namespace", "generateName", "ownerReferences", "finalizers", "deletionTimestamp"}, field)
	}
	return slices.Contains([]string{"apiVersion", "kind", "metadata", "type", "immutable"}, field)
}

// MarkSecret adds fields to the object's [SecretFieldsAnnotation].
func MarkSecret(object *unstructured.Unstructured, fields FieldPaths) {
	if len(fields) == 0 {
		return
	}
	pointers := slices.Concat(MarkedSecret(object), fields).pointers()
	encoded, _ := json.Marshal(pointers) //nolint:errchkjson // Strings always encode.
	annotations := without(MapAt(object.Object, "metadata", "annotations"))
	annotations[SecretFieldsAnnotation] = string(encoded)
	metadata := without(MapAt(object.Object, "metadata"))
	metadata["annotations"], object.Object["metadata"] = annotations, metadata
}

// MarkedSecret returns the fields in the object's [SecretFieldsAnnotation]. If that is damaged, it returns all.
func MarkedSecret(object *unstructured.Unstructured) FieldPaths {
	text := StringAt(object.Object, "metadata", "annotations", SecretFieldsAnnotation)
	if text == "" {
		return nil
	}
	var pointers []string
	if json.Unmarshal([]byte(text), &pointers) != nil {
		return allButIdentity(object)
	}
	return parsePointers(pointers)
}

// HoldsSecrets reports whether an object is a Secret, or has secret fields. It accepts nil.
func HoldsSecrets(object *unstructured.Unstructured) bool {
	return len(secretFields(object)) > 0 || isSecret(object)
}

// SecretValues returns what an object's secret fields hold, decoded where the API keeps it as base64.
// It leaves out a Secret's valid labels and annotations, since most of them are on every other object too.
func SecretValues(object *unstructured.Unstructured) (values [][]byte) {
	if !HoldsSecrets(object) {
		return nil
	}
	secret := secretFields(object).below()
	for field, content := range unmarked(object) {
		encoded := field == "binaryData" || field == "data" && isSecret(object)
		paths := secret(field)
		if field == "metadata" && isSecret(object) {
			paths = slices.DeleteFunc(paths, func(path []string) bool { return slices.Equal(path, []string{"annotations"}) })
			paths = append(paths, malformedMetadata(object)...)
		}
		secretWalk{visit: func(value, _ any) any {
			text := fmt.Sprint(cmp.Or(value, ""))
			plain, err := base64.StdEncoding.DecodeString(text)
			if err != nil || !encoded {
				plain = []byte(text)
			}
			values = append(values, plain)
			return value
		}}.over(content, nil, paths)
	}
	return values
}

// malformedMetadata returns the labels and annotations that the server will refuse, and may quote.
func malformedMetadata(object *unstructured.Unstructured) (fields FieldPaths) {
	for _, field := range []string{"labels", "annotations"} {
		for key, value := range MapAt(object.Object, "metadata", field) {
			if text, isText := value.(string); !isText || field == "labels" && len(validation.IsValidLabelValue(text)) > 0 {
				fields = append(fields, []string{field, key})
			}
		}
	}
	return fields
}

// HasSecretValuesOf reports whether live has each secret value that desired declares. [Digest] cannot tell.
func HasSecretValuesOf(live, desired *unstructured.Unstructured) bool {
	same := true
	if fields := secretFields(desired); len(fields) > 0 {
		secretWalk{visit: func(value, other any) any {
			same = same && reflect.DeepEqual(cmp.Or(value, ""), cmp.Or(other, "")) // The server takes null for empty.
			return value
		}}.over(unmarked(desired), live.Object, fields)
	}
	return same
}

func isSecret(object *unstructured.Unstructured) bool {
	return object != nil && RefOf(object).GroupKind() == Secret
}

// secretFields returns the fields whose values no output, digest or ConfigMap of kz may cover.
func secretFields(object *unstructured.Unstructured) FieldPaths {
	switch {
	case object == nil:
		return nil
	case isSecret(object):
		return append(allButIdentity(object), MarkedSecret(object)...)
	}
	return MarkedSecret(object)
}

// allButIdentity counts labels as identity: objects are selected by them.
func allButIdentity(object *unstructured.Unstructured) (fields FieldPaths) {
	for field := range object.Object {
		if !IsPublicInSecret(field, false) {
			fields = append(fields, []string{field})
		}
	}
	for field := range MapAt(object.Object, "metadata") {
		if !IsPublicInSecret(field, true) && field != "labels" {
			fields = append(fields, []string{"metadata", field})
		}
	}
	return fields
}

// unmarked returns an object's [Content] without its [SecretFieldsAnnotation].
func unmarked(object *unstructured.Unstructured) map[string]any {
	return contentWithout(object, SecretFieldsAnnotation)
}
